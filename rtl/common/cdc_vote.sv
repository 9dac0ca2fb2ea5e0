// Receives levels from another die, on `WireCopies` wires each, and ignores a wire that flips.
//
// `levels_o` follows the wires after three or four cycles, but only in a cycle in which all the
// copies are the same. So a flip delays every level alike, and none overtakes another that changed
// a cycle before it. Reset clears the levels.
`default_nettype none

module cdc_vote import quadring_pkg::*; #(
  parameter int unsigned Width = 2  // independent levels
) (
  input  wire                         clk_i,
  input  wire                         rst_ni,
  input  wire  [WireCopies*Width-1:0] copies_i,
  output logic [Width-1:0]            levels_o
);

  logic [WireCopies*Width-1:0] copies;

  cdc_synchronizer #(.Width(WireCopies * Width)) u_copies (
    .clk_i, .rst_ni(1'b1), .async_i(copies_i), .sync_o(copies)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) levels_o <= '0;
    else if (copies == {WireCopies{copies[Width-1:0]}}) levels_o <= copies[Width-1:0];
  end

endmodule
