"""What became of each mutant, and whether that meets the targets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from quadring_dv.mutation.history import Verdict
from quadring_dv.mutation.mutants import Mutant
from quadring_dv.results.coverage import Score
from quadring_dv.results.status import MutantStatus


@dataclass(frozen=True)
class Tried:
    mutant: Mutant
    verdict: Verdict
    cached: bool


@dataclass
class ModuleScore:
    module: str
    bench: str
    possible: int = 0
    tried: list[Tried] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    finished: bool = False
    tool_version: str = ""


def counts(tried: Sequence[Tried]) -> dict[str, int]:
    return {status: sum(t.verdict.status == status for t in tried) for status in MutantStatus}


def percent_killed(tried: Sequence[Tried]) -> float | None:
    """Of the killed and the survivors alone. None if there are neither."""
    count = counts(tried)
    total = count[MutantStatus.KILLED] + count[MutantStatus.SURVIVED]
    return Score(hit=count[MutantStatus.KILLED], total=total).percent if total else None


def shortfalls(
    modules: Sequence[ModuleScore], targets: Mapping[str, float], *, everything: bool
) -> Iterator[str]:
    """The overall target is about all the modules, so it needs `everything` to have run."""
    for score in modules:
        yield from (f"{score.module}: {problem}" for problem in score.problems)
        percent, target = percent_killed(score.tried), targets["each_module"]
        if score.finished and percent is not None and percent < target:
            yield f"{score.module}: {percent:g}% killed, under the target of {target:g}%"
        if score.finished and percent is None and score.possible and not score.problems:
            yield f"{score.module}: none of its mutants counts towards a score"
    percent = percent_killed([tried for score in modules for tried in score.tried])
    if not any(score.possible or score.problems for score in modules):
        yield "there was nothing to mutate"
    elif everything and percent is not None and percent < targets["overall"]:
        yield f"{percent:g}% killed overall, under the target of {targets['overall']:g}%"
