// Counts the ones on a serial line while it is enabled.
module bit_counter (
  input  wire       clk, rst_n,
  input  wire       line_enable, line_bit,
  output reg  [7:0] ones
);

  always @(posedge clk or negedge rst_n)
    if (!rst_n) ones <= 0;
    else ones <= ones + (line_enable && line_bit);

endmodule
