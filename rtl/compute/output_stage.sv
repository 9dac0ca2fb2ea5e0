// Requantises a band's sums, adds its residual and writes it to its ring, a vector a cycle.
//
// Sums arrive group by group and phase by phase, in raster order. A band's parameter job comes
// first and may come early, because it only reads constants. Parameters change once the requantiser
// has drained, which costs eleven cycles a group; the FIFO before this stage hides them from the
// array. `done_o` pulses when a band is in SRAM. Reset drops every job.
`default_nettype none

module output_stage
  import quadring_pkg::*;
(
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    prefetch_valid_i,
  output logic                   prefetch_ready_o,
  input  wire parameter_job_t    prefetch_job_i,
  input  wire                    band_valid_i,
  output logic                   band_ready_o,
  input  wire output_job_t       band_job_i,
  input  wire dma_job_t          band_residual_i,
  input  wire dma_job_t          band_destination_i,
  input  wire                    sums_valid_i,
  output logic                   sums_ready_o,
  input  wire  [32*Lanes-1:0]    sums_data_i,
  output logic                   parameter_req_o,
  output logic [AddressBits-1:0] parameter_addr_o,
  input  wire                    parameter_gnt_i,
  input  wire                    parameter_rvalid_i,
  input  wire  [WordBits-1:0]    parameter_rdata_i,
  output logic                   residual_req_o,
  output logic [AddressBits-1:0] residual_addr_o,
  input  wire                    residual_gnt_i,
  input  wire                    residual_rvalid_i,
  input  wire  [WordBits-1:0]    residual_rdata_i,
  output logic                   write_req_o,
  output logic [AddressBits-1:0] write_addr_o,
  output logic [WordBits-1:0]    write_wdata_o,
  input  wire                    write_gnt_i,
  input  wire write_permit_t     permit_i,
  output logic                   refused_o,
  output logic                   done_o,
  input  wire ram_request_t      ram_i,
  output ram_response_t          ram_o
);

  logic table_valid, group_valid, start_group, shadow_table_select;
  logic [$clog2(2*TableSegments)-1:0] table_address;
  table_entry_t table_entry;
  logic [Lanes-1:0][WordBits-1:0] shadow_channels, channels_q;
  layer_parameters_t shadow_layer, layer_q;

  parameter_loader loader (
    .clk_i, .rst_ni,
    .job_valid_i(prefetch_valid_i), .job_ready_o(prefetch_ready_o), .job_i(prefetch_job_i),
    .sram_req_o(parameter_req_o), .sram_addr_o(parameter_addr_o), .sram_gnt_i(parameter_gnt_i),
    .sram_rvalid_i(parameter_rvalid_i), .sram_rdata_i(parameter_rdata_i),
    .table_valid_o(table_valid), .table_address_o(table_address), .table_entry_o(table_entry),
    .group_valid_o(group_valid), .group_ready_i(start_group),
    .group_channels_o(shadow_channels), .group_layer_o(shadow_layer),
    .group_table_select_o(shadow_table_select)
  );

  // `groups` counts down as groups start.
  output_job_t job_q;
  logic [AddressBits-1:0] pixels_left_q;
  logic table_select_q, open_q, start_band;
  logic residual_idle, residual_valid, operands_valid, requant_ready, requant_idle, take;
  logic [WordBits-1:0] residual;

  // The writer is ready only once the last band has been written, and its residual read.
  assign start_band     = band_valid_i && band_ready_o;
  assign start_group    = group_valid && job_q.groups != 0 && !open_q && requant_idle;
  assign operands_valid = open_q && sums_valid_i && (residual_valid || !job_q.add_residual);
  assign take           = operands_valid && requant_ready;
  assign sums_ready_o   = take;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      job_q  <= '0;
      open_q <= 1'b0;
    end else if (start_band) begin
      job_q <= band_job_i;
    end else if (start_group) begin
      job_q.groups <= job_q.groups - 1'b1;
      open_q       <= 1'b1;
    end else if (take && pixels_left_q == 1) begin
      open_q <= 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (start_group) begin
      channels_q     <= shadow_channels;
      layer_q        <= shadow_layer;
      table_select_q <= shadow_table_select;
      pixels_left_q  <= job_q.pixels;
    end else if (take) begin
      pixels_left_q <= pixels_left_q - 1'b1;
    end
  end

  /* verilator lint_off PINCONNECTEMPTY */
  tensor_sram_dma_reader residual_reader (
    .clk_i, .rst_ni,
    .job_valid_i(start_band && band_job_i.add_residual), .job_ready_o(residual_idle),
    .job_i(band_residual_i),
    .sram_req_o(residual_req_o), .sram_addr_o(residual_addr_o), .sram_gnt_i(residual_gnt_i),
    .sram_rvalid_i(residual_rvalid_i), .sram_rdata_i(residual_rdata_i),
    .out_valid_o(residual_valid), .out_ready_i(take), .out_data_o(residual), .out_last_o()
  );

  logic vector_valid, word_room, upper_half_q, word_valid, word_ready;
  logic [16*Lanes-1:0] vector;
  logic [WordBits-1:0] low_bytes, word;

  per_channel_requant requant (
    .clk_i, .rst_ni, .ram_i, .ram_o,
    .table_valid_i(table_valid), .table_address_i(table_address), .table_entry_i(table_entry),
    .channels_i(channels_q), .layer_i(layer_q),
    .use_table_i(job_q.use_table), .table_select_i(table_select_q),
    .add_residual_i(job_q.add_residual), .residual_zero_point_i(job_q.residual_zero_point),
    .in_valid_i(operands_valid), .in_ready_o(requant_ready),
    .in_sums_i(sums_data_i), .in_residual_i(residual),
    .out_valid_o(vector_valid), .out_ready_i(word_room && (upper_half_q || !job_q.wide)),
    .out_data_o(vector), .idle_o(requant_idle)
  );

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_low_byte
    assign low_bytes[8*lane+:8] = vector[16*lane+:8];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) upper_half_q <= 1'b0;
    else if (vector_valid && word_room && job_q.wide) upper_half_q <= !upper_half_q;
  end

  // Keeps the SRAM's arbiter out of the requantiser's stall path.
  stream_fifo #(.Width(WordBits), .Depth(2)) outgoing (
    .clk_i, .rst_ni,
    .in_valid_i(vector_valid), .in_ready_o(word_room),
    .in_data_i(job_q.wide ? vector[WordBits*upper_half_q+:WordBits] : low_bytes),
    .out_valid_o(word_valid), .out_ready_i(word_ready), .out_data_o(word), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  dma_job_t piece;
  logic piece_valid, piece_ready, piece_done, more_pieces;

  assign done_o = piece_done && !more_pieces;

  phase_splitter u_splitter (
    .clk_i, .rst_ni,
    .job_valid_i(band_valid_i), .job_ready_o(band_ready_o), .job_i(band_destination_i),
    .job_shift_i(band_job_i.phase_shift), .job_wide_i(band_job_i.wide),
    .job_row_words_i(band_job_i.row_words),
    .out_valid_o(piece_valid), .out_ready_i(piece_ready), .out_job_o(piece), .busy_o(more_pieces)
  );

  tensor_sram_dma_writer writer (
    .clk_i, .rst_ni, .permit_i, .refused_o,
    .job_valid_i(piece_valid), .job_ready_o(piece_ready), .job_i(piece),
    .in_valid_i(word_valid), .in_ready_o(word_ready), .in_data_i(word),
    .sram_req_o(write_req_o), .sram_addr_o(write_addr_o), .sram_wdata_o(write_wdata_o),
    .sram_gnt_i(write_gnt_i), .done_o(piece_done)
  );

  quadring_assert u_assert_residual_was_read (
    .clk_i, .rst_ni, .holds_i(!start_band || residual_idle)
  );

  wire unused_fields = ^{job_q};

endmodule
