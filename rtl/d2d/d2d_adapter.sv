// Joins a die's `d2d_link` to the wires of its two neighbours, and hides their errors from it.
//
// Flits and credits pass as they would over perfect wires, only later. Both directions of a link
// run on the sender's clock, so the receiving half here is on `previous_clk_i`, and `in_rst_no` is
// this die's reset on that clock. `clear_i` is a synchronous reset, and each brings a new epoch as
// it rises. docs/link.md describes the protocol.
`default_nettype none

module d2d_adapter import quadring_pkg::*; (
  input  wire                       clk_i,
  input  wire                       rst_ni,
  input  wire                       clear_i,
  input  wire  [EpochBits-1:0]      epoch_i,
  output logic                      retried_o,  // flits are sent again
  output logic                      dead_o,     // that has failed `RetryLimit` times in a row
  // Flits for the next die, and its credits.
  input  wire                       out_valid_i,
  output logic                      out_ready_o,
  input  wire d2d_flit_t            out_flit_i,
  output logic [Vcs*CreditBits-1:0] out_credits_o,
  // Flits from the previous die, on its clock, and this die's credits, on its own.
  output logic                      in_rst_no,
  output logic                      in_valid_o,
  input  wire                       in_ready_i,
  output d2d_flit_t                 in_flit_o,
  input  wire  [Vcs*CreditBits-1:0] in_credits_i,
  // The wires.
  output d2d_forward_t              next_forward_o,
  input  wire d2d_return_t          next_return_i,
  input  wire                       previous_clk_i,
  input  wire d2d_forward_t         previous_forward_i,
  output d2d_return_t               previous_return_o
);

  logic                      receives;
  logic [EpochBits-1:0]      epoch;
  logic [Vcs*CreditBits-1:0] credits;

  cdc_synchronizer u_reset (.clk_i(previous_clk_i), .rst_ni, .async_i(1'b1), .sync_o(in_rst_no));

  // The mailbox may miss a short clear, but not the new epoch that came with it.
  cdc_mailbox #(.Width(1 + EpochBits + Vcs * CreditBits)) u_state (
    .write_clk_i(clk_i), .write_rst_ni(rst_ni), .write_value_i({!clear_i, epoch_i, in_credits_i}),
    .read_clk_i(previous_clk_i), .read_rst_ni(in_rst_no), .read_value_o({receives, epoch, credits})
  );

  d2d_transceiver #(
    .OutBits($bits(d2d_flit_t)), .OutStatusBits(Vcs * CreditBits),
    .InBits($bits(d2d_flit_t)), .InStatusBits(Vcs * CreditBits)
  ) u_transceiver (
    .out_clk_i(clk_i), .out_rst_ni(!clear_i && rst_ni), .out_epoch_i(epoch_i),
    .out_valid_i, .out_ready_o, .out_flit_i, .out_status_o(out_credits_o), .retried_o, .dead_o,
    .sent_o(next_forward_o), .sent_acks_i(next_return_i),
    .in_clk_i(previous_clk_i), .in_rst_ni(receives), .in_epoch_i(epoch),
    .in_valid_o, .in_ready_i, .in_flit_o, .in_status_i(credits),
    .arrived_i(previous_forward_i), .arrived_acks_o(previous_return_o)
  );

endmodule
