// Wires between two dies, or between a die and the hub. Each leaves a register and enters one.
//
// This is the seam for pads or a PHY, and where the benches and `quadring run --link-errors` put
// their faults. A replacement may take up to `MaxFlight` cycles of the senders' clock, the same
// for every wire, and may flip any of them.
`default_nettype none

module d2d_wires #(
  parameter int unsigned Width  = 8,  // wires
  parameter int unsigned Number = 0   // tells the ring's instances apart
) (
  input  wire              clk_i,
  input  wire  [Width-1:0] near_i,
  output logic [Width-1:0] far_o
);

  assign far_o = near_i;

  wire unused_by_wires = ^{clk_i, Number};

endmodule
