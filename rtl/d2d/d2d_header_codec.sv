// Seals or checks a header with its CRC-8.
//
// From the cycle after `valid_i` until the next header, `header_o` is the header with the right CRC
// and `intact_o` says whether it came with that one. The outputs mean nothing before the first.
`default_nettype none

module d2d_header_codec import quadring_pkg::*; (
  input  wire              clk_i,
  input  wire              rst_ni,
  input  wire              valid_i,
  input  wire d2d_header_t header_i,
  output d2d_header_t      header_o,
  output logic             intact_o
);

  localparam int unsigned FieldBits = WordBits - 8;

  d2d_header_t header_q;
  logic [7:0]  crc;

  always_ff @(posedge clk_i) begin
    if (valid_i) header_q <= header_i;
  end

  d2d_crc_register #(
    .Width     (8),
    .Polynomial(8'(Crc8Polynomial)),
    .Initial   (8'h00),
    .Bytes     (FieldBits / 8)
  ) u_crc (
    .clk_i,
    .rst_ni,
    .clear_i(valid_i),
    .valid_i,
    .data_i (header_i[FieldBits-1:0]),
    .crc_o  (crc)
  );

  assign header_o = {crc, header_q[FieldBits-1:0]};
  assign intact_o = header_q.crc == crc;

endmodule
