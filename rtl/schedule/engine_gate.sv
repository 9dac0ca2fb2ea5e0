// Lets an engine issue while the OASM program has it enabled, and rests it after each issue.
//
// After an issue in cycle n, `open_o` is low until cycle n + 1 + `gap_i`. Reset ends the rest.
`default_nettype none

module engine_gate
  import quadring_pkg::*;
(
  input  wire                clk_i,
  input  wire                rst_ni,
  input  wire                enable_i,
  input  wire  [GapBits-1:0] gap_i,
  input  wire                issue_i,
  output logic               open_o
);

  logic [GapBits-1:0] rest_q;

  assign open_o = enable_i && rest_q == 0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) rest_q <= '0;
    else if (issue_i) rest_q <= gap_i;
    else if (rest_q != 0) rest_q <= rest_q - 1'b1;
  end

endmodule
