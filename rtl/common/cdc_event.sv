// Receives events with a value from another die. The sender flips its toggle for each.
//
// `event_o` pulses three or four cycles later, with the value in `value_o`. Each bit comes on
// `WireCopies` wires, and the event waits for a cycle in which they all agree, so a flip only
// delays it. The sender must hold its wires still until `heard_o` has come to equal its toggle,
// which it does two cycles after the pulse. Reset forgets an event on its way, and takes the toggle
// to be low.
`default_nettype none

module cdc_event import quadring_pkg::*; #(
  parameter int unsigned Width = 8  // bits in the value
) (
  input  wire                         clk_i,
  input  wire                         rst_ni,
  input  wire  [WireCopies-1:0]       toggles_i,
  input  wire  [WireCopies*Width-1:0] values_i,
  output logic                        heard_o,
  output logic                        event_o,
  output logic [Width-1:0]            value_o
);

  logic [WireCopies-1:0] toggles;
  // By the time that the toggles are through their two stages, this sample is of settled wires.
  logic [WireCopies*Width-1:0] sampled_q;
  logic arrives, newer_q, older_q;

  cdc_synchronizer #(.Width(WireCopies)) u_toggles (
    .clk_i, .rst_ni(1'b1), .async_i(toggles_i), .sync_o(toggles)
  );

  assign arrives = toggles == {WireCopies{!newer_q}}
                && sampled_q == {WireCopies{sampled_q[Width-1:0]}};
  assign event_o = newer_q != older_q;

  always_ff @(posedge clk_i) begin
    sampled_q <= values_i;
    if (arrives) value_o <= sampled_q[Width-1:0];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) {heard_o, older_q, newer_q} <= '0;
    else {heard_o, older_q, newer_q} <= {older_q, newer_q, newer_q != arrives};
  end

endmodule
