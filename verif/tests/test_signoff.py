"""A run whose tests all pass still fails on a gap in its plans, waivers or coverage."""

from xml.etree import ElementTree

import pytest
from runner_harness import replace_once

from quadring.errors import QuadringError
from quadring_dv.results.coverage import Coverage, Point
from quadring_dv.signoff.criteria import Criteria, load_criteria

UNREACHABLE_BIN = """version = 1
[[waiver]]
metrics = ["functional"]
label = "word.value: huge"
category = "parameter"
reason = "A word has four bits."
"""


def test_a_missed_bin_fails_its_module_until_it_is_waived(regress, signed_off):
    def shortfalls():
        run = regress(signed_off, "verilator", coverage="full")
        assert run.status == bool(run.summary["shortfalls"]), run.output
        return run.summary["shortfalls"]

    bench = signed_off / "stage/bench.py"
    replace_once(bench, '{"low"', '{"huge": 99, "low"')
    assert shortfalls() == ["stage: functional coverage is 66.66%, under its target of 100%"]
    (signed_off / "stage/waivers.toml").write_text(UNREACHABLE_BIN)
    assert shortfalls() == []
    replace_once(bench, '"huge": 99, ', "")
    assert shortfalls() == ["stage: the waiver of `word.value: huge` is stale: it fits no point"]


def test_gaps_in_the_plan_and_a_module_without_a_bench_fail(regress, signed_off):
    replace_once(signed_off / "stage/plan.toml", '"High"', '"Absent"')
    (signed_off / "stage/orphan.sv").write_text("module orphan;\nendmodule\n")
    run = regress(signed_off)
    assert run.status == 1
    assert [feature["status"] for feature in run.summary["features"]] == ["missing"]
    missing, unplanned, unchecked = run.summary["shortfalls"]
    assert missing.endswith("is missing: the bench has no test Absent")
    assert unplanned == "stage: no feature in plan.toml names the test High"
    assert unchecked == "orphan: no bench checks this RTL module"
    junit = ElementTree.parse(run.reports / "results.xml").getroot()
    assert junit.get("failures") == "3"
    assert [each.get("message") for each in junit.iter("failure")] == run.summary["shortfalls"]


def test_a_scoreboard_that_no_test_connects_fails(regress, signed_off):
    bench, words = signed_off / "stage/bench.py", '        self.words = Scoreboard("words", self)\n'
    replace_once(bench, words, words + words.replace("words", "errors"))
    run = regress(signed_off)
    assert run.status == 1
    assert run.summary["shortfalls"] == [
        "stage: the scoreboard env.errors was given nothing to check in any test"
    ]


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        ({"coverage": {"line": 75}}, []),
        ({"coverage": {"line": 76}}, ["line coverage is 75%, under its target of 76%"]),
        ({"coverage_raw": {"line": 75}}, ["raw line coverage is 60%, under its target of 75%"]),
        ({"each_module": {"line": 75}}, ["b: line coverage is 50%, under its target of 75%"]),
        ({"each_module": {"line": 75}, "module": {"b": {"line": 50}}}, []),
        ({"coverage": {"fsm": 0}}, ["fsm coverage has a target but no points"]),
        ({"module": {"a": {"fsm": 0}}}, ["a: fsm coverage has a target but no points"]),
    ],
)
def test_targets_hold_overall_and_for_each_module(targets, expected):
    hits = {("a", 1): 1, ("a", 2): 1, ("a", 3): 0, ("b", 1): 1, ("b", 2): 0}
    points = {Point(module, "line", line): count for (module, line), count in hits.items()}
    coverage = Coverage(points, waived={Point("a", "line", 3): "defensive"})
    assert [*Criteria(**targets).coverage_shortfalls(coverage)] == expected


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("line = 100", "line = 101", "needs a percentage"),
        ("line = 100", "lines = 100", "unknown key `lines`"),
        ('["stage"]', '["absent"]', "not a folder"),
    ],
)
def test_malformed_targets_are_refused(signed_off, right, wrong, message):
    replace_once(signed_off / "signoff.toml", right, wrong)
    with pytest.raises(QuadringError, match=message):
        load_criteria([signed_off])
