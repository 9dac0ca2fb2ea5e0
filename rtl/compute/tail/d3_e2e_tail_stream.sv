// Takes one band of a detector's head, anchor by anchor, into the replay store.
//
// Each anchor's class logits are copied to slot `spare_i` while their maximum is found. Its box is
// decoded to corners and stored as the slot's header, and then it is offered for ranking. An anchor
// takes four cycles more than its logits have words. The band's inputs must hold from `start_i`
// until `done_o`. It asks for its reads and writes as DMA jobs.
`default_nettype none

module d3_e2e_tail_stream
  import quadring_pkg::*, compute_pkg::*;
(
  input  wire                   clk_i,
  input  wire                   rst_ni,
  input  wire                   start_i,
  input  wire tail_body_t       body_i,
  input  wire  [RowBits-1:0]    row_i,
  input  wire  [RowBits-1:0]    rows_i,
  input  wire cursor_t          classes_i,
  input  wire cursor_t          boxes_i,
  output logic                  done_o,
  output logic                  read_valid_o,
  input  wire                   read_ready_i,
  output dma_job_t              read_job_o,
  input  wire                   in_valid_i,
  output logic                  in_ready_o,
  input  wire  [WordBits-1:0]   in_data_i,
  input  wire                   in_last_i,
  output logic                  write_valid_o,
  input  wire                   write_ready_i,
  output dma_job_t              write_job_o,
  output logic                  out_valid_o,
  input  wire                   out_ready_i,
  output logic [WordBits-1:0]   out_data_o,
  input  wire  [RankBits-1:0]   spare_i,
  output logic                  anchor_valid_o,
  input  wire                   anchor_ready_i,
  output logic [AnchorBits-1:0] anchor_number_o,
  output logic [15:0]           anchor_best_o
);

  localparam logic [15:0] Lowest = 16'h8000;

  // The reads run ahead of the anchors: a pixel's logits, then the first word of its box.

  logic [AddressBits-1:0] anchors, reads_left_q, class_offset_q, box_offset_q;
  logic [RowBits-1:0] width;
  logic reading_box_q;

  function automatic logic [AddressBits-1:0] next_pixel(input logic [AddressBits-1:0] offset,
                                                        input logic [AddressBits-1:0] words);
    next_pixel = offset + AddressBits'(2) == words ? '0 : offset + AddressBits'(2);
  endfunction

  assign width   = classes_i.shape.row_words[RowBits:1];
  assign anchors = AddressBits'(rows_i) * AddressBits'(width);

  assign read_valid_o           = reads_left_q != 0;
  assign read_job_o.base        = reading_box_q ? boxes_i.base : classes_i.base;
  assign read_job_o.plane_words = reading_box_q ? boxes_i.plane_words : classes_i.plane_words;
  assign read_job_o.offset      = reading_box_q ? box_offset_q : class_offset_q;
  assign read_job_o.words       = reading_box_q ? AddressBits'(1) : AddressBits'(2);
  assign read_job_o.burst       = reading_box_q ? AddressBits'(1) : AddressBits'(2);
  assign read_job_o.planes      = reading_box_q ? GroupBits'(1) : classes_i.shape.groups;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      reads_left_q   <= '0;
      reading_box_q  <= 1'b0;
      class_offset_q <= '0;
      box_offset_q   <= '0;
    end else if (start_i) begin
      reads_left_q   <= anchors;
      class_offset_q <= classes_i.offset;
      box_offset_q   <= boxes_i.offset;
    end else if (read_valid_o && read_ready_i) begin
      reading_box_q <= !reading_box_q;
      if (reading_box_q) begin
        reads_left_q   <= reads_left_q - 1'b1;
        class_offset_q <= next_pixel(class_offset_q, classes_i.plane_words);
        box_offset_q   <= next_pixel(box_offset_q, boxes_i.plane_words);
      end
    end
  end

  // The anchors.

  typedef enum logic [2:0] {Idle, Open, Logits, Box, Header, Offer} state_e;

  state_e state_q;
  slot_header_t header_q;
  logic [AddressBits-1:0] anchors_left_q;
  logic [RowBits-1:0] columns_left_q;
  logic [ClassBits-1:0] classes_left_q;
  logic [14:0] x_q, y_q;
  logic [15:0] low_best_q, high_best_q;  // of each half of a word
  logic take, offered;

  function automatic logic [15:0] larger(input logic signed [15:0] a, input logic signed [15:0] b);
    larger = a > b ? a : b;
  endfunction

  // A lane past the last class cannot win.
  function automatic logic [31:0] logit(input logic [2:0] lane);
    logit = 32'($signed(classes_left_q[ClassBits-1:3] != 0 || classes_left_q[2:0] > lane ?
                        in_data_i[16*lane+:16] : Lowest));
  endfunction

  // Left and top lie before the anchor, right and bottom after it.
  function automatic logic [15:0] corner(input logic [1:0] side);
    logic signed [17:0] distance, position;
    distance = 18'($signed(in_data_i[16*side+:16]));
    position = $signed(18'(side[0] ? y_q : x_q)) + (side[1] ? distance : -distance);
    corner   = position > 18'sd32767 ? 16'h7fff : position[15:0];
  endfunction

  assign write_valid_o   = state_q == Open;
  assign write_job_o     = slot_job(body_i.store, body_i.classes, spare_i, 1'b1);
  assign out_valid_o     = state_q == Header || (state_q == Logits && in_valid_i);
  assign out_data_o      = state_q == Header ? WordBits'(header_q) : in_data_i;
  assign in_ready_o      = state_q == Box || (state_q == Logits && out_ready_i);
  assign take            = in_valid_i && in_ready_o;
  assign anchor_valid_o  = state_q == Offer;
  assign anchor_number_o = header_q.anchor;
  assign anchor_best_o   = header_q.best;
  assign offered         = anchor_valid_o && anchor_ready_i;
  assign done_o          = offered && anchors_left_q == 1;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Idle;
    end else begin
      case (state_q)
        Idle:    if (start_i) state_q <= Open;
        Open:    if (write_ready_i) state_q <= Logits;
        Logits:  if (take && in_last_i) state_q <= Box;
        Box:     if (take) state_q <= Header;
        Header:  if (out_ready_i) state_q <= Offer;
        default: if (done_o) state_q <= Idle; else if (offered) state_q <= Open;
      endcase
    end
  end

  // These load while idle. With `start_i` as their enable, Yosys would share their multipliers with
  // the ranking's, behind a slow select.
  always_ff @(posedge clk_i) begin
    if (state_q == Idle) begin
      anchors_left_q  <= anchors;
      columns_left_q  <= width;
      header_q.anchor <= body_i.first_anchor;
      x_q             <= body_i.origin;
      y_q             <= body_i.origin + 15'(row_i) * body_i.step;
    end else if (offered) begin
      anchors_left_q  <= anchors_left_q - 1'b1;
      columns_left_q  <= columns_left_q == 1 ? width : columns_left_q - 1'b1;
      header_q.anchor <= header_q.anchor + 1'b1;
      x_q             <= columns_left_q == 1 ? body_i.origin : x_q + body_i.step;
      if (columns_left_q == 1) y_q <= y_q + body_i.step;
    end

    if (state_q == Open) begin
      classes_left_q <= body_i.classes;
      low_best_q     <= Lowest;
      high_best_q    <= Lowest;
      header_q.best  <= Lowest;
    end else if (take) begin
      // A word's maximum joins the anchor's one word later.
      header_q.best <= larger(header_q.best, larger(low_best_q, high_best_q));
      if (state_q == Box) begin
        header_q.box <= {corner(2'd3), corner(2'd2), corner(2'd1), corner(2'd0)};
      end else begin
        classes_left_q <= classes_left_q[ClassBits-1:3] != 0 ? classes_left_q - ClassBits'(8) : '0;
        low_best_q     <= 16'(largest(logit(0), logit(1), logit(2), logit(3)));
        high_best_q    <= 16'(largest(logit(4), logit(5), logit(6), logit(7)));
      end
    end
  end

  quadring_assert_stable #(.Width($bits(body_i) + 2 * $bits(cursor_t))) u_assert_band_holds (
    .clk_i, .rst_ni, .when_i(state_q != Idle), .value_i({body_i, classes_i, boxes_i})
  );

  wire unused_fields = ^{body_i, classes_i, boxes_i};

endmodule
