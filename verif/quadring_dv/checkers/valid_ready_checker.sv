// Asserts the rules of a valid/ready stream: an offered beat is known, and holds until it is taken.
//
// It only watches. Nothing is checked in reset, and with `excused_i` only that valid is known.
`default_nettype none

module valid_ready_checker #(
  parameter              Name  = "stream",  // for the messages
  parameter int unsigned Width = 1          // bits of payload
) (
  input wire             clk_i,
  input wire             rst_ni,
  input wire             excused_i,
  input wire             valid_i,
  input wire             ready_i,
  input wire [Width-1:0] payload_i
);

  logic             stalled_q;
  logic [Width-1:0] payload_q;

  always @(posedge clk_i) payload_q <= payload_i;

  always @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      stalled_q <= 1'b0;
    end else begin
      stalled_q <= valid_i && !ready_i;
      assert (!$isunknown(valid_i)) else $error("%0s has an unknown valid", Name);
      if (valid_i && !excused_i) begin
        assert (!$isunknown(ready_i)) else $error("%0s has an unknown ready", Name);
        assert (!$isunknown(payload_i)) else $error("%0s is valid with an unknown payload", Name);
      end
      if (stalled_q && !excused_i) begin
        assert (valid_i) else $error("%0s did not hold its beat until ready: valid low", Name);
        assert (payload_i === payload_q)
        else $error("%0s did not hold its beat until ready: 0x%h became 0x%h", Name, payload_q,
                    payload_i);
      end
    end
  end

endmodule
