// Numbers the flits for the next die, and keeps each until that die has acknowledged it.
//
// A flit leaves two cycles after it is taken, once the receiver has been heard in this epoch. If
// `Patience` cycles bring no acknowledgement of more, the sender goes back to the oldest flit that
// it holds, and pulses `retried_o`. Every `Tries`th time in a row, `dead_o` pulses with it.
// Reset drops every flit, and restarts the numbers and the credits.
`default_nettype none

module d2d_retry_sender import quadring_pkg::*; #(
  parameter int unsigned Window   = ReplayFlits,  // flits held; a power of two
  parameter int unsigned Patience = RetryCycles,  // a power of two, more than a round trip
  parameter int unsigned Tries    = RetryLimit    // a power of two
) (
  input  wire                       clk_i,
  input  wire                       rst_ni,
  input  wire  [EpochBits-1:0]      epoch_i,  // it changes only in reset
  input  wire                       flit_valid_i,
  output logic                      flit_ready_o,
  input  wire d2d_flit_t            flit_i,
  output logic [Vcs*CreditBits-1:0] credits_o,  // of the latest acknowledgement
  output logic                      numbered_valid_o,
  output d2d_numbered_t             numbered_o,
  input  wire                       ack_valid_i,
  input  wire d2d_ack_t             ack_i,
  output logic                      retried_o,
  output logic                      dead_o
);

  localparam int unsigned IndexBits = $clog2(Window), PatienceBits = $clog2(Patience);

  if (Window != 2 ** IndexBits || IndexBits >= FlitNumberBits) begin : gen_bad_window
    $error("d2d_retry_sender: Window must be a power of two, and at most half of the numbers");
  end

  // Flits from `acked_q` to `next_q` are on their way, and those from there to `stored_q` wait.
  logic [FlitNumberBits-1:0] acked_q, next_q, stored_q, number_q, held, on_the_way, newly_acked;
  logic [PatienceBits+$clog2(Tries)-1:0] waited_q;
  logic heard_q, store, send, believed, progress, rewind;
  d2d_flit_t flit;

  assign held        = stored_q - acked_q;
  assign on_the_way  = next_q - acked_q;
  assign newly_acked = ack_i.taken - acked_q;

  assign flit_ready_o = !held[IndexBits];
  assign store        = flit_valid_i && flit_ready_o;
  assign send         = heard_q && next_q != stored_q;
  assign believed     = ack_valid_i && ack_i.epoch == epoch_i && newly_acked <= held;
  assign progress     = believed && newly_acked != '0;
  assign rewind       = !progress && &waited_q[PatienceBits-1:0];

  sync_ram #(.Width($bits(d2d_flit_t)), .Depth(Window)) u_replay (
    .clk_i,
    .write_i(store), .write_addr_i(stored_q[IndexBits-1:0]), .write_data_i(flit_i),
    .read_i(send), .read_addr_i(next_q[IndexBits-1:0]), .read_data_o(flit)
  );

  always_ff @(posedge clk_i) begin
    number_q <= next_q;
    if (!rst_ni) begin
      {acked_q, next_q, stored_q, waited_q} <= '0;
      {heard_q, numbered_valid_o, credits_o, retried_o, dead_o} <= '0;
    end else begin
      numbered_valid_o <= send;
      retried_o        <= rewind;
      dead_o           <= rewind && &waited_q;
      if (store) stored_q <= stored_q + 1'b1;
      if (believed) {heard_q, acked_q, credits_o} <= {1'b1, ack_i.taken, ack_i.credits};

      // An acknowledgement overtakes a replay if only earlier acknowledgements were lost.
      if (believed && newly_acked > on_the_way) next_q <= ack_i.taken;
      else if (rewind) next_q <= acked_q;
      else if (send) next_q <= next_q + 1'b1;

      if (progress) waited_q <= '0;
      else if (on_the_way != '0) waited_q <= waited_q + 1'b1;
    end
  end

  assign numbered_o = {epoch_i, number_q, flit};

endmodule
