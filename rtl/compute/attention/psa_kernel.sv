// Attention's own parts, which drive the compute engine's reader, array and output stage.
//
// `psa_tile_scheduler` lists a UOP's passes, `psa_qkvo_sram_adapter` restates each as the engine's
// jobs, `psa_tile_reader` supplies its weights, and its sums go through `psa_softmax`.
`default_nettype none

module psa_kernel
  import quadring_pkg::*;
(
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    start_valid_i,
  output logic                   start_ready_o,
  input  wire uop_t              start_uop_i,
  input  wire  [FrameBits-1:0]   start_frame_i,
  output logic                   finishing_o,
  output logic                   done_o,
  output logic                   lookup_valid_o,
  output lookup_t                lookup_request_o,
  input  wire                    lookup_done_i,
  input  wire cursor_t           lookup_cursor_i,
  // A pass's jobs, as `compute_planner` hands out a band's.
  output logic                   segment_valid_o,
  output segment_t               segment_data_o,
  output logic                   weight_valid_o,
  input  wire                    weight_ready_i,
  output weight_job_t            weight_job_o,
  output logic                   parameter_valid_o,
  input  wire                    parameter_ready_i,
  output parameter_job_t         parameter_job_o,
  input  wire                    engine_ready_i,
  output logic                   issue_o,
  output logic                   writes_o,  // the pass has a job for the output stage
  output read_job_t              read_job_o,
  output output_job_t            output_job_o,
  output dma_job_t               destination_job_o,
  input  wire                    written_i,
  // Keys and values, from SRAM to the weight buffer.
  output logic                   sram_req_o,
  output logic [AddressBits-1:0] sram_addr_o,
  input  wire                    sram_gnt_i,
  input  wire                    sram_rvalid_i,
  input  wire  [WordBits-1:0]    sram_rdata_i,
  output logic                   word_valid_o,
  input  wire                    word_ready_i,
  output logic [WordBits-1:0]    word_data_o,
  output logic                   word_column_o,
  output logic                   word_last_o,
  // Sums, from the array to the output stage.
  input  wire                    in_valid_i,
  output logic                   in_ready_o,
  input  wire  [32*Lanes-1:0]    in_data_i,
  output logic                   out_valid_o,
  input  wire                    out_ready_i,
  output logic [32*Lanes-1:0]    out_data_o,
  input  wire ram_request_t      ram_i,
  output ram_response_t          ram_o
);

  logic pass_valid, released, planned, tile_valid, tile_ready;
  logic softmax_room, softmax_valid, softmax_ready;
  pass_job_t pass;
  tile_job_t tiles;
  softmax_job_t planned_softmax, softmax_job;

  assign issue_o  = planned && released && engine_ready_i && softmax_room;
  assign writes_o = pass.kind != PassMaximum;

  psa_tile_scheduler scheduler (
    .clk_i, .rst_ni, .start_valid_i, .start_ready_o, .start_uop_i, .start_frame_i,
    .pass_valid_o(pass_valid), .pass_job_o(pass), .released_o(released), .issue_i(issue_o),
    .written_i, .finishing_o, .done_o
  );

  /* verilator lint_off PINCONNECTEMPTY */
  stream_fifo #(.Width($bits(softmax_job_t)), .Depth(2)) softmax_jobs (
    .clk_i, .rst_ni, .in_valid_i(issue_o), .in_ready_o(softmax_room), .in_data_i(planned_softmax),
    .out_valid_o(softmax_valid), .out_ready_i(softmax_ready), .out_data_o(softmax_job), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  psa_qkvo_sram_adapter adapter (
    .clk_i, .rst_ni, .pass_valid_i(pass_valid), .pass_job_i(pass),
    .lookup_valid_o, .lookup_request_o, .lookup_done_i, .lookup_cursor_i,
    .segment_valid_o, .segment_data_o,
    .tile_valid_o(tile_valid), .tile_ready_i(tile_ready), .tile_job_o(tiles),
    .weight_valid_o, .weight_ready_i, .weight_job_o,
    .parameter_valid_o, .parameter_ready_i, .parameter_job_o,
    .planned_o(planned), .issue_i(issue_o),
    .read_job_o, .softmax_job_o(planned_softmax), .output_job_o, .destination_job_o
  );

  psa_tile_reader tile_reader (
    .clk_i, .rst_ni, .job_valid_i(tile_valid), .job_ready_o(tile_ready), .job_i(tiles),
    .sram_req_o, .sram_addr_o, .sram_gnt_i, .sram_rvalid_i, .sram_rdata_i,
    .word_valid_o, .word_ready_i, .word_data_o, .word_column_o, .word_last_o
  );

  psa_softmax softmax (
    .clk_i, .rst_ni, .job_valid_i(softmax_valid), .job_ready_o(softmax_ready), .job_i(softmax_job),
    .in_valid_i, .in_ready_o, .in_data_i, .out_valid_o, .out_ready_i, .out_data_o, .ram_i, .ram_o
  );

endmodule
