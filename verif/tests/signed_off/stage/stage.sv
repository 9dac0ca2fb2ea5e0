// Holds one word, and hands it on one higher.
`default_nettype none

module stage (
  input  wire        clk_i,
  input  wire        rst_ni,
  input  wire        in_valid_i,
  output logic       in_ready_o,
  input  wire  [3:0] in_data_i,
  output logic       out_valid_o,
  input  wire        out_ready_i,
  output logic [3:0] out_data_o
);

  logic full_q;

  assign in_ready_o  = !full_q;
  assign out_valid_o = full_q;

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) out_data_o <= in_data_i + 4'd1;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) full_q <= 1'b0;
    else if (full_q) full_q <= !out_ready_i;
    else full_q <= in_valid_i;
  end

endmodule
