"""How one report differs from another, and how each test fares over its seeds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from quadring_dv.results.coverage import METRICS, Score
from quadring_dv.results.jobs import format_parameters
from quadring_dv.results.status import Status
from quadring_dv.results.summary import Summary, TestEntry
from quadring_dv.results.wording import short_revision


class Case(NamedTuple):
    """A test on one configuration of a bench, with any seed."""

    dut: str
    parameters: str
    test: str

    @classmethod
    def of(cls, entry: TestEntry) -> Self:
        parameters = format_parameters(tuple(sorted(entry.parameters.items())))
        return cls(entry.dut, parameters, entry.test)

    def __str__(self) -> str:
        design = self.dut if self.parameters == "default" else f"{self.dut}[{self.parameters}]"
        return f"{design} {self.test}"


@dataclass
class PassRate:
    """Skipped runs count neither way."""

    passed: int = 0
    failed_seeds: list[int] = field(default_factory=list)

    @property
    def score(self) -> Score:
        return Score(hit=self.passed, total=self.passed + len(self.failed_seeds))


def pass_rates(tests: Iterable[TestEntry]) -> dict[Case, PassRate]:
    rates: dict[Case, PassRate] = {}
    for test in (test for test in tests if test.status != Status.SKIPPED):
        rate = rates.setdefault(Case.of(test), PassRate())
        if test.status == Status.PASSED:
            rate.passed += 1
        else:
            rate.failed_seeds.append(test.seed)
    return rates


class Change(NamedTuple):
    metric: str
    before: float
    after: float

    @property
    def difference(self) -> float:
        return round(self.after - self.before, 2)


@dataclass(frozen=True)
class Comparison:
    """Only figures that both reports have are compared."""

    baseline: Summary
    is_like_for_like: bool
    overall: list[Change]
    modules: list[tuple[str, Change]]
    """Those that changed, with the largest fall first."""
    tests: dict[str, list[Case]]
    """By what happened to them."""

    @property
    def note(self) -> str:
        baseline = self.baseline
        revision = f", at revision {short_revision(baseline.revision)}" if baseline.revision else ""
        note = f"The baseline ran under {baseline.simulator} on {baseline.started}{revision}."
        caveat = " It ran other benches or collected other coverage, so compare by module."
        return note + ("" if self.is_like_for_like else caveat)

    @classmethod
    def of(cls, summary: Summary, baseline: Summary) -> Self:
        modules = [
            (module, change)
            for module, scores in summary.modules.items()
            for change in _changes(_percents(baseline.modules.get(module, {})), _percents(scores))
            if change.difference
        ]
        now, before = pass_rates(summary.tests), pass_rates(baseline.tests)
        fails, failed = ({c for c, r in rates.items() if r.failed_seeds} for rates in (now, before))
        tests = {
            "Newly failing": sorted(fails - failed),
            "Fixed": sorted((failed - fails) & now.keys()),
            "New": sorted(now.keys() - before.keys()),
            "No longer run": sorted(before.keys() - now.keys()),
        }
        return cls(
            baseline,
            is_like_for_like=measure_alike(summary, baseline),
            overall=_changes(baseline.coverage, summary.coverage),
            modules=sorted(modules, key=lambda pair: pair[1].difference),
            tests={fate: cases for fate, cases in tests.items() if cases},
        )


def measure_alike(first: Summary, second: Summary) -> bool:
    """Whether they ran the same benches in the same way, so that their totals compare."""
    ones, others = (
        {(summary.simulator, test.dut, test.coverage) for test in summary.tests}
        for summary in (first, second)
    )
    return ones == others


def _percents(scores: Mapping[str, Mapping[str, int]]) -> dict[str, float]:
    return {metric: Score(**score).percent for metric, score in scores.items()}


def _changes(before: Mapping[str, float], after: Mapping[str, float]) -> list[Change]:
    return [Change(m, before[m], after[m]) for m in METRICS if m in before and m in after]
