// Executes the compute queue: reads a band's windows, reduces them, requantises and writes back.
//
//   planner -> window_reader -> conv_w8a8_banked_engine or vector_unit -> FIFO -> output_stage
//
// The head UOP is planned and its constants are prefetched while earlier ones run; it touches no
// activation before it is issued. Bands complete in order, each with a pulse on `done_o`. SRAM read
// ports, in falling priority: activations, two for weights, residual, parameters.
`default_nettype none

module compute_engine
  import quadring_pkg::*;
(
  input  wire                         clk_i,
  input  wire                         rst_ni,
  output logic                        ready_o,
  input  wire                         head_valid_i,
  input  wire uop_t                   head_uop_i,
  input  wire  [FrameBits-1:0]        head_frame_i,
  input  wire                         issue_valid_i,
  output logic                        issue_ready_o,
  output logic                        done_o,
  output logic                        lookup_valid_o,
  output lookup_t                     lookup_request_o,
  input  wire                         lookup_done_i,
  input  wire cursor_t                lookup_cursor_i,
  output logic [4:0]                  read_req_o,
  output logic [4:0][AddressBits-1:0] read_addr_o,
  input  wire  [4:0]                  read_gnt_i,
  input  wire  [4:0]                  read_rvalid_i,
  input  wire  [4:0][WordBits-1:0]    read_rdata_i,
  output logic                        write_req_o,
  output logic [AddressBits-1:0]      write_addr_o,
  output logic [WordBits-1:0]         write_wdata_o,
  input  wire                         write_gnt_i,
  input  wire  [7:0]                  profile_tag_i,
  output logic [31:0]                 profile_cycles_o,
  output logic [31:0]                 profile_beats_o
);

  localparam int unsigned SumsDepth = BlockPixels;
  localparam int unsigned SumsInFlight = 8;

  logic segment_valid, planned, issue, reader_ready, band_room;
  logic planned_weights_valid, planned_weights_ready, weights_valid, weights_ready;
  logic planned_prefetch_valid, planned_prefetch_ready, prefetch_valid, prefetch_ready;
  logic band_valid, band_ready;
  logic [$clog2(MaxSegments)-1:0] segment_index;
  segment_t segment;
  read_job_t read_job;
  weight_job_t planned_weights, weights;
  parameter_job_t planned_prefetch, prefetch;
  output_job_t planned_band, band;
  dma_job_t planned_residual, planned_destination, residual, destination;
  compute_body_t body;

  assign body          = head_uop_i.body[$bits(compute_body_t)-1:0];
  assign issue_ready_o = ready_o && planned && reader_ready && band_room;
  assign issue         = issue_valid_i && issue_ready_o;

  compute_planner planner (
    .clk_i, .rst_ni, .head_valid_i, .head_uop_i, .head_frame_i,
    .lookup_valid_o, .lookup_request_o, .lookup_done_i, .lookup_cursor_i,
    .segment_valid_o(segment_valid), .segment_index_o(segment_index), .segment_data_o(segment),
    .weight_valid_o(planned_weights_valid), .weight_ready_i(planned_weights_ready),
    .weight_job_o(planned_weights),
    .parameter_valid_o(planned_prefetch_valid), .parameter_ready_i(planned_prefetch_ready),
    .parameter_job_o(planned_prefetch),
    .planned_o(planned), .issue_i(issue), .read_job_o(read_job), .output_job_o(planned_band),
    .residual_job_o(planned_residual), .destination_job_o(planned_destination)
  );

  /* verilator lint_off PINCONNECTEMPTY */
  stream_fifo #(.Width($bits(weight_job_t)), .Depth(2)) weight_jobs (
    .clk_i, .rst_ni,
    .in_valid_i(planned_weights_valid), .in_ready_o(planned_weights_ready),
    .in_data_i(planned_weights),
    .out_valid_o(weights_valid), .out_ready_i(weights_ready), .out_data_o(weights), .level_o()
  );

  stream_fifo #(.Width($bits(parameter_job_t)), .Depth(2)) prefetch_jobs (
    .clk_i, .rst_ni,
    .in_valid_i(planned_prefetch_valid), .in_ready_o(planned_prefetch_ready),
    .in_data_i(planned_prefetch),
    .out_valid_o(prefetch_valid), .out_ready_i(prefetch_ready), .out_data_o(prefetch), .level_o()
  );

  stream_fifo #(.Width($bits(output_job_t) + 2 * $bits(dma_job_t)), .Depth(2)) band_jobs (
    .clk_i, .rst_ni,
    .in_valid_i(issue), .in_ready_o(band_room),
    .in_data_i({planned_band, planned_residual, planned_destination}),
    .out_valid_o(band_valid), .out_ready_i(band_ready),
    .out_data_o({band, residual, destination}), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  logic beat_valid, beat_ready, tile_valid, tile_ready;
  logic [WordBits-1:0] beat_data;
  beat_tag_t beat_tag;
  logic [Lanes-1:0][WordBits-1:0] tile;

  window_reader reader (
    .clk_i, .rst_ni,
    .segment_valid_i(segment_valid), .segment_index_i(segment_index), .segment_data_i(segment),
    .job_valid_i(issue), .job_ready_o(reader_ready), .job_i(read_job),
    .sram_req_o(read_req_o[0]), .sram_addr_o(read_addr_o[0]), .sram_gnt_i(read_gnt_i[0]),
    .sram_rvalid_i(read_rvalid_i[0]), .sram_rdata_i(read_rdata_i[0]),
    .beat_valid_o(beat_valid), .beat_ready_i(beat_ready),
    .beat_data_o(beat_data), .beat_tag_o(beat_tag)
  );

  weight_buffer weight_buffer (
    .clk_i, .rst_ni, .job_valid_i(weights_valid), .job_ready_o(weights_ready), .job_i(weights),
    .sram_req_o(read_req_o[2:1]), .sram_addr_o(read_addr_o[2:1]), .sram_gnt_i(read_gnt_i[2:1]),
    .sram_rvalid_i(read_rvalid_i[2:1]), .sram_rdata_i(read_rdata_i[2:1]),
    .tile_valid_o(tile_valid), .tile_ready_i(tile_ready), .tile_data_o(tile)
  );

  logic for_array, array_ready, array_busy, array_valid, vector_ready, vector_valid;
  logic sums_room, sums_valid, sums_ready;
  logic [$clog2(SumsDepth):0] sums_level;
  logic [32*Lanes-1:0] array_sums, vector_sums, sums;

  assign for_array    = beat_tag.opcode < OpcodeMax;
  assign sums_room    = 32'(sums_level) < SumsDepth - SumsInFlight;
  // The vector unit's pipeline is the shorter one, and must not overtake the array's.
  assign vector_ready = sums_room && !array_busy;
  assign beat_ready   = for_array ? array_ready : vector_ready;

  conv_w8a8_banked_engine convolution (
    .clk_i, .rst_ni,
    .beat_valid_i(beat_valid && for_array), .beat_ready_o(array_ready),
    .beat_data_i(beat_data), .beat_tag_i(beat_tag),
    .tile_valid_i(tile_valid), .tile_ready_o(tile_ready), .tile_data_i(tile),
    .result_room_i(sums_room), .result_valid_o(array_valid), .result_data_o(array_sums),
    .busy_o(array_busy)
  );

  vector_unit vector_unit (
    .clk_i, .rst_ni,
    .beat_valid_i(beat_valid && !for_array && vector_ready),
    .beat_data_i(beat_data), .beat_tag_i(beat_tag),
    .result_valid_o(vector_valid), .result_data_o(vector_sums)
  );

  /* verilator lint_off PINCONNECTEMPTY */
  ram_fifo #(.Width(32 * Lanes), .Depth(SumsDepth)) finished_sums (
    .clk_i, .rst_ni,
    .in_valid_i(array_valid || vector_valid), .in_ready_o(),
    .in_data_i(vector_valid ? vector_sums : array_sums),
    .out_valid_o(sums_valid), .out_ready_i(sums_ready), .out_data_o(sums), .level_o(sums_level)
  );
  /* verilator lint_on PINCONNECTEMPTY */

  output_stage output_stage (
    .clk_i, .rst_ni,
    .prefetch_valid_i(prefetch_valid), .prefetch_ready_o(prefetch_ready), .prefetch_job_i(prefetch),
    .band_valid_i(band_valid), .band_ready_o(band_ready), .band_job_i(band),
    .band_residual_i(residual), .band_destination_i(destination),
    .sums_valid_i(sums_valid), .sums_ready_o(sums_ready), .sums_data_i(sums),
    .residual_req_o(read_req_o[3]), .residual_addr_o(read_addr_o[3]),
    .residual_gnt_i(read_gnt_i[3]),
    .residual_rvalid_i(read_rvalid_i[3]), .residual_rdata_i(read_rdata_i[3]),
    .parameter_req_o(read_req_o[4]), .parameter_addr_o(read_addr_o[4]),
    .parameter_gnt_i(read_gnt_i[4]),
    .parameter_rvalid_i(read_rvalid_i[4]), .parameter_rdata_i(read_rdata_i[4]),
    .write_req_o, .write_addr_o, .write_wdata_o, .write_gnt_i, .done_o
  );

  layer_profiler profiler (
    .clk_i, .rst_ni, .ready_o,
    .issue_i(issue), .issue_tag_i(body.tag),
    .beat_i(beat_valid && beat_ready), .beat_job_end_i(beat_tag.job_end), .done_i(done_o),
    .select_i(profile_tag_i), .cycles_o(profile_cycles_o), .beats_o(profile_beats_o)
  );

  wire unused_fields = ^{body};

endmodule
