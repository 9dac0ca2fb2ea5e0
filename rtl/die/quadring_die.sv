// One die: its registers, scheduler, sequencer, engines, SRAM, link and camera bridge.
//
// Every die is this module, told apart by `die_id_i`. A fault freezes the die until the supervisor
// resets its engines and link; registers, counts, pins and the memories' contents stay.
// docs/architecture.md describes the whole, and docs/faults.md the recovery.
`default_nettype none

module quadring_die
  import quadring_pkg::*;
#(
  parameter int unsigned Dies         = DefaultDies,         // dies in the ring: 1, 2 or 4
  parameter int unsigned BankDepth    = DefaultBankDepth,    // words in each SRAM bank
  parameter int unsigned UopDepth     = DefaultUopDepth,     // UOPs
  parameter int unsigned Descriptors  = DefaultDescriptors,  // tensor descriptors
  parameter int unsigned OasmWords    = DefaultOasmWords,    // OASM instructions
  parameter int unsigned SyncCounters = DefaultSyncCounters  // sync counters
) (
  input  wire                       clk_i,
  input  wire                       rst_ni,
  input  wire  [DieBits-1:0]        die_id_i,
  // Register accesses.
  input  wire                       request_valid_i,
  output logic                      request_ready_o,
  input  wire host_request_t        request_i,
  output logic                      response_valid_o,
  input  wire                       response_ready_i,
  output host_response_t            response_o,
  output logic                      irq_o,
  output logic [31:0]               ttl_o,
  output engine_trace_t             trace_o,
  // The sideband, already on this clock.
  input  wire die_command_t         command_i,
  output die_report_t               report_o,
  output logic                      flush_o,  // what is on its way in or out must be dropped
  // Die 0's trigger reaches every die. Each tells die 0 which it heard last, and when it waits.
  output trigger_t                  trigger_o,
  input  wire trigger_t             trigger_i,
  output logic                      heard_o,
  input  wire  [MaxDies-1:0]        heard_i,
  output logic                      armed_o,
  input  wire  [MaxDies-1:0]        armed_i,
  // Tensors in and results out.
  input  wire                       in_valid_i,
  output logic                      in_ready_o,
  input  wire  [WordBits-1:0]       in_data_i,
  output logic                      out_valid_o,
  input  wire                       out_ready_i,
  output logic [WordBits-1:0]       out_data_o,
  output logic                      out_last_o,
  // The camera: see `camera_bridge`.
  input  wire                       dvp_pclk_i,
  input  wire                       dvp_vsync_i,
  input  wire                       dvp_href_i,
  input  wire  [7:0]                dvp_data_i,
  // The ring: see `d2d_adapter`.
  output d2d_forward_t              next_forward_o,
  input  wire d2d_return_t          next_return_i,
  input  wire                       previous_clk_i,
  input  wire d2d_forward_t         previous_forward_i,
  output d2d_return_t               previous_return_o
);

  // SRAM ports, in falling priority. The compute engine has read ports 0 to 5 and write port 0.
  localparam int unsigned ReadTail = 6, ReadSend = 7, ReadOutput = 8, ReadPorts = 9;
  localparam int unsigned WriteLink = 1, WriteInput = 2, WriteTail = 3, WriteHost = 4;
  localparam int unsigned WritePorts = 5;
  // Descriptor clients are numbered as their queues are. Grants need none, so the link has theirs.
  localparam logic [2:0] LookupLink = QueueGrant;

  logic run, run_n, stopped, quiescent, aborted, swap, swap_pending;
  logic scheduler_ready, descriptors_ready, compute_ready, ready;
  logic load_valid, link_error, link_retry, link_dead, deadline_miss, sequencer_fault;
  logic bad_uop, bad_band, bad_descriptor, stray_read;
  logic [WriteHost-1:0] write_refused;
  logic [CauseBits-1:0] link_cause;
  logic [AddressBits-1:0] constant_words;
  logic [Queues-1:0] has_uops;
  logic [Queues-1:0][FrameBits-1:0] head_frame;
  write_permit_t permit;
  link_status_t link_status;
  sequencer_status_t sequencer_status;
  logic [1:0] load_target;
  logic [AddressBits-1:0] load_entry;
  logic [$bits(uop_t)-1:0] load_data;
  logic [Queues*$bits(queue_range_t)-1:0] queue_ranges;
  logic [7:0] profile_tag;
  logic [31:0] profile_cycles, profile_beats, activity_cycles;
  activity_select_t activity_select;
  camera_settings_t camera_settings;
  camera_status_t camera_status;
  logic camera_taken, camera_dropped, camera_hold;

  assign ready          = scheduler_ready && descriptors_ready && compute_ready;
  assign quiescent      = !run_n;
  assign permit.first   = constant_words;
  assign permit.limit   = (AddressBits + 1)'(Banks * BankDepth);
  assign permit.epoch   = report_o.epoch;
  assign permit.aborted = aborted;

  die_lifecycle lifecycle (
    .clk_i, .rst_ni, .command_i, .report_o, .run_i(run), .wants_swap_i(swap_pending),
    .ready_i(sequencer_status.started && (Dies == 1 || link_status.trained)),
    .engines_rst_no(run_n), .flush_o, .stopped_o(stopped), .aborted_o(aborted),
    .link_error_i(link_error || link_dead),
    .link_cause_i(link_dead ? FaultCauseLinkDown : link_cause), .bad_uop_i(bad_uop || bad_band),
    .bad_descriptor_i(bad_descriptor), .bad_address_i(stray_read || |write_refused),
    .has_uops_i(has_uops), .head_frames_i(head_frame),
    .camera_take_i(camera_taken), .camera_hold_o(camera_hold)
  );

  host_register_file #(
    .Dies(Dies), .BankDepth(BankDepth), .UopDepth(UopDepth), .Descriptors(Descriptors),
    .OasmWords(OasmWords)
  ) registers (
    .clk_i, .rst_ni, .die_id_i, .irq_o,
    .request_valid_i, .request_ready_o, .request_i,
    .response_valid_o, .response_ready_i, .response_o,
    .run_o(run), .ready_i(report_o.up), .queues_o(queue_ranges),
    .constant_words_o(constant_words), .swap_o(swap), .swap_pending_i(swap_pending),
    .load_valid_o(load_valid), .load_target_o(load_target),
    .load_entry_o(load_entry), .load_data_o(load_data),
    .frame_done_i(out_valid_o && out_ready_i && out_last_o),
    .link_error_i(link_error), .link_retry_i(link_retry), .link_status_i(link_status),
    .deadline_miss_i(deadline_miss), .sequencer_fault_i(sequencer_fault),
    .sequencer_status_i(sequencer_status),
    .camera_o(camera_settings), .camera_status_i(camera_status),
    .camera_take_i(camera_taken), .camera_drop_i(camera_dropped),
    .activity_select_o(activity_select), .activity_cycles_i(activity_cycles),
    .profile_tag_o(profile_tag), .profile_cycles_i(profile_cycles), .profile_beats_i(profile_beats)
  );

  // Memory.

  logic [ReadPorts-1:0] read_req, read_gnt, read_rvalid;
  logic [ReadPorts-1:0][AddressBits-1:0] read_addr;
  logic [ReadPorts-1:0][WordBits-1:0] read_rdata;
  logic [WritePorts-1:0] write_req, write_gnt;
  logic [WritePorts-1:0][AddressBits-1:0] write_addr;
  logic [WritePorts-1:0][WordBits-1:0] write_wdata;
  logic [Queues-1:0] lookup_valid, lookup_done;
  logic [Queues-1:0][$bits(lookup_t)-1:0] lookup_request;
  cursor_t cursor;

  assign write_req[WriteHost]   = load_valid && load_target == LoadTargetSram;
  assign write_addr[WriteHost]  = load_entry;
  assign write_wdata[WriteHost] = load_data[WordBits-1:0];

  // The host loads SRAM only while the engines are in reset.
  quadring_assert u_assert_load_is_granted (
    .clk_i, .rst_ni, .holds_i(!write_req[WriteHost] || write_gnt[WriteHost])
  );

  banked_tensor_sram #(.BankDepth(BankDepth), .ReadPorts(ReadPorts), .WritePorts(WritePorts)) sram (
    .clk_i, .rst_ni,
    .read_req_i(read_req), .read_addr_i(read_addr), .read_gnt_o(read_gnt),
    .read_rvalid_o(read_rvalid), .read_rdata_o(read_rdata), .stray_read_o(stray_read),
    .write_req_i(write_req), .write_addr_i(write_addr), .write_wdata_i(write_wdata),
    .write_gnt_o(write_gnt)
  );

  tensor_descriptor_bank #(.Descriptors(Descriptors), .Clients(Queues)) descriptors (
    .clk_i, .rst_ni(run_n), .ready_o(descriptors_ready),
    .swap_rst_ni(rst_ni), .swap_i(swap), .quiescent_i(quiescent), .swap_pending_o(swap_pending),
    .load_valid_i(load_valid && load_target == LoadTargetDescriptor),
    .load_index_i(load_entry[$clog2(Descriptors)-1:0]),
    .load_descriptor_i(load_data[$bits(descriptor_t)-1:0]),
    .lookup_valid_i(lookup_valid), .lookup_request_i(lookup_request),
    .lookup_done_o(lookup_done), .cursor_o(cursor)
  );

  // Scheduling: the sequencer says when a compute UOP may go, the scheduler whether it is safe.

  logic [Queues-1:0] head_valid, safe, may_issue, issue_valid, issue_ready, done, enable, fetched;
  uop_t fetched_uop;
  logic [Queues*GapBits-1:0] gaps;
  logic [Queues-1:0][$bits(uop_t)-1:0] head_uop;
  logic sync_valid, sync_ready, add_valid, loaded, played, awaited;
  sync_update_t sync_update;
  logic [1:0] add_index;
  logic [15:0] add_amount;

  assign issue_valid = safe & may_issue;

  for (genvar queue = 0; queue < Queues; queue++) begin : gen_gate
    queue_range_t range;
    logic open;

    assign range            = queue_ranges[$bits(queue_range_t)*queue+:$bits(queue_range_t)];
    assign has_uops[queue]  = range.count != 0;
    assign may_issue[queue] = open && !aborted && (queue != QueueCompute || played);

    engine_gate gate (
      .clk_i, .rst_ni(run_n), .enable_i(enable[queue]), .gap_i(gaps[GapBits*queue+:GapBits]),
      .issue_i(issue_valid[queue] && issue_ready[queue]), .open_o(open)
    );

    wire unused_first = ^range.first;
  end

  local_micro_op_scheduler #(.UopDepth(UopDepth), .SyncCounters(SyncCounters)) scheduler (
    .clk_i, .rst_ni(run_n), .ready_o(scheduler_ready),
    .load_valid_i(load_valid && load_target == LoadTargetUop),
    .load_index_i(load_entry[$clog2(UopDepth)-1:0]), .load_uop_i(load_data),
    .ranges_i(queue_ranges), .fetched_o(fetched), .fetched_uop_o(fetched_uop),
    .head_valid_o(head_valid), .head_uop_o(head_uop), .head_frame_o(head_frame),
    .issue_valid_o(safe), .issue_ready_i(issue_ready & may_issue), .done_i(done),
    .remote_valid_i(sync_valid), .remote_ready_o(sync_ready), .remote_update_i(sync_update)
  );

  uop_checker #(.SyncCounters(SyncCounters)) uop_checks (
    .clk_i, .rst_ni(run_n), .queue_i(fetched), .uop_i(fetched_uop), .bad_o(bad_uop)
  );

  lookup_checker lookup_checks (
    .clk_i, .rst_ni(run_n), .constant_words_i(constant_words),
    .head_valid_i(head_valid), .head_uops_i(head_uop),
    .done_i(lookup_done & ~(Queues'(1) << LookupLink)), .requests_i(lookup_request),
    .cursor_i(cursor), .bad_descriptor_o(bad_descriptor), .bad_band_o(bad_band)
  );

  // A flush makes no edge on a pin. A reset lowers them all, even if the clock has stopped.
  logic [31:0] levels;

  assign ttl_o = stopped ? '0 : levels;

  // `heard` is a cycle later than the dies' `armed`, so that it cannot overtake them.
  logic [MaxDies-1:0] heard, heard_q;

  cdc_synchronizer #(.Width(MaxDies)) u_heard (.clk_i, .rst_ni, .async_i(heard_i), .sync_o(heard));

  always_ff @(posedge clk_i) heard_q <= heard;

  oasm_sequencer #(.OasmWords(OasmWords)) sequencer (
    .clk_i, .rst_ni(run_n), .keep_pins_i(!stopped), .start_i(ready),
    .load_valid_i(load_valid && load_target == LoadTargetOasm),
    .load_index_i(load_entry[$clog2(OasmWords)-1:0]), .load_word_i(load_data[31:0]),
    .add_valid_o(add_valid), .add_index_o(add_index), .add_amount_o(add_amount),
    .awaited_i(awaited), .engines_i(has_uops), .enable_o(enable), .gaps_o(gaps),
    .ttl_o(levels), .trigger_o, .trigger_i, .armed_o, .armed_i,
    .heard_o, .unheard_i(heard_q != {MaxDies{trigger_o.toggle}}),
    .status_o(sequencer_status), .fault_o(sequencer_fault)
  );

  uop_release_counter releases (
    .clk_i, .rst_ni(run_n),
    .add_valid_i(add_valid), .add_index_i(add_index), .add_amount_i(add_amount),
    .issued_i(issue_valid[QueueCompute] && issue_ready[QueueCompute]),
    .loaded_o(loaded), .played_o(played), .awaited_o(awaited), .deadline_miss_o(deadline_miss)
  );

  // Engines.

  compute_engine compute (
    .clk_i, .rst_ni(run_n), .ready_o(compute_ready),
    .permit_i(permit), .refused_o(write_refused[0]),
    .head_valid_i(head_valid[QueueCompute] && loaded), .head_uop_i(head_uop[QueueCompute]),
    .head_frame_i(head_frame[QueueCompute]),
    .issue_valid_i(issue_valid[QueueCompute]), .issue_ready_o(issue_ready[QueueCompute]),
    .done_o(done[QueueCompute]),
    .lookup_valid_o(lookup_valid[QueueCompute]), .lookup_request_o(lookup_request[QueueCompute]),
    .lookup_done_i(lookup_done[QueueCompute]), .lookup_cursor_i(cursor),
    .read_req_o(read_req[5:0]), .read_addr_o(read_addr[5:0]), .read_gnt_i(read_gnt[5:0]),
    .read_rvalid_i(read_rvalid[5:0]), .read_rdata_i(read_rdata[5:0]),
    .write_req_o(write_req[0]), .write_addr_o(write_addr[0]), .write_wdata_o(write_wdata[0]),
    .write_gnt_i(write_gnt[0]),
    .profile_keep_i(!stopped), .profile_tag_i(profile_tag), .profile_cycles_o(profile_cycles),
    .profile_beats_o(profile_beats)
  );

  tail_engine tail (
    .clk_i, .rst_ni(run_n), .permit_i(permit), .refused_o(write_refused[WriteTail]),
    .head_uop_i(head_uop[QueueTail]), .head_frame_i(head_frame[QueueTail]),
    .issue_valid_i(issue_valid[QueueTail]), .issue_ready_o(issue_ready[QueueTail]),
    .done_o(done[QueueTail]),
    .lookup_valid_o(lookup_valid[QueueTail]), .lookup_request_o(lookup_request[QueueTail]),
    .lookup_done_i(lookup_done[QueueTail]), .lookup_cursor_i(cursor),
    .read_req_o(read_req[ReadTail]), .read_addr_o(read_addr[ReadTail]),
    .read_gnt_i(read_gnt[ReadTail]),
    .read_rvalid_i(read_rvalid[ReadTail]), .read_rdata_i(read_rdata[ReadTail]),
    .write_req_o(write_req[WriteTail]), .write_addr_o(write_addr[WriteTail]),
    .write_wdata_o(write_wdata[WriteTail]), .write_gnt_i(write_gnt[WriteTail])
  );

  logic from_camera, input_open, input_restart, input_ready, pixel_valid;
  logic [23:0] pixel;

  assign from_camera = camera_settings.control.enable;
  assign in_ready_o  = input_ready && !from_camera;

  camera_bridge camera (
    .clk_i, .rst_ni, .clear_i(stopped), .settings_i(camera_settings), .status_o(camera_status),
    .taken_o(camera_taken), .dropped_o(camera_dropped),
    .dvp_pclk_i, .dvp_vsync_i, .dvp_href_i, .dvp_data_i,
    .buffer_open_i(input_open), .hold_i(camera_hold), .abort_i(aborted), .restart_o(input_restart),
    .out_valid_o(pixel_valid), .out_ready_i(input_ready), .out_lanes_o(pixel)
  );

  input_engine inputs (
    .clk_i, .rst_ni(run_n), .permit_i(permit), .refused_o(write_refused[WriteInput]),
    .head_valid_i(head_valid[QueueInput]), .head_uop_i(head_uop[QueueInput]),
    .head_frame_i(head_frame[QueueInput]),
    .issue_valid_i(issue_valid[QueueInput]), .issue_ready_o(issue_ready[QueueInput]),
    .done_o(done[QueueInput]),
    .lookup_valid_o(lookup_valid[QueueInput]), .lookup_request_o(lookup_request[QueueInput]),
    .lookup_done_i(lookup_done[QueueInput]), .lookup_cursor_i(cursor),
    .open_o(input_open), .restart_i(input_restart),
    .in_valid_i(from_camera ? pixel_valid : in_valid_i), .in_ready_o(input_ready),
    .in_data_i(from_camera ? WordBits'(pixel) : in_data_i),
    .sram_req_o(write_req[WriteInput]), .sram_addr_o(write_addr[WriteInput]),
    .sram_wdata_o(write_wdata[WriteInput]), .sram_gnt_i(write_gnt[WriteInput])
  );

  // Nothing that a frozen die has read may leave it, however long the supervisor takes to hear.
  logic result_valid;

  assign out_valid_o = result_valid && !aborted;

  /* verilator lint_off PINCONNECTEMPTY */
  export_engine #(.PixelMajor(1'b1)) outputs (
    .clk_i, .rst_ni(run_n),
    .head_valid_i(head_valid[QueueOutput]), .head_uop_i(head_uop[QueueOutput]),
    .head_frame_i(head_frame[QueueOutput]),
    .issue_valid_i(issue_valid[QueueOutput]), .issue_ready_o(issue_ready[QueueOutput]),
    .done_o(done[QueueOutput]),
    .lookup_valid_o(lookup_valid[QueueOutput]), .lookup_request_o(lookup_request[QueueOutput]),
    .lookup_done_i(lookup_done[QueueOutput]), .lookup_cursor_i(cursor),
    .sram_req_o(read_req[ReadOutput]), .sram_addr_o(read_addr[ReadOutput]),
    .sram_gnt_i(read_gnt[ReadOutput]),
    .sram_rvalid_i(read_rvalid[ReadOutput]), .sram_rdata_i(read_rdata[ReadOutput]),
    .message_valid_o(), .message_ready_i(1'b1), .message_data_o(),
    .out_valid_o(result_valid), .out_ready_i, .out_data_o, .out_last_o
  );

  logic send_valid, send_ready, payload_valid, payload_ready;
  d2d_message_t send_message, grant_message;
  logic [WordBits-1:0] payload;

  export_engine #(.PixelMajor(1'b0)) sends (
    .clk_i, .rst_ni(run_n),
    .head_valid_i(head_valid[QueueSend]), .head_uop_i(head_uop[QueueSend]),
    .head_frame_i(head_frame[QueueSend]),
    .issue_valid_i(issue_valid[QueueSend]), .issue_ready_o(issue_ready[QueueSend]),
    .done_o(done[QueueSend]),
    .lookup_valid_o(lookup_valid[QueueSend]), .lookup_request_o(lookup_request[QueueSend]),
    .lookup_done_i(lookup_done[QueueSend]), .lookup_cursor_i(cursor),
    .sram_req_o(read_req[ReadSend]), .sram_addr_o(read_addr[ReadSend]),
    .sram_gnt_i(read_gnt[ReadSend]),
    .sram_rvalid_i(read_rvalid[ReadSend]), .sram_rdata_i(read_rdata[ReadSend]),
    .message_valid_o(send_valid), .message_ready_i(send_ready), .message_data_o(send_message),
    .out_valid_o(payload_valid), .out_ready_i(payload_ready), .out_data_o(payload), .out_last_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  // A grant needs no engine: its UOP is the message.

  uop_t grant_uop;
  transfer_body_t grant_body;

  assign grant_uop                = head_uop[QueueGrant];
  assign grant_body               = grant_uop.body[$bits(transfer_body_t)-1:0];
  assign grant_message.dies       = grant_body.dies;
  assign grant_message.frame      = head_frame[QueueGrant];
  assign grant_message.signal     = grant_body.remote_signal;
  assign grant_message.descriptor = '0;
  assign grant_message.row        = '0;
  assign grant_message.groups     = '0;
  assign grant_message.words      = '0;
  assign done[QueueGrant]         = issue_valid[QueueGrant] && issue_ready[QueueGrant];

  // The link. A lone die's is its own neighbour, and stays idle.

  logic commit_valid, commit_ready, commit_done, word_valid, word_ready;
  dma_job_t commit;
  logic [WordBits-1:0] commit_word;
  logic sent_valid, sent_ready, previous_rst_n, arrived_valid, arrived_ready;
  d2d_flit_t sent_flit, arrived_flit;
  logic [Vcs*CreditBits-1:0] next_credits, own_credits;

  d2d_link #(.Dies(Dies > 1 ? Dies : 2)) link (
    .clk_i, .rst_ni, .clear_i(flush_o), .die_id_i, .epoch_i(report_o.epoch), .train_i(Dies > 1),
    .status_o(link_status), .error_o(link_error), .error_cause_o(link_cause),
    .send_valid_i(send_valid), .send_ready_o(send_ready), .send_message_i(send_message),
    .payload_valid_i(payload_valid && !aborted),
    .payload_ready_o(payload_ready), .payload_data_i(payload),
    .grant_valid_i(issue_valid[QueueGrant]), .grant_ready_o(issue_ready[QueueGrant]),
    .grant_message_i(grant_message),
    .lookup_valid_o(lookup_valid[LookupLink]), .lookup_request_o(lookup_request[LookupLink]),
    .lookup_done_i(lookup_done[LookupLink]), .lookup_cursor_i(cursor),
    .write_job_valid_o(commit_valid), .write_job_ready_i(commit_ready), .write_job_o(commit),
    .write_valid_o(word_valid), .write_ready_i(word_ready), .write_data_o(commit_word),
    .write_done_i(commit_done),
    .sync_valid_o(sync_valid), .sync_ready_i(sync_ready), .sync_update_o(sync_update),
    .next_valid_o(sent_valid), .next_ready_i(sent_ready), .next_flit_o(sent_flit),
    .next_credits_i(next_credits), .previous_clk_i, .previous_rst_ni(previous_rst_n),
    .previous_valid_i(arrived_valid), .previous_ready_o(arrived_ready),
    .previous_flit_i(arrived_flit), .previous_credits_o(own_credits)
  );

  d2d_adapter adapter (
    .clk_i, .rst_ni, .clear_i(flush_o), .epoch_i(report_o.epoch),
    .retried_o(link_retry), .dead_o(link_dead),
    .out_valid_i(sent_valid), .out_ready_o(sent_ready), .out_flit_i(sent_flit),
    .out_credits_o(next_credits), .in_rst_no(previous_rst_n),
    .in_valid_o(arrived_valid), .in_ready_i(arrived_ready), .in_flit_o(arrived_flit),
    .in_credits_i(own_credits),
    .next_forward_o, .next_return_i, .previous_clk_i, .previous_forward_i, .previous_return_o
  );

  tensor_sram_dma_writer link_writer (
    .clk_i, .rst_ni(run_n), .job_valid_i(commit_valid), .job_ready_o(commit_ready), .job_i(commit),
    .permit_i(permit), .refused_o(write_refused[WriteLink]),
    .in_valid_i(word_valid), .in_ready_o(word_ready), .in_data_i(commit_word),
    .sram_req_o(write_req[WriteLink]), .sram_addr_o(write_addr[WriteLink]),
    .sram_wdata_o(write_wdata[WriteLink]), .sram_gnt_i(write_gnt[WriteLink]), .done_o(commit_done)
  );

  // Counters. Grants have no engine, so they move nothing.

  logic [Queues-1:0] moving, refused, blocked;
  logic [ReadPorts-1:0] read_lost;
  logic [WritePorts-1:0] write_lost;

  assign read_lost  = read_req & ~read_gnt;
  assign write_lost = write_req & ~write_gnt;

  // In falling order of `Queue`: tail, grant, send, output, input, compute.
  assign moving  = {read_gnt[ReadTail] || write_gnt[WriteTail], 1'b0, read_gnt[ReadSend],
                    read_gnt[ReadOutput], write_gnt[WriteInput], read_gnt[0]};
  assign refused = {read_lost[ReadTail] || write_lost[WriteTail], 1'b0, read_lost[ReadSend],
                    read_lost[ReadOutput], write_lost[WriteInput],
                    |read_lost[5:0] || write_lost[0]};
  assign blocked = {2'b00, payload_valid && !payload_ready, out_valid_o && !out_ready_i,
                    !(from_camera ? pixel_valid : in_valid_i), 1'b0};

  engine_monitor monitor (
    .clk_i, .rst_ni(run_n), .keep_i(!stopped), .safe_i(safe), .released_i(may_issue),
    .issue_i(issue_valid & issue_ready), .done_i(done),
    .moves_i(moving), .refused_i(refused), .blocked_i(blocked),
    .select_i(activity_select), .cycles_o(activity_cycles), .trace_o
  );

  wire unused_fields = ^{write_lost[WriteHost], write_lost[WriteLink], grant_uop, grant_body};

endmodule
