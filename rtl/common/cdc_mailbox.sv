// Keeps a copy of a slowly changing value on another clock, always as one whole snapshot.
//
// The reader may miss values, but never sees a mix of two, and sees the last within about four
// cycles of each clock, or twice that if another is on its way. Both sides must be reset together;
// the copy is zero until the first change.
`default_nettype none

module cdc_mailbox #(
  parameter int unsigned Width = 8  // bits in the value
) (
  input  wire              write_clk_i,
  input  wire              write_rst_ni,
  input  wire  [Width-1:0] write_value_i,
  input  wire              read_clk_i,
  input  wire              read_rst_ni,
  output logic [Width-1:0] read_value_o
);

  // `letter_q` stands still while the two toggles differ, which is when the reader copies it.
  logic [Width-1:0] letter_q;
  logic sent_q, sent_seen, taken_q, taken_seen;

  cdc_synchronizer u_taken (
    .clk_i(write_clk_i), .rst_ni(write_rst_ni), .async_i(taken_q), .sync_o(taken_seen)
  );

  always_ff @(posedge write_clk_i or negedge write_rst_ni) begin
    if (!write_rst_ni) begin
      letter_q <= '0;
      sent_q   <= 1'b0;
    end else if (sent_q == taken_seen && letter_q != write_value_i) begin
      letter_q <= write_value_i;
      sent_q   <= !sent_q;
    end
  end

  cdc_synchronizer u_sent (
    .clk_i(read_clk_i), .rst_ni(read_rst_ni), .async_i(sent_q), .sync_o(sent_seen)
  );

  always_ff @(posedge read_clk_i or negedge read_rst_ni) begin
    if (!read_rst_ni) begin
      read_value_o <= '0;
      taken_q      <= 1'b0;
    end else if (sent_seen != taken_q) begin
      read_value_o <= letter_q;
      taken_q      <= sent_seen;
    end
  end

endmodule
