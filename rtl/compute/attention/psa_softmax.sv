// The per-query part of integer softmax, between the array and the output stage.
//
// It keeps one number for each query of the band. MAXIMUM finds the largest logit and emits
// nothing. EXPONENT emits the logits less that, for the output stage's table. MIX takes its first
// group as the sums of the weights, which must be at least 255, and turns them into reciprocals at
// 26 cycles each; it emits the other groups times those. PRODUCT emits its sums as they are.
// Apart from the reciprocals one vector passes a cycle, with a pause between groups that keeps a
// number from being read before it is written.
`default_nettype none

module psa_softmax
  import quadring_pkg::*, compute_pkg::*;
(
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire                 job_valid_i,
  output logic                job_ready_o,
  input  wire softmax_job_t   job_i,
  input  wire                 in_valid_i,
  output logic                in_ready_o,
  input  wire  [32*Lanes-1:0] in_data_i,
  output logic                out_valid_o,
  input  wire                 out_ready_i,
  output logic [32*Lanes-1:0] out_data_o,
  input  wire ram_request_t   ram_i,
  output ram_response_t       ram_o
);

  localparam int unsigned QueryBits    = $clog2(MaxQueries);
  localparam int unsigned TotalBits    = TokenBits + 8;
  localparam int unsigned QuotientBits = ReciprocalBits - 7;  // since a total exceeds 2**7
  localparam int unsigned ScaleBits    = ReciprocalBits - WeightedMeanFractionBits;
  localparam int unsigned ProductBits  = 32 + ScaleBits;
  localparam int unsigned LowBits      = 17;  // of a factor: what one multiplier takes
  localparam int unsigned Quads        = Lanes / 4;
  localparam logic [31:0] Lowest       = 32'h8000_0000;

  function automatic logic [31:0] larger(input logic signed [31:0] a, input logic signed [31:0] b);
    larger = a > b ? a : b;
  endfunction

  // `groups` counts down as groups end.
  softmax_job_t job_q;
  logic [QueryBits-1:0] query_q, held_query_q, ranked_query_q, store_query_q;
  logic first_group_q, held_q, held_first_q, ranked_q, store_q, written_q, scaled_q;
  logic take, empty, dividing, divided, emits, moves, leave, ranks_last;
  logic [32*Lanes-1:0] sums_q;
  logic [31:0] fetched, stored_q, store_value_q, store_floor_q, previous_q, quad_q[Quads];
  logic [TotalBits:0] remainder_q, doubled;
  logic [QuotientBits-1:0] quotient_q, factor_q;
  logic [31:0] offset_q;
  logic [ProductBits-1:0] low_q[Lanes];
  logic [ProductBits-LowBits-1:0] high_q[Lanes];
  logic [$clog2(QuotientBits+1)-1:0] steps_q;

  assign empty       = !held_q && !ranked_q && !store_q && !written_q;
  assign job_ready_o = job_q.groups == 0 && empty;
  assign dividing    = job_q.kind == PassMix && held_first_q;
  assign divided     = 32'(steps_q) == QuotientBits;
  assign emits       = job_q.kind != PassMaximum && !dividing;
  assign moves       = !out_valid_o || out_ready_i;
  assign leave       = held_q && (dividing ? divided : !emits || moves);
  assign in_ready_o  = job_q.groups != 0 && (query_q == 0 ? empty : !held_q || leave);
  assign take        = in_valid_i && in_ready_o;
  assign ranks_last  = job_q.kind == PassMaximum && job_q.groups == 1;
  assign doubled     = remainder_q << 1;

  // The next query's number is read ahead, so that it reaches the lanes from a register. Only
  // EXPONENT finds numbers there from the start. MAXIMUM and MIX store theirs in their first group.
  logic starts, is_last_query, has_stored, has_numbers, settled;

  assign starts        = job_valid_i && job_ready_o;
  assign settled       = !held_q && !ranked_q && !store_q;
  assign is_last_query = {1'b0, query_q} + 1'b1 == job_q.pixels;
  assign has_stored    = job_q.kind != PassProduct && !first_group_q;
  assign has_numbers   = starts ? job_i.kind == PassExponent
                                : job_q.kind == PassExponent || has_stored;

  parity_ram #(.Width(32), .Depth(MaxQueries), .Id(RamSoftmax)) u_per_query (
    .clk_i, .ram_i, .ram_o, .check_i(has_numbers && (take ? !is_last_query : settled)),
    .write_i(store_q), .write_addr_i(store_query_q),
    .write_data_i(larger(store_floor_q, store_value_q)),
    .read_i(take || starts || (query_q == 0 && job_q.groups != 0)),
    .read_addr_i(take ? query_q + 1'b1 : '0), .read_data_o(fetched)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      job_q         <= '0;
      query_q       <= '0;
      first_group_q <= 1'b0;
      held_q        <= 1'b0;
      ranked_q      <= 1'b0;
      store_q       <= 1'b0;
      written_q     <= 1'b0;
      scaled_q      <= 1'b0;
      out_valid_o   <= 1'b0;
    end else begin
      held_q      <= take || (held_q && !leave);
      ranked_q    <= leave && job_q.kind == PassMaximum;
      store_q     <= ranked_q || (leave && dividing);
      written_q   <= store_q;
      if (moves) {out_valid_o, scaled_q} <= {scaled_q, leave && emits};
      if (starts) begin
        job_q         <= job_i;
        first_group_q <= 1'b1;
      end else if (take && is_last_query) begin
        job_q.groups  <= job_q.groups - 1'b1;
        first_group_q <= 1'b0;
        query_q       <= '0;
      end else if (take) begin
        query_q <= query_q + 1'b1;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (ranked_q) begin
      store_query_q <= ranked_query_q;
      store_value_q <= largest(quad_q[0], quad_q[1], quad_q[2], quad_q[3]);
      store_floor_q <= previous_q;
    end else if (leave && dividing) begin
      store_query_q <= held_query_q;
      store_value_q <= 32'(quotient_q);
      store_floor_q <= Lowest;
    end

    if (leave && job_q.kind == PassMaximum) begin
      ranked_query_q <= held_query_q;
      previous_q     <= held_first_q ? Lowest : stored_q;
      for (int quad = 0; quad < Quads; quad++) begin
        quad_q[quad] <= largest(sums_q[128*quad+:32], sums_q[128*quad+32+:32],
                                sums_q[128*quad+64+:32], sums_q[128*quad+96+:32]);
      end
    end

    // The passes that emit give sum * factor - offset, with the product made in two halves.
    if (moves && scaled_q) begin
      for (int lane = 0; lane < Lanes; lane++) begin
        out_data_o[32*lane+:32] <= low_q[lane][ScaleBits+:32] - offset_q +
                                   {high_q[lane], (LowBits - ScaleBits)'(0)};
      end
    end
    if (leave && emits) begin
      offset_q <= job_q.kind == PassExponent ? stored_q : '0;
      for (int lane = 0; lane < Lanes; lane++) begin
        low_q[lane]  <= ProductBits'($signed(sums_q[32*lane+:32])) *
                        $signed(ProductBits'(factor_q[LowBits-1:0]));
        high_q[lane] <= sums_q[32*lane+:ProductBits-LowBits] *
                        (ProductBits - LowBits)'(factor_q[QuotientBits-1:LowBits]);
      end
    end

    if (take) begin
      // A lane past the last token cannot win.
      for (int lane = 0; lane < Lanes; lane++) begin
        sums_q[32*lane+:32] <= ranks_last && lane > int'(job_q.last_lanes) ? Lowest :
                               in_data_i[32*lane+:32];
      end
      stored_q     <= fetched;
      factor_q     <= QuotientBits'(job_q.kind == PassMix ? fetched : 1 << ScaleBits);
      held_query_q <= query_q;
      held_first_q <= first_group_q;
      remainder_q  <= (TotalBits + 1)'(1) << (ReciprocalBits - QuotientBits);
      steps_q      <= '0;
    end else if (held_q && dividing && !divided) begin
      remainder_q <= doubled >= sums_q[TotalBits:0] ? doubled - sums_q[TotalBits:0] : doubled;
      quotient_q  <= {quotient_q[QuotientBits-2:0], doubled >= sums_q[TotalBits:0]};
      steps_q     <= steps_q + 1'b1;
    end
  end

endmodule
