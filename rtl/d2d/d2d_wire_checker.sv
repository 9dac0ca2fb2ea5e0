// Takes words from the wires of a `d2d_wire_driver`, and passes on only those that are intact.
//
// Every wire goes straight into a register. A word comes out two cycles after it was on the wires,
// and a damaged one leaves no trace. Reset drops the words on their way through.
`default_nettype none

module d2d_wire_checker import quadring_pkg::*; #(
  parameter  int unsigned Width = 16,  // bits in a word
  localparam int unsigned Bytes = (Width + 7) / 8
) (
  input  wire               clk_i,
  input  wire               rst_ni,
  input  wire  [Width+32:0] wires_i,
  output logic              word_valid_o,
  output logic [Width-1:0]  word_data_o
);

  logic             arrived_q, checked_q;
  logic [31:0]      arrived_crc_q, checked_crc_q, crc;
  logic [Width-1:0] arrived_word_q;

  d2d_crc_register #(
    .Width(32), .Polynomial(Crc32cPolynomial), .Initial('1), .Reflected(1'b1), .Bytes(Bytes)
  ) u_crc (
    .clk_i, .rst_ni(1'b1), .clear_i(1'b1),
    .valid_i(arrived_q), .data_i((8 * Bytes)'(arrived_word_q)), .crc_o(crc)
  );

  always_ff @(posedge clk_i) begin
    {arrived_q, arrived_crc_q, arrived_word_q} <= wires_i;
    {checked_q, checked_crc_q, word_data_o}    <= {arrived_q, arrived_crc_q, arrived_word_q};
    if (!rst_ni) {arrived_q, checked_q} <= '0;
  end

  assign word_valid_o = checked_q && crc == checked_crc_q;

endmodule
