// Reduces the taps of one pixel, lane by lane: their maximum, sum, mean or product.
//
// Pooling, Add, Mul, Resize and copies are all such reductions, of words less their zero point.
// MEAN scales the sum of up to 255 taps by 2**MeanFractionBits over the number that are not
// padding. A PRODUCT of a single beat takes its second factor from the pixel before.
// A beat with `has_upper` is two taps.
// A result leaves 3 cycles after its last beat, without backpressure. Reset drops it.
`default_nettype none

module vector_unit
  import quadring_pkg::*;
(
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire                 beat_valid_i,
  input  wire  [WordBits-1:0] beat_data_i,
  input  wire  [WordBits-1:0] beat_upper_i,
  input  wire beat_tag_t      beat_tag_i,
  output logic                result_valid_o,
  output logic [32*Lanes-1:0] result_data_o
);

  localparam int unsigned TotalBits  = 25;  // 255 x 255 taps of 9 bits
  localparam int unsigned ScaledBits = 17;  // the totals that MEAN and PRODUCT multiply
  localparam int unsigned FactorBits = MeanFractionBits + 2;

  logic [FactorBits-1:0] reciprocals[256];
  assign reciprocals[0] = '0;
  for (genvar taps = 1; taps < 256; taps++) begin : gen_reciprocal
    assign reciprocals[taps] = FactorBits'((2 ** MeanFractionBits + taps / 2) / taps);
  end

  logic centred_q, reduced_q, first_q, last_q, scales_q;
  logic [3:0] centred_opcode_q;
  logic [7:0] taps_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) {result_valid_o, reduced_q, centred_q} <= '0;
    else {result_valid_o, reduced_q, centred_q} <= {reduced_q, centred_q && last_q, beat_valid_i};
  end

  // No tap is as low as -256, so padding never wins a maximum.
  function automatic logic signed [8:0] centred(input logic [7:0] stored, input logic is_padding);
    if (is_padding) centred = beat_tag_i.opcode == OpcodeMax ? -9'sd256 : 9'sd0;
    else centred = 9'($signed(stored)) - 9'($signed(beat_tag_i.zero_point));
  endfunction

  function automatic logic signed [9:0] merged(input logic signed [8:0] lower, upper);
    if (beat_tag_i.opcode != OpcodeMax) merged = 10'(lower) + 10'(upper);
    else merged = lower > upper ? 10'(lower) : 10'(upper);
  endfunction

  logic signed [9:0] value_q[Lanes];
  logic signed [FactorBits-1:0] factor_q[Lanes];
  logic signed [TotalBits-1:0] total_q[Lanes];

  always_ff @(posedge clk_i) begin
    if (beat_valid_i) begin
      centred_opcode_q <= beat_tag_i.opcode;
      first_q          <= beat_tag_i.first_tile;
      last_q           <= beat_tag_i.last_tile;
      taps_q           <= (beat_tag_i.first_tile ? 8'd0 : taps_q) + 8'(!beat_tag_i.padding) +
                          8'(beat_tag_i.has_upper);
      for (int lane = 0; lane < Lanes; lane++) begin
        value_q[lane] <= merged(centred(beat_data_i[8*lane+:8], beat_tag_i.padding),
                                centred(beat_upper_i[8*lane+:8], !beat_tag_i.has_upper));
      end
    end

    if (centred_q) begin
      scales_q <= centred_opcode_q == OpcodeMean || centred_opcode_q == OpcodeProduct;
      for (int lane = 0; lane < Lanes; lane++) begin
        if (centred_opcode_q == OpcodeMean) factor_q[lane] <= $signed(reciprocals[taps_q]);
        else if (!first_q) factor_q[lane] <= FactorBits'(value_q[lane]);
        if (first_q) begin
          total_q[lane] <= TotalBits'(value_q[lane]);
        end else if (centred_opcode_q == OpcodeSum || centred_opcode_q == OpcodeMean) begin
          total_q[lane] <= total_q[lane] + TotalBits'(value_q[lane]);
        end else if (centred_opcode_q == OpcodeMax && value_q[lane] > 10'(total_q[lane])) begin
          total_q[lane] <= TotalBits'(value_q[lane]);
        end
      end
    end

    if (reduced_q) begin
      for (int lane = 0; lane < Lanes; lane++) begin
        result_data_o[32*lane+:32] <=
            scales_q ? 32'(ScaledBits'(total_q[lane])) * 32'(factor_q[lane]) : 32'(total_q[lane]);
      end
    end
  end

  wire unused_fields = ^{beat_tag_i};

endmodule
