// CRC-32C of a stream of 128-bit words, one a cycle, lowest byte first.
//
// `crc_o` is the finished CRC of everything taken before this cycle. Reset and `clear_i` start a
// new message, whose CRC is 0; a word that comes with `clear_i` is its first.
`default_nettype none

module d2d_crc32c_wide import quadring_pkg::*; (
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire                 clear_i,
  input  wire                 valid_i,
  input  wire  [WordBits-1:0] data_i,
  output logic [31:0]         crc_o
);

  logic [31:0] remainder;

  d2d_crc_register #(
    .Width     (32),
    .Polynomial(Crc32cPolynomial),
    .Initial   (32'hffffffff),
    .Reflected (1'b1),
    .Bytes     (WordBits / 8)
  ) u_register (
    .clk_i,
    .rst_ni,
    .clear_i,
    .valid_i,
    .data_i,
    .crc_o(remainder)
  );

  assign crc_o = ~remainder;

endmodule
