"""Timed sequences as values that compose, in series and in parallel."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from quadring.errors import QuadringError


class TimingError(QuadringError):
    """A sequence that cannot be composed or compiled."""


@dataclass(frozen=True, order=True)
class Channel:
    """A timing channel: something on a die that does one thing at a time.

    `pin` and `engine` make the usual ones.
    """

    die: int
    kind: str
    index: int = 0

    def __str__(self) -> str:
        return f"die {self.die} {self.kind} {self.index}"


class State(StrEnum):
    UNSET = "not initialised"
    OFF = "off"
    ON = "on"


class Op(Enum):
    TTL_INIT = auto()
    TTL_SET = auto()
    ENGINE_INIT = auto()
    ENGINE_SET = auto()
    ENGINE_GAP = auto()
    LOAD = auto()
    PLAY = auto()
    DEADLINE = auto()
    BLACK_BOX = auto()
    AWAIT_ISSUE = auto()
    SYNC_MASTER = auto()
    SYNC_SLAVE = auto()
    FETCH = auto()
    FETCHED = auto()


@dataclass(frozen=True)
class Atom:
    """One operation. What `value` means depends on `op`; `busy` is how long it then occupies."""

    op: Op
    channel: Channel
    value: int = 0
    busy: int = 0
    slack: int = 0


@dataclass(frozen=True)
class Morphism:
    """Atoms at their cycles, with the states that their channels need before and have after.

    `a @ b` runs `b` after `a`, which must itself leave every channel as `b` needs it. `a >> b` also
    lets `b` bring channels whose states something earlier has to supply. `a | b` runs both at once
    on different channels, and lasts as long as the longer.
    """

    duration: int = 0
    atoms: tuple[tuple[int, Atom], ...] = ()
    needs: Mapping[Channel, frozenset[State]] = field(default_factory=dict)
    leaves: Mapping[Channel, State] = field(default_factory=dict)

    @property
    def channels(self) -> set[Channel]:
        return {atom.channel for _, atom in self.atoms}

    @property
    def dies(self) -> set[int]:
        return {channel.die for channel in self.channels}

    def __rshift__(self, other: Morphism) -> Morphism:
        return sequence([self, other]) if isinstance(other, Morphism) else NotImplemented

    def __matmul__(self, other: Morphism) -> Morphism:
        if not isinstance(other, Morphism):
            return NotImplemented
        for channel in other.needs.keys() - self.leaves.keys() - self.needs.keys():
            raise TimingError(
                f"{_demand(other, channel, self.duration)}, and the left side of @ does not touch "
                "it. Use >> to leave that to an earlier part."
            )
        return self >> other

    def __or__(self, other: Morphism) -> Morphism:
        return parallel([self, other]) if isinstance(other, Morphism) else NotImplemented


def _demand(morphism: Morphism, channel: Channel, start: int) -> str:
    cycle, atom = next((cycle, a) for cycle, a in morphism.atoms if a.channel == channel)
    states = " or ".join(sorted(morphism.needs[channel]))
    return f"{atom.op.name} at cycle {start + cycle} needs {channel} to be {states}"


def whole_cycles(cycles: int, what: str) -> int:
    if isinstance(cycles, bool) or not hasattr(cycles, "__index__") or cycles < 0:
        raise TimingError(f"{what} is {cycles!r}; it must be a whole number, 0 or more.")
    return int(cycles)


def identity(cycles: int = 0) -> Morphism:
    """Does nothing for so many cycles."""
    return Morphism(whole_cycles(cycles, "A wait"))


def sequence(parts: Iterable[Morphism]) -> Morphism:
    """Joins any number of `parts` with `>>`.

    Example:
        ```python
        burst = sequence(pulse(pin(0, 0), 10) >> identity(90) for _ in range(3))
        assert burst.duration == 300
        ```
    """
    now, atoms = 0, []
    needs: dict[Channel, frozenset[State]] = {}
    leaves: dict[Channel, State] = {}
    for part in parts:
        for channel, wanted in part.needs.items():
            offered = {leaves[channel]} if channel in leaves else needs.get(channel, wanted)
            if not offered & wanted:
                found = " or ".join(sorted(offered))
                raise TimingError(f"{_demand(part, channel, now)}, and it is {found}.")
            if channel not in leaves:
                needs[channel] = wanted & offered
        atoms += [(now + cycle, atom) for cycle, atom in part.atoms]
        leaves |= part.leaves
        now += part.duration
    return Morphism(now, tuple(atoms), needs, leaves)


def in_order(timed: Iterable[tuple[int, Morphism]]) -> Morphism:
    """Each part at its cycle. Those of one cycle keep their order."""
    parts, now = [], 0
    for cycle, part in sorted(timed, key=lambda each: each[0]):
        parts += [identity(cycle - now), part]
        now = cycle + part.duration
    return sequence(parts)


def parallel(parts: Iterable[Morphism]) -> Morphism:
    """Joins any number of `parts` with `|`.

    Example:
        ```python
        all_low = parallel(ttl_init(pin(0, index)) for index in range(4))
        ```
    """
    whole = Morphism()
    for part in parts:
        if shared := whole.channels & part.channels:
            raise TimingError(f"Both sides of | use {min(shared)}. Put them in series with >>.")
        whole = Morphism(
            max(whole.duration, part.duration),
            whole.atoms + part.atoms,
            {**whole.needs, **part.needs},
            {**whole.leaves, **part.leaves},
        )
    return whole


def require_closed(morphism: Morphism) -> None:
    """A whole program starts with no channel initialised."""
    for channel, wanted in morphism.needs.items():
        if State.UNSET not in wanted:
            raise TimingError(f"{_demand(morphism, channel, 0)}. Initialise it first.")
