"""The reports of shards and seeds add up to that of one run, in any order."""

import json
import shutil
from pathlib import Path

import pytest
from runner_harness import PROGRAM, SIGNED_OFF, Runner, replace_once, runs_by_point

FULL = {"benches": SIGNED_OFF, "sim": "verilator", "coverage": "full"}


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """Two shards of seed 1, and all of seed 2."""
    regress = Runner(tmp_path_factory.getbasetemp() / "regression")
    folder = tmp_path_factory.mktemp("parts")
    for name, options in (("a", {"shard": "1/2"}), ("b", {"shard": "2/2"}), ("c", {"seed": 2})):
        run = regress(**FULL, **options)
        run.assert_passed()
        shutil.copytree(run.reports, folder / name)
    return folder


def merge(regress, *folders):
    return regress.run([PROGRAM, "merge", *folders], "verilator")


def figures(run):
    points = json.loads((run.reports / "coverage.json").read_text())["points"]
    tests = sorted((t["test"], t["seed"], t["status"]) for t in run.summary["tests"])
    keys = ("coverage", "coverage_raw", "modules", "features", "passed", "targets_held")
    lcov = (run.reports / "coverage.info").read_text()
    return sorted(points), tests, [run.summary[key] for key in keys], lcov


def test_parts_merge_to_the_whole_run_in_any_order(regress, parts, tmp_path):
    whole = regress(**FULL, seeds=2)
    assert whole.summary["passed"]
    assert whole.summary["targets_held"]
    expected = figures(whole)
    owners = runs_by_point(whole.reports)
    assert json.loads((parts / "a/summary.json").read_text())["coverage"]["functional"] == 50
    for order in ("abc", "cba"):
        for position, name in enumerate(order):
            shutil.copytree(parts / name, tmp_path / order / str(position))
        merged = merge(regress, tmp_path / order)
        assert figures(merged) == expected
        assert runs_by_point(merged.reports) == owners


def test_a_missing_shard_fails_the_merge(regress, parts):
    run = merge(regress, parts / "a", parts / "c")
    assert run.status == 1
    assert run.summary["shortfalls"] == ["the report of shard 2/2 is missing"]
    markdown = (run.reports / "summary.md").read_text()
    assert markdown.startswith("## Regression under verilator: failed")
    assert "| functional | 100% | 100% |" in markdown
    assert "    the report of shard 2/2 is missing" in markdown


def test_reports_that_do_not_belong_together_are_refused(regress, parts, tmp_path):
    merge(regress, tmp_path).assert_refused("holds no report")
    copy = shutil.copytree(parts / "a", tmp_path / "copy")
    merge(regress, parts / "a", copy).assert_refused("would count twice")
    digest = json.loads((copy / "coverage.json").read_text())["digests"]["stage"]
    replace_once(copy / "coverage.json", digest, "0" * len(digest))
    merge(regress, parts / "b", copy).assert_refused("another version of stage")
    (copy / "coverage.json").write_text("{")
    merge(regress, parts / "b", copy).assert_refused("not part of a regression's report")


def test_a_report_of_the_first_release_merges_with_a_new_one(regress, parts):
    run = merge(regress, Path(__file__).with_name("released_report"), parts / "b")
    assert (run.status, run.summary["targets_held"]) == (0, True)
    # The counts are left out, because a random initial state can add to them.
    tests_and_scores = figures(run)[1:3]
    assert tests_and_scores == figures(merge(regress, parts / "a", parts / "b"))[1:3]


def test_two_reports_of_the_first_release_merge(regress, parts):
    shards = [Path(__file__).with_name(name) for name in ("released_report", "released_shard_2")]
    run = merge(regress, *shards)
    assert (run.status, run.summary["targets_held"]) == (0, True)
    tests_and_scores = figures(run)[1:3]
    assert tests_and_scores == figures(merge(regress, parts / "a", parts / "b"))[1:3]


def test_a_report_of_the_first_release_is_a_baseline(regress, parts):
    baseline = Path(__file__).with_name("released_report")
    run = merge(regress, parts / "a", parts / "b", f"--baseline={baseline}")
    markdown = (run.reports / "summary.md").read_text()
    assert "| functional | 50% | 100% | +50 |" in markdown
    assert "### New: 1\n\n    stage High\n" in markdown


def test_a_report_of_the_first_release_merges_though_its_rtl_has_changed(regress, tmp_path):
    stored = Path(__file__).with_name("released_engine_gate")
    before = json.loads((stored / "summary.json").read_text())
    run = merge(regress, stored)
    assert run.status == 0 and "warning: the reports ran another revision of" in run.output
    for key in ("coverage", "coverage_raw", "revision"):
        assert run.summary[key] == before[key]
    assert "or negedge rst_ni" in (run.reports / "modules/engine_gate.html").read_text()

    copy = shutil.copytree(stored, tmp_path / "copy")
    replace_once(copy / "modules/engine_gate.html", "or negedge rst_ni", "")
    merge(regress, copy).assert_refused("not the file that ran")


def test_rtl_that_is_edited_after_a_run_is_refused(regress, parts, tmp_path):
    copy = shutil.copytree(parts / "c", tmp_path / "copy")
    edited = tmp_path / "stage.sv"
    edited.write_text((SIGNED_OFF / "stage/stage.sv").read_text() + "// An edit.\n")
    replace_once(copy / "coverage.json", "verif/tests/signed_off/stage/stage.sv", str(edited))
    merge(regress, copy).assert_refused("not the file that ran")
