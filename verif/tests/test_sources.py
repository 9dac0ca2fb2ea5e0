"""The design that is built is the one that the bench means, as it is now."""

import shlex
from dataclasses import replace

import pytest
from runner_harness import Runner, adder, adder_bench, both_simulators, replace_once, write_files

from quadring.errors import QuadringError
from quadring_dv.sim.discovery import load_bench
from quadring_dv.sim.inputs import design_of
from quadring_dv.sim.survey import Survey

USES_STEP = adder("always_ff @(posedge clk_i) y_o <= a_i + `STEP;", before='`include "step.svh"')
USES_CELL = adder("stream_fifo u_cell ();")
CELL = "module stream_fifo;\nendmodule\n"


def project(folder, declaration, files):
    write_files(folder, {"benches/adder/bench.py": adder_bench(declaration), **files})
    return folder / "benches/adder"


def survey(folder, declaration, files, **parameters):
    design = design_of(load_bench(project(folder, declaration, files)), "icarus")
    return Survey(replace(design, parameters=tuple(parameters.items())))


@pytest.mark.parametrize(
    ("declaration", "files", "message"),
    [
        ("search='../../rtl'", {"rtl/a.sv": adder(), "rtl/old/b.v": adder()}, "a.sv and .*old/b.v"),
        (
            "search='../../rtl'",
            {"rtl/adder.sv": adder(), "benches/adder/adder.sv": adder()},
            "benches/adder/adder.sv and .*rtl/adder.sv",
        ),
        ("sources='../../*.sv'", {"a.sv": adder(), "b.sv": adder()}, "a.sv:2 and .*b.sv:2"),
        (
            "sources='../../adder.sv'",
            {"adder.sv": USES_CELL, "stream_fifo.v": CELL, "stream_fifo.sv": CELL},
            "stream_fifo.sv and .*stream_fifo.v",
        ),
        ("search='../rtl'", {"rtl/adder.sv": adder()}, "benches/rtl, which is not a folder"),
        ("includes='absent'", {}, "`includes` names .*absent"),
        ("sources='*.v'", {}, r"`sources` names \*.v"),
        ("data='rom.hex'", {}, "`data` names rom.hex"),
        ("sources='../../a.f'", {"a.f": "absent.sv"}, "a.f names absent.sv"),
        ("sources='../../a.f'", {"a.f": "-f b.f", "b.f": "a.f"}, "a.f names itself"),
        ("sources='../../a.f'", {"a.f": "$UNSET_HOME/a.sv"}, "UNSET_HOME, which is not set"),
        ("top='stream_fifo', search='../../x'", {"x/a.sv": ""}, "Quadring's own module"),
        ("", {"benches/adder/adder.sv": USES_CELL, "rtl/cells.sv": CELL}, "rtl/cells.sv declares"),
        (
            "search='../../rtl'",
            {
                "rtl/a/adder.sv": USES_STEP.replace("endmodule", "cell_b u ();\nendmodule"),
                "rtl/a/step.svh": "`define STEP 1",
                "rtl/b/cell_b.sv": "module cell_b;\nendmodule",
                "rtl/b/step.svh": "`define STEP 2",
            },
            "could mean .*a/step.svh or .*b/step.svh",
        ),
    ],
)
def test_a_doubtful_source_is_refused(tmp_path, declaration, files, message):
    with pytest.raises(QuadringError, match=message):
        survey(tmp_path, declaration, files)


def test_a_listed_source_settles_which_copy_is_meant(tmp_path):
    files = {"rtl/adder.sv": adder(), "rtl/old/adder.sv": adder()}
    chosen = survey(tmp_path, "sources='../../rtl/adder.sv', search='../../rtl'", files)
    assert chosen.selected.files == (tmp_path / "rtl/adder.sv",)


