"""What a bench declares about itself, in its `BENCH` constant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

SIMULATORS = ("verilator", "icarus")


class Config:
    """One set of parameter values. `only` limits it to one simulator."""

    def __init__(self, *, only: str | None = None, **parameters: int) -> None:
        if only not in (None, *SIMULATORS):
            raise ValueError(f"only={only!r} is not one of {', '.join(SIMULATORS)}")
        self.only = only
        self.parameters = {name: int(value) for name, value in parameters.items()}


@dataclass(frozen=True)
class Fsm:
    """A state register and its legal arcs. Taking any other arc fails the test."""

    signal: str
    """The register's path below the top, such as `state_q` or `u_parser.state_q`."""
    arcs: Mapping[str, Sequence[str]]
    """Every state, in the order of the enum, with the other states that it may move to."""
    encoding: Mapping[str, int] | None = None
    """The states' values, if they do not count up from zero."""
    module: str | None = None
    """The module that the report credits, if it is not the bench's own."""

    def __post_init__(self) -> None:
        unknown = {state for targets in self.arcs.values() for state in targets} - set(self.arcs)
        if unknown:
            raise ValueError(f"{self.signal}: arcs lead to undeclared states {sorted(unknown)}")


@dataclass(frozen=True)
class Bench:
    top: str | None = None
    """The module to simulate: by default the folder's name, or else a wrapper in that folder."""
    configs: Sequence[Config] = (Config(),)
    """Every test runs on each of these."""
    fsms: Sequence[Fsm] = ()
    probes: Sequence[str] = ()
    """Signals of submodules that the bench reads or writes, by path or name; `*` is all."""
    system: bool = False
    """For a large top: a longer build for a faster run, and no toggle coverage."""
    search: Sequence[str] = ()
    """More folders with RTL in them, relative to the bench's folder."""
