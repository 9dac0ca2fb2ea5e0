// Carries one side's reset or clear to another clock, as a flush that both sides go through.
//
// `near_flush_o` rises at once, and `far_flush_o` within three far cycles. The far side is the
// first to leave the flush, and does not enter it again until the next reset or clear. A clear
// while the far side is leaving joins the flush that is ending, unless it outlasts that flush.
`default_nettype none

module cdc_flush_request (
  input  wire  near_clk_i,
  input  wire  near_rst_ni,
  input  wire  near_clear_i,
  output logic near_flush_o,
  input  wire  far_clk_i,
  output logic far_flush_o
);

  logic asks_q, answers_q, answers_seen, half_waited, waited, waited_seen;

  // The far side only echoes the request. A reset there would put a gap in the echo.
  cdc_synchronizer u_asks (
    .clk_i(far_clk_i), .rst_ni(1'b1), .async_i(asks_q), .sync_o(far_flush_o)
  );

  always_ff @(posedge far_clk_i) answers_q <= far_flush_o;

  // A reset asks again at any moment, so the answer to its last request may still be on the way.
  // That answer has gone four far cycles later, and each reset restarts this count of them.
  cdc_synchronizer u_first_half (
    .clk_i(far_clk_i), .rst_ni(near_rst_ni), .async_i(1'b1), .sync_o(half_waited)
  );
  cdc_synchronizer u_second_half (
    .clk_i(far_clk_i), .rst_ni(near_rst_ni), .async_i(half_waited), .sync_o(waited)
  );

  // Two independent levels.
  cdc_synchronizer #(.Width(2)) u_answers (
    .clk_i(near_clk_i), .rst_ni(near_rst_ni),
    .async_i({waited, answers_q}), .sync_o({waited_seen, answers_seen})
  );

  assign near_flush_o = near_clear_i || asks_q || answers_seen;

  always_ff @(posedge near_clk_i or negedge near_rst_ni) begin
    if (!near_rst_ni) asks_q <= 1'b1;
    else if (!answers_seen) asks_q <= asks_q || near_clear_i;
    else if (waited_seen && !near_clear_i) asks_q <= 1'b0;
  end

endmodule
