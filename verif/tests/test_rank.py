"""Each point knows its runs, and `rank` finds few runs with all of the coverage."""

import json
import random
import shlex
import shutil
from pathlib import Path

import pytest
from runner_harness import PROGRAM, SIGNED_OFF, replace_once, runs_by_point

from quadring_dv.results.coverage import Coverage, Point
from quadring_dv.results.index_sets import as_ranges, from_ranges, index_set
from quadring_dv.results.ranking import goals_of, rank

FULL = {"benches": SIGNED_OFF, "sim": "verilator", "coverage": "full"}
RELEASED = Path(__file__).with_name("released_report")


def hit_points(report):
    points = json.loads((report / "coverage.json").read_text())["points"]
    return {tuple(point) for *point, hits in points if hits}


def ranked(runs):
    """A run is a set of bins, which are letters, and of blocks, which are (line, column)."""
    coverage = Coverage()
    for position, parts in enumerate(runs):
        for part in parts:
            if isinstance(part, str):
                coverage.add(Point("m", "functional", label=part), 1, 1 << position)
            else:
                coverage.add((Point("m", "line", *part), part[0]), 1, 1 << position)
    coverage.add((Point("m", "line", 9, 9), 9), 0)  # so line 9 never counts
    coverage.derive_lines()
    return rank(goals_of(coverage), [1.0] * len(runs))


def test_the_ranked_runs_replay_to_the_same_coverage(regress, tmp_path):
    whole = regress(**FULL, seeds=3)
    owners, covered = runs_by_point(whole.reports), hit_points(whole.reports)
    low = owners["stage", "functional", 0, 0, "word.value", "low"]
    assert low == {("Low", 1), ("Low", 2), ("Low", 3)}
    assert "2 of the 6 runs" in regress.run([PROGRAM, "rank"]).output
    tests = json.loads(regress.run([PROGRAM, "rank", whole.reports, "--json"]).output)["tests"]
    assert sorted(test["test"] for test in tests) == ["High", "Low"]
    so_far = set()
    for test in tests:
        own = hit_points(regress.run(shlex.split(test["replay"]), "verilator").reports)
        assert own == {p for p, runs in owners.items() if (test["test"], test["seed"]) in runs}
        assert test["new_points"] == len(own - so_far)
        so_far |= own
    assert so_far == covered


def test_a_failed_run_is_never_ranked(regress):
    regress(test="Counts,Mismatches")
    tests = json.loads(regress.run([PROGRAM, "rank", "--json"]).output)["tests"]
    assert [test["test"] for test in tests] == ["Counts"]


def test_a_report_without_the_record_is_refused(regress, tmp_path):
    regress.run([PROGRAM, "rank"]).assert_refused("Run a regression first")
    regress.run([PROGRAM, "rank", tmp_path]).assert_refused("holds no report")
    regress.run([PROGRAM, "rank", RELEASED]).assert_refused("no record", "earlier release")
    new = shutil.copytree(regress(**FULL, shard="2/2").reports, tmp_path / "new")
    assert regress.run([PROGRAM, "merge", RELEASED, new]).status == 0
    regress.run([PROGRAM, "rank"]).assert_refused("1 of its 2 runs")
    replace_once(new / "coverage.json", '"unrecorded":""', '"unrecorded":"0-99999999999"')
    regress.run([PROGRAM, "rank", new]).assert_refused("not part of a regression's report")


def test_a_run_that_later_ones_make_redundant_is_dropped():
    assert ranked(["abcd", "abe", "cdf"]) == [(1, 3), (2, 3)]


def test_a_line_needs_all_of_its_blocks_and_an_uncovered_line_needs_none():
    assert ranked([{"a", "b", (1, 1)}, {(1, 2)}, {(9, 1)}]) == [(0, 2), (1, 1)]


@pytest.mark.parametrize("seed", range(20))
def test_the_list_is_enough_and_has_no_run_to_spare(seed):
    rng = random.Random(seed)
    parts = [*"abcdefghijkl", *((line, column) for line in (1, 2, 3) for column in (1, 2, 3))]
    runs = [set(rng.sample(parts, rng.randrange(7))) for _ in range(15)]
    everything = set().union(*runs)

    def points(chosen):
        hit = set().union(*(runs[run] for run in chosen))
        return {part[0] for part in hit} - {part[0] for part in everything - hit}

    chosen, new_points = zip(*ranked(runs), strict=True)
    assert points(chosen) == points(range(15))
    for place, run in enumerate(chosen):
        assert points({*chosen} - {run}) < points(chosen)
        assert sum(new_points[: place + 1]) == len(points(chosen[: place + 1]))


def test_sets_of_runs_are_written_as_ranges():
    runs = index_set([0, 1, 2, 5, 70, 71])
    assert as_ranges(runs) == "0-2,5,70-71"
    assert from_ranges("0-2,5,70-71", 72) == runs
