// The die's 256 multipliers: 16 columns, each a 16-term dot product of 9-bit by 8-bit values.
//
// Byte c of weight word r is the weight of row r in column c. In dense mode every column sees lane
// r of `in_word_i` on row r. In the depthwise modes column c sees only lane c: of tap t on row
// t + 1 with a window, or of `in_word_i` on row 1 with one tap. Weights loaded in cycle n apply
// from cycle n+1. Sums follow their operands by three cycles, without backpressure.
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
  input  wire  [9*Lanes*(Lanes-1)-1:0]   in_taps_i,
  output logic                           out_valid_o,
  output logic [SumBits*Lanes-1:0]       out_sums_o
);

  localparam int unsigned Quads = Lanes / 4, ProductBits = 17, QuadBits = ProductBits + 2;

  logic [Lanes*WordBits-1:0] tile;
  logic multiplied_q, grouped_q;

  assign tile = weights_data_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) {out_valid_o, grouped_q, multiplied_q} <= '0;
    else {out_valid_o, grouped_q, multiplied_q} <= {grouped_q, multiplied_q, in_valid_i};
  end

  for (genvar column = 0; column < Lanes; column++) begin : gen_column
    logic [WordBits-1:0] weights_q;
    logic signed [ProductBits-1:0] products_q[Lanes];
    logic signed [QuadBits-1:0] quads_q[Quads];

    always_ff @(posedge clk_i) begin
      logic [9*Lanes-1:0] operands;
      if (grouped_q) begin
        out_sums_o[SumBits*column+:SumBits] <= SumBits'(quads_q[0]) + SumBits'(quads_q[1]) +
                                               (SumBits'(quads_q[2]) + SumBits'(quads_q[3]));
      end
      if (multiplied_q) begin
        for (int quad = 0; quad < Quads; quad++) begin
          quads_q[quad] <= QuadBits'(products_q[4*quad]) + QuadBits'(products_q[4*quad+1]) +
                           (QuadBits'(products_q[4*quad+2]) + QuadBits'(products_q[4*quad+3]));
        end
      end
      if (in_valid_i) begin
        // Two bits tell the array's opcodes apart, and decode quickly enough to feed a multiplier.
        if (in_opcode_i[1:0] == 2'(OpcodeConv)) begin
          operands = in_word_i;
        end else if (in_opcode_i[1:0] == 2'(OpcodeDepthwise)) begin
          operands = (9 * Lanes)'({in_word_i[9*column+:9], 9'd0});
        end else begin
          operands = '0;
          for (int tap = 0; tap < Lanes - 1; tap++) begin
            operands[9*(tap+1)+:9] = in_taps_i[9*(Lanes*tap+column)+:9];
          end
        end
        for (int row = 0; row < Lanes; row++) begin
          products_q[row] <= ProductBits'($signed(operands[9*row+:9])) *
                             ProductBits'($signed(weights_q[8*row+:8]));
        end
      end
      if (weights_valid_i) begin
        for (int row = 0; row < Lanes; row++) weights_q[8*row+:8] <= tile[WordBits*row+8*column+:8];
      end
    end
  end

  wire unused_opcode = ^in_opcode_i[3:2];

endmodule
