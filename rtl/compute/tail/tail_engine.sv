// Executes the tail queue, one UOP at a time, beside the compute engine.
//
// COLLECT ranks a band of anchors and MERGE writes the frame's results. The parts take turns at one
// DMA reader and one writer. `done_o` pulses when a UOP's writes are in SRAM.
`default_nettype none

module tail_engine
  import quadring_pkg::*, compute_pkg::*;
(
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire write_permit_t     permit_i,
  output logic                   refused_o,
  input  wire uop_t              head_uop_i,
  input  wire  [FrameBits-1:0]   head_frame_i,
  input  wire                    issue_valid_i,
  output logic                   issue_ready_o,
  output logic                   done_o,
  output logic                   lookup_valid_o,
  output lookup_t                lookup_request_o,
  input  wire                    lookup_done_i,
  input  wire cursor_t           lookup_cursor_i,
  output logic                   read_req_o,
  output logic [AddressBits-1:0] read_addr_o,
  input  wire                    read_gnt_i,
  input  wire                    read_rvalid_i,
  input  wire  [WordBits-1:0]    read_rdata_i,
  output logic                   write_req_o,
  output logic [AddressBits-1:0] write_addr_o,
  output logic [WordBits-1:0]    write_wdata_o,
  input  wire                    write_gnt_i,
  input  wire ram_request_t      ram_i,
  output ram_response_t          ram_o
);

  typedef enum logic [2:0] {Idle, FindFirst, FindBoxes, Start, Run} state_e;

  state_e state_q;
  tail_body_t body_q;
  cursor_t first_q, boxes_q;  // the first is the class logits, or the last row of the results
  logic [RowBits-1:0] row_q, rows_q;
  logic [FrameBits-1:0] frame_q;
  logic merging_q, merge_ready, start, collected, merged;

  assign issue_ready_o  = state_q == Idle;
  assign start          = state_q == Start && (!merging_q || merge_ready);
  assign lookup_valid_o = state_q == FindFirst || state_q == FindBoxes;

  assign lookup_request_o.descriptor =
      merging_q ? {body_q.destination_top, body_q.destination}
                : {body_q.source_top, body_q.source} + DescriptorBits'(state_q == FindBoxes);
  assign lookup_request_o.row   = merging_q ? rows_q - 1'b1 : row_q;
  assign lookup_request_o.frame = frame_q;
  assign lookup_request_o.group = '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q   <= Idle;
      merging_q <= 1'b0;
      done_o    <= 1'b0;
    end else begin
      done_o <= collected || merged;
      case (state_q)
        Idle: if (issue_valid_i) begin
          state_q   <= FindFirst;
          merging_q <= head_uop_i.opcode == OpcodeMerge;
        end
        FindFirst: if (lookup_done_i) begin
          if (merging_q) state_q <= Start;
          else state_q <= FindBoxes;
        end
        FindBoxes: if (lookup_done_i) state_q <= Start;
        Start:     if (start) state_q <= Run;
        default:   if (collected || merged) state_q <= Idle;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    if (issue_valid_i && issue_ready_o) begin
      body_q  <= head_uop_i.body[$bits(tail_body_t)-1:0];
      row_q   <= head_uop_i.row;
      rows_q  <= head_uop_i.rows;
      frame_q <= head_frame_i;
    end
    if (lookup_done_i && state_q == FindFirst) first_q <= lookup_cursor_i;
    if (lookup_done_i && state_q == FindBoxes) boxes_q <= lookup_cursor_i;
  end

  logic read_ready, in_valid, in_last, write_ready, out_ready;
  logic [WordBits-1:0] in_data;
  logic stream_read_valid, stream_in_ready, stream_write_valid, stream_out_valid;
  logic result_read_valid, result_in_ready, result_write_valid, result_out_valid;
  dma_job_t stream_read, stream_write, result_read, result_write, replay_read;
  logic [WordBits-1:0] stream_out, result_out;
  logic anchor_valid, anchor_ready, replay_valid, replay_in_ready, pair_valid, pair_ready;
  logic [AnchorBits-1:0] anchor_number;
  logic [15:0] anchor_best;
  logic [RankBits-1:0] spare, replay_slot;
  candidate_t pair;

  assign replay_read = slot_job(body_q.store, body_q.classes, replay_slot, 1'b0);

  d3_e2e_tail_stream stream (
    .clk_i, .rst_ni, .start_i(start && !merging_q), .body_i(body_q), .row_i(row_q), .rows_i(rows_q),
    .classes_i(first_q), .boxes_i(boxes_q), .done_o(collected),
    .read_valid_o(stream_read_valid), .read_ready_i(read_ready), .read_job_o(stream_read),
    .in_valid_i(in_valid), .in_ready_o(stream_in_ready), .in_data_i(in_data), .in_last_i(in_last),
    .write_valid_o(stream_write_valid), .write_ready_i(write_ready), .write_job_o(stream_write),
    .out_valid_o(stream_out_valid), .out_ready_i(out_ready), .out_data_o(stream_out),
    .spare_i(spare), .anchor_valid_o(anchor_valid), .anchor_ready_i(anchor_ready),
    .anchor_number_o(anchor_number), .anchor_best_o(anchor_best)
  );

  e2e_two_stage_topk ranking (
    .clk_i, .rst_ni, .ram_i, .ram_o,
    .anchor_valid_i(anchor_valid), .anchor_ready_o(anchor_ready), .anchor_number_i(anchor_number),
    .anchor_best_i(anchor_best), .anchor_keep_i(body_q.keep), .spare_o(spare),
    .merge_valid_i(state_q == Start && merging_q), .merge_ready_o(merge_ready),
    .merge_results_i(rows_q[RankBits-1:0]), .merge_classes_i(body_q.classes),
    .replay_valid_o(replay_valid), .replay_ready_i(read_ready), .replay_slot_o(replay_slot),
    .word_valid_i(in_valid), .word_ready_o(replay_in_ready), .word_data_i(in_data),
    .word_last_i(in_last),
    .result_valid_o(pair_valid), .result_ready_i(pair_ready), .result_data_o(pair)
  );

  e2e_result_writer results (
    .clk_i, .rst_ni, .start_i(start && merging_q), .body_i(body_q), .rows_i(rows_q[RankBits-1:0]),
    .last_row_i(first_q), .done_o(merged),
    .pair_valid_i(pair_valid), .pair_ready_o(pair_ready), .pair_data_i(pair),
    .read_valid_o(result_read_valid), .read_ready_i(read_ready), .read_job_o(result_read),
    .in_valid_i(in_valid), .in_ready_o(result_in_ready), .in_data_i(in_data),
    .write_valid_o(result_write_valid), .write_ready_i(write_ready), .write_job_o(result_write),
    .out_valid_o(result_out_valid), .out_ready_i(out_ready), .out_data_o(result_out)
  );

  tensor_sram_dma_reader reader (
    .clk_i, .rst_ni,
    .job_valid_i(stream_read_valid || replay_valid || result_read_valid), .job_ready_o(read_ready),
    .job_i(!merging_q ? stream_read : replay_valid ? replay_read : result_read),
    .sram_req_o(read_req_o), .sram_addr_o(read_addr_o), .sram_gnt_i(read_gnt_i),
    .sram_rvalid_i(read_rvalid_i), .sram_rdata_i(read_rdata_i),
    .out_valid_o(in_valid), .out_ready_i(stream_in_ready || replay_in_ready || result_in_ready),
    .out_data_o(in_data), .out_last_o(in_last)
  );

  /* verilator lint_off PINCONNECTEMPTY */
  tensor_sram_dma_writer writer (
    .clk_i, .rst_ni, .permit_i, .refused_o,
    .job_valid_i(stream_write_valid || result_write_valid), .job_ready_o(write_ready),
    .job_i(merging_q ? result_write : stream_write),
    .in_valid_i(stream_out_valid || result_out_valid), .in_ready_o(out_ready),
    .in_data_i(merging_q ? result_out : stream_out),
    .sram_req_o(write_req_o), .sram_addr_o(write_addr_o), .sram_wdata_o(write_wdata_o),
    .sram_gnt_i(write_gnt_i), .done_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  wire unused_fields = ^head_uop_i;

endmodule
