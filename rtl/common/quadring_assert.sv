// States an assumption: `holds_i` is high in every cycle outside reset. It makes no hardware.
//
// The instance's name says what is assumed, and a simulator prints it when that is broken. Nothing
// is checked before the first reset, while registers still hold junk.
`default_nettype none

module quadring_assert (
  input wire clk_i,
  input wire rst_ni,
  input wire holds_i
);

  logic was_reset_q, fails;

  initial was_reset_q = 1'b0;

  assign fails = was_reset_q && rst_ni && !holds_i;

  always @(posedge clk_i) begin
    if (!rst_ni) was_reset_q <= 1'b1;
    assert (!fails) else $error("the assumption of %m is broken: holds_i is %b", holds_i);
  end

endmodule
