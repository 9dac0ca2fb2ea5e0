"""`make synth`, on designs that are small enough to place in seconds."""

import shutil
import sys
from dataclasses import replace

import pytest
from runner_harness import ROOT

from quadring.errors import QuadringError
from quadring.spec.machine import Machine
from quadring.toolchain import rtl_modules

sys.path.append(str(ROOT))
from ci.synthesis import TARGET_MHZ, blocks, die, place


@pytest.fixture
def rtl(tmp_path, monkeypatch):
    monkeypatch.setenv("QUADRING_RTL", str(tmp_path))
    monkeypatch.setenv("QUADRING_BUILD", str(tmp_path / "build"))

    def write(name, rest):
        (tmp_path / f"{name}.sv").write_text(f"module {name} {rest}\nendmodule\n")

    return write


def test_the_blocks_cover_the_rtl_with_the_parameters_of_the_ring():
    found = {block.name: block for block in blocks.find_blocks()}
    covered = set().union(*(block.modules for block in found.values()))
    assert rtl_modules().keys() - covered == {"clock_gate"}  # the FPGA has no such cell
    assert found["oasm_sequencer"].parameters == {"OasmWords": Machine().oasm_words}
    assert "per_channel_requant" in found["output_stage"].inner_blocks
    with pytest.raises(QuadringError, match="No block matches 'alu'"):
        blocks.select(list(found.values()), ["psa_*", "alu"])


def test_a_module_outside_every_block_is_refused(rtl):
    rtl("quadring_ring", "; if (0) begin : gen_never stray u (); end")
    rtl("stray", ";")
    with pytest.raises(QuadringError, match="No block covers stray"):
        blocks.find_blocks({"quadring_ring": blocks.Cut()})
    with pytest.raises(QuadringError, match="has no gone"):
        blocks.find_blocks({"quadring_ring": blocks.Cut(), "gone": blocks.Cut()})


def test_logic_between_ports_is_timed_and_placed_only_once(rtl, monkeypatch):
    ports = "(input [7:0] a_i, output [7:0] y_o\n);"
    body = f"{ports} wire [7:0] b; inner u (.a_i(a_i * a_i * a_i * a_i * a_i), .y_o(b));"
    rtl("quadring_ring", f"{body} assign y_o = b;")
    rtl("inner", f"{ports} assign y_o = a_i * a_i;")
    outer, _ = blocks.find_blocks({"quadring_ring": blocks.Cut(), "inner": blocks.Cut()})
    placed = place(outer)
    assert (placed.resources.multipliers, placed.resources.flip_flops) == (4, 0)
    assert placed.mhz < TARGET_MHZ

    monkeypatch.setattr(sys.modules[place.__module__], "_route", lambda options, folder: 1 / 0)
    rtl("quadring_ring", f"{body} assign y_o = b;  // a comment")
    assert place(outer) == placed
    rtl("quadring_ring", f"{body} assign y_o = b + 1;")
    with pytest.raises(ZeroDivisionError):
        place(outer)


def test_the_die_is_counted_from_its_netlist(rtl, tmp_path):
    shutil.copy(ROOT / "rtl/common/sync_ram.sv", tmp_path)
    rtl("mac_array", "(input [8:0] a, b, output [17:0] y); assign y = a * b;")
    rtl(
        "quadring_die",
        f"""#({", ".join(f"{name} = 1" for name in Machine().parameters)})
        (input clk, write, input [8:0] a, b, c, output [17:0] x, y, output [31:0] z);
        mac_array array (a, b, x);
        assign y = a * c;
        sync_ram #(16, 300) one (clk, write, a, x[15:0], 1'b1, b, z[15:0]);
        sync_ram #(16, 300) two (clk, write, a, y[15:0], 1'b1, b, z[31:16]);""",
    )
    found = die.synthesise_die(machine := Machine())
    assert (found.array_multipliers, found.resources.multipliers, found.ram_bytes) == (1, 2, 1200)
    with pytest.raises(QuadringError, match="multipliers as 1,024, but the netlist has 4"):
        die.check_die(found, machine)
    with pytest.raises(QuadringError, match=r"RAM with its check bits as .* netlist has 1,200"):
        die.check_die(replace(found, array_multipliers=256), machine)
    die.check_die(
        replace(found, array_multipliers=256, ram_bytes=die.stored_bytes(machine)), machine
    )
