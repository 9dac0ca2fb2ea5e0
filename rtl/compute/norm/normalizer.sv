// Normalises each pixel of a band over its channels, between the array and the output stage.
//
// The band comes twice, group by group, and no value is beyond 255 x 128. The first round emits
// nothing: it tallies each pixel's values and their squares, and `norm_factor` turns each tally
// into a scaling. The second round emits the scaled deviations. Lanes past the last channel count
// for nothing, and give zero. One vector passes a cycle, unless a band has so few pixels that a
// vector must wait for its pixel's entry to be written. `job_ready_o` is low until a job's last
// result has left. Reset drops the job.
`default_nettype none

module normalizer
  import quadring_pkg::*;
(
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire                 job_valid_i,
  output logic                job_ready_o,
  input  wire norm_job_t      job_i,
  input  wire                 in_valid_i,
  output logic                in_ready_o,
  input  wire  [32*Lanes-1:0] in_data_i,
  output logic                out_valid_o,
  input  wire                 out_ready_i,
  output logic [32*Lanes-1:0] out_data_o,
  input  wire ram_request_t   ram_i,
  output ram_response_t       ram_o
);

  localparam int unsigned PixelBits   = $clog2(MaxNormPixels);
  localparam int unsigned Quads       = Lanes / 4;
  localparam int unsigned OperandBits = NormRootBits + 2;
  localparam int unsigned ProductBits = NormValueBits + OperandBits;
  localparam int unsigned QuadBits    = 2 * NormValueBits;  // four squares
  localparam int unsigned NormalBits  = NormFractionBits + 2;
  localparam int unsigned EntryBits   = $bits(norm_tally_t);

  norm_t norm_q;
  logic [GroupBits-1:0] group_q, last_group_q;
  logic [PixelBits-1:0] pixel_q, written_pixel_q, last_pixel_q;
  logic [PixelBits:0] settled_q;  // entries that the next vectors may read
  logic open_q, scales_q, starts, moves, take, writes, is_last_group, needs_entry;
  logic [6:1] valid_q, last_q;

  assign starts        = job_valid_i && job_ready_o;
  assign is_last_group = group_q == last_group_q;
  assign needs_entry   = !scales_q || group_q == '0;
  assign in_ready_o    = open_q && moves && (settled_q != '0 || !needs_entry);
  assign take          = in_valid_i && in_ready_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      job_ready_o <= 1'b1;
      open_q      <= 1'b0;
    end else begin
      job_ready_o <= !(starts || open_q || valid_q != '0 || out_valid_o);
      if (starts) open_q <= 1'b1;
      else if (take && scales_q && is_last_group && pixel_q == last_pixel_q) open_q <= 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (starts) begin
      norm_q          <= job_i.norm;
      last_group_q    <= job_i.groups - 1'b1;
      last_pixel_q    <= PixelBits'(job_i.pixels - 1'b1);
      settled_q       <= job_i.pixels;
      scales_q        <= 1'b0;
      group_q         <= '0;
      pixel_q         <= '0;
      written_pixel_q <= '0;
    end else begin
      settled_q <= settled_q + (PixelBits + 1)'(writes) - (PixelBits + 1)'(take);
      if (writes) written_pixel_q <= written_pixel_q == last_pixel_q ? '0 : written_pixel_q + 1'b1;
      if (take) pixel_q <= pixel_q == last_pixel_q ? '0 : pixel_q + 1'b1;
      if (take && pixel_q == last_pixel_q) begin
        group_q <= is_last_group ? '0 : group_q + 1'b1;
        if (is_last_group) scales_q <= 1'b1;
      end
    end
  end

  // A pixel's entry is its tally so far, and after the first round its scaling.
  norm_tally_t tally_q, running;
  norm_scaling_t found, scaling;
  logic [EntryBits-1:0] fetched, entry_q[2:5];
  logic found_valid, tallied;

  assign tallied = valid_q[6] && !last_q[6];
  assign writes  = tallied || found_valid;
  assign scaling = entry_q[2][$bits(norm_scaling_t)-1:0];
  assign running = entry_q[5];

  parity_ram #(.Width(EntryBits), .Depth(MaxNormPixels), .Id(RamNorm)) u_per_pixel (
    .clk_i, .ram_i, .ram_o, .check_i(scales_q || group_q != '0),
    .write_i(writes), .write_addr_i(written_pixel_q),
    .write_data_i(found_valid ? EntryBits'(found) : tally_q),
    .read_i(take), .read_addr_i(pixel_q), .read_data_o(fetched)
  );

  norm_factor u_factor (
    .clk_i, .rst_ni, .norm_i(norm_q), .last_group_i(last_group_q),
    .in_valid_i(valid_q[6] && last_q[6]), .in_data_i(tally_q),
    .out_valid_o(found_valid), .out_data_o(found)
  );

  // Stages 1 and 2 wait for the entry, 3 holds the factors and 4 their products. Results leave from
  // there, and only the first round goes on. Nothing stalls that, since it is ahead of all results.
  logic [4:1] scaled_q;
  logic first_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      valid_q <= '0;
    end else begin
      valid_q[6:5] <= {valid_q[5], valid_q[4] && !scaled_q[4]};
      if (moves) valid_q[4:1] <= {valid_q[3:1], take};
    end
  end

  logic [NormValueBits*Lanes-1:0] values_q[1:2];
  logic signed [NormValueBits:0] deviations_q[Lanes];
  logic signed [OperandBits-1:0] factors_q[Lanes];
  logic signed [ProductBits-1:0] products_q[Lanes];
  logic signed [NormSumBits-1:0] quad_sums_q[Quads], sum_q;
  logic [QuadBits-1:0] quad_squares_q[Quads];

  function automatic logic signed [NormValueBits-1:0] value(input int lane);
    value = values_q[2][NormValueBits*lane+:NormValueBits];
  endfunction

  always_ff @(posedge clk_i) begin
    if (!job_ready_o) begin
      tally_q.sum     <= running.sum + sum_q;
      tally_q.squares <= running.squares + NormSquaresBits'(quad_squares_q[0]) +
                         NormSquaresBits'(quad_squares_q[1]) + NormSquaresBits'(quad_squares_q[2]) +
                         NormSquaresBits'(quad_squares_q[3]);
      sum_q           <= quad_sums_q[0] + quad_sums_q[1] + (quad_sums_q[2] + quad_sums_q[3]);
      entry_q[5]      <= entry_q[4];
      last_q[6:5]     <= last_q[5:4];
      for (int quad = 0; quad < Quads; quad++) begin
        quad_squares_q[quad] <= QuadBits'(products_q[4*quad]) + QuadBits'(products_q[4*quad+1]) +
                                QuadBits'(products_q[4*quad+2]) + QuadBits'(products_q[4*quad+3]);
      end
    end

    if (!job_ready_o && moves) begin
      for (int quad = 0; quad < Quads; quad++) begin
        quad_sums_q[quad] <=
            NormSumBits'(deviations_q[4*quad]) + NormSumBits'(deviations_q[4*quad+1]) +
            NormSumBits'(deviations_q[4*quad+2]) + NormSumBits'(deviations_q[4*quad+3]);
      end
      // One multiplier a lane squares in the first round, and scales in the second.
      for (int lane = 0; lane < Lanes; lane++) begin
        products_q[lane] <= ProductBits'(deviations_q[lane]) * ProductBits'(factors_q[lane]);
        factors_q[lane]  <= scaled_q[2] ? OperandBits'(scaling.factor) : OperandBits'(value(lane));
        if (last_q[2] && lane > int'(norm_q.last_lanes)) deviations_q[lane] <= '0;
        else deviations_q[lane] <= (NormValueBits + 1)'(value(lane)) -
                                   (NormValueBits + 1)'($signed(scaled_q[2] ? scaling.mean : '0));
      end
      values_q[2] <= values_q[1];
      for (int lane = 0; lane < Lanes; lane++) begin
        values_q[1][NormValueBits*lane+:NormValueBits] <= in_data_i[32*lane+:NormValueBits];
      end
      entry_q[4]  <= entry_q[3];
      entry_q[3]  <= entry_q[2];
      entry_q[2]  <= first_q ? '0 : fetched;
      first_q     <= !scales_q && group_q == '0;
      last_q[4:1] <= {last_q[3:1], is_last_group};
      scaled_q    <= {scaled_q[3:1], scales_q};
    end
  end

  norm_scaling_t shifting;
  logic [NormalBits*Lanes-1:0] normals, results;

  assign shifting = entry_q[4][$bits(norm_scaling_t)-1:0];

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lane
    assign normals[NormalBits*lane+:NormalBits] = NormalBits'(
        $signed({products_q[lane], (NormFractionBits - NormRootBits)'(0)}) >>> shifting.shift);
    assign out_data_o[32*lane+:32] = 32'($signed(results[NormalBits*lane+:NormalBits]));
  end

  /* verilator lint_off PINCONNECTEMPTY */
  // Keeps the output stage out of the lanes' stall path.
  stream_fifo #(.Width(NormalBits * Lanes), .Depth(2)) u_results (
    .clk_i, .rst_ni,
    .in_valid_i(valid_q[4] && scaled_q[4]), .in_ready_o(moves), .in_data_i(normals),
    .out_valid_o, .out_ready_i, .out_data_o(results), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  quadring_assert u_assert_one_write (.clk_i, .rst_ni, .holds_i(!(tallied && found_valid)));

  wire unused_bits = ^{in_data_i, scaling.shift, shifting.mean, shifting.factor};

endmodule

`default_nettype wire
