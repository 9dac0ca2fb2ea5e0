// A die's host registers, as docs/encodings.md lists them.
//
// An access is answered in the next cycle, and a refused one changes nothing. Requests wait for
// three cycles after a `LOAD_DATA` word, and after a new `PROFILE_TAG` or `ACTIVITY_SELECT`, which
// gives the counts that long to follow. They also wait while a word is fetched for `READ_DATA`. An
// event outranks a write that clears its interrupt in the same cycle.
// Without `ExternalMemory`, the registers of that port and of its two queues refuse all but zero.
// Reset stops the die, and clears every register but `SCRUB_INTERVAL`, which takes its default.
`default_nettype none

module host_register_file import quadring_pkg::*; #(
  parameter  int unsigned Dies           = DefaultDies,            // dies in the ring
  parameter  int unsigned BankDepth      = DefaultBankDepth,       // words in an SRAM bank
  parameter  int unsigned UopDepth       = DefaultUopDepth,        // entries of UOP RAM
  parameter  int unsigned Descriptors    = DefaultDescriptors,     // entries of the descriptor bank
  parameter  int unsigned OasmWords      = DefaultOasmWords,       // entries of OASM RAM
  parameter  int unsigned ExternalMemory = DefaultExternalMemory,  // 1 if the die has that port
  localparam int unsigned TagBits        = $clog2(LayerTags)
) (
  input  wire                       clk_i,
  input  wire                       rst_ni,
  input  wire [DieBits-1:0]         die_id_i,
  input  wire                       request_valid_i,
  output logic                      request_ready_o,
  input  wire host_request_t        request_i,
  output logic                      response_valid_o,
  input  wire                       response_ready_i,
  output host_response_t            response_o,
  output logic                      run_o,
  input  wire                       ready_i,
  output queue_range_t [Queues-1:0] queues_o,
  output logic [AddressBits-1:0]    constant_words_o,
  output logic                      swap_o,
  input  wire                       swap_pending_i,
  output logic                      load_valid_o,
  output logic [1:0]                load_target_o,
  output logic [AddressBits-1:0]    load_entry_o,
  output logic [LoadBits-1:0]       load_data_o,
  input  wire                       frame_done_i,
  input  wire                       link_error_i,
  input  wire                       link_retry_i,
  input  wire link_status_t         link_status_i,
  input  wire                       deadline_miss_i,
  input  wire                       sequencer_fault_i,
  input  wire sequencer_status_t    sequencer_status_i,
  output camera_settings_t          camera_o,
  input  wire camera_status_t       camera_status_i,
  input  wire                       camera_take_i,
  input  wire                       camera_drop_i,
  output logic [TagBits-1:0]        profile_tag_o,
  input  wire layer_totals_t        profile_i,
  output activity_select_t          activity_select_o,
  input  wire [31:0]                activity_cycles_i,
  input  wire [31:0]                gated_cycles_i,
  output ram_request_t              ram_o,
  input  wire ram_response_t        ram_i,
  output scrub_interval_t           scrub_interval_o,
  input  wire                       corrected_i,
  input  wire                       reload_i,
  output external_settings_t        external_o,
  input  wire                       external_busy_i,
  input  wire                       word_fetched_i,
  input  wire                       word_spilled_i,
  input  wire                       fetch_done_i,
  output logic                      irq_o
);

  die_identity_t   identity;
  die_interrupts_t events, interrupt_status_q, interrupt_enable_q, interrupt_data;
  load_pointer_t   load_pointer;
  read_pointer_t   read_pointer;
  logic [31:0]     data, load_crc, frames_done_q, deadline_misses_q, link_errors_q;
  logic [31:0]     link_retries_q, camera_taken_q, camera_dropped_q, corrected_q, read_word;
  logic [31:0]     fetched_q, spilled_q, fetches_done_q;
  logic [1:0]      profile_wait_q;
  logic            loader_busy, load_in_range, may_load, reader_busy, has_word, access, write;

  logic [RegisterAddressBits-1:0] offset;
  external_base_t base;
  logic takes_value;

  localparam logic HasPort = ExternalMemory != 0;

  assign base        = data;
  assign takes_value = HasPort || data == '0;

  assign identity.die     = 8'(die_id_i);
  assign identity.dies    = 8'(Dies);
  assign identity.version = 8'(HardwareVersion);

  assign events.frame_done      = frame_done_i;
  assign events.link_error      = link_error_i;
  assign events.deadline_miss   = deadline_miss_i;
  assign events.sequencer_fault = sequencer_fault_i;
  assign events.camera_drop     = camera_drop_i;
  assign events.corrected       = corrected_i;
  assign events.reload          = reload_i;

  assign request_ready_o = (!response_valid_o || response_ready_i) && !loader_busy
                        && !reader_busy && profile_wait_q == '0;
  assign access          = request_valid_i && request_ready_o;
  assign write           = access && request_i.write;
  assign offset          = request_i.offset;
  assign data            = request_i.data;
  assign interrupt_data  = data[$bits(interrupt_data)-1:0];
  assign swap_o          = write && offset == RegDescriptorSwap;
  assign may_load        = load_in_range
                        && (load_target_o == LoadTargetDescriptor ? !swap_pending_i : !run_o);

  function automatic logic [RegisterAddressBits-1:0] queue_offset(int queue);
    return RegQueueCompute + RegisterAddressBits'(4 * queue);
  endfunction

  function automatic logic may_set_queue(int queue);
    return !run_o && (queue < CoreQueues || takes_value);
  endfunction

  function automatic host_response_t read_response();
    host_response_t response;
    response = '0;
    case (offset)
      RegIdentity:        response.data = 32'(identity);
      RegSramWords:       response.data = Banks * BankDepth;
      RegControl:         response.data = 32'(run_o);
      RegStatus:          response.data = 32'({swap_pending_i, run_o & ready_i});
      RegInterruptStatus: response.data = 32'(interrupt_status_q);
      RegInterruptEnable: response.data = 32'(interrupt_enable_q);
      RegLoadPointer:     response.data = 32'(load_pointer);
      RegLoadCrc:         response.data = load_crc;
      RegConstantWords:   response.data = 32'(constant_words_o);
      RegReadPointer:     response.data = 32'(read_pointer);
      RegReadData:        response      = has_word && !run_o ? {read_word, 1'b0} : 33'd1;
      RegScrubInterval:   response.data = 32'(scrub_interval_o);
      RegCorrectedWords:  response.data = corrected_q;
      RegFramesDone:      response.data = frames_done_q;
      RegDeadlineMisses:  response.data = deadline_misses_q;
      RegLinkErrors:      response.data = link_errors_q;
      RegLinkRetries:     response.data = link_retries_q;
      RegSequencerStatus: response.data = 32'(sequencer_status_i);
      RegLinkStatus:      response.data = 32'(link_status_i);
      RegProfileTag:      response.data = 32'(profile_tag_o);
      RegProfileCycles:   response.data = profile_i.cycles;
      RegProfileBeats:    response.data = profile_i.beats;
      RegProfileAccesses: response.data = profile_i.accesses;
      RegProfileGated:    response.data = profile_i.gated;
      RegGatedCycles:     response.data = gated_cycles_i;
      RegActivitySelect:  response.data = 32'(activity_select_o);
      RegActivityCycles:  response.data = activity_cycles_i;
      RegCameraStatus:    response.data = 32'(camera_status_i);
      RegCameraTaken:     response.data = camera_taken_q;
      RegCameraDropped:   response.data = camera_dropped_q;
      RegCameraControl:   response.data = 32'(camera_o.control);
      RegCameraSensor:    response.data = 32'(camera_o.sensor);
      RegCameraCanvas:    response.data = 32'(camera_o.canvas);
      RegCameraCorner:    response.data = 32'(camera_o.corner);
      RegCameraWindow:    response.data = 32'(camera_o.window);
      RegCameraStepX:     response.data = 32'(camera_o.step_x);
      RegCameraStepY:     response.data = 32'(camera_o.step_y);
      RegCameraLane0:     response.data = 32'(camera_o.lane0);
      RegCameraLane1:     response.data = 32'(camera_o.lane1);
      RegCameraLane2:     response.data = 32'(camera_o.lane2);
      RegCameraOffset0:   response.data = camera_o.offset0;
      RegCameraOffset1:   response.data = camera_o.offset1;
      RegCameraOffset2:   response.data = camera_o.offset2;
      RegExternalBase:      response.data = {external_o.base_page, $bits(base.offset)'(0)};
      RegExternalConstants: response.data = 32'(external_o.constants);
      RegExternalWords:     response.data = 32'(external_o.words);
      RegExternalTimeout:   response.data = 32'(external_o.timeout);
      RegExternalState:     response.data = 32'({external_busy_i, HasPort});
      RegFetchedWords:      response.data = fetched_q;
      RegSpilledWords:      response.data = spilled_q;
      RegFetchesDone:       response.data = fetches_done_q;
      default:              response.error = 1'b1;
    endcase
    for (int queue = 0; queue < Queues; queue++) begin
      if (offset == queue_offset(queue)) begin
        response.data  = 32'(queues_o[queue]);
        response.error = 1'b0;
      end
    end
    return response;
  endfunction

  function automatic host_response_t write_response();
    host_response_t response;
    response = '0;
    case (offset)
      RegControl, RegInterruptStatus, RegInterruptEnable, RegLoadPointer, RegDescriptorSwap,
      RegProfileTag, RegActivitySelect, RegScrubInterval: response.error = 1'b0;
      RegCameraSensor, RegCameraCanvas, RegCameraCorner, RegCameraWindow, RegCameraStepX,
      RegCameraStepY, RegCameraLane0, RegCameraLane1, RegCameraLane2, RegCameraOffset0,
      RegCameraOffset1, RegCameraOffset2: response.error = 1'b0;
      RegConstantWords, RegCameraControl, RegReadPointer: response.error = run_o;
      RegLoadData: response.error = !may_load;
      RegExternalBase: response.error = run_o || !takes_value || base.offset != '0;
      RegExternalConstants, RegExternalWords: response.error = run_o || !takes_value;
      RegExternalTimeout: response.error = !takes_value;
      default: response.error = 1'b1;
    endcase
    for (int queue = 0; queue < Queues; queue++) begin
      if (offset == queue_offset(queue)) response.error = !may_set_queue(queue);
    end
    return response;
  endfunction

  always_ff @(posedge clk_i) begin
    if (write) response_o <= write_response();
    else if (access) response_o <= read_response();
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      response_valid_o   <= 1'b0;
      run_o              <= 1'b0;
      queues_o           <= '0;
      constant_words_o   <= '0;
      camera_o           <= '0;
      interrupt_status_q <= '0;
      interrupt_enable_q <= '0;
      profile_tag_o      <= '0;
      activity_select_o  <= '0;
      profile_wait_q     <= '0;
      scrub_interval_o   <= 16'(DefaultScrubInterval);
      irq_o              <= 1'b0;
    end else begin
      response_valid_o   <= access || (response_valid_o && !response_ready_i);
      interrupt_status_q <= interrupt_status_q | events;
      irq_o              <= |(interrupt_status_q & interrupt_enable_q);
      if (profile_wait_q != '0) profile_wait_q <= profile_wait_q - 1'b1;
      if (write) begin
        case (offset)
          RegControl:         run_o <= data[0];
          RegInterruptStatus: interrupt_status_q <= (interrupt_status_q & ~interrupt_data) | events;
          RegInterruptEnable: interrupt_enable_q <= interrupt_data;
          RegConstantWords:   if (!run_o) constant_words_o <= data[AddressBits-1:0];
          RegScrubInterval:   scrub_interval_o <= data[$bits(scrub_interval_o)-1:0];
          RegActivitySelect: begin
            activity_select_o <= data[$bits(activity_select_o)-1:0];
            profile_wait_q    <= 2'd3;
          end
          RegProfileTag: begin
            profile_tag_o  <= data[TagBits-1:0];
            profile_wait_q <= 2'd3;
          end
          RegCameraControl:   if (!run_o) camera_o.control <= data[$bits(camera_control_t)-1:0];
          RegCameraSensor:    camera_o.sensor  <= data[$bits(camera_extent_t)-1:0];
          RegCameraCanvas:    camera_o.canvas  <= data[$bits(camera_extent_t)-1:0];
          RegCameraCorner:    camera_o.corner  <= data[$bits(camera_extent_t)-1:0];
          RegCameraWindow:    camera_o.window  <= data[$bits(camera_extent_t)-1:0];
          RegCameraStepX:     camera_o.step_x  <= data[$bits(camera_step_t)-1:0];
          RegCameraStepY:     camera_o.step_y  <= data[$bits(camera_step_t)-1:0];
          RegCameraLane0:     camera_o.lane0   <= data[$bits(camera_lane_t)-1:0];
          RegCameraLane1:     camera_o.lane1   <= data[$bits(camera_lane_t)-1:0];
          RegCameraLane2:     camera_o.lane2   <= data[$bits(camera_lane_t)-1:0];
          RegCameraOffset0:   camera_o.offset0 <= data;
          RegCameraOffset1:   camera_o.offset1 <= data;
          RegCameraOffset2:   camera_o.offset2 <= data;
          default: ;
        endcase
        for (int queue = 0; queue < Queues; queue++) begin
          if (offset == queue_offset(queue) && !run_o && (queue < CoreQueues || HasPort)) begin
            queues_o[queue] <= data[$bits(queue_range_t)-1:0];
          end
        end
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      frames_done_q     <= '0;
      deadline_misses_q <= '0;
      link_errors_q     <= '0;
      link_retries_q    <= '0;
      camera_taken_q    <= '0;
      camera_dropped_q  <= '0;
      corrected_q       <= '0;
    end else begin
      frames_done_q     <= run_o ? frames_done_q + 32'(frame_done_i) : '0;
      deadline_misses_q <= run_o ? deadline_misses_q + 32'(deadline_miss_i) : '0;
      link_errors_q     <= run_o ? link_errors_q + 32'(link_error_i) : '0;
      link_retries_q    <= run_o ? link_retries_q + 32'(link_retry_i) : '0;
      camera_taken_q    <= run_o ? camera_taken_q + 32'(camera_take_i) : '0;
      camera_dropped_q  <= run_o ? camera_dropped_q + 32'(camera_drop_i) : '0;
      corrected_q       <= run_o ? corrected_q + 32'(corrected_i) : '0;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {external_o, fetched_q, spilled_q, fetches_done_q} <= '0;
    end else if (HasPort) begin
      fetched_q      <= run_o ? fetched_q + 32'(word_fetched_i) : '0;
      spilled_q      <= run_o ? spilled_q + 32'(word_spilled_i) : '0;
      fetches_done_q <= run_o ? fetches_done_q + 32'(fetch_done_i) : '0;
      if (write) begin
        case (offset)
          RegExternalBase:      if (!run_o && base.offset == '0) external_o.base_page <= base.page;
          RegExternalConstants: if (!run_o) external_o.constants <= data[ExternalAddressBits-1:0];
          RegExternalWords:     if (!run_o) external_o.words <= data[ExternalAddressBits-1:0];
          RegExternalTimeout:   external_o.timeout <= data[$bits(external_timeout_t)-1:0];
          default: ;
        endcase
      end
    end
  end

  host_loader #(
    .BankDepth  (BankDepth),
    .UopDepth   (UopDepth),
    .Descriptors(Descriptors),
    .OasmWords  (OasmWords)
  ) u_loader (
    .clk_i,
    .rst_ni,
    .pointer_valid_i(write && offset == RegLoadPointer),
    .pointer_i      (data[$bits(load_pointer)-1:0]),
    .word_valid_i   (write && offset == RegLoadData && may_load),
    .word_i         (data),
    .busy_o         (loader_busy),
    .in_range_o     (load_in_range),
    .pointer_o      (load_pointer),
    .crc_o          (load_crc),
    .load_valid_o,
    .load_target_o,
    .load_entry_o,
    .load_data_o
  );

  host_ram_reader u_reader (
    .clk_i,
    .rst_ni,
    .forget_i       (run_o),
    .pointer_valid_i(write && offset == RegReadPointer && !run_o),
    .pointer_i      (data[$bits(read_pointer)-1:0]),
    .step_i         (access && !write && offset == RegReadData && has_word && !run_o),
    .busy_o         (reader_busy),
    .pointer_o      (read_pointer),
    .found_o        (has_word),
    .word_o         (read_word),
    .ram_o,
    .ram_i
  );

endmodule
