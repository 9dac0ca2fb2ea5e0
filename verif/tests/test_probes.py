"""Under Verilator a bench sees the inner signals that it names, and no others."""

from runner_harness import write_files

RTL = """module quick (input wire clk_i, input wire rst_ni, output logic [7:0] count_o);
  logic [7:0] count_q;
  always_ff @(posedge clk_i) count_q <= rst_ni ? count_q + 8'd2 : '0;
  assign count_o = count_q;
endmodule

module slow (input wire clk_i, input wire rst_ni, output logic [7:0] count_o);
  logic [7:0] count_q, last_q;
  always_ff @(posedge clk_i) count_q <= rst_ni ? count_q + 8'd1 : '0;
  always_ff @(posedge clk_i) last_q <= count_q;
  assign count_o = last_q;
endmodule

module pair (input wire clk_i, input wire rst_ni, output logic [7:0] quick_o, slow_o);
  quick u_quick (.clk_i, .rst_ni, .count_o(quick_o));
  slow u_slow (.clk_i, .rst_ni, .count_o(slow_o));
endmodule
"""
BENCH = """from quadring_dv import Bench, BenchTest

BENCH = Bench(sources=["pair.sv"], probes=["quick::count_q"], watches=["u_slow.last_q"])

class Inside(BenchTest):
    async def stimulus(self):
        await self.clock.cycles(5)
        self.check(int(self.dut.u_slow.last_q.value), self.pins.slow_o, "the watched signal")
        self.dut.u_quick.count_q.value = 200
        await self.clock.cycles(2)
        self.check(self.pins.quick_o >= 200, True, "a write to the probe")
        self.check(hasattr(self.dut.u_slow, "count_q"), False, "the other module's count_q")
"""


def test_a_watch_is_read_and_a_probe_may_name_its_module(regress, tmp_path):
    write_files(tmp_path, {"pair/pair.sv": RTL, "pair/bench.py": BENCH})
    regress(tmp_path, "verilator").assert_passed()
