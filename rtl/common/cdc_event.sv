// Receives events with a value from another clock. The sender flips `toggle_i` for each.
//
// `event_o` pulses three or four cycles later, with the value in `value_o`. The sender must hold
// both inputs still until `heard_o` has come to equal its toggle, which it does two cycles after
// the pulse. Reset forgets an event on its way, and takes the toggle to be low.
`default_nettype none

module cdc_event #(
  parameter int unsigned Width = 8  // bits in the value
) (
  input  wire              clk_i,
  input  wire              rst_ni,
  input  wire              toggle_i,
  input  wire  [Width-1:0] value_i,
  output logic             heard_o,
  output logic             event_o,
  output logic [Width-1:0] value_o
);

  logic toggle, newer_q, older_q;

  cdc_synchronizer u_toggle (.clk_i, .rst_ni(1'b1), .async_i(toggle_i), .sync_o(toggle));

  assign event_o = newer_q != older_q;

  always_ff @(posedge clk_i) begin
    if (toggle != newer_q) value_o <= value_i;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) {heard_o, older_q, newer_q} <= '0;
    else {heard_o, older_q, newer_q} <= {older_q, newer_q, toggle};
  end

endmodule
