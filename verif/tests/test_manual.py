"""Nothing in the manual escapes `make check-package`, and what that cannot run is well formed."""

import ast
import inspect
import os
import re
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
from markdown.extensions.toc import slugify
from markdown_it import MarkdownIt

from manual.blocks import (
    PAGES,
    ROOT,
    ManualError,
    Role,
    blocks_of,
    files_of,
    parse_blocks,
    read_page,
)
from manual.docstrings import PACKAGES, examples_of, exported, run_examples
from manual.names import unknown_names
from manual.reader import follow
from quadring.cli.main import COMMANDS, EXAMPLES
from quadring.kernels import registry

every_page = pytest.mark.parametrize("page", PAGES)
COMMAND = re.compile(r"(\w+=\S+ )*(make|quadring|quadring-dv|python -m) ")


def tokens_of(page):
    top = MarkdownIt().enable("table").parse(read_page(page))
    return [each for token in top for each in (token, *(token.children or ()))]


@every_page
def test_every_block_has_a_role(page):
    """A real Markdown parser also finds the blocks that are indented or nested."""
    lines = [token.map[0] + 1 for token in tokens_of(page) if token.type in ("fence", "code_block")]
    assert [block.line for block in blocks_of(page) if block.role != Role.GIVEN] == lines


@every_page
def test_every_block_is_used(page):
    blocks = blocks_of(page)
    for index, block in enumerate(blocks):
        if block.role == Role.FILE:
            # A command names it, its folder or its module, or another file of the page does.
            path, later = Path(block.argument), blocks[index + 1 :]
            users = "".join(each.text for each in later if each.role in (Role.RUN, Role.FILE))
            names = (path.stem, path.parent.name, path.parts[0])
            assert any(name and name in users for name in names), block.place
            assert any(each.role == Role.RUN for each in later), block.place
        elif block.role == Role.OUTPUT:
            assert index and blocks[index - 1].role in (Role.RUN, Role.FAILS), block.place
        elif block.role == Role.SAMPLE:
            assert (ROOT / block.argument).is_file(), block.place
        elif block.role == Role.DIAGRAM:
            assert block.language in ("mermaid", "text"), block.place


@every_page
def test_commands_parse_and_name_what_exists(page):
    commands = [token.content for token in tokens_of(page) if token.type == "code_inline"]
    for block in blocks_of(page):
        if block.language == "sh":
            subprocess.run(["bash", "-nc", block.text], check=True)
            commands += re.split(r"\s*(?:\n|&&)\s*", block.text)
        elif block.language == "python" and block.role != Role.OUTPUT:
            ast.parse(block.text)
        elif block.language == "diff":
            subprocess.run(
                ["git", "apply", "--check"], input=block.text.encode(), cwd=ROOT, check=True
            )
    unknown = {name for each in filter(COMMAND.match, commands) for name in unknown_names(each)}
    assert unknown <= {f"DUT={Path(path).parent.name}" for path in files_of(page)}


def test_the_examples_of_help_name_what_exists():
    texts = [import_module(f"quadring.cli.{name}_command").EXAMPLES for name in COMMANDS]
    commands = re.findall(r"(?m)^  (quadring .*)", "".join([EXAMPLES, *texts]))
    assert len(commands) > len(COMMANDS)
    assert [name for command in commands for name in unknown_names(command)] == []


@pytest.mark.parametrize("page", ["README.md", "vectors/README.md"])
def test_links_outside_the_site_lead_somewhere(page):
    """MkDocs checks the other pages."""
    for target, heading in re.findall(r'(?:\]\(|src=")([^)"#]+)#?([^)"]*)', read_page(page)):
        file = (ROOT / page).parent / target
        assert file.is_file(), target
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", file.read_text())
            assert heading in [slugify(title, "-") for title in titles], target


def test_the_index_lists_every_page():
    index = read_page("docs/index.md")
    names = [Path(page).name for page in PAGES if page.startswith("docs/")]
    assert [name for name in names if f"({name})" not in index] == ["index.md"]


@pytest.mark.parametrize("package", PACKAGES)
def test_every_exported_name_is_explained(package):
    names = {name: value for name, value in exported(package).items() if "." not in name}
    # A dataclass without a docstring is given its signature as one.
    texts = {name: inspect.cleandoc(value.__doc__ or f"{name}(") for name, value in names.items()}
    assert [name for name, text in texts.items() if text.startswith(f"{name}(")] == []


@pytest.mark.parametrize("package", ["quadring.kernels", "quadring.timing"])
def test_the_examples_in_docstrings_run(package, monkeypatch):
    """Those of `quadring` compile a detector, and are left to `make check-package`."""
    monkeypatch.setattr(registry, "_registered", {})
    assert examples_of(package)
    run_examples(package)


def test_the_examples_in_the_librarys_docstrings_run_in_a_bench(regress):
    run = regress(Path(__file__).with_name("docstrings"))
    run.assert_passed()
    assert run.messages.keys() == {f"ExampleOf_{name}" for name in examples_of("quadring_dv")}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```toml\nversion = 1\n```\n", "page:1: nothing runs this block"),
        ("<!-- not run -->\n```sh\ntrue\n```\n", "page:2: nothing runs this block"),
        ("```sh\nfalse\ntrue\n```\n", "page:1: the example exited with 1"),
        ("<!-- fails -->\n```sh\ntrue\n```\n", "page:2: the example exited with 0"),
        ("```sh\nseq 2\n```\n<!-- output -->\n```text\n2\n1\n```\n", "has no line\n1"),
    ],
)
def test_an_untrue_page_is_caught(tmp_path, text, complaint):
    with pytest.raises(ManualError, match=complaint):
        follow(parse_blocks("page", text), tmp_path, os.environ)


def test_a_name_that_does_not_exist_is_caught():
    assert list(unknown_names("make regress DUT=fifo SEED=1 SPEED=2")) == [
        "regress",
        "DUT=fifo",
        "SPEED=2",
    ]
    assert list(unknown_names("make regression TEST='Watched*' TEST='Unwatched*'")) == [
        "TEST=Unwatched*"
    ]
    assert list(unknown_names("quadring run a b --on rtl --fast")) == ["--fast"]
    assert list(unknown_names("quadring-dv walk")) == ["walk"]
