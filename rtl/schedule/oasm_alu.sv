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

  logic [32:0] sum, difference;
  logic [31:0] left, right;
  logic less;

  assign sum        = {1'b0, a_i} + {1'b0, b_i};
  assign difference = {1'b0, a_i} - {1'b0, b_i};
  assign less       = difference[32] ^ a_i[31] ^ b_i[31];
  // One shifter for each direction. They differ only in what they shift in.
  assign left       = 32'({a_i, operation_i == AluRol ? a_i : 32'd0} << b_i[4:0] >> 32);
  assign right      = 32'({{32{operation_i == AluSar && a_i[31]}}, a_i} >> b_i[4:0]);

  always_comb begin
    case (operation_i)
      AluAnd:  result_o = a_i & b_i;
      AluIan:  result_o = ~a_i & b_i;
      AluBor:  result_o = a_i | b_i;
      AluXor:  result_o = a_i ^ b_i;
      AluSgn:  result_o = a_i[31] ? -b_i : b_i;
      AluAdd:  result_o = sum[31:0];
      AluSub:  result_o = difference[31:0];
      AluCad:  result_o = {32{sum[32]}};
      AluCsb:  result_o = {32{difference[32]}};
      AluNeq:  result_o = {32{a_i != b_i}};
      AluEqu:  result_o = {32{a_i == b_i}};
      AluLst:  result_o = {32{less}};
      AluLse:  result_o = {32{less || a_i == b_i}};
      AluShl, AluRol: result_o = left;
      AluShr, AluSar: result_o = right;
      default: result_o = '0;
    endcase
  end

endmodule
