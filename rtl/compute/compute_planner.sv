// Resolves the compute queue's head UOP into the jobs of the engine's parts.
//
// Work starts as soon as the UOP is at the head, while the one before it still runs: descriptor
// lookups first, then the jobs that prefetch constants. `planned_o` then stays high, and the band's
// jobs stay on the outputs, until `issue_i`. The UOP must not change before that. A band that is
// normalised is read twice, so its weights have two jobs.
`default_nettype none

module compute_planner
  import quadring_pkg::*, compute_pkg::*;
#(
  localparam int unsigned SegmentBits = $clog2(MaxSegments)
) (
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    head_valid_i,
  input  wire uop_t              head_uop_i,
  input  wire  [FrameBits-1:0]   head_frame_i,
  output logic                   lookup_valid_o,
  output lookup_t                lookup_request_o,
  input  wire                    lookup_done_i,
  input  wire cursor_t           lookup_cursor_i,
  output logic                   segment_valid_o,
  output logic [SegmentBits-1:0] segment_index_o,
  output segment_t               segment_data_o,
  output logic                   weight_valid_o,
  input  wire                    weight_ready_i,
  output weight_job_t            weight_job_o,
  output logic                   parameter_valid_o,
  input  wire                    parameter_ready_i,
  output parameter_job_t         parameter_job_o,
  output logic                   planned_o,
  input  wire                    issue_i,
  output read_job_t              read_job_o,
  output norm_t                  norm_o,  // if the read job has `twice`
  output output_job_t            output_job_o,
  output dma_job_t               residual_job_o,
  output dma_job_t               destination_job_o
);

  typedef enum logic [2:0] {
    Idle, Destination, Residual, Upsampling, Source, Parameters, Weights, Planned
  } state_e;

  state_e state_q;
  compute_body_t body;
  cursor_t destination_q, residual_q;
  logic [SegmentBits-1:0] segment_q;
  logic [RowBits+1:0] top_q;
  logic [RowBits-1:0] first_row, source_row_q, input_height_q, input_width_q, width, row_length_q;
  logic [AddressBits-1:0] pixels_q, words, area;
  // A block has a power of two of items, which are pixels or pieces of rows.
  logic [AddressBits-1:0] last_item_q;
  logic [4:0] items_shift_q;
  logic [3:0] block_shift_q;
  logic [PhaseBits-1:0] phase_shift_q;
  logic located, last_segment, is_window, has_phases, nine_taps_q, ends_in_broadcast_q;
  logic is_norm, first_of_two_q;
  logic [3:0] segments;

  // A broadcast tensor has no edge.
  function automatic logic [RowBits-1:0] upsampled(input logic [RowBits-1:0] extent);
    upsampled = 32'(lookup_cursor_i.shape.upsample) >= RowBits ? '1 :
                extent << lookup_cursor_i.shape.upsample;
  endfunction

  // A depthwise block has a power of two of rows, so that blocks can be counted with a shift.
  function automatic logic [3:0] block_shift(input logic [RowBits-1:0] columns);
    block_shift = '0;
    for (int shift = 1; shift <= $clog2(Accumulators); shift++) begin
      if (32'(columns) <= Accumulators >> shift) block_shift = 4'(shift);
    end
  endfunction

  assign body         = head_uop_i.body[$bits(compute_body_t)-1:0];
  assign first_row    = top_q[RowBits+1] ? '0 : top_q[RowBits-1:0];
  assign width        = RowBits'(destination_q.shape.row_words >> destination_q.shape.wide);
  assign words        = pixels_q << destination_q.shape.wide;
  assign is_window    = head_uop_i.opcode == OpcodeDepthwiseWindow;
  assign is_norm      = head_uop_i.opcode == OpcodeDepthwise && 32'(body.segments) == NormSegments;
  assign segments     = is_norm ? 4'd1 : body.segments;
  assign has_phases   = head_uop_i.opcode == OpcodeConv || head_uop_i.opcode == OpcodeDepthwise;
  // One multiplier counts the band's pixels, and then the blocks of rows that need several each.
  assign area         = AddressBits'(head_uop_i.rows) * AddressBits'(row_length_q);
  assign last_segment = 4'(segment_q) + 1'b1 == segments;
  // A source is first looked up as if it were not upsampled. If it is, it is looked up again.
  assign located      = lookup_done_i && (state_q == Source ||
                        (state_q == Upsampling && lookup_cursor_i.shape.upsample == 0));

  assign lookup_valid_o = state_q == Destination || state_q == Residual ||
                          state_q == Upsampling || state_q == Source;
  assign lookup_request_o.descriptor =
      state_q == Destination ? {body.destination_top, body.destination} :
      state_q == Residual    ? {body.residual_top, body.residual} :
                               {body.source_top, body.source} + DescriptorBits'(segment_q);
  assign lookup_request_o.row =
      state_q == Upsampling ? first_row : state_q == Source ? source_row_q : head_uop_i.row;
  assign lookup_request_o.frame = head_frame_i;
  assign lookup_request_o.group = '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Idle;
    end else begin
      case (state_q)
        Idle:        if (head_valid_i) state_q <= Destination;
        Destination: if (lookup_done_i) begin
          if (body.add_residual) state_q <= Residual;
          else state_q <= Upsampling;
        end
        Residual:    if (lookup_done_i) state_q <= Upsampling;
        Upsampling, Source: if (lookup_done_i) begin
          if (!located) state_q <= Source;
          else if (last_segment) state_q <= Parameters;
          else state_q <= Upsampling;
        end
        Parameters:  if (parameter_ready_i) state_q <= Weights;
        Weights:     if ((weight_ready_i && !first_of_two_q) || !weight_valid_o) state_q <= Planned;
        default:     if (issue_i) state_q <= Idle;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    if (state_q == Idle) begin
      segment_q      <= '0;
      first_of_two_q <= is_norm;
      if (is_norm) top_q <= (RowBits + 2)'(head_uop_i.row);
      else top_q <= (RowBits + 2)'(head_uop_i.row) * (RowBits + 2)'(body.window.stride_h) -
                    (RowBits + 2)'(body.window.pad_top);
    end
    if (weight_valid_o && weight_ready_i) first_of_two_q <= 1'b0;
    if (lookup_done_i) begin
      if (state_q == Destination) begin
        destination_q <= lookup_cursor_i;
        phase_shift_q <= has_phases ? PhaseBits'(lookup_cursor_i.shape.upsample) : '0;
      end
      if (state_q == Residual) residual_q <= lookup_cursor_i;
      source_row_q <= first_row >> lookup_cursor_i.shape.upsample;
    end
    if (lookup_valid_o) begin
      row_length_q  <= located && last_segment ? ((width - 1'b1) >> $clog2(Accumulators)) + 1'b1
                                               : width;
      pixels_q      <= area;
      block_shift_q <= block_shift(width);
      nine_taps_q   <= is_window && body.window.kernel_h == 3 && body.window.kernel_w == 3 &&
                       32'(width) <= (body.window.stride_w[1] ? LineWords / 2 - 1 : LineWords - 2);
    end
    if (state_q == Parameters) begin
      last_item_q   <= nine_taps_q ? '0 : (is_window ? area : pixels_q) - 1'b1;
      items_shift_q <= is_window ? 5'(block_shift_q) :
                                   5'($clog2(BlockPixels)) + 5'({phase_shift_q, 1'b0});
    end
    if (located) begin
      segment_q           <= segment_q + 1'b1;
      ends_in_broadcast_q <= 32'(lookup_cursor_i.shape.upsample) >= RowBits;
      if (segment_q == 0) begin
        input_height_q <= upsampled(lookup_cursor_i.shape.height);
        input_width_q  <= upsampled(RowBits'(lookup_cursor_i.shape.row_words));
      end
    end
  end

  assign segment_valid_o            = located;
  assign segment_index_o            = segment_q;
  assign segment_data_o.base        = lookup_cursor_i.base;
  assign segment_data_o.plane_words = lookup_cursor_i.plane_words;
  assign segment_data_o.offset      = lookup_cursor_i.offset;
  assign segment_data_o.row         = lookup_request_o.row;
  assign segment_data_o.row_words   = lookup_cursor_i.shape.row_words;
  assign segment_data_o.groups      = lookup_cursor_i.shape.groups;
  assign segment_data_o.upsample    = lookup_cursor_i.shape.upsample;
  assign segment_data_o.zero_point  = lookup_cursor_i.shape.zero_point;

  assign parameter_valid_o             = state_q == Parameters;
  assign parameter_job_o.parameters    = body.parameters;
  assign parameter_job_o.groups        = destination_q.shape.groups;
  assign parameter_job_o.use_table     = body.use_table;
  assign parameter_job_o.table_address = body.table_address;

  assign weight_valid_o          = state_q == Weights && head_uop_i.opcode < OpcodeMax;
  assign weight_job_o.streamed   = 1'b0;
  assign weight_job_o.address    = body.weights;
  assign weight_job_o.tiles      = body.tiles;
  assign weight_job_o.groups     = destination_q.shape.groups << 2 * phase_shift_q;
  assign weight_job_o.tile_pairs =
      head_uop_i.opcode == OpcodeDepthwise ? 4'(TapTileWords / 2) :
      nine_taps_q                          ? 4'(WindowTileWords / 2) : 4'(ConvTileWords / 2);
  assign weight_job_o.blocks     = (last_item_q >> items_shift_q) + 1'b1;

  assign planned_o               = state_q == Planned;
  assign norm_o                  = body.window;
  assign read_job_o.twice        = is_norm;
  assign read_job_o.opcode       = head_uop_i.opcode;
  assign read_job_o.window       = is_norm ? single_tap() : body.window;
  assign read_job_o.top          = top_q;
  assign read_job_o.rows         = head_uop_i.rows >> phase_shift_q;
  assign read_job_o.width        = width >> phase_shift_q;
  assign read_job_o.groups       = destination_q.shape.groups;
  assign read_job_o.segments     = segments;
  assign read_job_o.input_height = input_height_q;
  assign read_job_o.input_width  = input_width_q;
  assign read_job_o.phase_shift  = phase_shift_q;
  assign read_job_o.nine_taps    = nine_taps_q;
  assign read_job_o.block_rows   = nine_taps_q ? head_uop_i.rows : RowBits'(1) << block_shift_q;
  // The factor is read with a group's first pixel, so that pixel must not be padding.
  assign read_job_o.holds_factor = head_uop_i.opcode == OpcodeProduct && ends_in_broadcast_q &&
                                   body.window.pad_top == 0 && body.window.pad_left == 0;

  assign output_job_o.pixels              = pixels_q;
  assign output_job_o.groups              = destination_q.shape.groups;
  assign output_job_o.use_table           = body.use_table;
  assign output_job_o.add_residual        = body.add_residual;
  assign output_job_o.residual_zero_point = body.add_residual ? residual_q.shape.zero_point : '0;
  assign output_job_o.wide                = destination_q.shape.wide;
  assign output_job_o.phase_shift         = phase_shift_q;
  assign output_job_o.row_words           = destination_q.shape.row_words;

  assign residual_job_o.base        = residual_q.base;
  assign residual_job_o.plane_words = residual_q.plane_words;
  assign residual_job_o.offset      = residual_q.offset;
  assign residual_job_o.words       = pixels_q;
  assign residual_job_o.burst       = pixels_q;
  assign residual_job_o.planes      = destination_q.shape.groups;

  assign destination_job_o.base        = destination_q.base;
  assign destination_job_o.plane_words = destination_q.plane_words;
  assign destination_job_o.offset      = destination_q.offset;
  assign destination_job_o.words       = words;
  assign destination_job_o.burst       = words;
  assign destination_job_o.planes      = destination_q.shape.groups;

  quadring_assert_stable #(.Width($bits(uop_t))) u_assert_uop_holds (
    .clk_i, .rst_ni, .when_i(state_q != Idle), .value_i(head_uop_i)
  );

  wire unused_fields = ^{head_uop_i, body.tag, destination_q, residual_q};

endmodule
