// The wires that carry flits from one die to the next, and those that bring acknowledgements back.
//
// This is the seam for a PHY, and the ring's bench puts its fault injector here. A replacement may
// take up to `MaxFlight` cycles each way. It may damage, lose or repeat words, but not swap them.
`default_nettype none

module d2d_channel import quadring_pkg::*; #(
  parameter int unsigned Source = 0  // the sending die
) (
  input  wire               near_clk_i,  // the sender's, for both directions and both ends
  input  wire d2d_forward_t near_forward_i,
  output d2d_return_t       near_return_o,
  output d2d_forward_t      far_forward_o,
  input  wire d2d_return_t  far_return_i
);

  d2d_wires #(.Width($bits(d2d_forward_t) + $bits(d2d_return_t)), .Number(Source)) u_wires (
    .clk_i(near_clk_i),
    .near_i({near_forward_i, far_return_i}), .far_o({far_forward_o, near_return_o})
  );

endmodule
