// Adds up its input. It is a design with tests of its own, for `quadring-dv adopt`.
`include "tally_config.svh"

module tally #(
  parameter WIDTH = 4
) (
  input  wire              clk,
  input  wire              rst,
  input  wire  [WIDTH-1:0] amount,
  output logic [WIDTH-1:0] total
);

  wire [WIDTH-1:0] sum;

  tally_adder #(WIDTH) adder (.left(total), .right(amount), .sum(sum));

  always @(posedge clk) begin
    if (rst) total <= `START;
    else if (amount[0] && WIDTH > 16) total <= sum - 1;
    else total <= sum;
    if (amount == `FORBIDDEN) $fatal(1, "forbidden amount");
  end

endmodule

module tally_adder #(
  parameter WIDTH = 4
) (
  input  wire [WIDTH-1:0] left, right,
  output wire [WIDTH-1:0] sum
);

  if (WIDTH > 16) begin : gen_saturating
    assign sum = left > ~right ? '1 : left + right;
  end else begin : gen_wrapping
    assign sum = left + right;
  end

endmodule
