// The DMA writer stays in range for any job at all, and stays quiet once it has been overtaken.
`default_nettype none

module dma_writer_proof import quadring_pkg::*; (
  input wire                clk_i, job_valid_i, in_valid_i, sram_gnt_i,
  input wire write_permit_t permit_i,
  input wire dma_job_t      job_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i, .rst_no(rst_ni));

  logic job_ready_o, in_ready_o, sram_req_o, done_o, refused_o;
  logic [AddressBits-1:0] sram_addr_o;

  tensor_sram_dma_writer dut (.*, .in_data_i('0), .sram_wdata_o());

  logic fits_q, overtaken, overtaken_q, wrote_q;

  assign overtaken = overtaken_q || permit_i.aborted;

  always_ff @(posedge clk_i) begin
    overtaken_q <= rst_ni && !job_ready_o && overtaken;
    wrote_q     <= rst_ni && (wrote_q || in_ready_o);
    if (job_ready_o) fits_q <= job_i.offset < job_i.plane_words && job_i.words != '0;
  end

  always_comb begin
    if (rst_ni) begin
      in_range: assert (!sram_req_o || (sram_addr_o >= permit_i.first
                                        && {1'b0, sram_addr_o} < permit_i.limit));
      aligned: assert (!sram_req_o || fits_q);
      only_for_a_job: assert (!sram_req_o || !job_ready_o);
      not_when_overtaken: assert (!sram_req_o || !overtaken);
      not_after_a_refusal: assert (!sram_req_o || !refused_o);
      finishes: cover (done_o);
      stops_at_the_edge: cover (wrote_q && refused_o);
    end
  end

endmodule
