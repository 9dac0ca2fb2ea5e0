// States an assumption: while `when_i` is high, `value_i` is what it was in the cycle before.
//
// It makes no hardware, and reports as `quadring_assert` does.
`default_nettype none

module quadring_assert_stable #(
  parameter int unsigned Width = 1  // bits in the value
) (
  input wire             clk_i,
  input wire             rst_ni,
  input wire             when_i,
  input wire [Width-1:0] value_i
);

  logic [Width-1:0] before_q;
  logic holds;

  always_ff @(posedge clk_i) before_q <= value_i;

  // Fields that an operation does not use may be unknown.
  assign holds = !when_i || value_i === before_q;

  quadring_assert u_check (.clk_i, .rst_ni, .holds_i(holds));

endmodule
