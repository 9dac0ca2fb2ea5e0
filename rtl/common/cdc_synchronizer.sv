// Brings levels, or a Gray-coded count, into another clock domain through two flip-flops.
//
// The input must come straight from a register. Each bit follows after two or three cycles, so bits
// that change together may arrive a cycle apart. Reset clears both stages.
`default_nettype none

module cdc_synchronizer #(
  parameter int unsigned Width = 1  // bits
) (
  input  wire              clk_i,
  input  wire              rst_ni,
  input  wire  [Width-1:0] async_i,
  output logic [Width-1:0] sync_o
);

  logic [Width-1:0] metastable_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      metastable_q <= '0;
      sync_o       <= '0;
    end else begin
      metastable_q <= async_i;
      sync_o       <= metastable_q;
    end
  end

endmodule