def test_a_define_decides_which_module_is_needed(tmp_path):
    body = "`ifdef FAST\nfast u ();\n`else\nslow u ();\n`endif"
    cells = {f"benches/adder/{n}_cell.v": f"module {n};\nendmodule" for n in ("fast", "slow")}
    chosen = survey(
        tmp_path, "defines={'FAST': None}", {"benches/adder/a.sv": adder(body), **cells}
    )
    assert [file.name for file in chosen.selected.files] == ["fast_cell.v", "a.sv"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_file_list_is_read_as_people_write_it(tmp_path, monkeypatch, encoding, newline):
    monkeypatch.setenv("RTL_HOME", str(tmp_path / "my rtl"))
    text = """// sources
+incdir+${RTL_HOME}/include
+define+A=1+B  # both are needed
/* old.sv
*/ -F "my rtl/inner.f" -y cells +libext+.v
"""
    (tmp_path / "all.f").write_bytes(text.replace("\n", newline).encode(encoding))
    files = {"my rtl/inner.f": "top\\adder.sv", "my rtl/include/step.svh": "`define STEP 1"}
    files |= {"my rtl/top/adder.sv": USES_STEP.replace("endmodule", "stream_fifo u ();endmodule")}
    chosen = survey(tmp_path, "sources='../../all.f'", {**files, "cells/fifo.v": CELL})
    assert [file.name for file in chosen.selected.files] == ["adder.sv", "fifo.v"]
    assert chosen.selected.headers == (tmp_path / "my rtl/include/step.svh",)
    assert chosen.design.inputs.defines == ("A=1", "B")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"Stpe": 1}, "no parameter Stpe to set. It has: Step, Count"),
        ({"Fixed": 1}, "no parameter Fixed"),
        ({"Step": 16}, "Step would be 0, not 16"),
        ({"Count": 1.9}, "Count would be 2, not 1.9"),
        ({"Count": "many"}, "Count takes a number"),
    ],
)
def test_a_parameter_that_would_not_arrive_whole_is_refused(tmp_path, parameters, message):
    header = "#(parameter logic [3:0] Step = 1, parameter int Count = 1, localparam Fixed = 2)"
    with pytest.raises(QuadringError, match=message):
        survey(tmp_path, "", {"benches/adder/adder.sv": adder(header=header)}, **parameters)


@both_simulators
def test_everything_that_a_bench_states_reaches_the_design(regress, tmp_path, sim):
    body = """logic [7:0] rom[1], table_[1];
  int extra;
  initial begin
    $readmemh("beside.hex", rom);
    $readmemh({"../tables/", MODE, ".hex"}, table_);
    if (!$value$plusargs("extra=%d", extra)) $error("no plusarg");
  end
  always_ff @(posedge clk_i) y_o <= a_i + `STEP + `MORE + `FLAG + rom[0] + table_[0] + extra - 62
    + (GAIN > 1.85 ? 0 : 64);"""
    header, before = '#(parameter MODE = "SLOW", parameter real GAIN = 1.0)', '`include "step.svh"'
    declaration = """root="../../my project", sources=["rtl/*.sv"], includes=["include"],
    defines={"MORE": 2}, flags={"icarus": ["-DFLAG=4"], "verilator": ["+define+FLAG=4"]},
    plusargs=["+extra=32"], data=["../tables"], configs=[Config(MODE="FAST", GAIN=1.9)]"""
    files = {"my project/rtl/adder.sv": adder(body, header, before), "tables/FAST.hex": "10"}
    files |= {"my project/include/step.svh": "`define STEP 1", "my project/rtl/beside.hex": "08"}
    bench = project(tmp_path, declaration, files)
    run = regress(bench, sim)
    run.assert_passed()
    assert run.only_test["parameters"] == {"GAIN": 1.9, "MODE": "FAST"}
    regress.run(shlex.split(run.only_test["replay"]), sim).assert_passed()
    (tmp_path / "my project/rtl/beside.hex").write_text("09")
    regress(bench, sim).assert_failed("actual:   7")


@both_simulators
def test_a_header_that_a_macro_names_is_rebuilt(regress, tmp_path, sim):
    source = USES_STEP.replace('`include "step.svh"', '`define FILE "step.svh"\n`include `FILE')
    files = {"benches/adder/adder.sv": source, "benches/adder/step.svh": "`define STEP 1"}
    bench = project(tmp_path, "", files)
    regress(bench, sim).assert_passed()
    replace_once(bench / "step.svh", "1", "2")
    regress(bench, sim).assert_failed("actual:   7")


def test_a_header_of_foreign_code_is_rebuilt(regress, tmp_path):
    source = adder(
        'import "DPI-C" function int step();\nalways @(posedge clk_i) y_o <= a_i + step();'
    )
    code = '#include "step.h"\nextern "C" int step() { return STEP; }\n'
    files = {"adder.sv": source, "step.cpp": code, "step.h": "#define STEP 1\n"}
    bench = project(tmp_path, "root='../..', sources=['adder.sv', 'step.cpp']", files)
    regress(bench, "verilator").assert_passed()
    replace_once(tmp_path / "step.h", "1", "2")
    regress(bench, "verilator").assert_failed("actual:   7")


def test_borrowing_a_module_of_ours_is_said(regress, tmp_path):
    source = adder("cdc_synchronizer u_cell (.clk_i, .rst_ni);\nassign y_o = a_i + 1;")
    run = regress(project(tmp_path, "", {"benches/adder/adder.sv": source}))
    run.assert_passed()
    assert "warning: the bench adder takes cdc_synchronizer from Quadring's own RTL" in run.output


def test_spaces_in_the_paths_of_the_sources_and_the_build_do_no_harm(tmp_path):
    bench = project(tmp_path / "a project", "", {"benches/adder/the adder.sv": adder()})
    regress = Runner(tmp_path / "a build")
    run = regress(bench, "verilator", waves=True)
    run.assert_passed()
    assert run.summary["coverage"]["line"] == 100
