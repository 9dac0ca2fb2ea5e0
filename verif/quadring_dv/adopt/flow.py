"""How a team builds and runs its tests today, under one simulator."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.sim.file_lists import PASSED_THROUGH
from quadring_dv.sim.parameters import parse_value
from quadring_dv.tb.bench import Value

# What the runner decides for itself: flags that take a value, and flags that stand alone.
_OURS = {"--top-module", "--top", "--prefix", "-o", "-Mdir", "--Mdir", "-j", "--build-jobs"}
_OURS |= {"--trace-depth", "--trace-threads", "--trace-file", "--trace-max-array"}
_OURS |= {"--trace-max-width", "--coverage-max-width"}
_OURS_ALONE = re.compile(
    r"--?(cc|exe|build|binary|main|vpi|public-flat-rw|timing|(no-)?trace.*|coverage.*)"
    r"|-(fst|vcd|lxt2?|none|g2012|Wall)"
)


@dataclass
class Flow:
    root: Path
    """The folder that its relative paths start from."""
    origin: list[Path]
    """The files that describe it."""
    top: str = ""
    modules: list[str] = field(default_factory=list)
    only: str = ""
    sources: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    defines: dict[str, Value | None] = field(default_factory=dict)
    parameters: dict[str, Value] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    run_flags: list[str] = field(default_factory=list)
    plusargs: list[str] = field(default_factory=list)
    timescale: str = "1ns/1ps"
    environment: dict[str, str] = field(default_factory=dict)
    path: list[Path] = field(default_factory=list)
    data: dict[str, Path] = field(default_factory=dict)
    """Files and folders, by the name under which the tests open them."""

    def add_build_flags(self, words: Iterable[str]) -> None:
        """Sorts them into parameters, defines, include folders and the rest."""
        remaining = _without_ours(words)
        for word in remaining:
            if word[:2] in ("-G", "-P") or word.startswith("-pvalue+"):
                setting = word.removeprefix("-pvalue")[1:] if word[1] == "p" else word[2:]
                name, _, value = (setting or next(remaining, "")).partition("=")
                self.parameters[name.removeprefix(f"{self.top}.")] = parse_value(value)
            elif word.startswith(("-D", "+define+")):
                settings = _values_of(word, remaining)
                for name, equals, value in (setting.partition("=") for setting in settings):
                    self.defines[name] = value if equals else None
            elif word.startswith(("-I", "+incdir+")):
                self.includes += _values_of(word, remaining)
            elif word == "--timescale":
                self.timescale = next(remaining, self.timescale)
            elif word in PASSED_THROUGH:
                value = re.sub(
                    r"(?<!\S)(-[IL])(?=[^/\s])", rf"\g<1>{self.root}/", next(remaining, "")
                )
                self.flags += [] if "cocotbvpi" in value else [word, value]
            else:
                self.flags.append(word)

    def add_run_flags(self, words: Iterable[str]) -> None:
        for word in _without_ours(words):
            (self.plusargs if word.startswith("+") else self.run_flags).append(word)


def _values_of(flag: str, remaining: Iterator[str]) -> list[str]:
    """Of `+define+A+B`, of `-DA` or of `-D A`, and likewise for an include folder."""
    if flag.startswith("+"):
        return [value for value in flag.split("+")[2:] if value]
    if value := flag[2:] or next(remaining, ""):
        return [value]
    raise QuadringError(f"The build flag {flag} has no value. Is a variable empty?")


def _without_ours(words: Iterable[str]) -> Iterator[str]:
    remaining = iter(words)
    for word in remaining:
        if word in _OURS:
            next(remaining, None)
        elif not _OURS_ALONE.fullmatch(word):
            yield word
