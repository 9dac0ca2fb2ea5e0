// A FIFO whose clock is made in HDL, beside a counter on a second clock that Python drives.
`default_nettype none

module hdl_clock_fifo_tb (
  output logic       clk,
  input  wire        rst_ni,
  input  wire        in_valid_i,
  output logic       in_ready_o,
  input  wire  [7:0] in_data_i,
  output logic       out_valid_o,
  input  wire        out_ready_i,
  output logic [7:0] out_o,
  input  wire        slow_clk_i,
  input  wire        slow_rst_ni,
  output logic [31:0] slow_count_o
);

  initial clk = 1'b0;
  always #3.5 clk = !clk;

  always_ff @(posedge slow_clk_i or negedge slow_rst_ni) begin
    if (!slow_rst_ni) slow_count_o <= '0;
    else slow_count_o <= slow_count_o + 1;
  end

  stream_fifo #(.Width(8)) u_fifo (.clk_i(clk), .out_data_o(out_o), .level_o(), .*);

endmodule
