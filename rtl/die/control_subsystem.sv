// A die's registers and life cycle, and all that decides which UOP each engine runs, and when.
//
// The sequencer says when a UOP may go, and the scheduler whether it is safe. An engine that the
// sequencer has not enabled is shown no new UOP, so its clock stays stopped.
`default_nettype none

module control_subsystem import quadring_pkg::*; #(
  parameter int unsigned Dies           = DefaultDies,           // dies in the ring: 1, 2 or 4
  parameter int unsigned BankDepth      = DefaultBankDepth,      // words in each SRAM bank
  parameter int unsigned UopDepth       = DefaultUopDepth,       // UOPs
  parameter int unsigned Descriptors    = DefaultDescriptors,    // tensor descriptors
  parameter int unsigned OasmWords      = DefaultOasmWords,      // OASM instructions
  parameter int unsigned SyncCounters   = DefaultSyncCounters,   // sync counters
  parameter int unsigned ExternalMemory = DefaultExternalMemory  // 1 builds two more queues
) (
  input  wire                                             clk_i,
  input  wire                                             rst_ni,
  input  wire  [DieBits-1:0]                              die_id_i,
  // The host and the supervisor, already on this clock.
  input  wire                                             request_valid_i,
  output logic                                            request_ready_o,
  input  wire host_request_t                              request_i,
  output logic                                            response_valid_o,
  input  wire                                             response_ready_i,
  output host_response_t                                  response_o,
  output logic                                            irq_o,
  input  wire die_command_t                               command_i,
  output die_report_t                                     report_o,
  // Pins, and the trigger's wires: see `quadring_die`.
  output logic [31:0]                                     ttl_o,
  output engine_trace_t                                   trace_o,
  output external_trace_t                                 external_trace_o,
  output logic [TriggerWires-1:0]                         triggers_o,
  input  wire  [TriggerWires-1:0]                         triggers_i,
  output logic [AnswerWires-1:0]                          answer_o,
  input  wire  [MaxDies-1:0][AnswerWires-1:0]             answers_i,
  // The other subsystems.
  output logic                                            engines_rst_no,
  output write_permit_t                                   permit_o,
  output logic [Queues-1:0][$bits(engine_request_t)-1:0]  engines_o,
  input  wire  [Queues-1:0][$bits(engine_response_t)-1:0] engines_i,
  input  wire compute_work_t                              work_i,
  output memory_command_t                                 memory_o,
  input  wire memory_status_t                             memory_i,
  output transfer_command_t                               transfer_o,
  input  wire transfer_status_t                           transfer_i,
  output external_settings_t                              external_o,
  input  wire external_status_t                           external_i,
  input  wire                                             sync_valid_i,
  output logic                                            sync_ready_o,
  input  wire sync_update_t                               sync_update_i,
  output load_t                                           load_o,
  output ram_request_t                                    ram_o,
  input  wire ram_response_t                              ram_i,
  // The lookups, to check them. Grants need none, so the link's come in their place.
  input  wire  [CoreQueues-1:0][$bits(lookup_request_t)-1:0] lookups_i,
  input  wire  [CoreQueues-1:0]                           lookups_done_i,
  input  wire cursor_t                                    cursor_i
);

  localparam int unsigned Engines = ExternalMemory != 0 ? Queues : CoreQueues;

  logic run, run_n, stopped, aborted, bad_uop, bad_band, bad_descriptor;
  logic deadline_miss, sequencer_fault;
  logic [AddressBits-1:0] constant_words;
  logic [Queues-1:0] has_uops, bad_write, moves, done;
  logic [Queues-1:0][FrameBits-1:0] head_frame;
  logic [Queues-1:0][$bits(queue_range_t)-1:0] queue_ranges;
  sequencer_status_t sequencer_status;
  logic [7:0] profile_tag;
  layer_totals_t profile;
  activity_select_t activity_select;
  logic [31:0] activity_cycles, gated_cycles;
  ram_response_t rams, scheduler_rams, sequencer_rams, profiler_rams;

  assign rams               = ram_i | scheduler_rams | sequencer_rams | profiler_rams;
  assign engines_rst_no     = run_n;
  assign permit_o.first     = constant_words;
  assign permit_o.limit     = (AddressBits + 1)'(Banks * BankDepth);
  assign permit_o.aborted   = aborted || memory_i.lost;
  assign memory_o.constants = constant_words;
  assign memory_o.aborted   = aborted;
  assign transfer_o.epoch   = report_o.epoch;
  assign transfer_o.stopped = stopped;

  die_lifecycle u_lifecycle (
    .clk_i, .rst_ni, .command_i, .report_o, .run_i(run), .wants_swap_i(memory_i.swap_pending),
    .ready_i(sequencer_status.started && (Dies == 1 || transfer_i.link.trained)),
    .engines_rst_no(run_n), .flush_o(transfer_o.flush), .stopped_o(stopped), .aborted_o(aborted),
    .link_error_i(transfer_i.link_error || transfer_i.link_dead),
    .link_cause_i(transfer_i.link_dead ? FaultCauseLinkDown : transfer_i.link_cause),
    .bad_uop_i(bad_uop || bad_band), .bad_descriptor_i(bad_descriptor),
    .bad_address_i(memory_i.stray_read || |bad_write),
    .lost_data_i(rams.lost_data), .lost_bundle_i(rams.lost_bundle), .external_i,
    .has_uops_i(has_uops), .head_frames_i(head_frame),
    .camera_take_i(transfer_i.camera_taken), .camera_hold_o(transfer_o.camera_hold)
  );

  host_register_file #(
    .Dies(Dies), .BankDepth(BankDepth), .UopDepth(UopDepth), .Descriptors(Descriptors),
    .OasmWords(OasmWords), .ExternalMemory(ExternalMemory)
  ) u_registers (
    .clk_i, .rst_ni, .die_id_i, .irq_o,
    .request_valid_i, .request_ready_o, .request_i,
    .response_valid_o, .response_ready_i, .response_o,
    .run_o(run), .ready_i(report_o.up), .queues_o(queue_ranges), .constant_words_o(constant_words),
    .swap_o(memory_o.swap), .swap_pending_i(memory_i.swap_pending),
    .load_valid_o(load_o.valid), .load_target_o(load_o.target),
    .load_entry_o(load_o.entry), .load_data_o(load_o.data), .ram_o, .ram_i(rams),
    .scrub_interval_o(memory_o.scrub_interval), .corrected_i(memory_i.corrected),
    .reload_i(memory_i.scrubbed_loss || (rams.lost_bundle && !aborted)),
    .frame_done_i(transfer_i.frame_done), .link_error_i(transfer_i.link_error),
    .link_retry_i(transfer_i.link_retry), .link_status_i(transfer_i.link),
    .deadline_miss_i(deadline_miss), .sequencer_fault_i(sequencer_fault),
    .sequencer_status_i(sequencer_status),
    .camera_o(transfer_o.camera), .camera_status_i(transfer_i.camera),
    .camera_take_i(transfer_i.camera_taken), .camera_drop_i(transfer_i.camera_dropped),
    .external_o, .external_busy_i(external_i.busy), .fetch_done_i(done[QueueFetch]),
    .word_fetched_i(moves[QueueFetch]), .word_spilled_i(moves[QueueSpill]),
    .activity_select_o(activity_select), .activity_cycles_i(activity_cycles),
    .gated_cycles_i(gated_cycles), .profile_tag_o(profile_tag), .profile_i(profile)
  );

  // Scheduling.

  logic [Queues-1:0] head_valid, safe, may_issue, issue_ready, issue, enable, fetched;
  logic [Queues-1:0] refused, blocked, gated;
  logic [Queues-1:0][$bits(uop_t)-1:0] head_uop;
  logic [CoreQueues-1:0][$bits(lookup_t)-1:0] lookups;
  logic [Queues*GapBits-1:0] gaps;
  uop_t fetched_uop;
  logic scheduler_ready, profiler_ready, is_frozen, loaded, played, awaited, may_fetch;

  // A damaged UOP or counter could issue in the cycle before its abort.
  assign is_frozen = aborted || scheduler_rams.lost_data || scheduler_rams.lost_bundle;
  assign issue     = safe & may_issue & issue_ready;

  for (genvar queue = 0; queue < Queues; queue++) begin : gen_engine
    queue_range_t range;
    engine_response_t response;
    logic open, shown, shown_q;

    assign range            = queue_ranges[queue];
    assign has_uops[queue]  = range.count != 0;
    assign may_issue[queue] = open && !is_frozen && (queue != QueueCompute || played)
                           && (queue != QueueFetch || may_fetch);
    // An engine that has begun to plan a UOP must be allowed to finish.
    assign shown            = head_valid[queue] && (enable[queue] || shown_q)
                           && (queue != QueueCompute || loaded);
    assign engines_o[queue] = {safe[queue] && may_issue[queue], shown, head_frame[queue],
                               head_uop[queue]};

    assign response = engines_i[queue];
    assign {issue_ready[queue], done[queue], bad_write[queue]} =
        {response.ready, response.done, response.bad_write};
    assign {moves[queue], refused[queue], blocked[queue], gated[queue]} =
        {response.moves, response.refused, response.blocked, response.gated};

    always_ff @(posedge clk_i) shown_q <= shown;

    engine_gate u_gate (
      .clk_i, .rst_ni(run_n), .enable_i(enable[queue]), .gap_i(gaps[GapBits*queue+:GapBits]),
      .issue_i(issue[queue]), .open_o(open)
    );

    wire unused_fields = ^range.first;
  end

  for (genvar queue = 0; queue < CoreQueues; queue++) begin : gen_lookup
    assign lookups[queue] = lookups_i[queue][$bits(lookup_t)-1:0];

    wire unused_valid = ^lookups_i[queue];
  end

  local_micro_op_scheduler #(
    .UopDepth(UopDepth), .SyncCounters(SyncCounters), .Engines(Engines)
  ) u_scheduler (
    .clk_i, .rst_ni(run_n), .ready_o(scheduler_ready), .ram_i(ram_o), .ram_o(scheduler_rams),
    .load_valid_i(load_o.valid && load_o.target == LoadTargetUop),
    .load_index_i(load_o.entry[$clog2(UopDepth)-1:0]), .load_uop_i(load_o.data),
    .ranges_i(queue_ranges), .fetched_o(fetched), .fetched_uop_o(fetched_uop),
    .head_valid_o(head_valid), .head_uop_o(head_uop), .head_frame_o(head_frame),
    .issue_valid_o(safe), .issue_ready_i(issue_ready & may_issue), .done_i(done),
    .remote_valid_i(sync_valid_i), .remote_ready_o(sync_ready_o), .remote_update_i(sync_update_i)
  );

  uop_checker #(.SyncCounters(SyncCounters)) u_uop_checks (
    .clk_i, .rst_ni(run_n), .queue_i(fetched), .uop_i(fetched_uop), .bad_o(bad_uop)
  );

  lookup_checker u_lookup_checks (
    .clk_i, .rst_ni(run_n), .constant_words_i(constant_words),
    .head_valid_i(head_valid[CoreQueues-1:0]), .head_uops_i(head_uop[CoreQueues-1:0]),
    .done_i(lookups_done_i & ~(CoreQueues'(1) << QueueGrant)), .requests_i(lookups),
    .cursor_i, .bad_descriptor_o(bad_descriptor), .bad_band_o(bad_band)
  );

  // The sequencer. A flush makes no edge on a pin. A reset lowers them all, even with no clock.

  logic [31:0] levels;
  trigger_t trigger;
  trigger_answer_t answer;
  logic [MaxDies-1:0] armed, unheard;
  logic add_valid;
  logic [2:0] add_index;
  logic [15:0] add_amount;

  assign ttl_o      = stopped ? '0 : levels;
  assign triggers_o = {{WireCopies{trigger.toggle}}, {WireCopies{trigger.code}}};
  assign answer_o   = {WireCopies{answer}};

  for (genvar die = 0; die < MaxDies; die++) begin : gen_answer
    trigger_answer_t theirs;

    cdc_vote #(.Width($bits(theirs))) u_vote (
      .clk_i, .rst_ni(run_n), .copies_i(answers_i[die]), .levels_o(theirs)
    );

    assign armed[die]   = theirs.armed;
    assign unheard[die] = die_id_i == '0 && die > 0 && die < Dies && theirs.heard != trigger.toggle;
  end

  oasm_sequencer #(.OasmWords(OasmWords)) u_sequencer (
    .clk_i, .rst_ni(run_n), .keep_pins_i(!stopped), .ram_i(ram_o), .ram_o(sequencer_rams),
    .start_i(scheduler_ready && memory_i.ready && profiler_ready),
    .load_valid_i(load_o.valid && load_o.target == LoadTargetOasm),
    .load_index_i(load_o.entry[$clog2(OasmWords)-1:0]), .load_word_i(load_o.data[31:0]),
    .add_valid_o(add_valid), .add_index_o(add_index), .add_amount_o(add_amount),
    .awaited_i(awaited), .engines_i(has_uops), .enable_o(enable), .gaps_o(gaps), .ttl_o(levels),
    .trigger_o(trigger), .triggers_i, .armed_o(answer.armed), .armed_i(armed),
    .heard_o(answer.heard), .unheard_i(unheard != '0),
    .status_o(sequencer_status), .fault_o(sequencer_fault)
  );

  uop_release_counter u_releases (
    .clk_i, .rst_ni(run_n),
    .add_valid_i(add_valid), .add_index_i(add_index), .add_amount_i(add_amount),
    .issued_i(issue[QueueCompute]), .fetch_issued_i(issue[QueueFetch]), .may_fetch_o(may_fetch),
    .fetch_done_i(done[QueueFetch]),
    .loaded_o(loaded), .played_o(played), .awaited_o(awaited), .deadline_miss_o(deadline_miss)
  );

  // Counters.

  uop_t compute_uop;
  compute_body_t band;
  attention_body_t attention;

  assign compute_uop = head_uop[QueueCompute];
  assign band        = compute_uop.body[$bits(band)-1:0];
  assign attention   = compute_uop.body[$bits(attention)-1:0];

  layer_profiler u_profiler (
    .clk_i, .rst_ni(run_n), .keep_i(!stopped), .ready_o(profiler_ready),
    .issue_i(issue[QueueCompute]), .done_i(done[QueueCompute]), .gated_i(gated[QueueCompute]),
    .issue_tag_i(compute_uop.opcode == OpcodeAttention ? attention.tag : band.tag), .work_i,
    .select_i(profile_tag), .totals_o(profile), .ram_i(ram_o), .ram_o(profiler_rams)
  );

  engine_monitor #(.Engines(Engines)) u_monitor (
    .clk_i, .rst_ni(run_n), .keep_i(!stopped), .safe_i(safe), .released_i(may_issue),
    .issue_i(issue), .done_i(done), .external_trace_o,
    .moves_i(moves), .refused_i(refused), .blocked_i(blocked), .gated_i(gated),
    .select_i(activity_select), .cycles_o(activity_cycles), .gated_cycles_o(gated_cycles), .trace_o
  );

  wire unused_fields = ^{compute_uop, band, attention};

endmodule
