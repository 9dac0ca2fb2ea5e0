// Makes a synchronous reset last `Cycles` longer, so that what is still on the wires can drain.
`default_nettype none

module reset_stretcher import quadring_pkg::*; #(
  parameter int unsigned Cycles = DrainCycles  // at least 1
) (
  input  wire  clk_i,
  input  wire  rst_ni,
  output logic rst_no  // falls with `rst_ni`
);

  logic [$clog2(Cycles+1)-1:0] left_q;

  assign rst_no = rst_ni && left_q == '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) left_q <= $bits(left_q)'(Cycles);
    else if (left_q != '0) left_q <= left_q - 1'b1;
  end

endmodule
