"""Finds few runs that together give all of a report's coverage."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from quadring_dv.results.coverage import Coverage
from quadring_dv.results.index_sets import index_set, members

Goal = frozenset[int]
"""What a point needs: one run from each of these sets. A line has a set for each of its blocks."""


def goals_of(coverage: Coverage) -> Counter[Goal]:
    """The goal of each point that was hit. An empty set means that nobody recorded its runs."""
    blocks = coverage.blocks_by_line()
    return Counter(
        frozenset(coverage.hit_by.get(part, 0) for part in blocks.get(point, [point]))
        for point, hits in coverage.hits.items()
        if hits
    )


def rank(goals: Mapping[Goal, int], seconds: Sequence[float]) -> list[tuple[int, int]]:
    """Each chosen run, best first, with the number of points that it adds to those before it."""
    weights: Counter[int] = Counter()
    for goal, points in goals.items():
        weights.update(dict.fromkeys(goal, points))
    needs_of: dict[int, list[int]] = defaultdict(list)
    for need in weights:
        for run in members(need):
            needs_of[run].append(need)

    picks = list(_greedy_picks(weights, needs_of, seconds))
    kept = index_set(picks)
    for run in reversed(picks):
        others = kept & ~(1 << run)
        if all(need & others for need in needs_of[run]):
            kept = others
    return list(_best_first(goals, kept, seconds))


def _greedy_picks(
    weights: Mapping[int, int], needs_of: Mapping[int, Sequence[int]], seconds: Sequence[float]
) -> Iterator[int]:
    gains = {run: sum(weights[need] for need in needs) for run, needs in needs_of.items()}
    unmet = set(weights)
    while unmet:
        best = _best(gains, seconds)
        yield best
        for need in unmet.intersection(needs_of[best]):
            unmet.remove(need)
            for run in members(need):
                gains[run] -= weights[need]


def _best_first(
    goals: Mapping[Goal, int], runs: int, seconds: Sequence[float]
) -> Iterator[tuple[int, int]]:
    """Counts whole points, so a line goes to the run that supplies the last of its blocks."""
    while runs:
        gains = dict.fromkeys(members(runs), 0)
        for goal, points in goals.items():
            suffices = runs
            for need in goal:
                suffices &= need
            for run in members(suffices):
                gains[run] += points
        best = _best(gains, seconds)
        yield best, gains[best]
        runs &= ~(1 << best)
        remaining: Counter[Goal] = Counter()
        for goal, points in goals.items():
            if unmet := frozenset(need & runs for need in goal if not need >> best & 1):
                remaining[unmet] += points
        goals = remaining


def _best(gains: Mapping[int, int], seconds: Sequence[float]) -> int:
    return min(gains, key=lambda run: (-gains[run], seconds[run], run))
