// Lists the addresses of a `dma_job_t`, one a cycle.
//
// The planes take turns, `burst` words each: a burst of `words` walks plane by plane, and a burst
// of one pixel walks in HWC order. The next job is taken in the cycle after the last address.
`default_nettype none

module dma_address_walker
  import quadring_pkg::*;
(
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    job_valid_i,
  output logic                   job_ready_o,
  input  wire dma_job_t          job_i,
  output logic                   out_valid_o,
  input  wire                    out_ready_i,
  output logic [AddressBits-1:0] out_address_o,
  output logic                   out_last_o
);

  // `offset` and `words` move on after each round of the planes.
  dma_job_t job_q;
  logic [AddressBits-1:0] plane_base_q, position_q, burst_left_q, next_position;
  logic [GroupBits-1:0] planes_left_q;

  assign job_ready_o   = !out_valid_o;
  assign out_address_o = plane_base_q + position_q;
  assign out_last_o    = burst_left_q == 1 && planes_left_q == 1 && job_q.words <= job_q.burst;
  assign next_position = position_q + 1'b1 == job_q.plane_words ? '0 : position_q + 1'b1;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) out_valid_o <= 1'b0;
    else if (!out_valid_o) out_valid_o <= job_valid_i;
    else if (out_ready_i && out_last_o) out_valid_o <= 1'b0;
  end

  always_ff @(posedge clk_i) begin
    if (job_valid_i && job_ready_o) begin
      job_q         <= job_i;
      plane_base_q  <= job_i.base;
      position_q    <= job_i.offset;
      burst_left_q  <= job_i.burst;
      planes_left_q <= job_i.planes;
    end else if (out_valid_o && out_ready_i) begin
      if (burst_left_q != 1) begin
        position_q   <= next_position;
        burst_left_q <= burst_left_q - 1'b1;
      end else if (planes_left_q != 1) begin
        plane_base_q  <= plane_base_q + job_q.plane_words;
        position_q    <= job_q.offset;
        burst_left_q  <= job_q.burst;
        planes_left_q <= planes_left_q - 1'b1;
      end else begin
        job_q.offset  <= next_position;
        job_q.words   <= job_q.words - job_q.burst;
        plane_base_q  <= job_q.base;
        position_q    <= next_position;
        burst_left_q  <= job_q.burst;
        planes_left_q <= job_q.planes;
      end
    end
  end

endmodule
