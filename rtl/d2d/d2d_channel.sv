// The wires from one die to the next, and the credits' way back.
//
// This is the seam for a PHY, and the ring's bench puts its fault injector here. A replacement may
// delay, damage or lose anything, but credits must stay Gray counts that step by one.
`default_nettype none

module d2d_channel import quadring_pkg::*; #(
  parameter int unsigned Source = 0  // the sending die
) (
  input  wire                       near_clk_i,  // the sender's, for the flits at both ends
  input  wire                       near_valid_i,
  output logic                      near_ready_o,
  input  wire d2d_flit_t            near_flit_i,
  output logic [Vcs*CreditBits-1:0] near_credits_o,
  output logic                      far_valid_o,
  input  wire                       far_ready_i,
  output d2d_flit_t                 far_flit_o,
  input  wire  [Vcs*CreditBits-1:0] far_credits_i
);

  assign far_valid_o    = near_valid_i;
  assign far_flit_o     = near_flit_i;
  assign near_ready_o   = far_ready_i;
  assign near_credits_o = far_credits_i;

  wire unused_by_wires = ^{near_clk_i, Source};

endmodule
