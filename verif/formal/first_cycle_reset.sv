// Holds reset until the first clock edge, and never again.
`default_nettype none

module first_cycle_reset (
  input  wire  clk_i,
  output logic rst_no = 1'b0
);

  always @(posedge clk_i) rst_no <= 1'b1;

endmodule
