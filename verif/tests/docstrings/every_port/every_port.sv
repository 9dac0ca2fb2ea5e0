// Has a port for each example in the library's docstrings: a FIFO, registers, and idle others.
module every_port (
  input  wire        clk_i, rst_ni, strobe_i,
  input  wire        in_valid_i, out_ready_i,
  output wire        in_ready_o, out_valid_o,
  input  wire [7:0]  in_data_i,
  output wire [7:0]  out_data_o,
  input  wire        S_AXI_AWVALID, S_AXI_WVALID, S_AXI_BREADY, S_AXI_ARVALID, S_AXI_RREADY,
  output wire        S_AXI_AWREADY, S_AXI_WREADY, S_AXI_BVALID, S_AXI_ARREADY, S_AXI_RVALID,
  input  wire [3:0]  S_AXI_AWADDR, S_AXI_ARADDR, S_AXI_WSTRB,
  input  wire [31:0] S_AXI_WDATA,
  output wire [1:0]  S_AXI_BRESP, S_AXI_RRESP,
  output wire [31:0] S_AXI_RDATA,
  input  wire        dvp_vsync_i, dvp_href_i,
  input  wire [7:0]  dvp_data_i,
  input  wire        rd_gnt_i, rd_rvalid_i, wr_gnt_i,
  input  wire [7:0]  rd_rdata_i,
  output wire        rd_req_o, wr_req_o,
  output wire [7:0]  rd_addr_o, wr_addr_o, wr_wdata_o
);

  assign {rd_req_o, wr_req_o, rd_addr_o, wr_addr_o, wr_wdata_o} = '0;

  stream_fifo #(.Width(8)) u_fifo (.*, .level_o());
  timer_registers u_registers (
    .*, .S_AXI_ACLK(clk_i), .S_AXI_ARESETN(rst_ni), .S_AXI_AWPROT(3'd0), .S_AXI_ARPROT(3'd0)
  );

endmodule
