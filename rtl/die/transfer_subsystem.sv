// All that moves tensors into and out of a die: the camera, the streams' engines, and the link.
//
// The input, output and send engines each have a clock that stops while they are idle. The link and
// its writer never sleep, since a packet may come at any time. The memory's ports are, from bit 0:
// reads for sends and outputs; writes for the link and inputs; lookups for inputs, outputs, sends
// and the link.
`default_nettype none

module transfer_subsystem import quadring_pkg::*; #(
  parameter int unsigned Dies = DefaultDies  // dies in the ring: 1, 2 or 4
) (
  input  wire                                     clk_i,
  input  wire                                     rst_ni,
  input  wire                                     engines_rst_ni,
  input  wire  [DieBits-1:0]                      die_id_i,
  input  wire write_permit_t                      permit_i,
  input  wire transfer_command_t                  command_i,
  output transfer_status_t                        status_o,
  input  wire engine_request_t                    input_i,
  output engine_response_t                        input_o,
  input  wire engine_request_t                    output_i,
  output engine_response_t                        output_o,
  input  wire engine_request_t                    send_i,
  output engine_response_t                        send_o,
  input  wire engine_request_t                    grant_i,
  output engine_response_t                        grant_o,
  output logic                                    sync_valid_o,
  input  wire                                     sync_ready_i,
  output sync_update_t                            sync_update_o,
  input  wire ram_request_t                       ram_i,
  output ram_response_t                           ram_o,
  output logic [1:0][$bits(read_request_t)-1:0]   reads_o,
  input  wire  [1:0]                              reads_granted_i,
  input  wire  [1:0][$bits(read_response_t)-1:0]  words_i,
  output logic [1:0][$bits(write_request_t)-1:0]  writes_o,
  input  wire  [1:0]                              writes_granted_i,
  output logic [3:0][$bits(lookup_request_t)-1:0] lookups_o,
  input  wire  [3:0]                              lookups_done_i,
  input  wire cursor_t                            cursor_i,
  // Tensors in and results out.
  input  wire                                     in_valid_i,
  output logic                                    in_ready_o,
  input  wire  [WordBits-1:0]                     in_data_i,
  output logic                                    out_valid_o,
  input  wire                                     out_ready_i,
  output logic [WordBits-1:0]                     out_data_o,
  output logic                                    out_last_o,
  // The camera: see `camera_bridge`.
  input  wire                                     dvp_pclk_i,
  input  wire                                     dvp_vsync_i,
  input  wire                                     dvp_href_i,
  input  wire  [7:0]                              dvp_data_i,
  // The ring: see `d2d_adapter`.
  output d2d_forward_t                            next_forward_o,
  input  wire d2d_return_t                        next_return_i,
  input  wire                                     previous_clk_i,
  input  wire d2d_forward_t                       previous_forward_i,
  output d2d_return_t                             previous_return_o
);

  read_request_t send_read, output_read;
  read_response_t send_word, output_word;
  write_request_t link_write, input_write;
  lookup_request_t input_lookup, output_lookup, send_lookup, link_lookup;
  logic send_granted, output_granted, link_granted, input_granted;
  logic input_found, output_found, send_found, link_found;
  ram_response_t camera_rams, input_rams, link_rams;

  assign reads_o   = {output_read, send_read};
  assign writes_o  = {input_write, link_write};
  assign lookups_o = {link_lookup, send_lookup, output_lookup, input_lookup};
  assign ram_o     = camera_rams | input_rams | link_rams;

  assign {output_granted, send_granted}                      = reads_granted_i;
  assign {output_word, send_word}                            = words_i;
  assign {input_granted, link_granted}                       = writes_granted_i;
  assign {link_found, send_found, output_found, input_found} = lookups_done_i;

  // Inputs.

  logic from_camera, input_open, input_restart, word_in_valid, word_in_ready, pixel_valid;
  logic input_clk, input_valid, input_ready;
  logic [23:0] pixel;

  assign from_camera   = command_i.camera.control.enable;
  assign word_in_valid = from_camera ? pixel_valid : in_valid_i;
  assign in_ready_o    = word_in_ready && !from_camera;

  camera_bridge u_camera (
    .clk_i, .rst_ni, .clear_i(command_i.stopped), .settings_i(command_i.camera),
    .status_o(status_o.camera), .taken_o(status_o.camera_taken),
    .dropped_o(status_o.camera_dropped), .dvp_pclk_i, .dvp_vsync_i, .dvp_href_i, .dvp_data_i,
    .buffer_open_i(input_open), .hold_i(command_i.camera_hold), .abort_i(permit_i.aborted),
    .restart_o(input_restart), .ram_i, .ram_o(camera_rams),
    .out_valid_o(pixel_valid), .out_ready_i(word_in_ready), .out_lanes_o(pixel)
  );

  engine_clock u_input_clock (
    .clk_i, .rst_ni(engines_rst_ni), .clk_o(input_clk), .gated_o(input_o.gated),
    .shown_i(input_i.shown), .offered_i(input_i.offered), .ready_o(input_o.ready),
    .issue_valid_o(input_valid), .issue_ready_i(input_ready), .done_i(input_o.done),
    .accesses_i(1'b0)
  );

  input_engine u_inputs (
    .clk_i(input_clk), .rst_ni(engines_rst_ni), .permit_i, .refused_o(input_o.bad_write),
    .head_valid_i(input_i.shown), .head_uop_i(input_i.uop), .head_frame_i(input_i.frame),
    .issue_valid_i(input_valid), .issue_ready_o(input_ready), .done_o(input_o.done),
    .lookup_valid_o(input_lookup.valid), .lookup_request_o(input_lookup.lookup),
    .lookup_done_i(input_found), .lookup_cursor_i(cursor_i),
    .open_o(input_open), .restart_i(input_restart), .ram_i, .ram_o(input_rams),
    .in_valid_i(word_in_valid), .in_ready_o(word_in_ready),
    .in_data_i(from_camera ? WordBits'(pixel) : in_data_i),
    .sram_req_o(input_write.valid), .sram_addr_o(input_write.address),
    .sram_wdata_o(input_write.data), .sram_gnt_i(input_granted)
  );

  assign input_o.moves   = input_granted;
  assign input_o.refused = input_write.valid && !input_granted;
  assign input_o.blocked = !word_in_valid;

  // Outputs. Nothing that a frozen die has read may leave it, however late the supervisor hears.

  logic output_clk, output_valid, output_ready, result_valid;

  assign out_valid_o         = result_valid && !permit_i.aborted;
  assign status_o.frame_done = out_valid_o && out_ready_i && out_last_o;

  engine_clock u_output_clock (
    .clk_i, .rst_ni(engines_rst_ni), .clk_o(output_clk), .gated_o(output_o.gated),
    .shown_i(output_i.shown), .offered_i(output_i.offered), .ready_o(output_o.ready),
    .issue_valid_o(output_valid), .issue_ready_i(output_ready), .done_i(output_o.done),
    .accesses_i(1'b0)
  );

  /* verilator lint_off PINCONNECTEMPTY */
  export_engine #(.PixelMajor(1'b1)) u_outputs (
    .clk_i(output_clk), .rst_ni(engines_rst_ni),
    .head_valid_i(output_i.shown), .head_uop_i(output_i.uop), .head_frame_i(output_i.frame),
    .issue_valid_i(output_valid), .issue_ready_o(output_ready), .done_o(output_o.done),
    .lookup_valid_o(output_lookup.valid), .lookup_request_o(output_lookup.lookup),
    .lookup_done_i(output_found), .lookup_cursor_i(cursor_i),
    .sram_req_o(output_read.valid), .sram_addr_o(output_read.address), .sram_gnt_i(output_granted),
    .sram_rvalid_i(output_word.valid), .sram_rdata_i(output_word.data),
    .message_valid_o(), .message_ready_i(1'b1), .message_data_o(),
    .out_valid_o(result_valid), .out_ready_i, .out_data_o, .out_last_o
  );

  assign output_o.bad_write = 1'b0;
  assign output_o.moves     = output_granted;
  assign output_o.refused   = output_read.valid && !output_granted;
  assign output_o.blocked   = out_valid_o && !out_ready_i;

  // Sends.

  logic send_clk, send_valid, send_ready, message_valid, message_ready;
  logic payload_valid, payload_ready;
  d2d_message_t send_message;
  logic [WordBits-1:0] payload;

  engine_clock u_send_clock (
    .clk_i, .rst_ni(engines_rst_ni), .clk_o(send_clk), .gated_o(send_o.gated),
    .shown_i(send_i.shown), .offered_i(send_i.offered), .ready_o(send_o.ready),
    .issue_valid_o(send_valid), .issue_ready_i(send_ready), .done_i(send_o.done), .accesses_i(1'b0)
  );

  export_engine #(.PixelMajor(1'b0)) u_sends (
    .clk_i(send_clk), .rst_ni(engines_rst_ni),
    .head_valid_i(send_i.shown), .head_uop_i(send_i.uop), .head_frame_i(send_i.frame),
    .issue_valid_i(send_valid), .issue_ready_o(send_ready), .done_o(send_o.done),
    .lookup_valid_o(send_lookup.valid), .lookup_request_o(send_lookup.lookup),
    .lookup_done_i(send_found), .lookup_cursor_i(cursor_i),
    .sram_req_o(send_read.valid), .sram_addr_o(send_read.address), .sram_gnt_i(send_granted),
    .sram_rvalid_i(send_word.valid), .sram_rdata_i(send_word.data),
    .message_valid_o(message_valid), .message_ready_i(message_ready), .message_data_o(send_message),
    .out_valid_o(payload_valid), .out_ready_i(payload_ready), .out_data_o(payload), .out_last_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  assign send_o.bad_write = 1'b0;
  assign send_o.moves     = send_granted;
  assign send_o.refused   = send_read.valid && !send_granted;
  assign send_o.blocked   = payload_valid && !payload_ready;

  // A grant needs no engine: its UOP is the message. Its queue reports for the link's writer.

  uop_t grant_uop;
  transfer_body_t grant_body;
  d2d_message_t grant_message;

  assign grant_uop                = grant_i.uop;
  assign grant_body               = grant_uop.body[$bits(transfer_body_t)-1:0];
  assign grant_message.dies       = grant_body.dies;
  assign grant_message.frame      = grant_i.frame;
  assign grant_message.signal     = grant_body.remote_signal;
  assign grant_message.descriptor = '0;
  assign grant_message.row        = '0;
  assign grant_message.groups     = '0;
  assign grant_message.words      = '0;

  logic grant_ready;

  assign grant_o.ready = grant_ready;
  assign grant_o.done  = grant_i.offered && grant_ready;
  assign {grant_o.moves, grant_o.refused, grant_o.blocked, grant_o.gated} = '0;

  // The link. A lone die's is its own neighbour, and stays idle.

  logic commit_valid, commit_ready, commit_done, word_valid, word_ready;
  dma_job_t commit;
  logic [WordBits-1:0] commit_word;
  logic sent_valid, sent_ready, previous_rst_n, arrived_valid, arrived_ready;
  d2d_flit_t sent_flit, arrived_flit;
  logic [Vcs*CreditBits-1:0] next_credits, own_credits;

  d2d_link #(.Dies(Dies > 1 ? Dies : 2)) u_link (
    .clk_i, .rst_ni, .clear_i(command_i.flush), .die_id_i, .epoch_i(command_i.epoch),
    .train_i(Dies > 1), .status_o(status_o.link), .ram_i, .ram_o(link_rams),
    .error_o(status_o.link_error), .error_cause_o(status_o.link_cause),
    .send_valid_i(message_valid), .send_ready_o(message_ready), .send_message_i(send_message),
    .payload_valid_i(payload_valid && !permit_i.aborted),
    .payload_ready_o(payload_ready), .payload_data_i(payload),
    .grant_valid_i(grant_i.offered), .grant_ready_o(grant_ready), .grant_message_i(grant_message),
    .lookup_valid_o(link_lookup.valid), .lookup_request_o(link_lookup.lookup),
    .lookup_done_i(link_found), .lookup_cursor_i(cursor_i),
    .write_job_valid_o(commit_valid), .write_job_ready_i(commit_ready), .write_job_o(commit),
    .write_valid_o(word_valid), .write_ready_i(word_ready), .write_data_o(commit_word),
    .write_done_i(commit_done), .sync_valid_o, .sync_ready_i, .sync_update_o,
    .next_valid_o(sent_valid), .next_ready_i(sent_ready), .next_flit_o(sent_flit),
    .next_credits_i(next_credits), .previous_clk_i, .previous_rst_ni(previous_rst_n),
    .previous_valid_i(arrived_valid), .previous_ready_o(arrived_ready),
    .previous_flit_i(arrived_flit), .previous_credits_o(own_credits)
  );

  d2d_adapter u_adapter (
    .clk_i, .rst_ni, .clear_i(command_i.flush), .epoch_i(command_i.epoch),
    .retried_o(status_o.link_retry), .dead_o(status_o.link_dead),
    .out_valid_i(sent_valid), .out_ready_o(sent_ready), .out_flit_i(sent_flit),
    .out_credits_o(next_credits), .in_rst_no(previous_rst_n),
    .in_valid_o(arrived_valid), .in_ready_i(arrived_ready), .in_flit_o(arrived_flit),
    .in_credits_i(own_credits),
    .next_forward_o, .next_return_i, .previous_clk_i, .previous_forward_i, .previous_return_o
  );

  tensor_sram_dma_writer u_link_writer (
    .clk_i, .rst_ni(engines_rst_ni), .permit_i, .refused_o(grant_o.bad_write),
    .job_valid_i(commit_valid), .job_ready_o(commit_ready), .job_i(commit),
    .in_valid_i(word_valid), .in_ready_o(word_ready), .in_data_i(commit_word),
    .sram_req_o(link_write.valid), .sram_addr_o(link_write.address),
    .sram_wdata_o(link_write.data), .sram_gnt_i(link_granted), .done_o(commit_done)
  );

  wire unused_fields = ^{grant_i.shown, grant_uop, grant_body};

endmodule
