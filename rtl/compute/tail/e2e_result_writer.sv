// Turns ranked pairs, which come worst first, into the rows of the result, from the last row up.
//
// A row is the pair's box from its replay slot, its score from the table, and its class, as 16-bit
// lanes; a place that no pair filled is zeros. `last_row_i` is the cursor of the last row. The
// inputs must hold from `start_i` until `done_o`, which comes with the last word.
`default_nettype none

module e2e_result_writer
  import quadring_pkg::*, compute_pkg::*;
(
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire                 start_i,
  input  wire tail_body_t     body_i,
  input  wire  [RankBits-1:0] rows_i,
  input  wire cursor_t        last_row_i,
  output logic                done_o,
  input  wire                 pair_valid_i,
  output logic                pair_ready_o,
  input  wire candidate_t     pair_data_i,
  output logic                read_valid_o,
  input  wire                 read_ready_i,
  output dma_job_t            read_job_o,
  input  wire                 in_valid_i,
  output logic                in_ready_o,
  input  wire  [WordBits-1:0] in_data_i,
  output logic                write_valid_o,
  input  wire                 write_ready_i,
  output dma_job_t            write_job_o,
  output logic                out_valid_o,
  input  wire                 out_ready_i,
  output logic [WordBits-1:0] out_data_o
);

  typedef enum logic [2:0] {Next, AskBox, AskPiece, Box, Piece, Open, Row, Padding} state_e;

  state_e state_q;
  candidate_t pair_q;
  dma_job_t slot;
  slope_t piece_q;
  logic [63:0] box_q;
  logic [15:0] score_q;
  logic [RankBits-1:0] rows_left_q;
  logic [AddressBits-1:0] offset_q;
  logic row_written;

  assign slot         = slot_job(body_i.store, body_i.classes, pair_q.slot, 1'b0);
  assign pair_ready_o = state_q == Next;
  assign in_ready_o   = state_q == Box || state_q == Piece;
  assign out_valid_o  = state_q == Row || state_q == Padding;
  assign out_data_o   = state_q == Row && pair_q.standing != 0 ?
                        WordBits'({~pair_q.inverted_class, score_q, box_q}) : '0;
  assign row_written  = state_q == Padding && out_ready_i;
  assign done_o       = row_written && rows_left_q == 1;

  // The stored logit counts up from the table's first knot, and a word holds four pieces.
  assign read_valid_o           = state_q == AskBox || state_q == AskPiece;
  assign read_job_o.base        = state_q == AskBox ? slot.base :
                                  body_i.table_address + AddressBits'(pair_q.logit[15:10]);
  assign read_job_o.plane_words = AddressBits'(1);
  assign read_job_o.offset      = '0;
  assign read_job_o.words       = AddressBits'(1);
  assign read_job_o.burst       = AddressBits'(1);
  assign read_job_o.planes      = GroupBits'(1);

  assign write_valid_o           = state_q == Open;
  assign write_job_o.base        = last_row_i.base;
  assign write_job_o.plane_words = last_row_i.plane_words;
  assign write_job_o.offset      = offset_q;
  assign write_job_o.words       = AddressBits'(2);
  assign write_job_o.burst       = AddressBits'(2);
  assign write_job_o.planes      = GroupBits'(1);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Next;
    end else begin
      case (state_q)
        Next:     if (pair_valid_i) state_q <= AskBox;
        AskBox:   if (read_ready_i) state_q <= AskPiece;
        AskPiece: if (read_ready_i) state_q <= Box;
        Box:      if (in_valid_i) state_q <= Piece;
        Piece:    if (in_valid_i) state_q <= Open;
        Open:     if (write_ready_i) state_q <= Row;
        Row:      if (out_ready_i) state_q <= Padding;
        default:  if (out_ready_i) state_q <= Next;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    if (pair_valid_i && pair_ready_o) pair_q <= pair_data_i;
    if (state_q == Box) box_q <= in_data_i[63:0];
    if (state_q == Piece) piece_q <= slope_of(in_data_i[32*pair_q.logit[9:8]+:32]);
    if (state_q == Open) score_q <= interpolate(piece_q, pair_q.logit[7:0]);
    if (start_i) begin
      rows_left_q <= rows_i;
      offset_q    <= last_row_i.offset;
    end else if (row_written) begin
      rows_left_q <= rows_left_q - 1'b1;
      offset_q    <= (offset_q == 0 ? last_row_i.plane_words : offset_q) - AddressBits'(2);
    end
  end

  quadring_assert_stable #(.Width($bits(body_i) + $bits(cursor_t))) u_assert_inputs_hold (
    .clk_i, .rst_ni, .when_i(state_q != Next), .value_i({body_i, last_row_i})
  );

  wire unused_fields = ^{body_i, last_row_i, pair_q, slot};

endmodule
