"""Units of work and their results. They are plain data, so any executor can carry them."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

JOB_FILE = "job.json"
OUTCOME_FILE = "outcome.json"
LOG_FILE = "sim.log"
WAVES_FILE = "dump.fst"
COVERAGE_FILE = "coverage.dat"
ANY_TEST = "*"
"""Stands for the tests of a bench that does not load."""
INTERRUPTED_MESSAGE = "interrupted"

Parameters = tuple[tuple[str, int], ...]


def format_parameters(parameters: Parameters) -> str:
    return ",".join(f"{name}={value}" for name, value in parameters) or "default"


@dataclass(frozen=True)
class Design:
    """One build: a bench's top with one set of parameters."""

    folder: Path
    top: str
    simulator: str
    parameters: Parameters = ()
    search: tuple[Path, ...] = ()
    system: bool = False
    probes: tuple[str, ...] = ()
    coverage: str = "basic"
    waves: bool = False

    @property
    def bench(self) -> str:
        return self.folder.name

    @property
    def has_toggle_coverage(self) -> bool:
        return self.simulator == "verilator" and self.coverage == "full" and not self.system

    @property
    def label(self) -> str:
        return self.bench + (f"[{format_parameters(self.parameters)}]" if self.parameters else "")


@dataclass(frozen=True)
class Job:
    """One test with one seed, in a simulator process of its own."""

    design: Design
    test: str
    seed: int
    timeout_seconds: float = 0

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
        parameters = format_parameters(self.design.parameters)
        return Path(self.design.bench, parameters, f"{self.test}.{self.seed}")


@dataclass(frozen=True)
class Result:
    job: Job
    status: str
    message: str = ""
    seconds: float = 0
    time_ns: float | None = None
    checks: int = 0
    log: Path | None = None
    folder: Path | None = None
    """Where the simulator ran, if it did."""
    build: Path | None = None
    waves: Path | None = None

    @property
    def was_interrupted(self) -> bool:
        return (self.status, self.message) == ("skipped", INTERRUPTED_MESSAGE)

    @property
    def signature(self) -> str | None:
        """The failure without its numbers, so that one fault reads the same on every seed."""
        if self.status != "failed":
            return None
        first_line = self.message.partition("\n")[0]
        return re.sub(r"(?<![\w.])(?<!\.sv:)(0x[0-9a-f]+|\d+)\b", "*", first_line)
