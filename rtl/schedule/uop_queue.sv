// One in-order queue: fetches its UOPs in a loop, once a frame, and holds each until it is safe.
//
// The head is shown to the engine as soon as it is fetched, and may issue once its waits are met.
// A JOIN is never shown. Fetches and counter reads are answered in the cycle after their grant. An
// unmet wait is read again only after some counter has changed. The engine reports completions in
// order, and each one yields that UOP's signal. Reset returns to the first UOP of frame 0, and
// the range must be there a cycle before it is used.
`default_nettype none

module uop_queue
  import quadring_pkg::*;
(
  input  wire                       clk_i,
  input  wire                       rst_ni,
  input  wire queue_range_t         range_i,
  output logic                      fetch_req_o,
  output logic [UopAddressBits-1:0] fetch_addr_o,
  input  wire                       fetch_gnt_i,
  input  wire uop_t                 fetch_uop_i,
  output logic                      poll_req_o,
  output logic [CounterBits-1:0]    poll_counter_o,
  input  wire                       poll_gnt_i,
  input  wire stamp_t               poll_stamp_i,
  input  wire                       counters_changed_i,
  output logic                      head_valid_o,
  output uop_t                      head_uop_o,
  output logic [FrameBits-1:0]      head_frame_o,
  output logic                      issue_valid_o,
  input  wire                       issue_ready_i,
  input  wire                       done_i,
  output logic                      signal_valid_o,
  input  wire                       signal_ready_i,
  output sync_update_t              signal_update_o
);

  localparam int unsigned OpenUops = 4;

  typedef enum logic [2:0] {Fetch, Receive, Poll, Compare, Sleep, Safe} state_e;

  state_e state_q;
  logic [UopAddressBits-1:0] index_q;
  logic [1:0] unmet_q;
  logic [$clog2(OpenUops):0] finished_q;
  logic has_uops_q, changed_q, is_join, signal_room, signal_enable, retire, advance;
  sync_wait_t wait_for;
  stamp_t lead;

  assign is_join  = head_uop_o.opcode == OpcodeJoin;
  assign wait_for = unmet_q[0] ? head_uop_o.wait0 : head_uop_o.wait1;
  assign lead     = poll_stamp_i - {head_frame_o - FrameBits'(wait_for.frames_back), wait_for.step};

  assign fetch_req_o    = state_q == Fetch && has_uops_q;
  assign fetch_addr_o   = range_i.first + index_q;
  assign poll_req_o     = state_q == Poll;
  assign poll_counter_o = wait_for.counter;
  assign head_valid_o   = state_q != Fetch && state_q != Receive && !is_join;
  assign issue_valid_o  = state_q == Safe && !is_join && signal_room;
  assign advance        = state_q == Safe && (is_join || (issue_valid_o && issue_ready_i));

  always_ff @(posedge clk_i) begin
    has_uops_q <= range_i.count != 0;
    if (state_q == Receive) head_uop_o <= fetch_uop_i;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q      <= Fetch;
      index_q      <= '0;
      head_frame_o <= '0;
      unmet_q      <= '0;
      changed_q    <= 1'b0;
    end else begin
      changed_q <= counters_changed_i || (changed_q && state_q != Poll);
      case (state_q)
        Fetch: if (fetch_req_o && fetch_gnt_i) state_q <= Receive;
        Receive: begin
          unmet_q <= {fetch_uop_i.wait1.enable, fetch_uop_i.wait0.enable};
          if (fetch_uop_i.wait0.enable || fetch_uop_i.wait1.enable) state_q <= Poll;
          else state_q <= Safe;
        end
        Poll: if (poll_gnt_i) state_q <= Compare;
        Compare: begin
          if (lead.frame[FrameBits-1]) begin
            state_q <= Sleep;
          end else if (&unmet_q) begin
            unmet_q[0] <= 1'b0;
            state_q    <= Poll;
          end else begin
            state_q <= Safe;
          end
        end
        Sleep: if (changed_q) state_q <= Poll;
        default: if (advance) begin
          state_q <= Fetch;
          if ({1'b0, index_q} + 1'b1 == range_i.count) begin
            index_q      <= '0;
            head_frame_o <= head_frame_o + 1'b1;
          end else begin
            index_q <= index_q + 1'b1;
          end
        end
      endcase
    end
  end

  assign signal_valid_o = finished_q != 0 && signal_enable;
  assign retire         = finished_q != 0 && (signal_ready_i || !signal_enable);

  /* verilator lint_off PINCONNECTEMPTY */
  stream_fifo #(.Width(1 + $bits(sync_update_t)), .Depth(OpenUops)) signals (
    .clk_i, .rst_ni,
    .in_valid_i(issue_valid_o && issue_ready_i), .in_ready_o(signal_room),
    .in_data_i({head_uop_o.signal.enable, head_frame_o, head_uop_o.signal.step,
                head_uop_o.signal.counter}),
    .out_valid_o(), .out_ready_i(retire), .out_data_o({signal_enable, signal_update_o}), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  always_ff @(posedge clk_i) begin
    if (!rst_ni) finished_q <= '0;
    else if (done_i && !retire) finished_q <= finished_q + 1'b1;
    else if (retire && !done_i) finished_q <= finished_q - 1'b1;
  end

  wire unused_fields = ^{wait_for.enable, lead.step};

endmodule
