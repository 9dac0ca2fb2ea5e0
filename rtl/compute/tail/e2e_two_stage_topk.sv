// Ranks a frame's anchors by their best logit, then the survivors' (anchor, class) pairs.
//
// Stage one keeps `keep` anchors. Each arrives with its logits already in replay slot `spare_o`; if
// it survives, that slot is its own and another becomes the spare. A merge replays the survivors'
// slots through the same heap, a logit a cycle, and emits `results` pairs, the worst first. Places
// that no pair fills come first, with a standing of 0. A `candidate_t` orders ties as two ONNX TopK
// nodes do, so anchors may arrive in any order. The next anchor begins a new frame.
`default_nettype none

module e2e_two_stage_topk
  import quadring_pkg::*;
(
  input  wire                   clk_i,
  input  wire                   rst_ni,
  input  wire                   anchor_valid_i,
  output logic                  anchor_ready_o,
  input  wire  [AnchorBits-1:0] anchor_number_i,
  input  wire  [15:0]           anchor_best_i,
  input  wire  [RankBits-1:0]   anchor_keep_i,
  output logic [RankBits-1:0]   spare_o,
  input  wire                   merge_valid_i,
  output logic                  merge_ready_o,
  input  wire  [RankBits-1:0]   merge_results_i,
  input  wire  [ClassBits-1:0]  merge_classes_i,
  output logic                  replay_valid_o,
  input  wire                   replay_ready_i,
  output logic [RankBits-1:0]   replay_slot_o,
  input  wire                   word_valid_i,  // each slot asked for: its header, then its logits
  output logic                  word_ready_o,
  input  wire  [WordBits-1:0]   word_data_i,
  input  wire                   word_last_i,
  output logic                  result_valid_o,
  input  wire                   result_ready_i,
  output candidate_t            result_data_o,
  input  wire ram_request_t     ram_i,
  output ram_response_t         ram_o
);

  localparam logic [1:0] Empty = 2'd0, Live = 2'd1, Emitted = 2'd2;
  localparam logic [15:0] SignBit = 16'h8000;

  typedef enum logic [1:0] {Fresh, Collect, Replay, Emit} state_e;

  state_e state_q;
  candidate_t root, anchor, pair_q, offered;
  slot_header_t header;
  logic heap_ready, begin_frame, begin_merge, take_anchor, offer, wins, emit;
  logic pair_valid_q, in_header_q, step, real_class;
  logic [RankBits-1:0] survivors_q, to_ask_q, to_replay_q, results_left_q, ask_slot_q, slot_q;
  logic [ClassBits-1:0] classes_q;
  logic [ClassBits:0] class_q;

  assign begin_frame    = state_q == Fresh && heap_ready && anchor_valid_i;
  assign anchor_ready_o = state_q == Collect && heap_ready;
  assign take_anchor    = anchor_valid_i && anchor_ready_o;
  assign merge_ready_o  = (state_q == Fresh || state_q == Collect) && heap_ready && !anchor_valid_i;
  assign begin_merge    = merge_valid_i && merge_ready_o;
  assign result_valid_o = state_q == Emit && heap_ready;
  assign result_data_o  = root;
  assign emit           = result_valid_o && result_ready_i;

  assign anchor.standing        = Live;
  assign anchor.logit           = anchor_best_i ^ SignBit;
  assign anchor.best            = anchor_best_i ^ SignBit;
  assign anchor.inverted_anchor = ~anchor_number_i;
  assign anchor.inverted_class  = '0;
  assign anchor.slot            = spare_o;

  assign offered = state_q == Collect ? anchor : pair_q;
  assign offer   = take_anchor || (pair_valid_q && heap_ready);
  assign wins    = offer && offered > root;

  topk_heap #(.Width($bits(candidate_t)), .SizeBits(RankBits)) heap (
    .clk_i, .rst_ni, .ready_o(heap_ready), .ram_i, .ram_o,
    .clear_i(begin_frame || begin_merge), .size_i(begin_merge ? merge_results_i : anchor_keep_i),
    .replace_i(wins || emit),
    .entry_i({emit ? Emitted : Live, emit ? root[$bits(root)-3:0] : offered[$bits(root)-3:0]}),
    .root_o(root)
  );

  // The survivors hold slots 0 to their number, all but the spare.
  function automatic logic [RankBits-1:0] live_from(input logic [RankBits-1:0] slot);
    live_from = slot == spare_o ? slot + 1'b1 : slot;
  endfunction

  assign header         = word_data_i[$bits(slot_header_t)-1:0];
  assign replay_valid_o = state_q == Replay && to_ask_q != 0;
  assign replay_slot_o  = ask_slot_q;
  assign step           = state_q == Replay && word_valid_i && (!pair_valid_q || heap_ready);
  assign real_class     = !in_header_q && class_q < {1'b0, classes_q};
  assign word_ready_o   = step && (!real_class || &class_q[2:0]);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q      <= Fresh;
      survivors_q  <= '0;
      spare_o      <= '0;
      pair_valid_q <= 1'b0;
    end else begin
      pair_valid_q <= step ? real_class : pair_valid_q && !heap_ready;
      if (take_anchor && wins) begin
        spare_o <= root.standing == Empty ? survivors_q + 1'b1 : root.slot;
        if (root.standing == Empty) survivors_q <= survivors_q + 1'b1;
      end
      if (begin_frame) begin
        state_q <= Collect;
      end else if (begin_merge) begin
        state_q <= Replay;
      end else if (state_q == Replay && to_replay_q == 0 && !pair_valid_q) begin
        state_q     <= Emit;
        survivors_q <= '0;
        spare_o     <= '0;
      end else if (emit && results_left_q == 1) begin
        state_q <= Fresh;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (begin_merge) begin
      classes_q      <= merge_classes_i;
      results_left_q <= merge_results_i;
      to_ask_q       <= survivors_q;
      to_replay_q    <= survivors_q;
      ask_slot_q     <= live_from('0);
      slot_q         <= live_from('0);
      in_header_q    <= 1'b1;
    end
    if (emit) results_left_q <= results_left_q - 1'b1;
    if (replay_valid_o && replay_ready_i) begin
      to_ask_q   <= to_ask_q - 1'b1;
      ask_slot_q <= live_from(ask_slot_q + 1'b1);
    end
    if (step && in_header_q) begin
      pair_q.standing        <= Live;
      pair_q.best            <= header.best ^ SignBit;
      pair_q.inverted_anchor <= ~header.anchor;
      pair_q.slot            <= slot_q;
      class_q                <= '0;
      in_header_q            <= 1'b0;
    end else if (step) begin
      pair_q.logit          <= word_data_i[16*class_q[2:0]+:16] ^ SignBit;
      pair_q.inverted_class <= ~class_q[ClassBits-1:0];
      if (real_class) class_q <= class_q + 1'b1;
      if (word_ready_o && word_last_i) begin
        to_replay_q <= to_replay_q - 1'b1;
        slot_q      <= live_from(slot_q + 1'b1);
        in_header_q <= 1'b1;
      end
    end
  end

  wire unused_fields = ^header.box;

endmodule
