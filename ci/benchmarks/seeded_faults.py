"""Plants faults in two dies. Which environment fails first, and which UOP does the trace blame?"""

import json
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.fault_draw import draw, instance_paths
from benchmarks.faulty_die.bench import IN_FLIGHT_FILE
from benchmarks.kept import kept
from benchmarks.rows import FOLDER, Row
from quadring.errors import QuadringError
from quadring_dv.mutation.mutants import Mutant
from quadring_dv.mutation.trials import Rig, Trial
from quadring_dv.results.jobs import Job
from quadring_dv.results.status import Status
from quadring_dv.runner.suites import Selection, Suite
from quadring_dv.sim.discovery import load_bench
from quadring_dv.sim.processes import Processes

FAULTS, FAULTS_LOCATED = 30, 27
DRAWN_PER_AREA, STOPPERS_PER_AREA = 70, 3
LISTING = FOLDER / "seeded_faults.txt"
_WRONG_RESULT = re.compile(r"results item \d+\S* differs")
_WATCHER = re.compile(r"\w+ of \w+ at (ring\.gen_die\[(\d)\]\.die\.u_\w+\.u_([\w.]+)): ")
_BLAMED = re.compile(r"First difference: .*?die (\d), UOP (\d+) .*?frame (\d+)")
_QUEUES = {
    "compute": "COMPUTE",
    "tail": "TAIL",
    "inputs": "INPUT",
    "outputs": "OUTPUT",
    "sends": "SEND",
}


class SameStimulus(Job):
    @property
    def stimulus_seed(self) -> str:
        """Without the test's name, so that the three tests run one simulation."""
        return f"{self.design.bench}/{self.seed}"


class Finding(NamedTuple):
    area: str
    levels: int | None
    """How far above the faulty module the environment that failed is. None if it is not above."""
    in_flight: int = 0
    is_traced: bool = False


class Campaign:
    def __init__(self, rig: Rig, jobs: Sequence[Job]) -> None:
        self._rig, self._jobs = rig, {job.test: job for job in jobs}
        self._paths = instance_paths(jobs[0].design)
        self._controls = {job.test: rig.run(job, None) for job in jobs}
        for control in self._controls.values():
            if control.status != Status.PASSED:
                raise QuadringError(f"the sound RTL fails: see {control.log}")
        self.harmless = 0
        self.stoppers: dict[str, list[Mutant]] = {}
        """Faults that hang the dies or abort a frame, so that there is no result to be wrong."""

    def _run(self, test: str, mutant: Mutant) -> Trial:
        control = self._controls[test]
        # Most of a control's time goes in loading, so a quarter of it is enough to mean a hang.
        return self._rig.run(
            self._jobs[test], mutant, replace(control, time_ns=control.time_ns / 4)
        )

    def wrong_results(self, area: str, mutants: Sequence[Mutant]) -> Iterator[Finding]:
        for mutant in mutants:
            trial = self._run("Bare", mutant)
            if trial.status == Status.PASSED:
                self.harmless += 1
            elif _WRONG_RESULT.match(trial.message):
                yield self.locate(area, mutant, self._run("Traced", mutant))
            else:
                self.stoppers.setdefault(area, []).append(mutant)

    def locate(self, area: str, mutant: Mutant, traced: Trial | None = None) -> Finding:
        watched, finding = self._run("Watched", mutant), Finding(area, None)
        if watcher := _WATCHER.match(watched.message):
            above = f"{watcher[1]}."
            below = [f"{path}." for path in self._paths[mutant.source.module]]
            depths = [_depth(path.removeprefix(above)) for path in below if path.startswith(above)]
            uops = _in_flight(watched.log.with_name(IN_FLIGHT_FILE), watcher[2], watcher[3])
            blamed = traced and _BLAMED.match(traced.message)
            is_traced = bool(blamed and tuple(map(int, blamed.groups())) in uops)
            finding = Finding(area, min(depths, default=None), len(uops), is_traced)
        before, after = mutant.excerpt
        lines = [f"{mutant.name}:{mutant.line}  {finding}", f"- {before}", f"+ {after}"]
        lines += [trial.message.partition("\n")[0] for trial in (watched, traced) if trial]
        with LISTING.open("a") as listing:
            print(*lines, sep="\n    ", file=listing)
        print(" ", lines[0], file=sys.stderr)
        return finding


