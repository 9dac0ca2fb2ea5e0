// Gives the host exactly one TLAST for each admitted frame, in order.
//
// The next frame's results pass while nothing is being aborted. If the frame is aborted before its
// last word has passed, an `abort_record` with TUSER ends it instead. The outputs are registered,
// so a beat on offer outlives a clean-up. Once the host has the last, a `delivered` event follows.
//
// A frame that is aborted alone still runs, so its results are swallowed, and the record takes the
// place of the last. With `checks_last_i`, the last waits until the input has the right length.
`default_nettype none

module frame_result_gate import quadring_pkg::*; (
  input  wire                  clk_i,
  input  wire                  rst_ni,
  output logic [FrameBits-1:0] frame_o,  // the frame whose results are next
  input  wire frame_context_t  context_i,  // the context that would hold it
  input  wire                  abort_i,
  input  wire                  checks_last_i,
  input  wire                  in_valid_i,
  output logic                 in_ready_o,
  input  wire  [WordBits-1:0]  in_data_i,
  input  wire                  in_last_i,
  output logic                 out_valid_o,
  input  wire                  out_ready_i,
  output logic [WordBits-1:0]  out_data_o,
  output logic                 out_last_o,
  output logic                 out_user_o,
  output logic                 delivered_valid_o,
  input  wire                  delivered_ready_i
);

  logic [31:0] frame_q;
  logic closing_q, may_load, is_early, is_spoilt, take, pass, report;
  abort_record_t record;

  assign frame_o    = frame_q[FrameBits-1:0];
  assign may_load   = context_i.consumer && context_i.frame == frame_o && !closing_q
                   && (!out_valid_o || out_ready_i);
  assign is_early   = checks_last_i && context_i.loading && in_last_i;
  assign is_spoilt  = context_i.fault.cause != FaultCauseNone;
  assign in_ready_o = may_load && !abort_i && !is_early;
  assign take       = in_valid_i && in_ready_o;
  assign pass       = take && !is_spoilt;
  assign report     = (may_load && context_i.state == FrameStateCleanup)
                   || (take && is_spoilt && in_last_i);

  assign record.cause    = 8'(context_i.fault.cause);
  assign record.die      = 8'(context_i.fault.die);
  assign record.reserved = '0;
  assign record.frame    = frame_q;

  assign delivered_valid_o = closing_q && !out_valid_o;

  always_ff @(posedge clk_i) begin
    if (report) {out_user_o, out_last_o, out_data_o} <= {2'b11, WordBits'(record)};
    else if (pass) {out_user_o, out_last_o, out_data_o} <= {1'b0, in_last_i, in_data_i};
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      frame_q     <= '0;
      closing_q   <= 1'b0;
      out_valid_o <= 1'b0;
    end else begin
      out_valid_o <= pass || report || (out_valid_o && !out_ready_i);
      if (report || (pass && in_last_i)) begin
        closing_q <= 1'b1;
      end else if (delivered_valid_o && delivered_ready_i) begin
        closing_q <= 1'b0;
        frame_q   <= frame_q + 1'b1;
      end
    end
  end

  wire unused_fields = ^context_i.producers;

endmodule
