"""A mutant is one edit of a module's source. Many are built at once, each behind a switch."""

import difflib
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

SWITCH_FILE = "mutant"
"""Holds the number of the mutant to switch on, in the folder where the simulation runs."""
_SWITCH = "quadring_mutant"
_DECLARATION = (
    f" function automatic int {_SWITCH}_read(); int file, fields, number;"
    f' file = $fopen("{SWITCH_FILE}", "r"); fields = $fscanf(file, "%d", number); $fclose(file);'
    # Icarus would evaluate a declaration's initial value before the simulator is forked.
    f" return number; endfunction int {_SWITCH}; initial {_SWITCH} = {_SWITCH}_read();"
)
_NOT_INLINED = re.compile(r"/\*\s*verilator\s+no_inline_task\s*\*/")
DROPPED = ";"
STUCK_AT_ZERO = "'0"


@dataclass(frozen=True, eq=False)
class Source:
    module: str
    path: Path
    text: str
    body: int
    """Where the module's header ends."""


@dataclass(frozen=True)
class Mutant:
    source: Source
    kind: str
    start: int
    end: int
    replacement: str

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def text(self) -> str:
        """The whole file, with this edit alone."""
        return self.source.text[: self.start] + self.replacement + self.source.text[self.end :]

    @property
    def diff(self) -> str:
        before, after, name = self.source.text.splitlines(), self.text.splitlines(), self.name
        return "\n".join(difflib.unified_diff(before, after, name, name, n=2, lineterm="")) + "\n"

    @property
    def name(self) -> str:
        return self.source.path.name

    @property
    def may_give_unknowns(self) -> bool:
        """Whether it can leave a variable unset, or put an index out of range."""
        statement = self.source.text[: self.start].rpartition(";")[2]
        is_in_index = statement.count("[") > statement.count("]")
        return self.kind == "reset" or self.replacement == DROPPED or is_in_index

    @cached_property
    def excerpt(self) -> tuple[str, str]:
        """The edited lines before and after, with as many earlier lines as make them unique."""
        text, squeezed = self.source.text, squeeze(self.source.text)
        first = text.rfind("\n", 0, self.start) + 1
        rest = re.split(r"//|\n", text[self.end :], maxsplit=1)[0]
        while first and squeezed.count(squeeze(text[first : self.end] + rest)) > 1:
            first = text.rfind("\n", 0, first - 1) + 1
        before = text[first : self.end] + rest
        after = text[first : self.start] + self.replacement + rest
        return " ".join(before.split()), " ".join(after.split())

    @cached_property
    def key(self) -> str:
        """Stays the same when other lines of the file change."""
        return hashlib.sha256(repr((self.source.module, self.excerpt)).encode()).hexdigest()[:12]


def squeeze(text: str) -> str:
    return "".join(text.split())


def with_switches(source: Source, mutants: Sequence[Mutant]) -> str:
    """The file with its own mutants in it. All are numbered from 1. Lines keep their numbers."""
    # Where insertions meet, an inner mutant must open later and close sooner than an outer one.
    insertions: list[tuple[int, int, int, int, str]] = [(source.body, 0, 0, 0, _DECLARATION)]
    for number, mutant in enumerate(mutants, 1):
        if mutant.source.path != source.path:
            continue
        if mutant.replacement == DROPPED:
            opening, closing = f"begin if ({_SWITCH} != {number}) ", " end"
        elif mutant.start == mutant.end:  # the port of a `.name` connection
            port = source.text[: mutant.start].rpartition(".")[2]
            opening, closing = f"({_SWITCH} == {number} ? 1'sb0 : {port})", ""
        else:
            opening, closing = f"({_SWITCH} == {number} ? ({_alternative(mutant)}) : (", "))"
        size = mutant.end - mutant.start
        insertions.append((mutant.start, 1, -size, number, opening))
        insertions.append((mutant.end, 0, size, -number, closing))
    pieces, done = [], 0
    for position, *_, insertion in sorted(insertions):
        pieces += [source.text[done:position], insertion]
        done = position
    # Verilator lets only an inlined function read the switch.
    return _NOT_INLINED.sub("", "".join([*pieces, source.text[done:]]))


def _alternative(mutant: Mutant) -> str:
    if mutant.replacement == STUCK_AT_ZERO and mutant.kind == "assignment":
        return "1'sb0"  # an unsigned arm would take the sign from the other arm of the switch
    return " ".join(re.sub(r"//[^\n]*", "", mutant.replacement).split())
