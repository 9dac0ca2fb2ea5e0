// Executes the input queue: writes a band of an HWC stream to its ring, folded if the UOP says so.
//
// The stream is stalled between bands. `done_o` pulses when a band is in SRAM. `restart_i`,
// before an open band's last word, starts that band again: `open_o` is low for the next two cycles.
// A band of patches can restart only if it begins at row 0, since it overwrites the row above it.
`default_nettype none

module input_engine
  import quadring_pkg::*;
(
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire write_permit_t     permit_i,
  output logic                   refused_o,
  input  wire                    head_valid_i,
  input  wire uop_t              head_uop_i,
  input  wire  [FrameBits-1:0]   head_frame_i,
  input  wire                    issue_valid_i,
  output logic                   issue_ready_o,
  output logic                   done_o,
  output logic                   lookup_valid_o,
  output lookup_t                lookup_request_o,
  input  wire                    lookup_done_i,
  input  wire cursor_t           lookup_cursor_i,
  output logic                   open_o,
  input  wire                    restart_i,
  input  wire                    in_valid_i,
  output logic                   in_ready_o,
  input  wire  [WordBits-1:0]    in_data_i,
  output logic                   sram_req_o,
  output logic [AddressBits-1:0] sram_addr_o,
  output logic [WordBits-1:0]    sram_wdata_o,
  input  wire                    sram_gnt_i,
  input  wire ram_request_t      ram_i,
  output ram_response_t          ram_o
);

  transfer_body_t body;
  dma_job_t job, job_q;
  logic planned, issue, writer_idle, fold_q, packer_ready, word_valid, word_ready;
  logic restart, band_rst_n, packed_q, takes_beats, patches_q, from_top_q;
  logic square_valid, square_ready, counts_a_square;
  logic [7:0] zero_point_q, padding_q;
  logic [AddressBits-1:0] squares_left_q;
  logic [1:0] restarting_q;
  logic [RowWordsBits-1:0] row_words, pairs_q;
  logic [WordBits-1:0] square, word;
  ram_response_t packer_ram, gatherer_ram;

  assign body          = head_uop_i.body[$bits(transfer_body_t)-1:0];
  assign issue_ready_o = planned && writer_idle && restarting_q == '0;
  assign issue         = issue_valid_i && issue_ready_o;
  assign open_o        = !writer_idle;
  assign restart       = restart_i && open_o;
  assign takes_beats   = open_o && squares_left_q != '0;
  assign in_ready_o    = takes_beats && packer_ready;

  transfer_planner #(.PixelMajor(1'b1)) planner (
    .clk_i, .rst_ni, .head_valid_i, .head_uop_i, .head_frame_i,
    .lookup_valid_o, .lookup_request_o, .lookup_done_i, .lookup_cursor_i,
    .planned_o(planned), .issue_i(issue), .job_o(job), .row_words_o(row_words)
  );

  always_ff @(posedge clk_i) begin
    if (issue) {fold_q, pairs_q, job_q} <= {body.fold, row_words, job};
    if (issue) packed_q <= body.fold && body.is_packed;
    if (lookup_done_i) zero_point_q <= lookup_cursor_i.shape.zero_point;
    if (issue) patches_q <= body.fold && body.patches;
    if (issue) {from_top_q, padding_q} <= {head_uop_i.row == '0, zero_point_q};
  end

  // A band that is packed, or of patches, is open for a while after its last beat. The first has a
  // beat for each square.
  assign counts_a_square =
      packed_q ? in_valid_i && in_ready_o : patches_q && square_valid && square_ready;

  always_ff @(posedge clk_i) begin
    if (issue) squares_left_q <= job.words;
    else if (restarting_q[1]) squares_left_q <= job_q.words;
    else if (counts_a_square) squares_left_q <= squares_left_q - 1'b1;
  end

  // A restart resets the packer and the writer, and gives the job again two cycles later.
  assign band_rst_n = rst_ni && !restart;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) restarting_q <= '0;
    else restarting_q <= {restarting_q[0], restart};
  end

  space_to_depth_packer packer (
    .clk_i, .rst_ni(band_rst_n), .fold_i(fold_q), .packed_i(packed_q), .pairs_i(pairs_q),
    .in_valid_i(in_valid_i && takes_beats), .in_ready_o(packer_ready), .in_data_i,
    .out_valid_o(square_valid), .out_ready_i(square_ready), .out_data_o(square),
    .ram_i, .ram_o(packer_ram)
  );

  patch_gatherer u_patches (
    .clk_i, .rst_ni(band_rst_n && !issue), .enable_i(patches_q), .from_top_i(from_top_q),
    .squares_i(pairs_q), .padding_i(padding_q),
    .in_valid_i(square_valid), .in_ready_o(square_ready), .in_data_i(square),
    .out_valid_o(word_valid), .out_ready_i(word_ready), .out_data_o(word),
    .ram_i, .ram_o(gatherer_ram)
  );

  assign ram_o = packer_ram | gatherer_ram;

  tensor_sram_dma_writer writer (
    .clk_i, .rst_ni(band_rst_n), .job_valid_i(issue || restarting_q[1]), .job_ready_o(writer_idle),
    .job_i(restarting_q[1] ? job_q : job), .permit_i, .refused_o,
    .in_valid_i(word_valid), .in_ready_o(word_ready), .in_data_i(word),
    .sram_req_o, .sram_addr_o, .sram_wdata_o, .sram_gnt_i, .done_o
  );

  wire unused_fields = ^{body};

endmodule
