// Passes on the numbered flits of a `d2d_retry_sender`, each once and in order.
//
// It takes only the flit whose number is next, and quietly drops all others. An acknowledgement
// counts the flits that have left here, so the sender's window also keeps the queue from
// overflowing. One goes out with every change, and every `AckCycles` cycles in case that was lost.
// Reset or a new epoch drops every flit, restarts the numbers and silences the acknowledgements.
`default_nettype none

module d2d_retry_receiver import quadring_pkg::*; #(
  parameter int unsigned Window = ReplayFlits  // the sender's
) (
  input  wire                       clk_i,
  input  wire                       rst_ni,
  input  wire  [EpochBits-1:0]      epoch_i,
  input  wire                       numbered_valid_i,
  input  wire d2d_numbered_t        numbered_i,
  output logic                      ack_valid_o,
  output d2d_ack_t                  ack_o,
  output logic                      flit_valid_o,
  input  wire                       flit_ready_i,
  output d2d_flit_t                 flit_o,
  input  wire  [Vcs*CreditBits-1:0] credits_i  // to go with the acknowledgements
);

  logic [FlitNumberBits-1:0]    expected_q, taken_q;
  logic [$clog2(AckCycles)-1:0] beat_q;
  logic [$clog2(Window):0]      unused_level;
  d2d_ack_t                     last_ack_q;
  logic                         runs, is_next, has_room;

  assign runs    = rst_ni && epoch_i == last_ack_q.epoch;
  assign is_next = numbered_valid_i && {numbered_i.epoch, numbered_i.number} == {epoch_i, expected_q};

  ram_fifo #(.Width($bits(d2d_flit_t)), .Depth(Window)) u_queue (
    .clk_i, .rst_ni(runs), .level_o(unused_level),
    .in_valid_i(is_next), .in_ready_o(has_room), .in_data_i(numbered_i.flit),
    .out_valid_o(flit_valid_o), .out_ready_i(flit_ready_i), .out_data_o(flit_o)
  );

  assign ack_o       = {epoch_i, credits_i, taken_q};
  assign ack_valid_o = runs && (beat_q == '0 || ack_o != last_ack_q);

  always_ff @(posedge clk_i) begin
    last_ack_q <= ack_o;
    if (!runs) begin
      {expected_q, taken_q, beat_q} <= '0;
    end else begin
      beat_q <= beat_q + 1'b1;
      if (is_next && has_room) expected_q <= expected_q + 1'b1;
      if (flit_valid_o && flit_ready_i) taken_q <= taken_q + 1'b1;
    end
  end

endmodule
