// Turns any fault into a clean-up of the whole ring, and decides whether to try again.
//
//   STOPPED -> FLUSH -> TRAIN -> RUN -> FLUSH -> ...    FLUSH also leads to STOPPED and to DOWN
//
// Each FLUSH starts an epoch, and a report counts only if it echoes that epoch. Frames are aborted
// in every state but RUN, with `fault_o` as their cause. After `retrain_limit_i` retrains with no
// exact frame between them, or if a die does not answer a FLUSH, the ring is DOWN until `retry_i`.
// A time-out expires two cycles after its count, or never if that is 0. Reset stops the ring.
`default_nettype none

module d2d_recovery_watchdog import quadring_pkg::*; #(
  parameter int unsigned Dies = DefaultDies  // dies in the ring
) (
  input  wire                                     clk_i,
  input  wire                                     rst_ni,
  input  wire [Dies-1:0][$bits(die_report_t)-1:0] reports_i,
  input  wire [31:0]                              frame_timeout_i,
  input  wire [31:0]                              train_timeout_i,
  input  wire [RetrainBits-1:0]                   retrain_limit_i,
  input  wire                                     abort_i,
  input  wire                                     retry_i,
  input  wire                                     empty_i,        // no frame is in flight
  input  wire                                     released_i,     // the oldest frame has gone
  input  wire                                     exact_i,        // a frame has ended exact
  input  wire                                     host_stalls_i,  // the oldest waits for the host
  output logic [2:0]                              state_o,        // see `RingState`
  output logic [EpochBits-1:0]                    epoch_o,
  output logic                                    admit_o,        // frames may enter the dies
  output frame_fault_t                            fault_o,
  output logic                                    faulted_o,      // pulses with each new `fault_o`
  output logic                                    retrained_o,    // pulses as a retrain starts
  output logic [Dies-1:0]                         silent_o
);

  // In the order of `RingState`.
  typedef enum logic [2:0] {Stopped, Flush, Train, Run, Down} state_e;

  state_e state_q, state_d;
  logic [Dies-1:0] running, flushed, up, wants_swap, late;
  logic [Dies-1:0][CauseBits-1:0] causes;

  for (genvar die = 0; die < Dies; die++) begin : gen_report
    die_report_t report;
    logic current;

    assign report          = reports_i[die];
    assign current         = report.epoch == epoch_o;
    assign running[die]    = report.running;
    assign flushed[die]    = current && report.flushed;
    assign up[die]         = current && report.up;
    assign wants_swap[die] = report.wants_swap;
    assign causes[die]     = current ? report.cause : FaultCauseNone;

    wire unused_progress = ^{report.unused, report.issued_frames, report.camera_frames};
  end

  // The timer.

  logic [31:0] timer_q, timeout;
  logic expired_q;

  assign timeout = state_q == Run ? frame_timeout_i : train_timeout_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      timer_q   <= '0;
      expired_q <= 1'b0;
    end else if (state_d != state_q || (state_q == Run && (empty_i || released_i))) begin
      timer_q   <= '0;
      expired_q <= 1'b0;
    end else if (!expired_q && !(state_q == Run && host_stalls_i)) begin
      timer_q   <= timer_q + 1'b1;
      expired_q <= timeout != '0 && timer_q >= timeout;
    end
  end

  // What ends this state early, if anything. The lowest die's fault outranks the others.

  frame_fault_t fault;
  logic faults, asked_for;

  assign late = state_q == Flush ? ~flushed : state_q == Train ? ~up : '0;

  always_comb begin
    fault = '0;
    if (state_q == Run) begin
      if (|wants_swap && empty_i) fault.cause = FaultCauseDescriptorSwap;
      if (abort_i) fault.cause = FaultCauseHostAbort;
      if (expired_q) fault.cause = FaultCauseTimeout;
    end
    for (int die = Dies - 1; die >= 0; die--) begin
      if (expired_q && late[die]) fault = {DieBits'(die), FaultCauseLinkDown};
    end
    for (int die = Dies - 1; die >= 0; die--) begin
      if ((state_q == Run || state_q == Train) && causes[die] != FaultCauseNone) begin
        fault = {DieBits'(die), causes[die]};
      end
    end
  end

  assign faults    = fault.cause != FaultCauseNone;
  assign asked_for = fault.cause >= FaultCauseStopped && fault.cause <= FaultCauseDescriptorSwap;

  logic [RetrainBits:0] failures_q;
  logic failed_q;  // a fault started this flush

  always_comb begin
    state_d = state_q;
    case (state_q)
      Stopped: if (&running) state_d = Flush;
      Flush: begin
        if (faults) state_d = Down;
        else if (&flushed && !(&running)) state_d = Stopped;
        else if (&flushed && failures_q > {1'b0, retrain_limit_i}) state_d = Down;
        else if (&flushed) state_d = Train;
      end
      Train: begin
        if (faults) state_d = Flush;
        else if (&up && empty_i) state_d = Run;
      end
      Run:     if (faults) state_d = Flush;
      default: if (retry_i) state_d = Flush;
    endcase
  end

  assign state_o = state_q;
  assign admit_o = state_q == Run && wants_swap == '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_q     <= Stopped;
      epoch_o     <= '0;
      failures_q  <= '0;
      failed_q    <= 1'b0;
      fault_o     <= '0;
      faulted_o   <= 1'b0;
      retrained_o <= 1'b0;
      silent_o    <= '0;
    end else begin
      state_q     <= state_d;
      faulted_o   <= faults;
      retrained_o <= state_q == Flush && state_d == Train && failed_q;
      failed_q    <= (faults && !asked_for) || (state_q == Flush && failed_q);
      if (state_d == Flush && state_q != Flush) epoch_o <= epoch_o + 1'b1;
      if (faults) fault_o <= fault;
      if (expired_q && late != '0) silent_o <= late;
      else if (state_q == Run) silent_o <= '0;
      if (retry_i || exact_i || state_q == Stopped) failures_q <= '0;
      else if (faults && !asked_for) failures_q <= failures_q + 1'b1;
    end
  end

endmodule
