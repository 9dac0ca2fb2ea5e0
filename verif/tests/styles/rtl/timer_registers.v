// Two registers behind AXI4-Lite, named as FPGA vendors' templates name their ports.
module timer_registers (
  input  wire        S_AXI_ACLK, S_AXI_ARESETN,
  input  wire [3:0]  S_AXI_AWADDR, S_AXI_ARADDR,
  input  wire [2:0]  S_AXI_AWPROT, S_AXI_ARPROT,
  input  wire [31:0] S_AXI_WDATA,
  input  wire [3:0]  S_AXI_WSTRB,
  input  wire        S_AXI_AWVALID, S_AXI_WVALID, S_AXI_BREADY, S_AXI_ARVALID, S_AXI_RREADY,
  output wire        S_AXI_AWREADY, S_AXI_WREADY, S_AXI_ARREADY,
  output reg         S_AXI_BVALID, S_AXI_RVALID,
  output wire [1:0]  S_AXI_BRESP, S_AXI_RRESP,
  output reg  [31:0] S_AXI_RDATA
);

  reg [31:0] limit;
  wire       S_AXI_WREADY_next = S_AXI_AWVALID && S_AXI_WVALID && !S_AXI_BVALID;

  assign {S_AXI_AWREADY, S_AXI_WREADY} = {2{S_AXI_WREADY_next}};
  assign S_AXI_ARREADY = !S_AXI_RVALID;
  assign {S_AXI_BRESP, S_AXI_RRESP} = 0;

  always @(posedge S_AXI_ACLK) begin
    if (S_AXI_ARESETN == 1'b0) begin
      S_AXI_BVALID <= 0;
      S_AXI_RVALID <= 0;
      limit        <= 100;
    end else begin
      S_AXI_BVALID <= S_AXI_WREADY || (S_AXI_BVALID && !S_AXI_BREADY);
      S_AXI_RVALID <= S_AXI_RVALID ? !S_AXI_RREADY : S_AXI_ARVALID;
      if (S_AXI_WREADY && S_AXI_AWADDR == 4) limit <= S_AXI_WDATA;
      if (S_AXI_ARREADY) S_AXI_RDATA <= S_AXI_ARADDR == 4 ? limit : 32'd2;
    end
  end

endmodule
