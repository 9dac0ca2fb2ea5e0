"""Units of work and their results. They are plain data, so any executor can carry them."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from quadring_dv.results.status import Status
from quadring_dv.tb.bench import Value

JOB_FILE = "job.json"
OUTCOME_FILE = "outcome.json"
LISTING_FILE = "listing.json"
LOG_FILE = "sim.log"
WAVES_FILE = "dump.fst"
COVERAGE_FILE = "coverage.dat"
DESIGN_FILE = "design.json"
ANY_TEST = "*"
"""Stands for the tests of a bench that does not load, and names the job that lists them."""
INTERRUPTED_MESSAGE = "interrupted"
BUILT_IN_BENCHES = Path(__file__).resolve().parents[1] / "benches"
_LONGEST_NAME = 120

Parameters = tuple[tuple[str, Value], ...]
Run = tuple[Parameters, str]
"""A test on a configuration, with any seed."""


def format_parameters(parameters: Parameters) -> str:
    """As `--params` takes them."""
    return ",".join(f"{name}={json.dumps(value)}" for name, value in parameters) or "default"


def counts_by_instance(verilator_version: str) -> bool:
    """Before 5.050, the first instance of a module could be given the counts of all the others."""
    return [*map(int, re.findall(r"\d+", verilator_version))] >= [5, 50]


def base_name(test: str) -> str:
    """A parametrised cocotb test is named `base/option=value`."""
    return test.partition("/")[0]


@dataclass(frozen=True)
class Inputs:
    """What a bench's declaration comes to under one simulator. Every path is absolute."""

    root: Path = Path()
    sources: tuple[Path, ...] = ()
    search: tuple[Path, ...] = ()
    """Folders and library files."""
    includes: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    foreign: tuple[Path, ...] = ()
    """C++, libraries and control files, which only Verilator takes."""
    timescale: str = "1ns/1ps"
    run_flags: tuple[str, ...] = ()
    """With the plusargs."""
    data: tuple[tuple[str, Path], ...] = ()
    """Files to copy to where a test runs, with the names that they get there."""
    environment: tuple[tuple[str, str], ...] = ()
    allowed_errors: tuple[str, ...] = ()
    lists: tuple[Path, ...] = ()
    """The `.f` files that were read for all this."""


@dataclass(frozen=True)
class Design:
    """One build: a bench's top with one set of parameters."""

    folder: Path
    top: str
    simulator: str
    parameters: Parameters = ()
    inputs: Inputs = Inputs()
    system: bool = False
    probes: tuple[str, ...] = ()
    coverage: str = "basic"
    waves: bool = False
    has_bench_tests: bool = True
    has_plain_tests: bool = False
    stand_ins: tuple[tuple[Path, Path], ...] = ()
    """Sources, each with the file of mutants that is built in its place."""
    watches: tuple[str, ...] = ()

    @property
    def bench(self) -> str:
        return self.folder.name

    @property
    def is_built_in(self) -> bool:
        return self.folder.is_relative_to(BUILT_IN_BENCHES)

    @property
    def has_toggle_coverage(self) -> bool:
        return self.simulator == "verilator" and self.coverage == "full" and not self.system

    @property
    def label(self) -> str:
        text = format_parameters(self.parameters)
        if len(text) > _LONGEST_NAME:
            text = f"{len(self.parameters)} parameters, {_digest(text)}"
        return self.bench + (f"[{text}]" if self.parameters else "")


@dataclass(frozen=True)
class Job:
    """One test with one seed, in a simulator process of its own."""

    design: Design
    test: str
    seed: int
    timeout_seconds: float = 0
    is_plain: bool = False
    """Whether the test is cocotb's or pyuvm's own kind, and not a `BenchTest`."""
    is_verbose: bool = False

    @property
    def label(self) -> str:
        return f"{self.design.label} {self.test} seed {self.seed}"

    @property
    def stimulus_seed(self) -> str:
        """Depends on nothing else in the selection, so a replay gets the same stimulus."""
        parameters = format_parameters(self.design.parameters)
        return f"{self.design.bench}/{parameters}/{self.test}/{self.seed}"

    @property
    def simulator_seed(self) -> int:
        """Positive, because Verilator takes 0 to mean a different seed each time."""
        return 1 + int.from_bytes(hashlib.sha256(self.stimulus_seed.encode()).digest()[:3])

    @property
    def subfolder(self) -> Path:
        parameters = _folder_name(format_parameters(self.design.parameters))
        return Path(self.design.bench, parameters, f"{_folder_name(self.test)}.{self.seed}")


@dataclass(frozen=True)
class Result:
    job: Job
    status: Status
    message: str = ""
    seconds: float = 0
    time_ns: float | None = None
    checks: int = 0
    log: Path | None = None
    folder: Path | None = None
    """Where the simulator ran, if it did."""
    build: Path | None = None
    waves: Path | None = None
    scoreboards: tuple[tuple[str, bool], ...] = ()
    """Each one's name, and whether anything from the design could reach it."""
    tool_version: str = ""
    """That of the simulator, on the machine that built it."""

    @property
    def was_interrupted(self) -> bool:
        return (self.status, self.message) == (Status.SKIPPED, INTERRUPTED_MESSAGE)

    @property
    def signature(self) -> str | None:
        """The failure without its numbers, so that one fault reads the same on every seed."""
        if self.status != Status.FAILED:
            return None
        first_line = self.message.partition("\n")[0]
        return re.sub(r"(?<![\w.])(?<!\.sv:)(?<!\.v:)(0x[0-9a-f]+|\d+)\b", "*", first_line)


def _folder_name(text: str) -> str:
    """The text itself if it is short and harmless, or else something like it that is."""
    harmless = re.sub(r"[^\w=,+-]", "_", text, flags=re.ASCII)[:_LONGEST_NAME]
    return text if harmless == text else f"{harmless}-{_digest(text)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
