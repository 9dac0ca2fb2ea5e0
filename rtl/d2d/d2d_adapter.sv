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

  // Sending.

  d2d_numbered_t sent;
  d2d_ack_t      heard;
  logic          sends, sent_valid, heard_valid;

  assign sends = !clear_i && rst_ni;

  d2d_retry_sender u_sender (
    .clk_i, .rst_ni(sends), .epoch_i, .retried_o, .dead_o,
    .flit_valid_i(out_valid_i), .flit_ready_o(out_ready_o), .flit_i(out_flit_i),
    .credits_o(out_credits_o),
    .numbered_valid_o(sent_valid), .numbered_o(sent), .ack_valid_i(heard_valid), .ack_i(heard)
  );

  d2d_wire_driver #(.Width($bits(d2d_numbered_t))) u_flit_driver (
    .clk_i, .rst_ni(sends), .word_valid_i(sent_valid), .word_data_i(sent), .wires_o(next_forward_o)
  );

  d2d_wire_checker #(.Width($bits(d2d_ack_t))) u_ack_checker (
    .clk_i, .rst_ni(sends), .wires_i(next_return_i), .word_valid_o(heard_valid), .word_data_o(heard)
  );

  // Receiving. The mailbox may miss a short clear, but not the new epoch that came with it.

  d2d_numbered_t             arrived;
  d2d_ack_t                  ack;
  logic                      receives, arrived_valid, ack_valid;
  logic [EpochBits-1:0]      epoch;
  logic [Vcs*CreditBits-1:0] credits;

  cdc_synchronizer u_reset (.clk_i(previous_clk_i), .rst_ni, .async_i(1'b1), .sync_o(in_rst_no));

  cdc_mailbox #(.Width(1 + EpochBits + Vcs * CreditBits)) u_state (
    .write_clk_i(clk_i), .write_rst_ni(rst_ni), .write_value_i({!clear_i, epoch_i, in_credits_i}),
    .read_clk_i(previous_clk_i), .read_rst_ni(in_rst_no), .read_value_o({receives, epoch, credits})
  );

  d2d_wire_checker #(.Width($bits(d2d_numbered_t))) u_flit_checker (
    .clk_i(previous_clk_i), .rst_ni(receives), .wires_i(previous_forward_i),
    .word_valid_o(arrived_valid), .word_data_o(arrived)
  );

  d2d_retry_receiver u_receiver (
    .clk_i(previous_clk_i), .rst_ni(receives), .epoch_i(epoch), .credits_i(credits),
    .numbered_valid_i(arrived_valid), .numbered_i(arrived), .ack_valid_o(ack_valid), .ack_o(ack),
    .flit_valid_o(in_valid_o), .flit_ready_i(in_ready_i), .flit_o(in_flit_o)
  );

  d2d_wire_driver #(.Width($bits(d2d_ack_t))) u_ack_driver (
    .clk_i(previous_clk_i), .rst_ni(receives), .word_valid_i(ack_valid), .word_data_i(ack),
    .wires_o(previous_return_o)
  );

endmodule
