"""The manual's code blocks, each with the role that its language or a comment above it gives."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = (
    "README.md",
    "vectors/README.md",
    *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md"))),
)
RELEASED_PAGES = tuple(
    f"released/examples/{page.name}" for page in sorted(ROOT.glob("released/examples/*.md"))
)

_BLOCK = re.compile(
    r"^<!-- given: (?P<given>[^\n]*) -->$"
    r"|(?:^<!-- (?P<role>[a-z ]+)(?:: (?P<argument>[^\n]*))? -->\n)?"
    r"^```(?P<language>\w*)\n(?P<text>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)


class Role(StrEnum):
    RUN = "run"
    GIVEN = "given"
    FAILS = "fails"
    FILE = "file"
    OUTPUT = "output"
    NOT_RUN = "not run"
    SAMPLE = "sample"
    DIAGRAM = "diagram"


_USUAL_ROLES = {"sh": Role.RUN, "python": Role.RUN, "diff": Role.RUN, "mermaid": Role.DIAGRAM}
_WITH_ARGUMENT = (Role.FILE, Role.NOT_RUN, Role.SAMPLE)


class ManualError(Exception):
    """An example that nothing would run, or that does not do what its page says."""


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str
    role: Role
    argument: str = ""
    """A file's path, the reason why a command is not run, or the test behind a sample."""

    @property
    def place(self) -> str:
        return f"{self.page}:{self.line}"


def read_page(page: str) -> str:
    return (ROOT / page).read_text(encoding="utf-8")


def needs_checkout(page: str) -> bool:
    return "<!-- in a checkout -->" in read_page(page).splitlines()


def blocks_of(page: str) -> list[Block]:
    return parse_blocks(page, read_page(page))


def files_of(page: str) -> dict[str, str]:
    """The files that the page tells its reader to write, by path."""
    return {block.argument: block.text for block in blocks_of(page) if block.role == Role.FILE}


def parse_blocks(page: str, text: str) -> list[Block]:
    blocks = []
    for found in _BLOCK.finditer(text):
        line = text.count("\n", 0, found.end() if found["given"] else found.start("language")) + 1
        if found["given"]:
            blocks.append(Block(page, line, "sh", found["given"], Role.GIVEN))
            continue
        role = found["role"] or _USUAL_ROLES.get(found["language"])
        if role not in tuple(Role) or (role in _WITH_ARGUMENT) != bool(found["argument"]):
            raise ManualError(
                f"{page}:{line}: nothing runs this block. Mark it as docs/contributing.md says."
            )
        argument = found["argument"] or ""
        blocks.append(Block(page, line, found["language"], found["text"], Role(role), argument))
    return blocks
