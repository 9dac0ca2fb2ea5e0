"""The reports of real runs, and the merging and waiving of coverage."""

import json
import re
from xml.etree import ElementTree

import pytest
from runner_harness import FAULTY

from quadring.errors import QuadringError
from quadring_dv.reports.coverage_formats import write_lcov
from quadring_dv.reports.html import annotate
from quadring_dv.results.collection import VerilatorRecords
from quadring_dv.results.coverage import Coverage, Point, Score
from quadring_dv.signoff.waivers import apply_waivers, load_waivers

SOURCE = (FAULTY / "counter/counter.sv").read_text().splitlines()
WAIVER = """version = 1
[[waiver]]
metrics = ["line", "branch"]
source = "if (skip_state_i) begin   state_q <= 2'd2;"
category = "defensive"
reason = "No test skips a state."
"""


def line_of(text):
    (number,) = (n for n, line in enumerate(SOURCE, 1) if text in line)
    return number


def test_every_format_shows_the_same_run(regress):
    run = regress(sim="verilator", test="Counts,Mismatches,TakesAnUndeclaredArc,ReadsAnUnknown")
    summary = run.summary
    assert [test["status"] for test in summary["tests"]] == [
        "passed",
        "failed",
        "failed",
        "skipped",
    ]
    assert set(summary["coverage"]) == {"line", "branch", "fsm", "functional"}
    # Only failing tests reach the bin `nine` and the line that skips a state.
    assert (summary["coverage"]["functional"], summary["coverage"]["fsm"]) == (50, 50)
    ran, did_not_run = line_of("count_o + 8"), line_of("2'd2")

    lcov = (run.reports / "coverage.info").read_text()
    assert "SF:verif/tests/faulty/counter/counter.sv\n" in lcov
    assert f"DA:{ran},4\n" in lcov
    assert f"DA:{did_not_run},0\n" in lcov

    cobertura = ElementTree.parse(run.reports / "coverage.xml").getroot()
    assert cobertura.find(f".//line[@number='{did_not_run}']").get("hits") == "0"
    for metric, name in (("line", "lines"), ("branch", "branches")):
        score = summary["modules"]["counter"][metric]
        assert int(cobertura.get(f"{name}-valid")) == score["total"]
        assert int(cobertura.get(f"{name}-covered")) == score["hit"]

    junit = ElementTree.parse(run.reports / "results.xml").getroot()
    assert [junit[0].get(key) for key in ("tests", "failures", "skipped")] == ["4", "2", "1"]
    # These are all that Jenkins's schema allows here.
    assert junit.attrib.keys() == {"name", "tests", "failures", "errors", "time"}
    assert "replay: " in junit.find(".//failure").text

    page = (run.reports / "modules/counter.html").read_text()
    assert f'<tr id="L{did_not_run}" class="missed">' in page
    assert '<li class="missed">nine' in page
    assert "state_q &lt;= " in page
    links = re.findall(r'href="([^":]+)"', (run.reports / "index.html").read_text())
    assert {"modules/counter.html", "logs/counter.0.txt"} <= set(links)
    assert all((run.reports / link).is_file() for link in links)


def test_full_coverage_adds_toggles_and_names_what_is_too_wide(regress):
    summary = regress(sim="verilator", test="Counts", coverage="full").summary
    assert 0 < summary["coverage"]["toggle"] < 100
    assert "expression" in summary["coverage"]
    assert summary["toggle_skipped"] == ["counter.never_written"]


def test_the_random_initial_state_earns_no_toggle_coverage(regress):
    run = regress(sim="verilator", test="Counts", coverage="full", seeds=3)
    points = json.loads((run.reports / "coverage.json").read_text())["points"]
    toggled = {label for *_, label, hits in points if label.startswith("count_o[") and hits}
    rises, falls = (
        {f"count_o[{bit}]:{edge}" for bit in range(n)} for n, edge in ((3, "0->1"), (2, "1->0"))
    )
    assert toggled == rises | falls  # of a count from 0 to 4
    assert run.summary["modules"]["counter"]["line"]["hit"] == 7


def test_icarus_leaves_out_what_it_cannot_collect(regress):
    run = regress(test="Counts")
    assert run.summary["coverage"] == run.summary["coverage_raw"] == {"fsm": 50, "functional": 50}
    assert not (run.reports / "coverage.info").exists()


def test_a_waiver_raises_only_the_waived_figure_and_fails_when_stale(regress, counter):
    (counter / "waivers.toml").write_text(WAIVER)
    run = regress(counter, "verilator", test="Counts")
    run.assert_passed()
    assert run.summary["modules"]["counter"]["line"]["waived"] == 2
    assert run.summary["coverage"]["line"] > run.summary["coverage_raw"]["line"]

    (counter / "waivers.toml").write_text(WAIVER.replace("2'd2", "2'd3"))
    run = regress(counter, "verilator", test="Counts")
    assert run.status == 1
    assert "Stale waiver" in run.output
    assert run.summary["coverage"] == run.summary["coverage_raw"]


