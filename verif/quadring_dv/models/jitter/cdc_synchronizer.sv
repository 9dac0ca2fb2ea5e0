// Stands in for the design's synchroniser, and lets each change arrive a cycle late at random.
//
// A real first stage that goes metastable may settle on the old value. The word is held whole,
// because a Gray count has only one bit in flight.
`default_nettype none

module cdc_synchronizer import jitter_pkg::*; #(
  parameter int unsigned Width = 1
) (
  input  wire              clk_i,
  input  wire              rst_ni,
  input  wire  [Width-1:0] async_i,
  output logic [Width-1:0] sync_o
);

  logic [Width-1:0] metastable_q;
  logic held_q;

  always @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {metastable_q, sync_o, held_q} <= '0;
    end else begin
      sync_o <= metastable_q;
      held_q <= 1'b0;
      if (async_i !== metastable_q) begin
        if (jitter_enabled && !held_q && $urandom_range(1) == 1) held_q <= 1'b1;
        else metastable_q <= async_i;
      end
    end
  end

endmodule
