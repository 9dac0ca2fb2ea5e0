// The die's 256 multipliers: 16 columns, each a 16-term dot product of 9-bit by 8-bit values.
//
// Byte c of weight word r is the weight of row r in column c. In dense mode every column sees lane
// r of `in_word_i` on row r. In the depthwise modes column c sees only lane c: of tap t on row
// t + 1 with nine taps, or of `in_word_i` on row 1 with one. Weights loaded in cycle n apply from
// cycle n+1. Sums follow their operands by two cycles, without backpressure.
`default_nettype none

module mac_array
  import quadring_pkg::*;
#(
  localparam int unsigned SumBits = 21
) (
  input  wire                            clk_i,
  input  wire                            rst_ni,
  input  wire                            weights_valid_i,
  input  wire  [Lanes-1:0][WordBits-1:0] weights_data_i,
  input  wire                            in_valid_i,
  input  wire  [3:0]                     in_opcode_i,
  input  wire  [9*Lanes-1:0]             in_word_i,
  input  wire  [9*9*Lanes-1:0]           in_taps_i,
  output logic                           out_valid_o,
  output logic [SumBits*Lanes-1:0]       out_sums_o
);

  localparam int unsigned Quads = Lanes / 4;

  // One column's first stage: its products, summed in fours.
  function automatic logic [SumBits*Quads-1:0] quad_sums(input logic [9*Lanes-1:0] operands,
                                                         input logic [WordBits-1:0] weights);
    /* verilator no_inline_task */
    logic signed [SumBits-1:0] sum;
    for (int quad = 0; quad < Quads; quad++) begin
      sum = '0;
      for (int row = 4 * quad; row < 4 * quad + 4; row++) begin
        sum += SumBits'($signed(operands[9*row+:9])) * SumBits'($signed(weights[8*row+:8]));
      end
      quad_sums[SumBits*quad+:SumBits] = sum;
    end
  endfunction

  logic [Lanes*WordBits-1:0] tile;
  logic multiplied_q;

  assign tile = weights_data_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) {out_valid_o, multiplied_q} <= '0;
    else {out_valid_o, multiplied_q} <= {multiplied_q, in_valid_i};
  end

  for (genvar column = 0; column < Lanes; column++) begin : gen_column
    logic [WordBits-1:0] weights_q;
    logic [Quads-1:0][SumBits-1:0] quads_q;

    always_ff @(posedge clk_i) begin
      logic [9*Lanes-1:0] operands;
      if (multiplied_q) begin
        out_sums_o[SumBits*column+:SumBits] <= quads_q[0] + quads_q[1] + (quads_q[2] + quads_q[3]);
      end
      if (in_valid_i) begin
        if (in_opcode_i == OpcodeConv) begin
          operands = in_word_i;
        end else if (in_opcode_i == OpcodeDepthwise) begin
          operands = (9 * Lanes)'({in_word_i[9*column+:9], 9'd0});
        end else begin
          operands = '0;
          for (int tap = 0; tap < 9; tap++) begin
            operands[9*(tap+1)+:9] = in_taps_i[9*(Lanes*tap+column)+:9];
          end
        end
        quads_q <= quad_sums(operands, weights_q);
      end
      if (weights_valid_i) begin
        for (int row = 0; row < Lanes; row++) weights_q[8*row+:8] <= tile[WordBits*row+8*column+:8];
      end
    end
  end

endmodule
