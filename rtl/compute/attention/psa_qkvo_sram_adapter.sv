// Binds Q, K, V and O to their fixed roles, and so restates a pass as a 1x1 convolution.
//
//   pass               activations   weights            destination
//   MAXIMUM, EXPONENT  Q             K, by column       workspace (EXPONENT only)
//   MIX                workspace     ones, V by row     O
//   PRODUCT            Q             K, by column       O
//
// It looks the three up, hands out the jobs that prefetch, and then keeps `planned_o` high and the
// band's jobs on the outputs until `issue_i`. The pass must not change before that.
`default_nettype none

module psa_qkvo_sram_adapter
  import quadring_pkg::*, compute_pkg::*;
(
  input  wire            clk_i,
  input  wire            rst_ni,
  input  wire            pass_valid_i,
  input  wire pass_job_t pass_job_i,
  output logic           lookup_valid_o,
  output lookup_t        lookup_request_o,
  input  wire            lookup_done_i,
  input  wire cursor_t   lookup_cursor_i,
  output logic           segment_valid_o,
  output segment_t       segment_data_o,
  output logic           tile_valid_o,
  input  wire            tile_ready_i,
  output tile_job_t      tile_job_o,
  output logic           weight_valid_o,
  input  wire            weight_ready_i,
  output weight_job_t    weight_job_o,
  output logic           parameter_valid_o,
  input  wire            parameter_ready_i,
  output parameter_job_t parameter_job_o,
  output logic           planned_o,
  input  wire            issue_i,
  output read_job_t      read_job_o,
  output softmax_job_t   softmax_job_o,
  output output_job_t    output_job_o,
  output dma_job_t       destination_job_o
);

  // Offsets from the UOP's first descriptor.
  localparam logic [DescriptorBits-1:0] Query = 0, Key = 1, Value = 2, Workspace = 3;
  localparam int unsigned QueryBits = $clog2(MaxQueries) + 1;

  typedef enum logic [2:0] {
    Idle, Activations, Tiles, Destination, Parameters, Weights, Stream, Planned
  } state_e;

  state_e state_q;
  attention_body_t body;
  cursor_t tiles_q, destination_q;
  logic [QueryBits-1:0] pixels_q;
  logic [RowBits-1:0] width_q;
  logic [TokenBits-1:0] last_token;
  logic [GroupBits-1:0] token_groups, input_groups, output_groups;
  // The weight buffer and the window walker count modulo 2**GroupBits, so they need no top bit.
  logic [GroupBits:0] sum_groups;
  logic [2:0] blocks;
  logic mix, writes_result;

  assign body          = pass_job_i.body;
  assign mix           = pass_job_i.kind == PassMix;
  assign writes_result = mix || pass_job_i.kind == PassProduct;
  assign last_token    = body.tokens - 1'b1;
  assign token_groups  = GroupBits'(last_token[TokenBits-1:$clog2(Lanes)]) + 1'b1;
  assign input_groups  = mix ? token_groups : body.key_groups;
  assign output_groups = mix ? body.value_groups : token_groups;
  assign sum_groups    = {1'b0, output_groups} + (GroupBits + 1)'(mix);
  assign blocks        = 3'((pixels_q - QueryBits'(1)) >> $clog2(BlockPixels)) + 1'b1;

  assign lookup_valid_o = state_q == Activations || state_q == Tiles || state_q == Destination;
  wire [DescriptorBits-1:0] source = {body.source_top, body.source};
  assign lookup_request_o.descriptor =
      state_q == Activations ? source + (mix ? Workspace : Query) :
      state_q == Tiles       ? source + (mix ? Value : Key) :
      writes_result          ? {body.destination_top, body.destination} : source + Workspace;
  assign lookup_request_o.group =
      state_q == Destination ? (writes_result ? pass_job_i.value_group : '0) :
      !mix                   ? pass_job_i.key_group :
      state_q == Tiles       ? pass_job_i.value_group : '0;
  assign lookup_request_o.row   = state_q == Tiles ? '0 : pass_job_i.row;
  assign lookup_request_o.frame = pass_job_i.frame;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Idle;
    end else begin
      case (state_q)
        Idle:        if (pass_valid_i) state_q <= Activations;
        Activations: if (lookup_done_i) state_q <= Tiles;
        Tiles:       if (lookup_done_i) state_q <= Destination;
        Destination: if (lookup_done_i) state_q <= Parameters;
        Parameters:  if (parameter_ready_i || !parameter_valid_o) state_q <= Weights;
        Weights:     if (weight_ready_i) state_q <= Stream;
        Stream:      if (tile_ready_i) state_q <= Planned;
        default:     if (issue_i) state_q <= Idle;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    if (lookup_done_i) begin
      if (state_q == Tiles) tiles_q <= lookup_cursor_i;
      if (state_q == Destination) destination_q <= lookup_cursor_i;
      if (state_q == Activations) begin
        width_q  <= RowBits'(lookup_cursor_i.shape.row_words);
        pixels_q <= QueryBits'(pass_job_i.rows) * QueryBits'(lookup_cursor_i.shape.row_words);
      end
    end
  end

  assign segment_valid_o            = state_q == Activations && lookup_done_i;
  assign segment_data_o.base        = lookup_cursor_i.base;
  assign segment_data_o.plane_words = lookup_cursor_i.plane_words;
  assign segment_data_o.offset      = lookup_cursor_i.offset;
  assign segment_data_o.row         = '0;
  assign segment_data_o.row_words   = lookup_cursor_i.shape.row_words;
  assign segment_data_o.groups      = input_groups;
  assign segment_data_o.upsample    = '0;
  assign segment_data_o.zero_point  = lookup_cursor_i.shape.zero_point;

  assign parameter_valid_o             = state_q == Parameters && pass_job_i.kind != PassMaximum;
  assign parameter_job_o.groups        = output_groups;
  assign parameter_job_o.use_table     = !writes_result;
  assign parameter_job_o.table_address = body.table_address;
  assign parameter_job_o.parameters    = !writes_result ? body.exponent_parameters :
      body.parameters + AddressBits'(pass_job_i.value_group) * AddressBits'(Lanes + 1);

  assign weight_valid_o          = state_q == Weights;
  assign weight_job_o.streamed   = 1'b1;
  assign weight_job_o.address    = '0;
  assign weight_job_o.tile_pairs = '0;
  assign weight_job_o.tiles      = 16'(input_groups);
  assign weight_job_o.blocks     = AddressBits'(blocks);
  assign weight_job_o.groups     = GroupBits'(sum_groups);

  assign tile_valid_o           = state_q == Stream;
  assign tile_job_o.values      = mix;
  assign tile_job_o.base        = tiles_q.base;
  assign tile_job_o.plane_words = tiles_q.plane_words;
  assign tile_job_o.offset      = tiles_q.offset;
  assign tile_job_o.groups      = mix ? body.value_groups : body.key_groups;
  assign tile_job_o.tokens      = body.tokens;
  assign tile_job_o.blocks      = blocks;

  // The reader sees the band as a whole tensor, which starts at the segment's offset.
  assign planned_o               = state_q == Planned;
  assign read_job_o.opcode       = OpcodeConv;
  assign read_job_o.window       = single_tap();
  assign read_job_o.top          = '0;
  assign read_job_o.rows         = pass_job_i.rows;
  assign read_job_o.width        = width_q;
  assign read_job_o.groups       = GroupBits'(sum_groups);
  assign read_job_o.segments     = 4'd1;
  assign read_job_o.input_height = pass_job_i.rows;
  assign read_job_o.input_width  = width_q;
  assign read_job_o.nine_taps    = 1'b0;
  assign read_job_o.block_rows   = '0;
  assign read_job_o.holds_factor = 1'b0;
  assign read_job_o.phase_shift  = '0;
  assign read_job_o.twice        = 1'b0;

  assign softmax_job_o.kind       = pass_job_i.kind;
  assign softmax_job_o.pixels     = pixels_q;
  assign softmax_job_o.groups     = sum_groups;
  assign softmax_job_o.last_lanes = last_token[$clog2(Lanes)-1:0];

  assign output_job_o.pixels              = AddressBits'(pixels_q);
  assign output_job_o.groups              = output_groups;
  assign output_job_o.use_table           = !writes_result;
  assign output_job_o.add_residual        = 1'b0;
  assign output_job_o.residual_zero_point = '0;
  assign output_job_o.wide                = destination_q.shape.wide;
  assign output_job_o.phase_shift         = '0;
  assign output_job_o.row_words           = '0;

  assign destination_job_o.base        = destination_q.base;
  assign destination_job_o.plane_words = destination_q.plane_words;
  assign destination_job_o.offset      = destination_q.offset;
  assign destination_job_o.words       = AddressBits'(pixels_q) << destination_q.shape.wide;
  assign destination_job_o.burst       = AddressBits'(pixels_q) << destination_q.shape.wide;
  assign destination_job_o.planes      = output_groups;

  quadring_assert_stable #(.Width($bits(pass_job_t))) u_assert_pass_holds (
    .clk_i, .rst_ni, .when_i(state_q != Idle), .value_i(pass_job_i)
  );

  wire unused_fields = ^{body, tiles_q, destination_q};

endmodule
