// Writes a stream of words to the addresses of a `dma_job_t`, up to one a cycle.
//
// Words are taken only while a job is open. `done_o` pulses in the cycle after the last write is
// granted, so a read that it causes sees the whole job.
`default_nettype none

module tensor_sram_dma_writer
  import quadring_pkg::*;
(
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    job_valid_i,
  output logic                   job_ready_o,
  input  wire dma_job_t          job_i,
  input  wire                    in_valid_i,
  output logic                   in_ready_o,
  input  wire  [WordBits-1:0]    in_data_i,
  output logic                   sram_req_o,
  output logic [AddressBits-1:0] sram_addr_o,
  output logic [WordBits-1:0]    sram_wdata_o,
  input  wire                    sram_gnt_i,
  output logic                   done_o
);

  logic address_valid, address_last;

  dma_address_walker walker (
    .clk_i, .rst_ni, .job_valid_i, .job_ready_o, .job_i,
    .out_valid_o(address_valid), .out_ready_i(in_ready_o),
    .out_address_o(sram_addr_o), .out_last_o(address_last)
  );

  assign sram_req_o   = address_valid && in_valid_i;
  assign sram_wdata_o = in_data_i;
  assign in_ready_o   = sram_req_o && sram_gnt_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) done_o <= 1'b0;
    else done_o <= in_ready_o && address_last;
  end

endmodule
