// A counter with inputs that make it misbehave, for the tests that must fail.
`default_nettype none

module counter #(
  parameter int unsigned Step = 1  // added in each enabled cycle
) (
  input  wire        clk_i,
  input  wire        rst_ni,
  input  wire        enable_i,
  input  wire        fail_assertion_i,
  input  wire        finish_i,
  input  wire        skip_state_i,
  output logic [7:0] count_o,
  output logic [7:0] never_set_o
);

  logic [1:0] state_q;
  logic [7:0] never_written[256];

  assign never_set_o = never_written[count_o];

  always @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      count_o <= '0;
      state_q <= 2'd0;
    end else begin
      if (enable_i) begin
        count_o <= count_o + 8'(Step);
        state_q <= 2'd1;
      end
      if (skip_state_i) begin
        state_q <= 2'd2;
      end
      assert (!fail_assertion_i) else $error("planted assertion");
      if (finish_i) $finish;
    end
  end

endmodule
