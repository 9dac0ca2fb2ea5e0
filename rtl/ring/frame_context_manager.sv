// Gives each frame in flight one of four contexts, and releases them in order.
//
// A context lists who is still to finish with its frame: the tensor port and the dies, which
// produce it, and the result port, which consumes it. Each strikes itself off with an event; one
// for a frame that has no context is ignored. While `abort_i` is high every open frame is aborted,
// and keeps the first fault. `cleaned_i` then strikes off its producers, so it waits only for the
// host to take the news. Outputs follow in the next cycle. Reset frees every context.
//
// An event may also abort its frame alone. That frame gets a cause, and otherwise lives as usual.
`default_nettype none

module frame_context_manager import quadring_pkg::*; #(
  parameter  int unsigned Dies      = DefaultDies,  // dies in the ring
  localparam int unsigned IndexBits = $clog2(Contexts)
) (
  input  wire                                         clk_i,
  input  wire                                         rst_ni,
  input  wire                                         admit_valid_i,
  output logic                                        admit_ready_o,
  input  wire                                         admit_loaded_i,  // it is in die 0 already
  input  wire                                         event_valid_i,
  input  wire frame_event_t                           event_i,
  input  wire                                         abort_i,
  input  wire frame_fault_t                           fault_i,
  input  wire                                         cleaned_i,  // no die holds an aborted frame
  output logic [Contexts-1:0][$bits(frame_context_t)-1:0] contexts_o,  // by frame, modulo 4
  output logic [FrameBits-1:0]                        next_frame_o,
  output logic [FrameBits-1:0]                        oldest_frame_o,
  output logic [IndexBits:0]                          in_flight_o,
  output logic                                        released_o  // the oldest goes in this cycle
);

  logic [Contexts-1:0] finished;
  logic [CauseBits-1:0] own_cause;
  logic admit, ends_input;

  assign own_cause  = event_i.kind == FrameEventKindShort ? FaultCauseInputShort
                    : event_i.kind == FrameEventKindLong ? FaultCauseInputLong
                    : event_i.kind == FrameEventKindCancelled ? FaultCauseHostAbort
                    : FaultCauseNone;
  assign ends_input = event_i.kind == FrameEventKindLoaded || event_i.kind == FrameEventKindShort
                   || event_i.kind == FrameEventKindLong;

  assign in_flight_o   = (IndexBits + 1)'(next_frame_o - oldest_frame_o);
  assign admit_ready_o = !in_flight_o[IndexBits];
  assign admit         = admit_valid_i && admit_ready_o;
  assign released_o    = finished[oldest_frame_o[IndexBits-1:0]];

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      next_frame_o   <= '0;
      oldest_frame_o <= '0;
    end else begin
      if (admit) next_frame_o <= next_frame_o + 1'b1;
      if (released_o) oldest_frame_o <= oldest_frame_o + 1'b1;
    end
  end

  for (genvar index = 0; index < Contexts; index++) begin : gen_context
    logic open_q, aborted_q, cleaned_q, loading_q, consumer_q, addressed;
    logic [FrameBits-1:0] frame_q;
    logic [MaxDies-1:0] producers_q;
    frame_fault_t fault_q;
    frame_context_t view;

    assign addressed       = event_valid_i && event_i.frame == frame_q;
    assign finished[index] = open_q && !loading_q && producers_q == '0 && !consumer_q;

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        {open_q, aborted_q, cleaned_q, loading_q, consumer_q, frame_q, producers_q, fault_q} <= '0;
      end else if (admit && next_frame_o[IndexBits-1:0] == index) begin
        open_q      <= 1'b1;
        frame_q     <= next_frame_o;
        loading_q   <= !admit_loaded_i;
        producers_q <= MaxDies'({Dies{1'b1}});
        consumer_q  <= 1'b1;
      end else if (released_o && oldest_frame_o[IndexBits-1:0] == index) begin
        {open_q, aborted_q, cleaned_q, frame_q, fault_q} <= '0;
      end else if (open_q) begin
        if (addressed && ends_input) loading_q <= 1'b0;
        if (addressed && event_i.kind == FrameEventKindIssued) producers_q[event_i.die] <= 1'b0;
        if (addressed && event_i.kind == FrameEventKindDelivered) consumer_q <= 1'b0;
        if (addressed && fault_q.cause == FaultCauseNone) fault_q.cause <= own_cause;
        if (abort_i && !aborted_q) begin
          aborted_q <= 1'b1;
          fault_q   <= fault_i;
        end
        if (aborted_q && cleaned_i) begin
          cleaned_q   <= 1'b1;
          loading_q   <= 1'b0;
          producers_q <= '0;
        end
      end
    end

    assign view.state = !open_q ? FrameStateFree
                      : !consumer_q ? FrameStateRelease
                      : cleaned_q ? FrameStateCleanup
                      : aborted_q ? FrameStateAbort
                      : loading_q ? FrameStateLoad
                      : producers_q != '0 ? FrameStateCompute : FrameStateComplete;
    assign view.frame        = frame_q;
    assign view.loading      = loading_q;
    assign view.producers    = producers_q;
    assign view.consumer     = consumer_q;
    assign view.fault        = fault_q;
    assign contexts_o[index] = view;
  end

endmodule
