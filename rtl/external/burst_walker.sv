// Cuts a fetch or a spill into bursts, and refuses one that would leave either memory's bounds.
//
// A burst is consecutive in both memories. It ends with its run, where its ring buffer wraps, or at
// a multiple of `BurstWords` in the external memory, so it never crosses 4 KB. One is offered every
// third cycle at most. After a refusal nothing more is offered, and only reset takes the job away.
// The job must have words and planes, and its offset must lie in the plane.
`default_nettype none

module burst_walker import quadring_pkg::*; (
  input  wire                  clk_i,
  input  wire                  rst_ni,
  input  wire burst_bounds_t   bounds_i,
  input  wire                  job_valid_i,
  output logic                 job_ready_o,
  input  wire external_body_t  job_i,
  output logic                 out_valid_o,
  input  wire                  out_ready_i,
  output burst_t               out_burst_o,
  output logic                 bad_sram_o,
  output logic                 bad_external_o
);

  localparam int unsigned PageBits = ExternalAddressBits - $bits(bounds_i.base_page);

  typedef enum logic [2:0] {Idle, Size, Check, Offer, Refused} state_e;

  state_e state_q;
  external_body_t job_q;  // `planes` counts down
  // These are wider than an address, so that a step beyond a memory cannot wrap back into it.
  logic [AddressBits:0] plane_base_q;
  logic [AddressBits+1:0] sram_q;
  logic [ExternalAddressBits:0] run_start_q, external_q;
  logic [ExternalAddressBits+1:0] on_bus;
  logic [AddressBits-1:0] position_q, left_q;
  logic [BurstBits:0] words_q, to_boundary, to_wrap, to_end;
  logic wraps_q, ends_run_q, fits_sram, fits_external;

  function automatic logic [BurstBits:0] at_most_a_burst(input logic [AddressBits-1:0] words);
    at_most_a_burst = words >> BurstBits != '0 ? (BurstBits + 1)'(BurstWords)
                                                : words[BurstBits:0];
  endfunction

  function automatic logic [BurstBits:0] least(input logic [BurstBits:0] a, b);
    least = a < b ? a : b;
  endfunction

  assign to_boundary = (BurstBits + 1)'(BurstWords) - {1'b0, external_q[BurstBits-1:0]};
  assign to_wrap     = at_most_a_burst(job_q.plane_words - position_q);
  assign to_end      = at_most_a_burst(left_q);

  assign on_bus        = {1'b0, external_q} + {2'b0, bounds_i.base_page, PageBits'(0)};
  assign fits_sram     = 32'(sram_q) >= 32'(bounds_i.sram_first)
                      && 32'(sram_q) + 32'(words_q) <= 32'(bounds_i.sram_limit);
  assign fits_external = 32'(external_q) >= 32'(bounds_i.external_first)
                      && 32'(external_q) + 32'(words_q) <= 32'(bounds_i.external_limit)
                      && on_bus >> ExternalAddressBits == '0;

  assign job_ready_o          = state_q == Idle;
  assign out_valid_o          = state_q == Offer;
  assign out_burst_o.sram     = sram_q[AddressBits-1:0];
  assign out_burst_o.external = on_bus[ExternalAddressBits-1:0];
  assign out_burst_o.length   = BurstBits'(words_q - 1'b1);
  assign out_burst_o.last     = ends_run_q && job_q.planes == 1;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Idle;
      {bad_sram_o, bad_external_o} <= '0;
    end else begin
      case (state_q)
        Idle: if (job_valid_i) state_q <= Size;
        Size: state_q <= Check;
        Check: begin
          {bad_sram_o, bad_external_o} <= {!fits_sram, !fits_external};
          if (fits_sram && fits_external) state_q <= Offer;
          else state_q <= Refused;
        end
        Offer: if (out_ready_i) begin
          if (out_burst_o.last) state_q <= Idle;
          else state_q <= Size;
        end
        default: ;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    case (state_q)
      Idle: begin
        job_q        <= job_i;
        plane_base_q <= {1'b0, job_i.base};
        position_q   <= job_i.offset;
        left_q       <= job_i.words;
        run_start_q  <= {1'b0, job_i.address};
        external_q   <= {1'b0, job_i.address};
      end
      Size: begin
        words_q <= least(least(to_boundary, to_end), to_wrap);
        sram_q  <= {1'b0, plane_base_q} + {2'b0, position_q};
      end
      Check: begin
        wraps_q    <= position_q + AddressBits'(words_q) == job_q.plane_words;
        ends_run_q <= left_q == AddressBits'(words_q);
      end
      default: if (out_ready_i && ends_run_q) begin
        job_q.planes <= job_q.planes - 1'b1;
        plane_base_q <= plane_base_q + {1'b0, job_q.plane_words};
        position_q   <= job_q.offset;
        left_q       <= job_q.words;
        run_start_q  <= run_start_q + $bits(run_start_q)'(job_q.stride);
        external_q   <= run_start_q + $bits(run_start_q)'(job_q.stride);
      end else if (out_ready_i) begin
        position_q <= wraps_q ? '0 : position_q + AddressBits'(words_q);
        left_q     <= left_q - AddressBits'(words_q);
        external_q <= external_q + $bits(external_q)'(words_q);
      end
    endcase
  end

  wire unused_fields = ^{job_q.base, job_q.address, job_q.ring};

endmodule
