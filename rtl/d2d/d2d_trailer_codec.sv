// Seals or checks a trailer with its CRC-16.
//
// The CRC also covers the packet's header, because the header's own CRC-8 misses a double error.
// From the cycle after `valid_i` until the next trailer, `trailer_o` is the trailer with the right
// CRC and `intact_o` says whether it came with that one. The outputs mean nothing before the first.
`default_nettype none

module d2d_trailer_codec import quadring_pkg::*; (
  input  wire               clk_i,
  input  wire               rst_ni,
  input  wire               valid_i,
  input  wire d2d_header_t  header_i,
  input  wire d2d_trailer_t trailer_i,
  output d2d_trailer_t      trailer_o,
  output logic              intact_o
);

  localparam int unsigned FieldBits = WordBits - 16;

  d2d_trailer_t trailer_q;
  logic [15:0]  crc;

  always_ff @(posedge clk_i) begin
    if (valid_i) trailer_q <= trailer_i;
  end

  d2d_crc_register #(
    .Width     (16),
    .Polynomial(16'(Crc16Polynomial)),
    .Initial   (16'hffff),
    .Bytes     ((WordBits + FieldBits) / 8)
  ) u_crc (
    .clk_i,
    .rst_ni,
    .clear_i(valid_i),
    .valid_i,
    .data_i ({trailer_i[FieldBits-1:0], header_i}),
    .crc_o  (crc)
  );

  assign trailer_o = {crc, trailer_q[FieldBits-1:0]};
  assign intact_o  = trailer_q.crc == crc;

endmodule
