// Sends one stream over wires that may damage it, and receives another. Each has its own clock.
//
// Its peers get every flit once and in order. A status word rides back on the acknowledgements, so
// that the sender has a late but whole copy of it. Each half starts afresh with its synchronous
// reset. So that nothing of an earlier time is still on the wires then, both ends of a stream must
// either take a new epoch, or stay in reset for `DrainCycles`. docs/link.md has the protocol.
`default_nettype none

module d2d_transceiver import quadring_pkg::*; #(
  parameter  int unsigned OutBits       = 8,            // bits in a flit that it sends
  parameter  int unsigned OutStatusBits = 4,            // bits that that flit's receiver tells it
  parameter  int unsigned InBits        = 8,            // bits in a flit that it receives
  parameter  int unsigned InStatusBits  = 4,            // bits that it tells that flit's sender
  parameter  int unsigned Window        = ReplayFlits,  // flits that each sender holds
  localparam int unsigned TagBits       = FlitNumberBits + EpochBits,
  localparam int unsigned GuardBits     = 33
) (
  input  wire                                      out_clk_i,
  input  wire                                      out_rst_ni,
  input  wire  [EpochBits-1:0]                     out_epoch_i,
  input  wire                                      out_valid_i,
  output logic                                     out_ready_o,
  input  wire  [OutBits-1:0]                       out_flit_i,
  output logic [OutStatusBits-1:0]                 out_status_o,  // zero until it is first heard
  output logic                                     retried_o,     // flits are sent again
  output logic                                     dead_o,        // `RetryLimit` times in a row
  output logic [OutBits+TagBits+GuardBits-1:0]     sent_o,
  input  wire  [OutStatusBits+TagBits+GuardBits:0] sent_acks_i,

  input  wire                                      in_clk_i,
  input  wire                                      in_rst_ni,
  input  wire  [EpochBits-1:0]                     in_epoch_i,
  output logic                                     in_valid_o,
  input  wire                                      in_ready_i,
  output logic [InBits-1:0]                        in_flit_o,
  input  wire  [InStatusBits-1:0]                  in_status_i,
  input  wire  [InBits+TagBits+GuardBits-1:0]      arrived_i,
  output logic [InStatusBits+TagBits+GuardBits:0]  arrived_acks_o
);

  logic [OutBits+TagBits-1:0]     sent;
  logic [OutStatusBits+TagBits:0] heard;
  logic                           has_room, sent_valid, heard_valid;

  assign out_ready_o = has_room && out_rst_ni;

  d2d_retry_sender #(.FlitBits(OutBits), .StatusBits(OutStatusBits), .Window(Window)) u_sender (
    .clk_i(out_clk_i), .rst_ni(out_rst_ni), .epoch_i(out_epoch_i), .retried_o, .dead_o,
    .flit_valid_i(out_valid_i), .flit_ready_o(has_room), .flit_i(out_flit_i),
    .status_o(out_status_o),
    .numbered_valid_o(sent_valid), .numbered_o(sent), .ack_valid_i(heard_valid), .ack_i(heard)
  );

  d2d_wire_driver #(.Width($bits(sent))) u_flit_driver (
    .clk_i(out_clk_i), .rst_ni(out_rst_ni), .word_valid_i(sent_valid), .word_data_i(sent),
    .wires_o(sent_o)
  );

  d2d_wire_checker #(.Width($bits(heard))) u_ack_checker (
    .clk_i(out_clk_i), .rst_ni(out_rst_ni), .wires_i(sent_acks_i),
    .word_valid_o(heard_valid), .word_data_o(heard)
  );

  logic [InBits+TagBits-1:0]     arrived;
  logic [InStatusBits+TagBits:0] ack;
  logic                          arrived_valid, ack_valid;

  d2d_wire_checker #(.Width($bits(arrived))) u_flit_checker (
    .clk_i(in_clk_i), .rst_ni(in_rst_ni), .wires_i(arrived_i),
    .word_valid_o(arrived_valid), .word_data_o(arrived)
  );

  d2d_retry_receiver #(.FlitBits(InBits), .StatusBits(InStatusBits), .Window(Window)) u_receiver (
    .clk_i(in_clk_i), .rst_ni(in_rst_ni), .epoch_i(in_epoch_i), .status_i(in_status_i),
    .numbered_valid_i(arrived_valid), .numbered_i(arrived), .ack_valid_o(ack_valid), .ack_o(ack),
    .flit_valid_o(in_valid_o), .flit_ready_i(in_ready_i), .flit_o(in_flit_o)
  );

  d2d_wire_driver #(.Width($bits(ack))) u_ack_driver (
    .clk_i(in_clk_i), .rst_ni(in_rst_ni), .word_valid_i(ack_valid), .word_data_i(ack),
    .wires_o(arrived_acks_o)
  );

endmodule
