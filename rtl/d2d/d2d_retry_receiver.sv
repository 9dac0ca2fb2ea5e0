// Passes on the numbered flits of a `d2d_retry_sender`, each once and in order.
//
// It takes only the flit whose number is next, and quietly drops all others. An acknowledgement
// counts the flits that have left here, so the sender's window also keeps the queue from
// overflowing. One goes out with every change, and every `AckCycles` cycles in case that was lost.
// Reset or a new epoch drops every flit, restarts the numbers and silences the acknowledgements.
`default_nettype none

module d2d_retry_receiver import quadring_pkg::*; #(
  parameter  int unsigned FlitBits   = $bits(d2d_flit_t),
  parameter  int unsigned StatusBits = Vcs * CreditBits,
  parameter  int unsigned Window     = ReplayFlits,  // all three are the sender's
  localparam int unsigned TagBits    = FlitNumberBits + EpochBits
) (
  input  wire                         clk_i,
  input  wire                         rst_ni,
  input  wire  [EpochBits-1:0]        epoch_i,
  input  wire                         numbered_valid_i,
  input  wire  [FlitBits+TagBits-1:0] numbered_i,
  output logic                        ack_valid_o,
  output logic [StatusBits+TagBits:0] ack_o,
  output logic                        flit_valid_o,
  input  wire                         flit_ready_i,
  output logic [FlitBits-1:0]         flit_o,
  input  wire  [StatusBits-1:0]       status_i  // to go with the acknowledgements
);

  localparam int unsigned IndexBits = $clog2(Window);

  // Flits from `fetched_q` to `expected_q` are in the RAM, and the one before may be at the output.
  logic [FlitNumberBits-1:0]    expected_q, fetched_q, taken_q, queued;
  logic [$clog2(AckCycles)-1:0] beat_q;
  logic [$bits(ack_o)-1:0]      last_ack_q;
  logic                         runs, is_next, store, fetch, stalled_q;

  assign runs    = rst_ni && epoch_i == last_ack_q[$bits(ack_o)-1-:EpochBits];
  assign is_next = numbered_valid_i && numbered_i[FlitBits+:TagBits] == {epoch_i, expected_q};
  assign queued  = expected_q - fetched_q;
  assign store   = is_next && !queued[IndexBits];
  assign fetch   = expected_q != fetched_q && (!flit_valid_o || flit_ready_i);

  sync_ram #(.Width(FlitBits), .Depth(Window)) u_queue (
    .clk_i,
    .write_i(store), .write_addr_i(expected_q[IndexBits-1:0]),
    .write_data_i(numbered_i[FlitBits-1:0]),
    .read_i(fetch), .read_addr_i(fetched_q[IndexBits-1:0]), .read_data_o(flit_o)
  );

  assign ack_o       = {epoch_i, stalled_q, status_i, taken_q};
  assign ack_valid_o = runs && (beat_q == '0 || ack_o != last_ack_q);

  always_ff @(posedge clk_i) begin
    last_ack_q <= ack_o;
    if (!runs) begin
      {expected_q, fetched_q, taken_q, beat_q, flit_valid_o, stalled_q} <= '0;
    end else begin
      beat_q       <= beat_q + 1'b1;
      stalled_q    <= flit_valid_o && !flit_ready_i;
      flit_valid_o <= fetch || (flit_valid_o && !flit_ready_i);
      if (store) expected_q <= expected_q + 1'b1;
      if (fetch) fetched_q <= fetched_q + 1'b1;
      if (flit_valid_o && flit_ready_i) taken_q <= taken_q + 1'b1;
    end
  end

  wire unused_bits = ^queued;

endmodule
