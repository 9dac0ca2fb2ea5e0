// The event arbiter starves no source, and loses no event.
`default_nettype none

module arbiter_proof #(
  parameter int unsigned Sources = 7
) (
  input wire                    clk_i,
  input wire [Sources-1:0]      in_valid_i,
  input wire [Sources-1:0][1:0] in_event_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i, .rst_no(rst_ni));

  logic [Sources-1:0] in_ready_o;
  logic [1:0] out_event_o;
  logic out_valid_o;

  frame_event_arbiter #(.Sources(Sources), .Width(2)) dut (.*);

  logic [Sources-1:0] taken_q;
  logic [Sources-1:0][1:0] events_q;
  logic [Sources-1:0][3:0] waited_q;

  always_ff @(posedge clk_i) begin
    taken_q  <= rst_ni ? in_valid_i & in_ready_o : '0;
    events_q <= in_event_i;
    for (int source = 0; source < Sources; source++) begin
      waited_q[source] <= rst_ni && in_valid_i[source] && !in_ready_o[source]
                        ? waited_q[source] + 1'b1 : '0;
    end
  end

  always_comb begin
    if (rst_ni) begin
      one_at_a_time: assert ($countones(in_ready_o) <= 1);
      none_invented: assert (out_valid_o == (taken_q != '0));
      the_longest_wait: cover (32'(waited_q[0]) == Sources - 1);
      for (int source = 0; source < Sources; source++) begin
        assert (32'(waited_q[source]) < Sources);
        assert (!taken_q[source] || out_event_o == events_q[source]);
      end
    end
  end

endmodule
