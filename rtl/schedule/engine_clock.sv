// Runs an engine's clock only while it has work, and passes it UOPs only while it runs.
//
// An engine has work while it plans a UOP that it is shown, from a UOP's offer to its completion,
// and while `accesses_i` is high. The clock then runs for `Linger` more cycles, in which the last
// words land. It starts again in the cycle after new work appears, and always runs in reset.
`default_nettype none

module engine_clock #(
  parameter int unsigned Linger = 48  // more than an engine takes to use up what it has read
) (
  input  wire  clk_i,
  input  wire  rst_ni,
  output logic clk_o,
  output logic gated_o,
  // The control subsystem's side.
  input  wire  shown_i,
  input  wire  offered_i,
  output logic ready_o,
  // The engine's side. It may have seven UOPs open.
  output logic issue_valid_o,
  input  wire  issue_ready_i,
  input  wire  done_i,
  input  wire  accesses_i  // it wants the SRAM, perhaps to prefetch
);

  logic [$clog2(Linger+1)-1:0] left_q;
  logic [2:0] open_q;
  logic works;

  assign works         = (shown_i && !issue_ready_i) || offered_i || open_q != '0 || accesses_i;
  assign ready_o       = issue_ready_i && !gated_o;
  assign issue_valid_o = offered_i && !gated_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || works) {gated_o, left_q} <= {1'b0, $bits(left_q)'(Linger)};
    else if (left_q != '0) left_q <= left_q - 1'b1;
    else gated_o <= 1'b1;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) open_q <= '0;
    else open_q <= open_q + 3'(offered_i && ready_o) - 3'(done_i);
  end

  clock_gate u_gate (.clk_i, .enable_i(!gated_o || !rst_ni), .clk_o);

  quadring_assert u_assert_asleep_is_quiet (
    .clk_i, .rst_ni, .holds_i(!gated_o || !(done_i || accesses_i))
  );

endmodule
