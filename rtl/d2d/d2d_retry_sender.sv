// Numbers the flits for the far end of some wires, and keeps each until it is acknowledged.
//
// A flit leaves two cycles after it is taken, once the receiver has been heard in this epoch. If
// `Patience` cycles bring no acknowledgement of more, and none that says the receiver is stalled,
// the sender goes back to the oldest flit that it holds, and pulses `retried_o`. Every `Tries`th
// time in a row, `dead_o` pulses with it. Reset drops every flit, and restarts the numbers.
// The words are laid out as `d2d_numbered_t` and `d2d_ack_t` are, with the status for the credits.
`default_nettype none

module d2d_retry_sender import quadring_pkg::*; #(
  parameter  int unsigned FlitBits   = $bits(d2d_flit_t),
  parameter  int unsigned StatusBits = Vcs * CreditBits,
  parameter  int unsigned Window     = ReplayFlits,  // flits held; a power of two
  parameter  int unsigned Patience   = RetryCycles,  // a power of two, more than a round trip
  parameter  int unsigned Tries      = RetryLimit,   // a power of two
  localparam int unsigned TagBits    = FlitNumberBits + EpochBits
) (
  input  wire                         clk_i,
  input  wire                         rst_ni,
  input  wire  [EpochBits-1:0]        epoch_i,  // it changes only in reset
  input  wire                         flit_valid_i,
  output logic                        flit_ready_o,
  input  wire  [FlitBits-1:0]         flit_i,
  output logic [StatusBits-1:0]       status_o,  // of the latest acknowledgement; 0 after reset
  output logic                        numbered_valid_o,
  output logic [FlitBits+TagBits-1:0] numbered_o,
  input  wire                         ack_valid_i,
  input  wire  [StatusBits+TagBits:0] ack_i,
  output logic                        retried_o,
  output logic                        dead_o
);

  localparam int unsigned IndexBits = $clog2(Window), PatienceBits = $clog2(Patience);

  if (Window != 2 ** IndexBits || IndexBits >= FlitNumberBits) begin : gen_bad_window
    $error("d2d_retry_sender: Window must be a power of two, and at most half of the numbers");
  end

  // Flits from `acked_q` to `next_q` are on their way, and those from there to `stored_q` wait.
  logic [FlitNumberBits-1:0] acked_q, next_q, stored_q, number_q, held, on_the_way, newly_acked;
  logic [PatienceBits+$clog2(Tries)-1:0] waited_q;
  logic heard_q, store, send, believed, progress, rewind;
  logic [FlitBits-1:0] flit;

  logic [EpochBits-1:0] ack_epoch;
  logic [StatusBits-1:0] status;
  logic [FlitNumberBits-1:0] taken;
  logic stalled;

  assign {ack_epoch, stalled, status, taken} = ack_i;

  assign held        = stored_q - acked_q;
  assign on_the_way  = next_q - acked_q;
  assign newly_acked = taken - acked_q;

  assign flit_ready_o = !held[IndexBits];
  assign store        = flit_valid_i && flit_ready_o;
  assign send         = heard_q && next_q != stored_q;
  assign believed     = ack_valid_i && ack_epoch == epoch_i && newly_acked <= held;
  assign progress     = believed && (newly_acked != '0 || stalled);
  assign rewind       = !progress && &waited_q[PatienceBits-1:0];

  sync_ram #(.Width(FlitBits), .Depth(Window)) u_replay (
    .clk_i,
    .write_i(store), .write_addr_i(stored_q[IndexBits-1:0]), .write_data_i(flit_i),
    .read_i(send), .read_addr_i(next_q[IndexBits-1:0]), .read_data_o(flit)
  );

  always_ff @(posedge clk_i) begin
    number_q <= next_q;
    if (!rst_ni) begin
      {acked_q, next_q, stored_q, waited_q} <= '0;
      {heard_q, numbered_valid_o, status_o, retried_o, dead_o} <= '0;
    end else begin
      numbered_valid_o <= send;
      retried_o        <= rewind;
      dead_o           <= rewind && &waited_q;
      if (store) stored_q <= stored_q + 1'b1;
      if (believed) {heard_q, acked_q, status_o} <= {1'b1, taken, status};

      // An acknowledgement overtakes a replay if only earlier acknowledgements were lost.
      if (believed && newly_acked > on_the_way) next_q <= taken;
      else if (rewind) next_q <= acked_q;
      else if (send) next_q <= next_q + 1'b1;

      if (progress) waited_q <= '0;
      else if (on_the_way != '0) waited_q <= waited_q + 1'b1;
    end
  end

  assign numbered_o = {epoch_i, number_q, flit};

endmodule
