// The one clock gate. To map the design to a technology, replace this with its integrated cell.
//
// `clk_o` has the pulse of `clk_i` that follows a cycle in which `enable_i` is high. The latch
// holds the enable still while the clock is high, so no pulse is ever cut short.
`default_nettype none

module clock_gate (
  input  wire  clk_i,
  input  wire  enable_i,
  output logic clk_o
);

  logic enabled;

  always_latch begin
    if (!clk_i) enabled = enable_i;
  end

  assign clk_o = clk_i && enabled;

endmodule
