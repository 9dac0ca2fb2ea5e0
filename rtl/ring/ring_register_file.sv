// The supervisor's registers, as docs/encodings.md lists them.
//
// An access is answered in the next cycle, and a refused one changes nothing. `abort_o`, `retry_o`
// and `restart_o` pulse in that cycle. An event outranks a write that clears it in the same cycle.
// A write to FRAME_ABORT holds up later accesses until its `cancel` has been taken.
`default_nettype none

module ring_register_file import quadring_pkg::*; (
  input  wire                                             clk_i,
  input  wire                                             rst_ni,
  input  wire                                             request_valid_i,
  output logic                                            request_ready_o,
  input  wire host_request_t                              request_i,
  output logic                                            response_valid_o,
  input  wire                                             response_ready_i,
  output host_response_t                                  response_o,
  output logic                                            irq_o,
  output logic                                            abort_o,
  output logic                                            retry_o,
  output logic                                            restart_o,  // FRAME_WORDS was written
  output logic [31:0]                                     frame_words_o,
  output logic [31:0]                                     frame_timeout_o,
  output logic [31:0]                                     train_timeout_o,
  output logic [RetrainBits-1:0]                          retrain_limit_o,
  output logic                                            hold_o,
  output logic                                            checks_last_o,
  output logic                                            cancel_valid_o,
  input  wire                                             cancel_ready_i,
  output logic [FrameBits-1:0]                            cancel_frame_o,
  input  wire ring_status_t                               status_i,
  input  wire [Contexts-1:0][$bits(frame_context_t)-1:0]  contexts_i,
  input  wire frame_fault_t                               fault_i,
  input  wire [5:0]                                       hub_retries_i,  // new ones
  // Each of these is high for one cycle per event.
  input  wire                                             faulted_i,
  input  wire                                             retrained_i,
  input  wire                                             admitted_i,
  input  wire                                             completed_i,
  input  wire                                             aborted_i
);

  ring_interrupts_t events, interrupt_status_q, interrupt_enable_q;
  ring_command_t command;
  logic [FaultCauses-1:0] causes_q, new_cause;
  logic [31:0] data, admitted_q, completed_q, aborted_q, faults_q, retrains_q, hub_retries_q;
  logic [RegisterAddressBits-1:0] offset;
  logic access, write, locked, was_down_q;

  assign request_ready_o = (!response_valid_o || response_ready_i) && !cancel_valid_o;
  assign access          = request_valid_i && request_ready_o;
  assign write           = access && request_i.write;
  assign offset          = request_i.offset;
  assign data            = request_i.data;
  assign command         = write && offset == RegRingCommand ? data[$bits(command)-1:0] : '0;
  assign locked          = status_i.state != RingStateStopped && status_i.state != RingStateDown;
  assign new_cause       = FaultCauses'(faulted_i) << fault_i.cause;

  // The host needs no interrupt for a clean-up that it asked for.
  assign events.fault         = faulted_i && (fault_i.cause < FaultCauseStopped
                                           || fault_i.cause > FaultCauseDescriptorSwap);
  assign events.frame_aborted = aborted_i;
  assign events.link_down     = status_i.link_down && !was_down_q;

  function automatic host_response_t read_response();
    host_response_t response;
    response = '0;
    case (offset)
      RegRingStatus:          response.data = 32'(status_i);
      RegRingInterruptStatus: response.data = 32'(interrupt_status_q);
      RegRingInterruptEnable: response.data = 32'(interrupt_enable_q);
      RegFrameWords:          response.data = frame_words_o;
      RegFrameTimeout:        response.data = frame_timeout_o;
      RegTrainTimeout:        response.data = train_timeout_o;
      RegRetrainLimit:        response.data = 32'(retrain_limit_o);
      RegFramesAdmitted:      response.data = admitted_q;
      RegFramesCompleted:     response.data = completed_q;
      RegFramesAborted:       response.data = aborted_q;
      RegFaults:              response.data = faults_q;
      RegRetrains:            response.data = retrains_q;
      RegHubRetries:          response.data = hub_retries_q;
      RegLastFault:           response.data = 32'(fault_i);
      RegCausesSeen:          response.data = 32'(causes_q);
      RegRingHold:            response.data = 32'(hold_o);
      RegFrameCheck:          response.data = 32'(checks_last_o);
      RegContext0:            response.data = 32'(contexts_i[0]);
      RegContext1:            response.data = 32'(contexts_i[1]);
      RegContext2:            response.data = 32'(contexts_i[2]);
      RegContext3:            response.data = 32'(contexts_i[3]);
      default:                response.error = 1'b1;
    endcase
    return response;
  endfunction

  function automatic host_response_t write_response();
    host_response_t response;
    response = '0;
    case (offset)
      RegRingCommand, RegRingInterruptStatus, RegRingInterruptEnable, RegFrameTimeout,
      RegTrainTimeout, RegRetrainLimit, RegCausesSeen, RegRingHold,
      RegFrameAbort:                response.error = 1'b0;
      RegFrameWords, RegFrameCheck: response.error = locked;
      default:                      response.error = 1'b1;
    endcase
    return response;
  endfunction

  always_ff @(posedge clk_i) begin
    if (write) response_o <= write_response();
    else if (access) response_o <= read_response();
    if (!cancel_valid_o) cancel_frame_o <= data[FrameBits-1:0];
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {response_valid_o, irq_o, abort_o, retry_o, restart_o, was_down_q} <= '0;
      {interrupt_status_q, interrupt_enable_q, causes_q, frame_words_o}  <= '0;
      {hold_o, checks_last_o, cancel_valid_o}                            <= '0;
      frame_timeout_o <= DefaultFrameTimeout;
      train_timeout_o <= DefaultTrainTimeout;
      retrain_limit_o <= RetrainBits'(DefaultRetrainLimit);
    end else begin
      response_valid_o   <= access || (response_valid_o && !response_ready_i);
      irq_o              <= |(interrupt_status_q & interrupt_enable_q);
      abort_o            <= command.flush;
      retry_o            <= command.retry;
      restart_o          <= write && offset == RegFrameWords && !locked;
      cancel_valid_o     <= cancel_valid_o ? !cancel_ready_i : write && offset == RegFrameAbort;
      was_down_q         <= status_i.link_down;
      interrupt_status_q <= interrupt_status_q | events;
      causes_q           <= causes_q | new_cause;
      if (write) begin
        case (offset)
          RegRingInterruptStatus: begin
            interrupt_status_q <= (interrupt_status_q & ~data[$bits(events)-1:0]) | events;
          end
          RegRingInterruptEnable: interrupt_enable_q <= data[$bits(events)-1:0];
          RegFrameWords:          if (!locked) frame_words_o <= data;
          RegFrameCheck:          if (!locked) checks_last_o <= data[0];
          RegRingHold:            hold_o <= data[0];
          RegFrameTimeout:        frame_timeout_o <= data;
          RegTrainTimeout:        train_timeout_o <= data;
          RegRetrainLimit:        retrain_limit_o <= data[RetrainBits-1:0];
          RegCausesSeen:          causes_q <= (causes_q & ~data[FaultCauses-1:0]) | new_cause;
          default: ;
        endcase
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {admitted_q, completed_q, aborted_q, faults_q, retrains_q, hub_retries_q} <= '0;
    end else begin
      hub_retries_q <= hub_retries_q + 32'(hub_retries_i);
      if (admitted_i) admitted_q <= admitted_q + 1'b1;
      if (completed_i) completed_q <= completed_q + 1'b1;
      if (aborted_i) aborted_q <= aborted_q + 1'b1;
      if (events.fault) faults_q <= faults_q + 1'b1;
      if (retrained_i) retrains_q <= retrains_q + 1'b1;
    end
  end

endmodule
