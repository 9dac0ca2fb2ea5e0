// The sequencer's register instructions, as combinational logic.
//
// A comparison gives all ones for true. There is no multiplier or divider, so their results are 0,
// as RTMQ has it for a core built without them.
`default_nettype none

module oasm_alu
  import quadring_pkg::*;
(
  input  wire  [4:0]  operation_i,  // see `Alu`; CSR, GHI and GLO are not the ALU's
  input  wire  [31:0] a_i,
  input  wire  [31:0] b_i,
  output logic [31:0] result_o
);

  logic [32:0] sum;
  logic [4:0] shift;

  assign sum   = {1'b0, a_i} + {1'b0, b_i};
  assign shift = b_i[4:0];

  always_comb begin
    case (operation_i)
      AluAnd:  result_o = a_i & b_i;
      AluIan:  result_o = ~a_i & b_i;
      AluBor:  result_o = a_i | b_i;
      AluXor:  result_o = a_i ^ b_i;
      AluSgn:  result_o = a_i[31] ? -b_i : b_i;
      AluAdd:  result_o = sum[31:0];
      AluSub:  result_o = a_i - b_i;
      AluCad:  result_o = {32{sum[32]}};
      AluCsb:  result_o = {32{a_i < b_i}};
      AluNeq:  result_o = {32{a_i != b_i}};
      AluEqu:  result_o = {32{a_i == b_i}};
      AluLst:  result_o = {32{$signed(a_i) < $signed(b_i)}};
      AluLse:  result_o = {32{$signed(a_i) <= $signed(b_i)}};
      AluShl:  result_o = a_i << shift;
      AluShr:  result_o = a_i >> shift;
      AluRol:  result_o = a_i << shift | a_i >> 5'(-shift);
      AluSar:  result_o = $signed(a_i) >>> shift;
      default: result_o = '0;
    endcase
  end

endmodule
