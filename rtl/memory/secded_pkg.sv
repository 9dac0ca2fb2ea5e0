// The tensor SRAM's code, which corrects one flipped bit in a word and detects two.
//
// It is a Hsiao code. Each data bit feeds three or five of the check bits, and no two feed the same
// ones. So one flip gives a syndrome of odd weight that names the bit, and two give an even one.
`default_nettype none

package secded_pkg;
  import quadring_pkg::*;

  // Bit `WordBits * check + data` says whether that data bit feeds that check bit.
  function automatic logic [SramCheckBits*WordBits-1:0] hsiao_matrix(input int data_bits);
    logic [SramCheckBits*WordBits-1:0] matrix;
    int data, weight, column;
    matrix = '0;
    data   = 0;
    for (int wanted = 3; wanted <= 5; wanted += 2) begin
      for (int step = 0; step < 2 ** SramCheckBits; step++) begin
        // An odd stride visits every pattern, in an order that evens out the rows.
        column = step * 77 % 2 ** SramCheckBits;
        weight = 0;
        for (int check = 0; check < SramCheckBits; check++) weight += column >> check & 1;
        if (weight == wanted && data < data_bits) begin
          for (int check = 0; check < SramCheckBits; check++) begin
            matrix[WordBits*check+data] = column[check];
          end
          data++;
        end
      end
    end
    return matrix;
  endfunction

  localparam logic [SramCheckBits*WordBits-1:0] Matrix = hsiao_matrix(WordBits);

  function automatic logic [SramCheckBits-1:0] check_bits(input logic [WordBits-1:0] data);
    logic [SramCheckBits-1:0] bits;
    for (int check = 0; check < SramCheckBits; check++) begin
      bits[check] = ^(data & Matrix[WordBits*check+:WordBits]);
    end
    return bits;
  endfunction

  // The data bit that has this syndrome, if any has.
  function automatic logic [WordBits-1:0] flipped_bit(input logic [SramCheckBits-1:0] syndrome);
    logic [WordBits-1:0] matching;
    matching = '1;
    for (int check = 0; check < SramCheckBits; check++) begin
      matching &= Matrix[WordBits*check+:WordBits] ^ {WordBits{!syndrome[check]}};
    end
    return matching;
  endfunction

endpackage
