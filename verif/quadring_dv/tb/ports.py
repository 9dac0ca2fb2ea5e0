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
    if own := [reset for reset in resets if domain(reset) == domain(clock)]:
        return own[0]
    claimed = [domain(other) for other in clocks_in(ports)]
    shared = [reset for reset in resets if domain(reset) not in claimed]
    return shared[0] if len(shared) == 1 and clock in ports else None


def clock_of(stream: str, lane: int | None, ports: Ports) -> str | None:
    """The clock whose name says that it is this stream's, as `m_clk` does for `m_axis`."""
    clocks, name = clocks_in(ports), words(stream)
    named = [c for c in clocks if domain(c) and name[: len(domain(c))] == domain(c)]
    likeliest = [
        *sorted(named, key=lambda clock: -len(domain(clock))),
        *(clock for clock in clocks if domain(clock) == [str(lane or 0)]),
    ]
    if likeliest:
        return likeliest[0]
    unnamed = [clock for clock in clocks if not domain(clock)]
    return main_clock(ports) or (unnamed[0] if len(unnamed) == 1 else None)


def main_clock(ports: Ports) -> str | None:
    """`clk_i`, or the only input that clocks flip-flops, or the only one named like a clock."""
    clocks = clocks_in(ports)
    real = [clock for clock in clocks if ports[clock].role == Role.CLOCK] or clocks
    if "clk_i" in clocks:
        return "clk_i"
    return real[0] if len(real) == 1 else None


def domain(name: str) -> list[str]:
    """What is left of a clock's or a reset's name without the words that say which it is."""
    kept, marks = [], {"i", "n"}  # in front, `in` and `b` tell `in_clk` from `b_clk`
    for word in words(name):
        if match := CLOCK_WORD.fullmatch(word) or RESET_WORD.fullmatch(word):
            word, marks = match[1], MARKS
        if word and word not in marks:
            kept.append(word)
    return kept
