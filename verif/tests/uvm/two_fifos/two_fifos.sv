`default_nettype none

module two_fifos (
  input  wire        clk_i,
  input  wire        rst_ni,
  input  wire        in_valid_i,
  output logic       in_ready_o,
  input  wire  [7:0] in_data_i,
  output logic       out_valid_o,
  input  wire        out_ready_i,
  output logic [7:0] out_data_o
);

  logic valid, ready;
  logic [7:0] data;

  stream_fifo #(.Width(8), .Depth(2)) u_first (
    .clk_i, .rst_ni, .in_valid_i, .in_ready_o, .in_data_i,
    .out_valid_o(valid), .out_ready_i(ready), .out_data_o(data), .level_o()
  );
  stream_fifo #(.Width(8), .Depth(8)) u_second (
    .clk_i, .rst_ni, .in_valid_i(valid), .in_ready_o(ready), .in_data_i(data),
    .out_valid_o, .out_ready_i, .out_data_o, .level_o()
  );

endmodule

`default_nettype wire
