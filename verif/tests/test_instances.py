"""Coverage by instance shows what a module's figures hide, and cover statements are counted."""

import json
import shutil

import pytest
from runner_harness import PROGRAM, Runner, write_files

from quadring_dv.results.jobs import counts_by_instance

RTL = """module lane (input wire clk_i, input wire on_i, output logic seen_o);
  /* verilator no_inline_module */
  always_ff @(posedge clk_i) begin
    if (on_i) begin
      seen_o <= 1'b1;
    end else begin
      seen_o <= 1'b0;
    end
  end
  c_on: cover property (@(posedge clk_i) on_i);
  c_never: cover property (@(posedge clk_i) on_i && !on_i);
  if (1) begin : g_inner
    c_inner: cover property (@(posedge clk_i) !on_i);
    cover property (@(posedge clk_i) !on_i);
  end
endmodule

module lanes (input wire clk_i, input wire rst_ni, input wire [1:0] on_i, output wire [2:0] seen_o);
  for (genvar i = 0; i < 2; i++) begin : g_live
    lane u_lane (.clk_i, .on_i(on_i[i] && rst_ni), .seen_o(seen_o[i]));
  end
  lane u_tied (.clk_i, .on_i(1'b0), .seen_o(seen_o[2]));
endmodule
"""
BENCH = """from quadring_dv import BenchTest

class First(BenchTest):
    lane = 1

    async def stimulus(self):
        self.pins.on_i = self.lane
        await self.clock.cycles(3)
        self.check(self.pins.seen_o, self.lane, "seen_o")

class Second(First):
    lane = 2
"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("instances")
    benches = write_files(folder / "lanes", {"lanes.sv": RTL, "bench.py": BENCH})
    regress = Runner(tmp_path_factory.getbasetemp() / "regression")
    for test in ("First", "Second"):
        run = regress(benches, "verilator", test=test, coverage="full")
        run.assert_passed()
        shutil.copytree(run.reports, folder / test)
    merged = regress.run([PROGRAM, "merge", folder / "First", folder / "Second"], "verilator")
    shutil.copytree(merged.reports, folder / "merged")
    return folder


def missed_lines(report):
    rows = json.loads((report / "instances.json").read_text())["instances"]
    lines = {row["path"]: row["scores"]["line"] for row in rows}
    return {path: score["total"] - score["hit"] for path, score in lines.items()}


def test_a_tied_off_instance_shows_although_its_module_is_covered(reports):
    summary = json.loads((reports / "merged/summary.json").read_text())
    assert summary["coverage"]["line"] == summary["coverage"]["branch"] == 100
    assert missed_lines(reports / "merged") == {
        "lanes": 2,
        "lanes.g_live[0]": 0,
        "lanes.g_live[0].u_lane": 0,
        "lanes.g_live[1]": 0,
        "lanes.g_live[1].u_lane": 0,
        "lanes.u_tied": 2,
    }
    assert missed_lines(reports / "First")["lanes.g_live[1].u_lane"] == 2
    assert "lane.html#L5" in (reports / "merged/instances/lanes.html").read_text()
    assert 'href="instances/lanes.html"' in (reports / "merged/index.html").read_text()


def test_cover_statements_are_points_of_their_own(reports):
    points = json.loads((reports / "merged/coverage.json").read_text())["points"]
    matched = {label: hits > 0 for _, metric, *_, label, hits in points if metric == "property"}
    # Verilator names a statement without a label after its block.
    assert matched == {"c_on": True, "c_never": False, "c_inner": True, "g_inner": True}
    assert json.loads((reports / "merged/summary.json").read_text())["coverage"]["property"] == 75
    assert "<td>c_never</td>" in (reports / "merged/modules/lane.html").read_text()


def test_an_older_verilator_gets_no_figures_by_instance():
    assert [counts_by_instance(v) for v in ("5.048", "5.050", "6.002")] == [False, True, True]
