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

  logic [Lanes*WordBits-1:0] weights_q;
  logic multiplied_q, dense, nine_taps;

  assign dense     = in_opcode_i == OpcodeConv;
  assign nine_taps = in_opcode_i == OpcodeDepthwiseWindow;

  function automatic logic signed [8:0] operand(input int row, input int column);
    if (dense) operand = in_word_i[9*row+:9];
    else if (nine_taps && row >= 1 && row <= 9) operand = in_taps_i[9*(Lanes*(row-1)+column)+:9];
    else if (row == 1) operand = in_word_i[9*column+:9];
    else operand = '0;
  endfunction

  function automatic logic signed [SumBits-1:0] product(input int row, input int column);
    product = SumBits'(operand(row, column)) *
              SumBits'($signed(weights_q[WordBits*row+8*column+:8]));
  endfunction

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) {out_valid_o, multiplied_q} <= '0;
    else {out_valid_o, multiplied_q} <= {multiplied_q, in_valid_i};
  end

  always_ff @(posedge clk_i) begin
    if (weights_valid_i) weights_q <= weights_data_i;
  end

  for (genvar column = 0; column < Lanes; column++) begin : gen_column
    logic [SumBits-1:0] quad_q[Quads];

    always_ff @(posedge clk_i) begin
      if (multiplied_q) begin
        out_sums_o[SumBits*column+:SumBits] <= (quad_q[0] + quad_q[1]) + (quad_q[2] + quad_q[3]);
      end
      if (in_valid_i) begin
        for (int quad = 0; quad < Quads; quad++) begin
          quad_q[quad] <= (product(4 * quad, column) + product(4 * quad + 1, column)) +
                          (product(4 * quad + 2, column) + product(4 * quad + 3, column));
        end
      end
    end
  end

endmodule
