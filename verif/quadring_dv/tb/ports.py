"""The ports of a design as the elaborator found them, and which clock and reset go together."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

CLOCK_WORD = re.compile(r"[a-z]?(?:clk|clock)(\d*)")
RESET_WORD = re.compile(r"[a-z]?(?:rst|reset)[nb]?(\d*)")
MARKS = {"i", "o", "in", "n", "ni", "b", "l"}
"""Words of a name that give only a direction or a polarity."""


class Direction(StrEnum):
    IN = "i"
    OUT = "o"
    UNKNOWN = ""
    """An `inout`, or a signal that is no port."""

    @property
    def opposite(self) -> "Direction":
        return {Direction.IN: Direction.OUT, Direction.OUT: Direction.IN}.get(self, self)


class Role(StrEnum):
    DATA = "data"
    CLOCK = "clock"
    SPARE_CLOCK = "spare clock"
    """It is named like a clock, but is not wired straight to a flip-flop, so it may stand still."""
    RESET = "reset"


CLOCK_ROLES = (Role.CLOCK, Role.SPARE_CLOCK)


class Port(NamedTuple):
    direction: Direction = Direction.UNKNOWN
    width: int = 0
    """Zero unless it is a packed vector."""
    elements: int = 0
    """The size of its outermost dimension."""
    role: Role = Role.DATA
    active: int | None = None
    """The level at which it resets registers, if the design or its name says so."""


Ports = Mapping[str, Port]
"""By name. A member of an interface is `port.member`."""


def words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def clocks_in(ports: Ports) -> list[str]:
    return [n for n, port in ports.items() if port.role in CLOCK_ROLES and port.width == 1]


def resets_in(ports: Ports) -> list[str]:
    return [n for n, port in ports.items() if port.role == Role.RESET and port.width == 1]


def reset_of(clock: str, ports: Ports) -> str | None:
    """The reset that is named like the clock, or else the one that no other clock claims."""
    usual = clock.replace("clk", "rst").removesuffix("_i") + "_ni"
    if usual in ports:
        return usual
    resets = resets_in(ports)
    if own := [reset for reset in resets if _domain(reset) == _domain(clock)]:
        return own[0]
    claimed = [_domain(other) for other in clocks_in(ports)]
    shared = [reset for reset in resets if _domain(reset) not in claimed]
    return shared[0] if len(shared) == 1 and clock in ports else None


def clock_of(stream: str, lane: int | None, ports: Ports) -> str | None:
    """The clock whose name says that it is this stream's, as `m_clk` does for `m_axis`."""
    clocks, name = clocks_in(ports), words(stream)
    named = [c for c in clocks if _domain(c) and name[: len(_domain(c))] == _domain(c)]
    likeliest = [
        *sorted(named, key=lambda clock: -len(_domain(clock))),
        *(clock for clock in clocks if _domain(clock) == [str(lane or 0)]),
        *(clock for clock in clocks if clock == "clk_i" or len(clocks) == 1),
    ]
    return likeliest[0] if likeliest else None


def _domain(name: str) -> list[str]:
    """What is left of a clock's or a reset's name without the words that say which it is."""
    kept = []
    for word in words(name):
        if match := CLOCK_WORD.fullmatch(word) or RESET_WORD.fullmatch(word):
            word = match[1]
        if word and word not in MARKS:
            kept.append(word)
    return kept
