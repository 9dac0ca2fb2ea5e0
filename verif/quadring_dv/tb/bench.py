"""What a bench declares about itself, in its `BENCH` constant."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike

SIMULATORS = ("verilator", "icarus")
_TIMESCALE = re.compile(r"10{0,2} ?[munpf]?s ?/ ?10{0,2} ?[munpf]?s")

Value = int | float | str
Paths = Sequence[str | PathLike[str]]


class Config:
    """One set of values for the top's parameters, which gets a build of its own.

    Args:
        only: Limits it to "verilator" or "icarus".
        **parameters: Integers, reals or strings.

    Example:
        ```python
        Config(Depth=8, Mode="FAST", Gain=1.5, only="verilator")
        ```
    """

    def __init__(self, *, only: str | None = None, **parameters: Value) -> None:
        if only not in (None, *SIMULATORS):
            raise ValueError(f"only={only!r} is not one of {', '.join(SIMULATORS)}")
        self.only = only
        self.parameters = {name: _plain(value) for name, value in parameters.items()}


@dataclass(frozen=True)
class Fsm:
    """A state register and its legal arcs. Taking any other arc fails the test.

    Example:
        ```python
        Fsm("state_q", {"Idle": ["Run"], "Run": ["Done", "Idle"], "Done": ["Idle"]})
        ```
    """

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
class CocotbTests:
    """Plain `@cocotb.test` and `@pyuvm.test` tests, which run as they are.

    Example:
        ```python
        BENCH = Bench(top="uart", sources=["../rtl/*.v"], tests=CocotbTests(["test_uart"]))
        ```
    """

    modules: Sequence[str]
    """The Python modules that hold them, as in `COCOTB_TEST_MODULES`."""
    path: Paths = (".",)
    """The folders to import from."""
    only: str = ""
    """A regular expression that picks tests, as `COCOTB_TEST_FILTER` does."""
    in_order: bool = False
    """For tests that build on one another: each runs after all those before it."""
    environment: Mapping[str, str] = field(default_factory=dict)
    timeout_seconds: float = 300
    """The wall-clock limit of each test."""

    def __post_init__(self) -> None:
        _wrap_lone_items(self, "modules", "path")
        re.compile(self.only)


@dataclass(frozen=True)
class Bench:
    """How to build a design and run its tests. Paths are relative to the bench's folder.

    Example:
        ```python
        BENCH = Bench(sources=["../../rtl/fifo.f"], configs=[Config(DEPTH=4), Config(DEPTH=64)])
        ```
    """

    top: str | None = None
    """The module to simulate: by default the folder's name, or else a wrapper around it."""
    configs: Sequence[Config] = (Config(),)
    """Every test runs on each of these."""
    fsms: Sequence[Fsm] = ()
    probes: Sequence[str] = ()
    """Inner signals and instances that the bench touches, by path or name; `*` is all.

    `module::signal` opens a signal in that module alone, which slows a large design less.
    """
    system: bool = False
    """For a large top: a longer build for a faster run, and no toggle coverage."""
    search: Paths = ()
    """More folders in which to look for the modules that the design needs."""
    sources: Paths = ()
    """Files, globs and `.f` lists, which are all compiled, in this order."""
    includes: Paths = ()
    """Folders of included files, searched in this order."""
    defines: Mapping[str, Value | None] = field(default_factory=dict)
    """Macros. None defines one without a value."""
    plusargs: Sequence[str] = ()
    flags: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """More arguments for the build, by simulator."""
    run_flags: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """More arguments for the run, by simulator."""
    data: Paths | Mapping[str, str | PathLike[str]] = ()
    """Files, globs and folders to copy to where each test runs. A dictionary renames them."""
    timescale: str = "1ns/1ps"
    """For the files that state none."""
    tests: CocotbTests | None = None
    allowed_errors: Sequence[str] = ()
    """Regular expressions for the error messages that the tests provoke on purpose."""
    root: str | PathLike[str] = "."
    """The folder that the other paths start from."""
    adopted_from: Mapping[str, str] = field(default_factory=dict)
    """The files that `quadring-dv adopt` read, with digests that tell when they have changed."""
    watches: Sequence[str] = ()
    """Inner signals that the bench only reads, which slow a large design less than probes."""

    def __post_init__(self) -> None:
        lists = ("probes", "search", "sources", "includes", "plusargs", "data", "allowed_errors")
        _wrap_lone_items(self, *lists, "watches")
        for simulator, words in (*self.flags.items(), *self.run_flags.items()):
            if simulator not in SIMULATORS or isinstance(words, str):
                raise ValueError(f"flags are lists of words for {' or '.join(SIMULATORS)}")
        if not isinstance(self.defines, Mapping):
            raise ValueError('defines are a dictionary, such as {"WIDTH": 8, "DEBUG": None}')
        if not _TIMESCALE.fullmatch(self.timescale):
            raise ValueError(f"timescale={self.timescale!r} is not of the form 1ns/1ps")
        for pattern in self.allowed_errors:
            re.compile(pattern)


def _plain(value: Value) -> Value:
    """Without the types of numpy and of enums, which neither JSON nor a simulator knows."""
    if isinstance(value, str):
        return str.__str__(value)
    return int(value) if int(value) == value else float(value)


def _wrap_lone_items(declaration: object, *names: str) -> None:
    """A string is a sequence too, and would be taken a letter at a time."""
    for name in names:
        if isinstance(value := getattr(declaration, name), str | PathLike):
            object.__setattr__(declaration, name, (value,))
