"""Every assertion in the RTL is seen to fire."""

import re
import subprocess

import pytest
from pyslang import ast, syntax
from runner_harness import faulty_rtl

from quadring.toolchain import find_tool, rtl_modules, rtl_sources, tool_environment

ASSERTIONS = {
    module: names
    for module, file in rtl_modules().items()
    if (names := set(re.findall(r"\bu_assert_(\w+) \(", file.read_text())))
}
# No input breaks these, so each has a fault that does: a module, its right text and the wrong.
WITH_A_FAULT = {
    "residual_was_read": ("output_stage", "band_valid_i && band_ready_o", "band_valid_i"),
    "reader_is_ready": ("export_engine", "planned && !open_q && !message_valid_o", "planned"),
    "answer_has_room": ("host_axil_bridge", "ar_valid && !reads_q[CountBits-1]", "ar_valid"),
    "asleep_is_quiet": ("engine_clock", "if (!rst_ni || works)", "if (!rst_ni)"),
}
# Random inputs never get as far as these, so each also has a bench and a test.
WITH_A_BENCH = {
    "sums_fit": (
        ("compute_engine", "< SumsDepth - SumsInFlight - SumsMargin", "< SumsDepth"),
        ("compute_engine", "BlockedWrites"),
    ),
    "one_source_of_sums": (
        ("compute_engine", "sums_room && !array_busy", "sums_room"),
        ("compute_engine", "BackToBack"),
    ),
    "one_write": (
        ("normalizer", "valid_q[6] && !last_q[6]", "valid_q[6]"),
        ("normalizer", "FullSpeed"),
    ),
    "upper_fits": (
        ("window_reader", ".Depth(2 ** $clog2(SramReadLatency + 2))", ".Depth(2)"),
        ("window_reader", "PairedRows"),
    ),
    "queues_have_room": (
        ("d2d_rx_endpoint", ".Depth(VcSlots)) u_queue", ".Depth(2)) u_queue"),
        ("d2d_rx_endpoint", "RandomTraffic"),
    ),
    "load_is_granted": (
        ("banked_tensor_sram", "write_banks = '0;", "write_banks = '1;"),
        ("memory_subsystem", "Ports"),
    ),
}
CYCLES, CYCLES_BETWEEN_RESETS = 3000, 150


def fired(output):
    """An unknown value fails an assertion too, and does not count here."""
    return set(re.findall(r"u_assert_(\w+)\S* is broken: holds_i is 0", output))


def random_bench(module):
    """After each reset, an input is random, or mostly zeros, or mostly ones."""
    compilation = ast.Compilation()
    for path in rtl_sources(module):
        compilation.addSyntaxTree(syntax.SyntaxTree.fromFile(str(path)))
    (top,) = (each for each in compilation.getRoot().topInstances if each.name == module)
    inputs = {
        port.name: port.type.bitWidth
        for port in top.body.portList
        if port.direction == ast.ArgumentDirection.In and port.name not in ("clk_i", "rst_ni")
    }
    draw = "    if (!rst_ni) bias_{0} = $urandom % 3;\n"
    draw += "    {0} <= bias_{0} == 0 || $urandom % 8 == 0 ? {{{1}}} : bias_{0} == 1 ? '0 : '1;\n"
    return f"""
module bench;
  logic clk_i = 0, rst_ni = 0;
  int cycle = 0;
  {" ".join(f"logic [{width - 1}:0] {name}; int bias_{name};" for name, width in inputs.items())}
  {module} dut (.clk_i, .rst_ni, {", ".join(f".{name}" for name in inputs)});
  always #1 clk_i = !clk_i;
  always @(negedge clk_i) begin
    cycle++;
    rst_ni <= cycle % {CYCLES_BETWEEN_RESETS} > 2;
{"".join(draw.format(n, ", ".join(["$urandom"] * (w // 32 + 1))) for n, w in inputs.items())}
    if (cycle == {CYCLES}) $finish;
  end
endmodule
"""


def run_at_random(module, folder):
    (folder / "bench.sv").write_text(random_bench(module))
    run = {"cwd": folder, "env": tool_environment(), "capture_output": True, "text": True}
    sources = [*rtl_sources(module), "bench.sv"]
    build = [find_tool("iverilog").path, "-g2012", "-s", "bench", *sources]
    built = subprocess.run(build, check=False, **run)
    assert built.returncode == 0, built.stderr
    return subprocess.run([find_tool("vvp").path, "-n", "a.out"], check=False, **run).stdout


OF_INPUTS = {module: names - {*WITH_A_FAULT, *WITH_A_BENCH} for module, names in ASSERTIONS.items()}


@pytest.mark.parametrize("module", [module for module in OF_INPUTS if OF_INPUTS[module]])
def test_random_inputs_break_what_a_module_assumes_of_them(module, tmp_path):
    assert OF_INPUTS[module] - fired(run_at_random(module, tmp_path)) == set()


@pytest.mark.parametrize("name", WITH_A_FAULT)
def test_a_fault_breaks_what_no_input_can(name, tmp_path, monkeypatch):
    monkeypatch.setenv("QUADRING_RTL", faulty_rtl(tmp_path, *WITH_A_FAULT[name]))
    assert name in fired(run_at_random(WITH_A_FAULT[name][0], tmp_path))


@pytest.mark.parametrize("name", WITH_A_BENCH)
def test_a_broken_assumption_fails_a_bench(name, regress, tmp_path):
    fault, (bench, test) = WITH_A_BENCH[name]
    run = regress(None, dut=bench, test=test, env={"QUADRING_RTL": faulty_rtl(tmp_path, *fault)})
    assert run.status == 1 and name in fired(run.output), run.output
