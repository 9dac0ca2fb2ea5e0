// Executes the compute queue: reads a band's windows, reduces them, requantises and writes back.
//
//   planner -> window_reader -> conv_w8a8_banked_engine or vector_unit -> FIFO -> output_stage
//
// The head UOP is planned and its constants are prefetched while earlier ones run; it touches no
// activation before it is issued. Bands complete in order, each with a pulse on `done_o`. SRAM read
// ports, in falling priority: activations, two for weights, residual, parameters, upper rows.
// An ATTENTION UOP has the engine to itself: `psa_kernel` then plans in the planner's place, and
// reads its keys and values through the last port. The sums of a band that is normalised go through
// `normalizer` on their way from the FIFO.
`default_nettype none

module compute_engine
  import quadring_pkg::*;
(
  input  wire                         clk_i,
  input  wire                         rst_ni,
  input  wire write_permit_t          permit_i,
  output logic                        refused_o,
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
  output logic [5:0]                  read_req_o,
  output logic [5:0][AddressBits-1:0] read_addr_o,
  input  wire  [5:0]                  read_gnt_i,
  input  wire  [5:0]                  read_rvalid_i,
  input  wire  [5:0][WordBits-1:0]    read_rdata_i,
  output logic                        write_req_o,
  output logic [AddressBits-1:0]      write_addr_o,
  output logic [WordBits-1:0]         write_wdata_o,
  input  wire                         write_gnt_i,
  output logic                        beat_o,       // the array or the vector unit takes a word
  output logic                        last_beat_o,  // and that would be its UOP's last
  input  wire ram_request_t           ram_i,
  output ram_response_t               ram_o
);

  localparam int unsigned SumsDepth = BlockPixels;
  // Sums that may still arrive once there is no room, and spare places beyond those.
  localparam int unsigned SumsInFlight = 8, SumsMargin = 2;

  // What a planner hands the engine's parts.
  typedef struct packed {
    logic                           lookup_valid;
    lookup_t                        lookup;
    logic                           segment_valid;
    logic [$clog2(MaxSegments)-1:0] segment_index;
    segment_t                       segment;
    logic                           weights_valid;
    weight_job_t                    weights;
    logic                           prefetch_valid;
    parameter_job_t                 prefetch;
    read_job_t                      read;
    output_job_t                    band;
    dma_job_t                       destination;
  } plan_t;

  plan_t ordinary, attention, plan;
  logic planned, issue, band_issue, pass_issue, pass_writes, reader_ready, band_room, band_done;
  logic is_attention, attending, attention_ready, attention_finishing, attention_done;
  logic weights_room, weights_valid, weights_ready, prefetch_room, prefetch_valid, prefetch_ready;
  logic band_valid, band_ready, band_normalizes;
  logic [2:0] open_bands_q;
  weight_job_t weights;
  parameter_job_t prefetch;
  output_job_t band;
  dma_job_t planned_residual, residual, destination;
  norm_t planned_norm, norm;
  ram_response_t attention_ram, array_ram, sums_ram, norm_ram, tables_ram;

  assign ram_o            = attention_ram | array_ram | sums_ram | norm_ram | tables_ram;
  assign is_attention     = head_valid_i && head_uop_i.opcode == OpcodeAttention;
  assign issue_ready_o    = is_attention ? attention_ready && open_bands_q == 0
                                         : planned && reader_ready && band_room;
  assign issue            = issue_valid_i && issue_ready_o;
  assign band_issue       = issue && !is_attention;
  assign attending        = !attention_ready;
  assign plan             = attending ? attention : ordinary;
  assign lookup_valid_o   = plan.lookup_valid;
  assign lookup_request_o = plan.lookup;
  assign done_o           = attending ? attention_done : band_done;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) open_bands_q <= '0;
    else open_bands_q <= open_bands_q + 3'(band_issue) - 3'(band_done && !attending);
  end

  compute_planner planner (
    .clk_i, .rst_ni,
    .head_valid_i(head_valid_i && !is_attention && !attending), .head_uop_i, .head_frame_i,
    .lookup_valid_o(ordinary.lookup_valid), .lookup_request_o(ordinary.lookup),
    .lookup_done_i(lookup_done_i && !attending), .lookup_cursor_i,
    .segment_valid_o(ordinary.segment_valid), .segment_index_o(ordinary.segment_index),
    .segment_data_o(ordinary.segment),
    .weight_valid_o(ordinary.weights_valid), .weight_ready_i(weights_room),
    .weight_job_o(ordinary.weights),
    .parameter_valid_o(ordinary.prefetch_valid), .parameter_ready_i(prefetch_room),
    .parameter_job_o(ordinary.prefetch),
    .planned_o(planned), .issue_i(band_issue), .read_job_o(ordinary.read),
    .output_job_o(ordinary.band), .residual_job_o(planned_residual),
    .destination_job_o(ordinary.destination), .norm_o(planned_norm)
  );

  logic word_valid, word_ready, word_column, word_last;
  logic sums_valid, sums_ready, logits_ready, softened_valid;
  logic finished_valid, finished_ready, norm_idle, values_ready, normal_valid;
  logic [WordBits-1:0] word;
  logic [32*Lanes-1:0] sums, softened, normal;
  logic key_req, upper_req;
  logic [AddressBits-1:0] key_addr, upper_addr;

  assign read_req_o[5]           = key_req || upper_req;
  assign read_addr_o[5]          = attending ? key_addr : upper_addr;
  assign attention.segment_index = '0;
  assign sums_ready              = attending ? logits_ready :
                                   norm_idle ? finished_ready : values_ready;
  assign finished_valid          = attending ? softened_valid :
                                   norm_idle ? sums_valid : normal_valid;

  psa_kernel attention_kernel (
    .clk_i, .rst_ni, .ram_i, .ram_o(attention_ram),
    .start_valid_i(issue && is_attention), .start_ready_o(attention_ready),
    .start_uop_i(head_uop_i), .start_frame_i(head_frame_i),
    .finishing_o(attention_finishing), .done_o(attention_done),
    .lookup_valid_o(attention.lookup_valid), .lookup_request_o(attention.lookup),
    .lookup_done_i(lookup_done_i && attending), .lookup_cursor_i,
    .segment_valid_o(attention.segment_valid), .segment_data_o(attention.segment),
    .weight_valid_o(attention.weights_valid), .weight_ready_i(weights_room),
    .weight_job_o(attention.weights),
    .parameter_valid_o(attention.prefetch_valid), .parameter_ready_i(prefetch_room),
    .parameter_job_o(attention.prefetch),
    .engine_ready_i(reader_ready && band_room), .issue_o(pass_issue), .writes_o(pass_writes),
    .read_job_o(attention.read), .output_job_o(attention.band),
    .destination_job_o(attention.destination), .written_i(band_done && attending),
    .sram_req_o(key_req), .sram_addr_o(key_addr), .sram_gnt_i(read_gnt_i[5] && attending),
    .sram_rvalid_i(read_rvalid_i[5] && attending), .sram_rdata_i(read_rdata_i[5]),
    .word_valid_o(word_valid), .word_ready_i(word_ready), .word_data_o(word),
    .word_column_o(word_column), .word_last_o(word_last),
    .in_valid_i(sums_valid), .in_ready_o(logits_ready), .in_data_i(sums),
    .out_valid_o(softened_valid), .out_ready_i(finished_ready), .out_data_o(softened)
  );

  /* verilator lint_off PINCONNECTEMPTY */
  stream_fifo #(.Width($bits(weight_job_t)), .Depth(2)) weight_jobs (
    .clk_i, .rst_ni,
    .in_valid_i(plan.weights_valid), .in_ready_o(weights_room), .in_data_i(plan.weights),
    .out_valid_o(weights_valid), .out_ready_i(weights_ready), .out_data_o(weights), .level_o()
  );

  stream_fifo #(.Width($bits(parameter_job_t)), .Depth(2)) prefetch_jobs (
    .clk_i, .rst_ni,
    .in_valid_i(plan.prefetch_valid), .in_ready_o(prefetch_room), .in_data_i(plan.prefetch),
    .out_valid_o(prefetch_valid), .out_ready_i(prefetch_ready), .out_data_o(prefetch), .level_o()
  );

  stream_fifo #(
    .Width($bits(output_job_t) + 2 * $bits(dma_job_t) + $bits(norm_t) + 1), .Depth(2)
  ) band_jobs (
    .clk_i, .rst_ni,
    .in_valid_i(band_issue || (pass_issue && pass_writes)), .in_ready_o(band_room),
    .in_data_i({plan.band, planned_residual, plan.destination, planned_norm, plan.read.twice}),
    .out_valid_o(band_valid), .out_ready_i(band_ready),
    .out_data_o({band, residual, destination, norm, band_normalizes}), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  logic beat_valid, beat_ready, tile_valid, tile_ready;
  logic [WordBits-1:0] beat_data, beat_upper;
  beat_tag_t beat_tag;
  logic [Lanes-1:0][WordBits-1:0] tile;

  window_reader reader (
    .clk_i, .rst_ni,
    .segment_valid_i(plan.segment_valid), .segment_index_i(plan.segment_index),
    .segment_data_i(plan.segment),
    .job_valid_i(band_issue || pass_issue), .job_ready_o(reader_ready), .job_i(plan.read),
    .sram_req_o(read_req_o[0]), .sram_addr_o(read_addr_o[0]), .sram_gnt_i(read_gnt_i[0]),
    .sram_rvalid_i(read_rvalid_i[0]), .sram_rdata_i(read_rdata_i[0]),
    .upper_req_o(upper_req), .upper_addr_o(upper_addr), .upper_gnt_i(read_gnt_i[5] && !attending),
    .upper_rvalid_i(read_rvalid_i[5] && !attending), .upper_rdata_i(read_rdata_i[5]),
    .beat_valid_o(beat_valid), .beat_ready_i(beat_ready),
    .beat_data_o(beat_data), .beat_upper_o(beat_upper), .beat_tag_o(beat_tag)
  );

  weight_buffer weight_buffer (
    .clk_i, .rst_ni, .job_valid_i(weights_valid), .job_ready_o(weights_ready), .job_i(weights),
    .sram_req_o(read_req_o[2:1]), .sram_addr_o(read_addr_o[2:1]), .sram_gnt_i(read_gnt_i[2:1]),
    .sram_rvalid_i(read_rvalid_i[2:1]), .sram_rdata_i(read_rdata_i[2:1]),
    .word_valid_i(word_valid), .word_ready_o(word_ready), .word_data_i(word),
    .word_column_i(word_column), .word_last_i(word_last),
    .tile_valid_o(tile_valid), .tile_ready_i(tile_ready), .tile_data_o(tile)
  );

  logic for_array, array_ready, array_busy, array_valid, vector_ready, vector_valid;
  logic sums_room, sums_fit;
  logic [$clog2(SumsDepth):0] sums_level;
  logic [32*Lanes-1:0] array_sums, vector_sums;

  assign for_array    = beat_tag.opcode < OpcodeMax;
  assign sums_room    = 32'(sums_level) < SumsDepth - SumsInFlight - SumsMargin;
  // The vector unit's pipeline is the shorter one, and must not overtake the array's.
  assign vector_ready = sums_room && !array_busy;
  assign beat_ready   = for_array ? array_ready : vector_ready;

  conv_w8a8_banked_engine convolution (
    .clk_i, .rst_ni, .ram_i, .ram_o(array_ram),
    .beat_valid_i(beat_valid && for_array), .beat_ready_o(array_ready),
    .beat_data_i(beat_data), .beat_upper_i(beat_upper), .beat_tag_i(beat_tag),
    .tile_valid_i(tile_valid), .tile_ready_o(tile_ready), .tile_data_i(tile),
    .result_room_i(sums_room), .result_valid_o(array_valid), .result_data_o(array_sums),
    .busy_o(array_busy)
  );

  vector_unit vector_unit (
    .clk_i, .rst_ni,
    .beat_valid_i(beat_valid && !for_array && vector_ready),
    .beat_data_i(beat_data), .beat_upper_i(beat_upper), .beat_tag_i(beat_tag),
    .result_valid_o(vector_valid), .result_data_o(vector_sums)
  );

  ram_fifo #(.Width(32 * Lanes), .Depth(SumsDepth), .Id(RamSums)) finished_sums (
    .clk_i, .rst_ni, .ram_i, .ram_o(sums_ram),
    .in_valid_i(array_valid || vector_valid), .in_ready_o(sums_fit),
    .in_data_i(vector_valid ? vector_sums : array_sums),
    .out_valid_o(sums_valid), .out_ready_i(sums_ready), .out_data_o(sums), .level_o(sums_level)
  );

  quadring_assert u_assert_sums_fit (.clk_i, .rst_ni, .holds_i(sums_fit));
  quadring_assert u_assert_one_source_of_sums (
    .clk_i, .rst_ni, .holds_i(!(array_valid && vector_valid))
  );

  // When a band starts in the output stage, the next sum in the FIFO is its first.
  norm_job_t norm_job;

  assign norm_job.norm   = norm;
  assign norm_job.pixels = band.pixels[$clog2(MaxNormPixels):0];
  assign norm_job.groups = band.groups;

  normalizer u_normalizer (
    .clk_i, .rst_ni, .ram_i, .ram_o(norm_ram),
    .job_valid_i(band_valid && band_ready && band_normalizes), .job_ready_o(norm_idle),
    .job_i(norm_job),
    .in_valid_i(sums_valid), .in_ready_o(values_ready), .in_data_i(sums),
    .out_valid_o(normal_valid), .out_ready_i(finished_ready), .out_data_o(normal)
  );

  output_stage output_stage (
    .clk_i, .rst_ni, .permit_i, .refused_o, .ram_i, .ram_o(tables_ram),
    .prefetch_valid_i(prefetch_valid), .prefetch_ready_o(prefetch_ready), .prefetch_job_i(prefetch),
    .band_valid_i(band_valid), .band_ready_o(band_ready), .band_job_i(band),
    .band_residual_i(residual), .band_destination_i(destination),
    .sums_valid_i(finished_valid), .sums_ready_o(finished_ready),
    .sums_data_i(attending ? softened : norm_idle ? sums : normal),
    .residual_req_o(read_req_o[3]), .residual_addr_o(read_addr_o[3]),
    .residual_gnt_i(read_gnt_i[3]),
    .residual_rvalid_i(read_rvalid_i[3]), .residual_rdata_i(read_rdata_i[3]),
    .parameter_req_o(read_req_o[4]), .parameter_addr_o(read_addr_o[4]),
    .parameter_gnt_i(read_gnt_i[4]),
    .parameter_rvalid_i(read_rvalid_i[4]), .parameter_rdata_i(read_rdata_i[4]),
    .write_req_o, .write_addr_o, .write_wdata_o, .write_gnt_i, .done_o(band_done)
  );

  assign beat_o      = beat_valid && beat_ready;
  assign last_beat_o = beat_tag.job_end && (!attending || attention_finishing);

endmodule
