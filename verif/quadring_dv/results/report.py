"""Everything that is known about one regression."""

import shutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from quadring.toolchain import checkout_root
from quadring_dv.results.coverage import Coverage
from quadring_dv.results.git import git_output
from quadring_dv.results.jobs import Result, Run
from quadring_dv.results.status import FeatureStatus, Status
from quadring_dv.results.verdict import AppliedWaiver, Verdict

PROGRAMS = {"verilator": "verilator", "icarus": "iverilog"}


@dataclass(frozen=True)
class Report:
    simulator: str
    roots: Sequence[Path]
    """Where the benches are. Empty for the built-in ones."""
    shards: Sequence[tuple[int, int]]
    started: str
    seconds: float
    interrupted: bool
    results: Sequence[Result]
    coverage: Coverage
    verdict: Verdict
    revision: str | None
    tools: dict[str, str]
    whole_runs: Mapping[str, Sequence[Run]]
    """What a whole run of each bench is, as far as this one found out."""

    def count(self, status: Status) -> int:
        return sum(result.status == status for result in self.results)

    @property
    def stale_waivers(self) -> list[AppliedWaiver]:
        return [applied for applied in self.verdict.waivers if applied.stale]

    @property
    def passed(self) -> bool:
        """A run in which every test was skipped has shown nothing, so it does not pass."""
        flawed = self.count(Status.FAILED) or self.stale_waivers or self.verdict.shortfalls
        return not (flawed or self.interrupted) and self.count(Status.PASSED) > 0

    def feature_tally(self) -> str:
        counts = Counter(judged.status for judged in self.verdict.features)
        return ", ".join(f"{counts[status]} {status}" for status in FeatureStatus)

    @cached_property
    def attachments(self) -> dict[Path, str]:
        """The logs and waves of failures, with their names in the report's folder."""
        names: dict[Path, str] = {}
        for result in self.results:
            for file, name in ((result.log, "logs/{}.txt"), (result.waves, "waves/{}.fst")):
                if result.status == Status.FAILED and file and file.is_file():
                    names.setdefault(file, name.format(f"{result.job.design.bench}.{len(names)}"))
        return names

    def by_bench(self) -> dict[str, list[Result]]:
        benches: dict[str, list[Result]] = {}
        for result in self.results:
            benches.setdefault(result.job.design.bench, []).append(result)
        return benches


def tool_versions(simulator: str, versions: Iterable[str]) -> dict[str, str]:
    """`versions` are those of the simulator in each build, which may differ on a farm."""
    libraries = {name: version(name) for name in ("cocotb", "pyuvm", "quadring")}
    used = ", ".join(sorted(set(versions) - {""}))
    return ({PROGRAMS[simulator]: used} if used else {}) | libraries


def git_revision(folder: Path | None) -> str | None:
    """The revision of the repository around `folder`, or else of this checkout."""
    folder = folder or checkout_root()
    if folder is None or shutil.which("git") is None:
        return None
    if not (head := git_output(folder, "rev-parse", "HEAD")):
        return None
    return head.strip() + ("-dirty" if git_output(folder, "status", "--porcelain") else "")
