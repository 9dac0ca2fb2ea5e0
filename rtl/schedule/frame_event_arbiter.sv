// Merges events from many sources into one a cycle, so that their state has a single writer.
//
// A source holds its event until `in_ready_o`, which comes within `Sources` cycles however many
// fire at once. The event is on the output in the next cycle, for that cycle alone. Reset drops it.
`default_nettype none

module frame_event_arbiter #(
  parameter int unsigned Sources = 4,  // sources of events
  parameter int unsigned Width   = 8   // bits in an event
) (
  input  wire                           clk_i,
  input  wire                           rst_ni,
  input  wire  [Sources-1:0]            in_valid_i,
  output logic [Sources-1:0]            in_ready_o,
  input  wire  [Sources-1:0][Width-1:0] in_event_i,
  output logic                          out_valid_o,
  output logic [Width-1:0]              out_event_o
);

  round_robin_arbiter #(.Requesters(Sources)) turns (
    .clk_i, .rst_ni, .request_i(in_valid_i), .accept_i(1'b1), .grant_o(in_ready_o)
  );

  always_ff @(posedge clk_i) begin
    for (int source = 0; source < Sources; source++) begin
      if (in_ready_o[source]) out_event_o <= in_event_i[source];
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) out_valid_o <= 1'b0;
    else out_valid_o <= |in_valid_i;
  end

endmodule
