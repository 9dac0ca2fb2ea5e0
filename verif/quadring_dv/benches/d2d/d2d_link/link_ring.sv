// A ring of links, each on its own clock. Element `d` of every array belongs to die `d`.
`default_nettype none

module link_ring import quadring_pkg::*; #(
  parameter int unsigned Dies = 4
) (
  input  wire clk0_i, clk1_i, clk2_i, clk3_i,
  input  wire rst0_ni, rst1_ni, rst2_ni, rst3_ni,
  input  wire train_i, clear_i,
  input  wire [EpochBits-1:0] epoch_i,
  input  wire ram_request_t ram_i,  // for die 0
  output wire ram_response_t ram_o,
  output wire link_status_t [Dies-1:0] status_o,
  input  wire [Dies-1:0] send_valid_i, payload_valid_i, grant_valid_i, lookup_done_i,
  input  wire [Dies-1:0] write_job_ready_i, write_ready_i, write_done_i, sync_ready_i,
  output wire [Dies-1:0] send_ready_o, payload_ready_o, grant_ready_o, lookup_valid_o,
  output wire [Dies-1:0] write_job_valid_o, write_valid_o, sync_valid_o, error_o,
  input  wire d2d_message_t [Dies-1:0] send_message_i,
  input  wire d2d_message_t [Dies-1:0] grant_message_i,
  input  wire [Dies-1:0][WordBits-1:0] payload_data_i,
  output wire lookup_t [Dies-1:0]      lookup_request_o,
  input  wire cursor_t [Dies-1:0]      lookup_cursor_i,
  output wire dma_job_t [Dies-1:0]     write_job_o,
  output wire [Dies-1:0][WordBits-1:0] write_data_o,
  output wire sync_update_t [Dies-1:0] sync_update_o,
  output wire [Dies-1:0][CauseBits-1:0] error_cause_o
);

  wire [MaxDies-1:0] clocks = {clk3_i, clk2_i, clk1_i, clk0_i};
  wire [MaxDies-1:0] resets = {rst3_ni, rst2_ni, rst1_ni, rst0_ni};

  // The link out of each die.
  wire [Dies-1:0]                     link_valid, link_ready;
  wire d2d_flit_t [Dies-1:0]          link_flit;
  wire [Dies-1:0][Vcs*CreditBits-1:0] credits;

  wire ram_response_t [Dies-1:0] rams;
  assign ram_o = rams[0];

  for (genvar die = 0; die < Dies; die++) begin : gen_die
    localparam int unsigned Previous = (die + Dies - 1) % Dies;

    d2d_link #(.Dies(Dies)) u_link (
      .ram_i(die == 0 ? ram_i : '0), .ram_o(rams[die]),
      .clk_i             (clocks[die]),
      .rst_ni            (resets[die]),
      .clear_i,
      .die_id_i          (DieBits'(die)),
      .epoch_i,
      .train_i,
      .status_o          (status_o[die]),
      .error_cause_o     (error_cause_o[die]),
      .send_valid_i      (send_valid_i[die]),
      .send_ready_o      (send_ready_o[die]),
      .send_message_i    (send_message_i[die]),
      .payload_valid_i   (payload_valid_i[die]),
      .payload_ready_o   (payload_ready_o[die]),
      .payload_data_i    (payload_data_i[die]),
      .grant_valid_i     (grant_valid_i[die]),
      .grant_ready_o     (grant_ready_o[die]),
      .grant_message_i   (grant_message_i[die]),
      .lookup_valid_o    (lookup_valid_o[die]),
      .lookup_request_o  (lookup_request_o[die]),
      .lookup_done_i     (lookup_done_i[die]),
      .lookup_cursor_i   (lookup_cursor_i[die]),
      .write_job_valid_o (write_job_valid_o[die]),
      .write_job_ready_i (write_job_ready_i[die]),
      .write_job_o       (write_job_o[die]),
      .write_valid_o     (write_valid_o[die]),
      .write_ready_i     (write_ready_i[die]),
      .write_data_o      (write_data_o[die]),
      .write_done_i      (write_done_i[die]),
      .sync_valid_o      (sync_valid_o[die]),
      .sync_ready_i      (sync_ready_i[die]),
      .sync_update_o     (sync_update_o[die]),
      .error_o           (error_o[die]),
      .next_valid_o      (link_valid[die]),
      .next_ready_i      (link_ready[die]),
      .next_flit_o       (link_flit[die]),
      .next_credits_i    (credits[die]),
      .previous_clk_i    (clocks[Previous]),
      .previous_rst_ni   (resets[Previous]),
      .previous_valid_i  (link_valid[Previous]),
      .previous_ready_o  (link_ready[Previous]),
      .previous_flit_i   (link_flit[Previous]),
      .previous_credits_o(credits[Previous])
    );
  end

endmodule