def _depth(path: str) -> int:
    """In modules: a generate block is no level."""
    return sum(not step.startswith("gen_") for step in path.split(".") if step)


def _in_flight(file: Path, die: str, instance: str) -> set[tuple[int, ...]]:
    """The UOPs that the instance was working for when its environment failed."""
    uops, unit = json.loads(file.read_text()), instance.partition(".")[0]
    if unit in _QUEUES:
        names = [f"{die} {_QUEUES[unit]}"]
        if ".loader" in instance:  # it fetches a UOP's parameters before the UOP issues
            names.append(f"{die} COMPUTE next")
    elif unit.startswith("link"):
        names = ["link"]
    else:  # the SRAM, the descriptors and the scheduler serve every queue
        names = [name for name in uops if name.startswith((die, "link"))]
    return {tuple(run) for name in names for run in uops.get(name, ())}


def _in_turn(sources: list[Iterator[Finding]]) -> Iterator[Finding]:
    while sources:
        source = sources.pop(0)
        if finding := next(source, None):
            yield finding
            sources.append(source)


def _measure(seed: int) -> list[Row]:
    loaded = load_bench(Path(__file__).with_name("faulty_die"))
    (design,) = Suite(loaded, Selection(coverage="off"), [seed]).designs
    jobs = [SameStimulus(design, name, seed, t.timeout_seconds) for name, t in loaded.tests.items()]
    drawn = draw(design, seed, DRAWN_PER_AREA)
    mutants = [mutant for area in drawn.values() for mutant in area]
    folder = FOLDER / "seeded_faults"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    LISTING.unlink(missing_ok=True)
    with Rig(mutants[0].source, mutants, folder, Processes()) as rig:
        campaign = Campaign(rig, jobs)
        searches = [campaign.wrong_results(area, each) for area, each in drawn.items()]
        found = list(islice(_in_turn(searches), FAULTS))
        stopped = [
            campaign.locate(area, mutant)
            for area, each in campaign.stoppers.items()
            for mutant in each[:STOPPERS_PER_AREA]
        ]
    areas = ", ".join(f"{count} {area}" for area, count in Counter(f.area for f in found).items())
    stoppers = sum(map(len, campaign.stoppers.values()))
    others = f"{campaign.harmless} more changed nothing, and {stoppers} stopped the run"
    return [
        Row(
            "Faults that change a result", len(found), "", f"seed {seed}: {areas}; {others}", FAULTS
        ),
        Row(
            "Fail first in the environment of the module or its parent",
            sum(each.levels in (0, 1) for each in found),
            "",
            f"each is in {LISTING.name}",
            at_least=FAULTS_LOCATED,
        ),
        Row(
            "Fail first in the environment of the module or of any that contains it",
            sum(each.levels is not None for each in found),
            "",
            "the die's own environment does not count",
        ),
        Row(
            "Traced to the right UOP",
            sum(each.is_traced for each in found),
            "",
            "one in flight in the unit whose environment failed: a median of "
            f"{median(each.in_flight for each in found):g}",
            at_least=FAULTS,
        ),
        Row(
            "Faults that stop the run, and fail first in an environment around them",
            sum(each.levels is not None for each in stopped),
            "",
            f"of {len(stopped)}: the first {STOPPERS_PER_AREA} of each area",
        ),
    ]


def rows() -> list[Row]:
    seed = int(os.environ.get("SEED") or 1)
    return kept("seeded_faults", f"seed {seed}", lambda: _measure(seed))
