// One die's place in the ring: it sends to the next die, and receives from the previous one.
//
// Each die's `next_*` ports reach the following die's `previous_*` ports through `d2d_adapter`.
// Flits arrive on the sender's clock, and credits are Gray counts on any clock. `clear_i` acts as a
// synchronous reset. Dies may leave either reset in any order, but all must have been in one
// together before traffic resumes, and the epoch changes only then. docs/link.md has the protocol.
`default_nettype none

module d2d_link import quadring_pkg::*, d2d_pkg::*; #(
  parameter int unsigned Dies = DefaultDies  // dies in the ring: 2 or 4
) (
  input  wire                            clk_i,
  input  wire                            rst_ni,
  input  wire                            clear_i,
  input  wire [DieBits-1:0]              die_id_i,
  input  wire [EpochBits-1:0]            epoch_i,
  input  wire                            train_i,  // probe the link after reset; a constant
  output link_status_t                   status_o,
  // A band to send, then its words, group by group.
  input  wire                            send_valid_i,
  output logic                           send_ready_o,
  input  wire d2d_message_t              send_message_i,
  input  wire                            payload_valid_i,
  output logic                           payload_ready_o,
  input  wire [WordBits-1:0]             payload_data_i,
  // A signal without payload. It may overtake a band.
  input  wire                            grant_valid_i,
  output logic                           grant_ready_o,
  input  wire d2d_message_t              grant_message_i,
  // Where an arriving packet belongs. The request is held until `lookup_done_i` brings the cursor.
  output logic                           lookup_valid_o,
  output lookup_t                        lookup_request_o,
  input  wire                            lookup_done_i,
  input  wire cursor_t                   lookup_cursor_i,
  // A checked packet's job and words. `write_done_i` pulses when they are in SRAM.
  output logic                           write_job_valid_o,
  input  wire                            write_job_ready_i,
  output dma_job_t                       write_job_o,
  output logic                           write_valid_o,
  input  wire                            write_ready_i,
  output logic [WordBits-1:0]            write_data_o,
  input  wire                            write_done_i,
  // Its signal, after that.
  output logic                           sync_valid_o,
  input  wire                            sync_ready_i,
  output sync_update_t                   sync_update_o,
  output logic                           error_o,  // one cycle for each packet dropped
  output logic [CauseBits-1:0]           error_cause_o,
  // To the next die.
  output logic                           next_valid_o,
  input  wire                            next_ready_i,
  output d2d_flit_t                      next_flit_o,
  input  wire [Vcs-1:0][CreditBits-1:0]  next_credits_i,
  // From the previous die.
  input  wire                            previous_clk_i,
  input  wire                            previous_rst_ni,
  input  wire                            previous_valid_i,
  output logic                           previous_ready_o,
  input  wire d2d_flit_t                 previous_flit_i,
  output logic [Vcs-1:0][CreditBits-1:0] previous_credits_o,
  input  wire ram_request_t              ram_i,
  output ram_response_t                  ram_o
);

  if (Dies != 2 && Dies != 4) begin : gen_bad_dies
    $error("d2d_link: Dies must be 2 or 4");
  end

  logic                         flit_valid, forward_read, accepted, signal_valid, signal_ready;
  d2d_message_t                 signal;
  d2d_flit_t                    flit;
  logic [Vcs-1:0]               forward_valid, forward_ready;
  d2d_packet_t [Vcs-1:0]        forward_packet;
  logic [BufferAddressBits-1:0] forward_address;
  logic [WordBits-1:0]          forward_data;
  logic                         link_rst_n;
  ram_response_t                rx_rams, tx_rams;

  assign link_rst_n = rst_ni && !clear_i;
  assign ram_o      = rx_rams | tx_rams;

  d2d_async_fifo #(.Width($bits(flit)), .Depth(8)) u_crossing (
    .write_clk_i  (previous_clk_i),
    .write_rst_ni (previous_rst_ni),
    .clear_write_i(1'b0),
    .write_valid_i(previous_valid_i),
    .write_ready_o(previous_ready_o),
    .write_data_i (previous_flit_i),
    .read_clk_i   (clk_i),
    .read_rst_ni  (rst_ni),
    .clear_read_i (clear_i),
    .read_valid_o (flit_valid),
    .read_ready_i (1'b1),
    .read_data_o  (flit)
  );

  d2d_rx_endpoint #(.Dies(Dies)) u_rx (
    .clk_i,
    .rst_ni(link_rst_n),
    .die_id_i,
    .epoch_i,
    .ram_i,
    .ram_o            (rx_rams),
    .flit_valid_i     (flit_valid),
    .flit_i           (flit),
    .credits_o        (previous_credits_o),
    .forward_valid_o  (forward_valid),
    .forward_ready_i  (forward_ready),
    .forward_packet_o (forward_packet),
    .forward_read_i   (forward_read),
    .forward_address_i(forward_address),
    .forward_data_o   (forward_data),
    .lookup_valid_o,
    .lookup_request_o,
    .lookup_done_i,
    .lookup_cursor_i,
    .write_job_valid_o,
    .write_job_ready_i,
    .write_job_o,
    .write_valid_o,
    .write_ready_i,
    .write_data_o,
    .write_done_i,
    .sync_valid_o,
    .sync_ready_i,
    .sync_update_o,
    .accepted_o       (accepted),
    .slots_held_o     (status_o.slots_held),
    .error_o,
    .error_cause_o
  );

  d2d_link_trainer #(.Dies(Dies)) u_trainer (
    .clk_i,
    .rst_ni(link_rst_n),
    .die_id_i,
    .train_i,
    .accepted_i    (accepted),
    .credits_home_i(status_o.credits_owed == '0),
    .trained_o     (status_o.trained),
    .grant_valid_i,
    .grant_ready_o,
    .grant_message_i,
    .out_valid_o   (signal_valid),
    .out_ready_i   (signal_ready),
    .out_message_o (signal)
  );

  d2d_tx_endpoint #(.Dies(Dies)) u_tx (
    .clk_i,
    .rst_ni(link_rst_n),
    .die_id_i,
    .epoch_i,
    .ram_i,
    .ram_o            (tx_rams),
    .send_valid_i,
    .send_ready_o,
    .send_message_i,
    .payload_valid_i,
    .payload_ready_o,
    .payload_data_i,
    .grant_valid_i    (signal_valid),
    .grant_ready_o    (signal_ready),
    .grant_message_i  (signal),
    .forward_valid_i  (forward_valid),
    .forward_ready_o  (forward_ready),
    .forward_packet_i (forward_packet),
    .forward_read_o   (forward_read),
    .forward_address_o(forward_address),
    .forward_data_i   (forward_data),
    .flit_valid_o     (next_valid_o),
    .flit_ready_i     (next_ready_i),
    .flit_o           (next_flit_o),
    .credits_i        (next_credits_i),
    .credits_owed_o   (status_o.credits_owed)
  );

endmodule
