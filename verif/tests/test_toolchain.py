"""Finding tools and sources, and the lint and synthesis checks."""

import shutil
import sys

import pytest
from runner_harness import ROOT

from quadring.errors import QuadringError
from quadring.toolchain import find_tool, install, plain_path, rtl_sources, rtl_tops


@pytest.fixture
def own_verilator(tmp_path, monkeypatch):
    def reporting(version):
        program = tmp_path / "bin/verilator"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\necho Verilator {version} 2023-01-22\n")
        program.chmod(0o755)
        monkeypatch.setenv("QUADRING_TOOLS", "system")
        monkeypatch.setenv("PATH", str(program.parent))
        return program

    return reporting


def test_the_users_own_tools_can_be_chosen(own_verilator):
    program = own_verilator("5.100")
    assert (find_tool("verilator").path, find_tool("verilator").version) == (program, "5.100")
    with pytest.raises(QuadringError, match="yosys was not found"):
        find_tool("yosys")


def test_a_tool_that_is_too_old_is_refused_by_name(own_verilator):
    own_verilator("5.006")
    with pytest.raises(QuadringError, match=r"verilator 5\.006 .* too old: 5\.036 or later"):
        find_tool("verilator")


def test_a_failed_install_is_retried_and_a_finished_one_is_not(tmp_path, monkeypatch):
    attempts = []

    def fail_once(prefix, *, reinstall):
        attempts.append(reinstall)
        if len(attempts) == 1:
            raise ConnectionError("the network went away")

    monkeypatch.setattr(install, "_install", fail_once)
    with pytest.raises(QuadringError, match="the network went away"):
        install.ensure_installed(tmp_path / "here")
    for _ in range(2):
        install.ensure_installed(tmp_path / "here")
    assert attempts == [False, False]
    install.ensure_installed((tmp_path / "here").rename(tmp_path / "moved"))
    assert attempts == [False, False, True]


def test_the_lock_file_has_the_pinned_tools_and_their_compiler():
    locked = dict(line.split(" ==") for line in install.wanted_packages())
    assert "gxx_impl_linux-64" in locked
    for name, version in (pin.split("=") for pin in install.PINS):
        assert locked[name].startswith(version)


def test_a_path_with_a_space_gets_a_lasting_plain_name(tmp_path):
    file = tmp_path / "my tools" / "bin" / "tool"
    file.parent.mkdir(parents=True)
    assert plain_path(tmp_path) == tmp_path
    assert " " not in str(plain_path(file))
    assert (plain_path(file).resolve(), plain_path(file).name) == (file, "tool")
    assert plain_path(file) == plain_path(file.parents[1]) / "bin/tool"


def test_sources_are_what_the_top_uses_with_packages_first(tmp_path, monkeypatch):
    bodies = {
        "top": "leaf #(.W(1)) u_leaf (); middle u_middle[2] (); // unused u_unused ();",
        "middle": 'import a_pkg::*; logic unused; initial $display("unused u ()");',
        "leaf": "",
        "unused": "this does not compile",
        "a_pkg": "localparam A = z_pkg::Z;",
        "z_pkg": "",
    }
    for name, body in bodies.items():
        kind = "package" if name.endswith("_pkg") else "module"
        (tmp_path / f"{name}.sv").write_text(f"{kind} {name};\n{body}\nend{kind}")
    monkeypatch.setenv("QUADRING_RTL", str(tmp_path))
    assert [path.stem for path in rtl_sources("top")] == ["z_pkg", "a_pkg", "leaf", "middle", "top"]
    assert rtl_tops() == ["top", "unused"]


def run_check(regress, script, rtl, body):
    ports = "input wire clk_i, a_i, input wire [9:0] b_i, output logic y_o"
    (rtl / "top.sv").write_text(f"module top({ports});\n{body}\nendmodule\n")
    return regress.run([sys.executable, f"ci/{script}.py", "top"], env={"QUADRING_RTL": str(rtl)})


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("always_latch if (a_i) y_o = b_i[0];", "dlatch"),
        ("logic x; assign x = y_o ^ a_i; assign y_o = x & b_i[0];", "logic loop"),
        ("wire x; assign x = a_i; assign x = !b_i; assign y_o = x;", "conflicting drivers"),
        (
            "logic m[1024]; always_ff @(posedge clk_i) m[b_i] <= a_i; assign y_o = m[~b_i];",
            "array of 1024 words outside sync_ram",
        ),
    ],
)
def test_the_synthesis_check_refuses(regress, tmp_path, body, complaint):
    run = run_check(regress, "synthesis_check", tmp_path, body)
    assert run.status == 1
    assert complaint in run.output


def test_the_synthesis_check_wants_a_clocked_read(regress, tmp_path):
    body = """sync_ram #(1, 1024) u_ram (.clk_i, .write_i(a_i), .write_addr_i(b_i),
        .write_data_i(b_i[0]), .read_i(!a_i), .read_addr_i(~b_i), .read_data_o(y_o));"""
    shutil.copy(ROOT / "rtl/common/sync_ram.sv", tmp_path)
    assert (
        "1 RAMs inferred, of 128 bytes"
        in run_check(regress, "synthesis_check", tmp_path, body).output
    )
    (tmp_path / "sync_ram.sv").write_text(
        """module sync_ram #(W = 1, D = 2) (input clk_i, write_i, read_i, write_data_i,
          input [9:0] write_addr_i, read_addr_i, output read_data_o);
          logic words[D];
          always_ff @(posedge clk_i) if (write_i) words[write_addr_i] <= write_data_i;
          assign read_data_o = words[read_addr_i];
        endmodule"""
    )
    assert "clocked read port" in run_check(regress, "synthesis_check", tmp_path, body).output


def test_a_lint_warning_fails(regress, tmp_path):
    clean = "always_ff @(posedge clk_i) y_o <= a_i ^ (^b_i);"
    assert run_check(regress, "lint_rtl", tmp_path, clean).status == 0
    run = run_check(regress, "lint_rtl", tmp_path, clean.replace("a_i ^ ", ""))
    assert run.status == 1
    assert "UNUSEDSIGNAL" in run.output
