// Sees every frame in and out, on the host's clock: each ends exact, or aborted with its cause.
//
// It joins the two stream gates, the contexts and the recovery watchdog, and speaks to the dies
// over the sideband. A camera frame is admitted when die 0 reports it stored. See docs/faults.md.
`default_nettype none

module ring_supervisor import quadring_pkg::*; #(
  parameter int unsigned Dies = DefaultDies  // dies in the ring
) (
  input  wire                                     clk_i,
  input  wire                                     rst_ni,
  input  wire                                     request_valid_i,
  output logic                                    request_ready_o,
  input  wire host_request_t                      request_i,
  output logic                                    response_valid_o,
  input  wire                                     response_ready_i,
  output host_response_t                          response_o,
  output logic                                    irq_o,
  // The sideband, already on this clock.
  output die_command_t                            command_o,
  input  wire [Dies-1:0][$bits(die_report_t)-1:0] reports_i,
  input  wire [5:0]                               hub_retries_i,
  // Tensors, from the host to die 0.
  input  wire                                     tensor_tvalid_i,
  output logic                                    tensor_tready_o,
  input  wire                                     tensor_tlast_i,
  output logic                                    load_valid_o,
  input  wire                                     load_ready_i,
  output logic                                    padding_o,  // that beat must be zeros
  // Results, from the last die to the host.
  input  wire                                     unload_valid_i,
  output logic                                    unload_ready_o,
  input  wire [WordBits-1:0]                      unload_data_i,
  input  wire                                     unload_last_i,
  output logic                                    result_tvalid_o,
  input  wire                                     result_tready_i,
  output logic [WordBits-1:0]                     result_tdata_o,
  output logic                                    result_tlast_o,
  output logic                                    result_tuser_o
);

  localparam int unsigned IndexBits = $clog2(Contexts);
  // Events come from each die, and then from the two gates and from the host.
  localparam int unsigned SourceInput = Dies, SourceResult = Dies + 1, SourceHost = Dies + 2;
  localparam int unsigned Sources = Dies + 3;

  logic [2:0] state;
  logic [Dies-1:0] silent;
  logic [FrameBits-1:0] next_frame, oldest_frame, loaded_frame, result_frame, cancelled_frame;
  logic [Contexts-1:0][$bits(frame_context_t)-1:0] contexts;
  logic [31:0] frame_words, frame_timeout, train_timeout;
  logic [RetrainBits-1:0] retrain_limit;
  logic host_abort, retry, restart, aborting, admitting, faulted, retrained, released, ended;
  logic hold, checks_last, is_settled, was_short, was_long;
  ring_status_t status;
  frame_fault_t fault;
  frame_context_t oldest;

  assign status.state     = state;
  assign status.link_down = state == RingStateDown;
  assign status.silent    = MaxDies'(silent);
  assign aborting         = state != RingStateRun;
  assign admitting        = is_settled && !hold;
  assign ended            = result_tvalid_o && result_tready_i && result_tlast_o;
  assign oldest           = contexts[oldest_frame[IndexBits-1:0]];

  // Admission. A ring that is down admits frames too, only to abort them, so no host hangs.

  die_report_t first_die;
  logic [FrameBits-1:0] camera_frames_q;
  logic room, stream_waits, stream_may_enter, camera_waits, admit;

  assign first_die        = reports_i[0];
  assign camera_waits     = first_die.camera_frames != camera_frames_q;
  assign stream_may_enter = room && !camera_waits && (admitting || status.link_down);
  assign admit            = (camera_waits && room) || (stream_waits && stream_may_enter);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) camera_frames_q <= '0;
    else if (camera_waits && room) camera_frames_q <= camera_frames_q + 1'b1;
  end

  assign command_o.go           = state == RingStateTrain || state == RingStateRun;
  assign command_o.epoch        = status.epoch;
  assign command_o.admit        = admitting;
  assign command_o.camera_limit = camera_frames_q + FrameBits'(Contexts - 32'(status.in_flight));

  // Events. The dies number frames from 0 in each epoch, and the contexts from reset.

  logic [Sources-1:0] source_valid, source_ready;
  logic [Sources-1:0][$bits(frame_event_t)-1:0] source_events;
  logic [FrameBits-1:0] first_frame_q;
  logic event_valid;
  frame_event_t frame_event;

  always_ff @(posedge clk_i) begin
    if (aborting) first_frame_q <= next_frame;
  end

  for (genvar die = 0; die < Dies; die++) begin : gen_progress
    die_report_t report;
    logic [FrameBits-1:0] frame_q;  // the die's oldest frame with UOPs to issue

    assign report             = reports_i[die];
    assign source_valid[die]  = !aborting && frame_q != next_frame
                             && (report.unused || frame_q != first_frame_q + report.issued_frames);
    assign source_events[die] = {frame_q, DieBits'(die), FrameEventKindIssued};

    always_ff @(posedge clk_i) begin
      if (aborting) frame_q <= next_frame;
      else if (source_ready[die]) frame_q <= frame_q + 1'b1;
    end

    wire unused_report = ^report;
  end

  assign source_events[SourceInput]  = {loaded_frame, DieBits'(0),
      was_short ? FrameEventKindShort : was_long ? FrameEventKindLong : FrameEventKindLoaded};
  assign source_events[SourceHost]   = {cancelled_frame, DieBits'(0), FrameEventKindCancelled};
  assign source_events[SourceResult] = {result_frame, DieBits'(0), FrameEventKindDelivered};

  frame_event_arbiter #(.Sources(Sources), .Width($bits(frame_event_t))) arbiter (
    .clk_i, .rst_ni,
    .in_valid_i(source_valid), .in_ready_o(source_ready), .in_event_i(source_events),
    .out_valid_o(event_valid), .out_event_o(frame_event)
  );

  frame_context_manager #(.Dies(Dies)) manager (
    .clk_i, .rst_ni, .admit_valid_i(admit), .admit_ready_o(room), .admit_loaded_i(camera_waits),
    .event_valid_i(event_valid), .event_i(frame_event),
    .abort_i(aborting), .fault_i(fault), .cleaned_i(aborting && state != RingStateFlush),
    .contexts_o(contexts), .next_frame_o(next_frame), .oldest_frame_o(oldest_frame),
    .in_flight_o(status.in_flight), .released_o(released)
  );

  frame_input_gate input_gate (
    .clk_i, .rst_ni, .frame_words_i(frame_words), .restart_i(restart), .abort_i(aborting),
    .admit_valid_o(stream_waits), .admit_ready_i(stream_may_enter), .admit_frame_i(next_frame),
    .in_valid_i(tensor_tvalid_i), .in_ready_o(tensor_tready_o), .in_last_i(tensor_tlast_i),
    .checks_last_i(checks_last), .out_valid_o(load_valid_o), .out_ready_i(load_ready_i), .padding_o,
    .loaded_valid_o(source_valid[SourceInput]), .loaded_ready_i(source_ready[SourceInput]),
    .loaded_frame_o(loaded_frame), .loaded_short_o(was_short), .loaded_long_o(was_long)
  );

  frame_result_gate result_gate (
    .clk_i, .rst_ni, .frame_o(result_frame), .context_i(contexts[result_frame[IndexBits-1:0]]),
    .abort_i(aborting), .checks_last_i(checks_last),
    .in_valid_i(unload_valid_i), .in_ready_o(unload_ready_o), .in_data_i(unload_data_i),
    .in_last_i(unload_last_i),
    .out_valid_o(result_tvalid_o), .out_ready_i(result_tready_i), .out_data_o(result_tdata_o),
    .out_last_o(result_tlast_o), .out_user_o(result_tuser_o),
    .delivered_valid_o(source_valid[SourceResult]), .delivered_ready_i(source_ready[SourceResult])
  );

  d2d_recovery_watchdog #(.Dies(Dies)) watchdog (
    .clk_i, .rst_ni, .reports_i,
    .frame_timeout_i(frame_timeout), .train_timeout_i(train_timeout),
    .retrain_limit_i(retrain_limit), .abort_i(host_abort), .retry_i(retry),
    .empty_i(status.in_flight == '0 && !camera_waits), .released_i(released),
    .exact_i(ended && !result_tuser_o),
    .host_stalls_i((result_tvalid_o && !result_tready_i)
                  || (oldest.loading && !tensor_tvalid_i && !padding_o)),
    .state_o(state), .epoch_o(status.epoch), .admit_o(is_settled),
    .fault_o(fault), .faulted_o(faulted), .retrained_o(retrained), .silent_o(silent)
  );

  ring_register_file registers (
    .clk_i, .rst_ni, .request_valid_i, .request_ready_o, .request_i,
    .response_valid_o, .response_ready_i, .response_o, .irq_o, .hub_retries_i,
    .abort_o(host_abort), .retry_o(retry), .restart_o(restart), .frame_words_o(frame_words),
    .frame_timeout_o(frame_timeout), .train_timeout_o(train_timeout),
    .hold_o(hold), .checks_last_o(checks_last), .cancel_valid_o(source_valid[SourceHost]),
    .cancel_ready_i(source_ready[SourceHost]), .cancel_frame_o(cancelled_frame),
    .retrain_limit_o(retrain_limit), .status_i(status), .contexts_i(contexts), .fault_i(fault),
    .faulted_i(faulted), .retrained_i(retrained), .admitted_i(admit),
    .completed_i(ended && !result_tuser_o), .aborted_i(ended && result_tuser_o)
  );

  wire unused_fields = ^{first_die, oldest, oldest_frame};

endmodule
