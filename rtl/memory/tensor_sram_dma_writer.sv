// Writes a stream of words to the addresses of a `dma_job_t`, up to one a cycle, where permitted.
//
// Words are taken only while a job is open. `done_o` pulses in the cycle after the last write is
// granted, so a read that it causes sees the whole job.
//
// It writes nothing for a job that is empty or misaligned with its ring, and stops before a word
// outside the permitted range; `refused_o` then rises. It also stops, without that, once the frame
// is aborted. A stopped job never ends: only reset takes it away.
`default_nettype none

module tensor_sram_dma_writer
  import quadring_pkg::*;
(
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire write_permit_t     permit_i,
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
  output logic                   done_o,
  output logic                   refused_o
);

  logic address_valid, address_last, aligned_q, stopped_q, allowed;

  dma_address_walker walker (
    .clk_i, .rst_ni, .job_valid_i, .job_ready_o, .job_i,
    .out_valid_o(address_valid), .out_ready_i(in_ready_o),
    .out_address_o(sram_addr_o), .out_last_o(address_last)
  );

  always_ff @(posedge clk_i) begin
    if (job_valid_i && job_ready_o) begin
      aligned_q <= job_i.offset < job_i.plane_words && job_i.planes != '0
                && job_i.burst != '0 && job_i.burst <= job_i.words;
    end
  end

  assign allowed      = aligned_q && sram_addr_o >= permit_i.first
                     && {1'b0, sram_addr_o} < permit_i.limit;
  assign sram_req_o   = address_valid && in_valid_i && allowed && !permit_i.aborted && !stopped_q;
  assign sram_wdata_o = in_data_i;
  assign in_ready_o   = sram_req_o && sram_gnt_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      done_o    <= 1'b0;
      stopped_q <= 1'b0;
      refused_o <= 1'b0;
    end else begin
      done_o <= in_ready_o && address_last;
      if (address_valid && (!allowed || permit_i.aborted)) stopped_q <= 1'b1;
      if (address_valid && !allowed) refused_o <= 1'b1;
    end
  end

endmodule
