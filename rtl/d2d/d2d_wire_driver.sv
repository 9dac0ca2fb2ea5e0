// Puts words on the wires to another die, each with a CRC-32C of its own.
//
// A word is on the wires in the next cycle, as {valid, CRC, word}, and every wire comes straight
// from a register. The CRC is that of the word's bytes, lowest first, before its final inversion.
`default_nettype none

module d2d_wire_driver import quadring_pkg::*; #(
  parameter  int unsigned Width = 16,  // bits in a word
  localparam int unsigned Bytes = (Width + 7) / 8
) (
  input  wire               clk_i,
  input  wire               rst_ni,
  input  wire               word_valid_i,
  input  wire  [Width-1:0]  word_data_i,
  output logic [Width+32:0] wires_o
);

  logic             valid_q;
  logic [31:0]      crc;
  logic [Width-1:0] word_q;

  d2d_crc_register #(
    .Width(32), .Polynomial(Crc32cPolynomial), .Initial('1), .Reflected(1'b1), .Bytes(Bytes)
  ) u_crc (
    .clk_i, .rst_ni(1'b1), .clear_i(1'b1),
    .valid_i(word_valid_i), .data_i((8 * Bytes)'(word_data_i)), .crc_o(crc)
  );

  always_ff @(posedge clk_i) begin
    valid_q <= rst_ni && word_valid_i;
    if (word_valid_i) word_q <= word_data_i;
  end

  assign wires_o = {valid_q, crc, word_q};

endmodule
