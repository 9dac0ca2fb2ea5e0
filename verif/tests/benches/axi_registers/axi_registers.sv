// Four AXI4-Lite registers. `Fault` plants a protocol bug for the agent to find.
`default_nettype none

module axi_registers #(
  parameter int unsigned Fault = 0  // 1 drops a stalled B, 2 a stalled R; 3 answers before W
) (
  input  wire         clk_i,
  input  wire         rst_ni,
  input  wire         axil_awvalid_i,
  output logic        axil_awready_o,
  input  wire  [7:0]  axil_awaddr_i,
  input  wire         axil_wvalid_i,
  output logic        axil_wready_o,
  input  wire  [31:0] axil_wdata_i,
  input  wire  [3:0]  axil_wstrb_i,
  output logic        axil_bvalid_o,
  input  wire         axil_bready_i,
  output logic [1:0]  axil_bresp_o,
  input  wire         axil_arvalid_i,
  output logic        axil_arready_o,
  input  wire  [7:0]  axil_araddr_i,
  output logic        axil_rvalid_o,
  input  wire         axil_rready_i,
  output logic [31:0] axil_rdata_o,
  output logic [1:0]  axil_rresp_o
);

  logic [127:0] registers_q;

  assign axil_awready_o = axil_awvalid_i && (axil_wvalid_i || Fault == 3) && !axil_bvalid_o;
  assign axil_wready_o  = axil_awready_o;
  assign axil_arready_o = !axil_rvalid_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      registers_q   <= '0;
      axil_bvalid_o <= 1'b0;
      axil_rvalid_o <= 1'b0;
    end else begin
      if (axil_bready_i || Fault == 1) axil_bvalid_o <= 1'b0;
      if (axil_rready_i || Fault == 2) axil_rvalid_o <= 1'b0;
      if (axil_awready_o) begin
        axil_bvalid_o <= 1'b1;
        axil_bresp_o  <= axil_awaddr_i < 16 ? 2'd0 : 2'd2;
        for (int i = 0; i < 4; i++) begin
          if (axil_wstrb_i[i] && axil_awaddr_i < 16) begin
            registers_q[8*(axil_awaddr_i[3:0]+i)+:8] <= axil_wdata_i[8*i+:8];
          end
        end
      end
      if (axil_arvalid_i && axil_arready_o) begin
        axil_rvalid_o <= 1'b1;
        axil_rresp_o  <= axil_araddr_i < 16 ? 2'd0 : 2'd2;
        axil_rdata_o  <= registers_q[32*axil_araddr_i[3:2]+:32];
      end
    end
  end

endmodule