def test_a_bin_is_waived_by_its_label(tmp_path):
    (tmp_path / "waivers.toml").write_text(
        'version = 1\n[[waiver]]\nmodule = "m"\nmetrics = ["functional"]\nlabel = "g.size: big*"\n'
        'category = "parameter"\nreason = "Too large to simulate."'
    )
    hits = {"big": 0, "bigger": 1, "small": 0}
    coverage = Coverage(
        {Point("m", "functional", group="g.size", label=k): v for k, v in hits.items()}
    )
    apply_waivers(load_waivers([tmp_path]), coverage)
    assert coverage.scores(coverage.hits) == {"functional": Score(hit=1, waived=1, total=3)}


def test_a_waiver_takes_a_list_of_labels_and_ranges_of_bits(tmp_path):
    (tmp_path / "m.sv").write_text("logic [11:0] a, b;\n")
    (tmp_path / "waivers.toml").write_text(
        'version = 1\n[[waiver]]\nmodule = "m"\nmetrics = ["toggle", "expression"]\n'
        'source = "a, b"\nlabel = ["a[10:9]*", "b[1]*", "c*"]\n'
        'category = "constant"\nreason = "They are tied."\n'
    )
    toggles = [f"{name}[{bit}]:0->1" for name in "ab" for bit in range(12)]
    points = [Point("m", "toggle", 1, label=label) for label in toggles]
    points.append(Point("m", "expression", 1, label="a[10:9] == 0"))
    coverage = Coverage(dict.fromkeys(points, 0), files={"m": tmp_path / "m.sv"})
    applied = apply_waivers(load_waivers([tmp_path]), coverage)
    excused = {point.label for point in coverage.waived}
    assert excused == {"a[9]:0->1", "a[10]:0->1", "a[10:9] == 0", "b[1]:0->1"}
    assert [each.points for each in applied] == [3, 1, 0]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("version = 1", "version = 2", "must begin with"),
        ("[[waiver]]", "[waiver]", "own .* heading"),
        ("[[waiver]]", "[[waiver]", "not valid TOML"),
        ("reason =", "raeson =", "unknown key `raeson`"),
        ("No test skips a state.", " ", "some text for `reason`"),
        ("defensive", "lazy", "needs a `category`"),
        ('"branch"', '"lines"', "needs `metrics`"),
        ("source =", "label =", "needs `source`"),
    ],
)
def test_a_malformed_waiver_is_refused(tmp_path, right, wrong, message):
    (tmp_path / "waivers.toml").write_text(WAIVER.replace(right, wrong))
    with pytest.raises(QuadringError, match=message):
        load_waivers([tmp_path])


def test_instances_and_parameter_sets_merge_into_one_point():
    def key(hierarchy, page, label):
        fields = {"f": "/m.sv", "l": 3, "n": 5, "t": "branch", "o": label, "S": "3-4"}
        return "".join(
            f"\x01{k}\x02{v}" for k, v in (fields | {"page": page, "h": hierarchy}).items()
        )

    coverage = Coverage()
    records = VerilatorRecords(coverage, declarations=())
    records.add(key("a", "m", "if"), 2, runs=1, bench=None)
    records.add(key("top.b", "m__W8", "if"), 0, runs=0, bench=None)
    coverage.derive_lines()
    assert coverage.hits == {
        Point("m", "branch", 3, 5, label="if"): 2,
        Point("m", "line", 3): 2,
        Point("m", "line", 4): 2,
    }


def test_in_lcov_a_line_has_run_if_one_of_its_branches_was_taken(tmp_path):
    arms = {Point("m", "branch", 3, column): hits for column, hits in enumerate((0, 7))}
    coverage = Coverage({Point("m", "line", 3): 0, **arms}, files={"m": tmp_path / "m.sv"})
    write_lcov(coverage, tmp_path / "coverage.info")
    assert "DA:3,7\nLF:1\nLH:1\n" in (tmp_path / "coverage.info").read_text()


def test_a_form_feed_in_the_source_moves_no_mark_to_another_line(tmp_path):
    (tmp_path / "m.sv").write_text("module m;\n\f\n  initial $stop;\nendmodule\n")
    coverage = Coverage({Point("m", "line", 3): 0}, files={"m": tmp_path / "m.sv"})
    lines = annotate(coverage, "m", [*coverage.hits])
    assert [line.text for line in lines if line.state == "missed"] == ["  initial $stop;"]
    assert len(lines) == 4


def test_a_figure_is_never_rounded_up_to_100():
    assert Score(hit=999_999, total=1_000_000).percent == 99.99
