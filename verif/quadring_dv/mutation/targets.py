"""Decides which modules get mutants, and which benches are run against each."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.results.jobs import Design, Job
from quadring_dv.runner.suites import Suite
from quadring_dv.signoff.plans import load_plan
from quadring_dv.sim.discovery import find_benches, load_bench
from quadring_dv.sim.elaboration import instances_below
from quadring_dv.sim.sources import bench_files, borrowed_modules
from quadring_dv.sim.survey import Survey


@dataclass
class Target:
    """Plain data, so that a farm can carry it."""

    module: str
    benches: list[Path] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    test_files: list[Path] = field(default_factory=list)
    """The Python of plain tests, which lies outside the benches' folders."""


def choose_targets(suites: Sequence[Suite], roots: Sequence[Path]) -> list[Target]:
    """Each bench's own module, those that its plan claims, and those that have no other bench."""
    targets: dict[object, Target] = {}
    spoken_for = set(_modules_with_a_bench(roots))
    for suite in suites:
        loaded, plan = suite.loaded, load_plan(suite.loaded.folder)
        built = {name: file for design in suite.designs for name, file in _built_modules(design)}
        own = [name for name in (loaded.name, loaded.top) if name in built][:1]
        own += [*([] if built else [loaded.top]), *(plan.modules if plan else ())]
        shared = [name for name in built if name not in spoken_for and name not in own]
        for module in dict.fromkeys([*own, *shared]):
            key = (module, built[module] if module in shared else loaded.folder)
            target = targets.setdefault(key, Target(module))
            target.benches.append(loaded.folder)
            target.jobs += [job for job in suite.entries() if isinstance(job, Job)]
            target.test_files += [Path(f) for each in suite.listings.values() for f in each.files]
    return list(targets.values())


def _modules_with_a_bench(roots: Sequence[Path]) -> Iterator[str]:
    for name, folder in find_benches(roots).items():
        plan = load_plan(folder)
        yield from (name, *(plan.modules if plan else ()))
        with suppress(QuadringError):
            yield load_bench(folder).top


def _built_modules(design: Design) -> Iterator[tuple[str, Path]]:
    """Without the bench's own wrappers and models, and what it borrows from Quadring's RTL."""
    try:
        survey = Survey(design)
    except QuadringError:
        return  # the campaign says why
    selected, top = survey.selected, survey.elaboration.top
    left_out = bench_files(design, selected)
    names = {instance.definition.name for instance in instances_below(top)} if top else set()
    names -= {*borrowed_modules(design, selected)} - {design.top}
    for each in selected.declarations:
        if each.kind == "module" and each.name in names and each.file not in left_out:
            yield each.name, each.file
