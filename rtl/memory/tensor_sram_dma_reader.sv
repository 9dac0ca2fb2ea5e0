// Streams the words of a `dma_job_t` out of SRAM, up to one a cycle, and marks each job's last.
//
// The next job's reads may start while the words of this one are still on their way out.
`default_nettype none

module tensor_sram_dma_reader
  import quadring_pkg::*;
(
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    job_valid_i,
  output logic                   job_ready_o,
  input  wire dma_job_t          job_i,
  output logic                   sram_req_o,
  output logic [AddressBits-1:0] sram_addr_o,
  input  wire                    sram_gnt_i,
  input  wire                    sram_rvalid_i,
  input  wire  [WordBits-1:0]    sram_rdata_i,
  output logic                   out_valid_o,
  input  wire                    out_ready_i,
  output logic [WordBits-1:0]    out_data_o,
  output logic                   out_last_o
);

  logic address_valid, address_ready, address_last;
  logic [AddressBits-1:0] address;

  dma_address_walker walker (
    .clk_i, .rst_ni, .job_valid_i, .job_ready_o, .job_i,
    .out_valid_o(address_valid), .out_ready_i(address_ready),
    .out_address_o(address), .out_last_o(address_last)
  );

  sram_read_stream #(.TagWidth(1)) reads (
    .clk_i, .rst_ni,
    .in_valid_i(address_valid), .in_ready_o(address_ready),
    .in_address_i(address), .in_skip_i(1'b0), .in_tag_i(address_last),
    .sram_req_o, .sram_addr_o, .sram_gnt_i, .sram_rvalid_i, .sram_rdata_i,
    .out_valid_o, .out_ready_i, .out_data_o, .out_tag_o(out_last_o)
  );

endmodule
