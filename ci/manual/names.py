"""Checks a command without running it: that it parses, and that what it names exists."""

import io
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from fnmatch import fnmatchcase
from functools import cache
from importlib.util import find_spec

from quadring.cli.main import main as quadring
from quadring_dv.cli import main as quadring_dv

from .blocks import ROOT, read_page

_PROGRAMS = {"quadring": quadring, "quadring-dv": quadring_dv}
_BENCHES = ROOT / "verif/quadring_dv/benches"


def unknown_names(command: str) -> Iterator[str]:
    """Targets, variables, benches, tests, subcommands, options and modules that do not exist."""
    words = shlex.split(command, comments=True)
    while words and re.match(r"\w+=", words[0]):
        words.pop(0)
    program, *arguments = words or [""]
    program = program.removeprefix(".venv/bin/")
    if program == "make":
        yield from (word for word in arguments if not _make_knows(word))
    elif program in _PROGRAMS and arguments:
        yield from _unknown_to(program, arguments)
    elif program == "python" and arguments[:1] == ["-m"] and not find_spec(arguments[1]):
        yield arguments[1]


def _make_knows(word: str) -> bool:
    makefile = read_page("Makefile")
    name, equals, value = word.partition("=")
    if not equals:
        return word.startswith("-") or f"\n{word}:" in makefile
    if name == "DUT" and value != "name":
        return all(any(_BENCHES.glob(f"**/{each}/bench.py")) for each in value.split(","))
    if name == "TEST":
        return any(fnmatchcase(test, value) for test in _bench_classes())
    return bool(re.search(rf"[(,]{name}\)", makefile))


@cache
def _bench_classes() -> list[str]:
    texts = (file.read_text() for file in _BENCHES.rglob("*.py"))
    return [name for text in texts for name in re.findall(r"class (\w+)\(", text)]


def _unknown_to(program: str, arguments: Sequence[str]) -> Iterator[str]:
    depth = 0 if arguments[0].startswith("-") else 2 if arguments[0] == "oasm" else 1
    subcommand = tuple(arguments[:depth])
    if not (options := _options_of(program, subcommand)):
        yield " ".join(subcommand)
    flags = (word for word in arguments if word.startswith("--"))
    yield from (flag for flag in flags if flag.partition("=")[0] not in options)


@cache
def _options_of(program: str, subcommand: tuple[str, ...]) -> set[str]:
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        _PROGRAMS[program]([*subcommand, "--help"])
    return set(re.findall(r"--[\w-]+", printed.getvalue().partition("examples:")[0]))
