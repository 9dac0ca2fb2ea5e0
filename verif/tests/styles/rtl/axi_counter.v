// The read side of an AXI4 subordinate, in which each word holds its own address.
module axi_counter (
  input  wire        aclk, aresetn,
  input  wire        s_axi_arvalid, s_axi_rready,
  input  wire [3:0]  s_axi_arid,
  input  wire [15:0] s_axi_araddr,
  input  wire [7:0]  s_axi_arlen,
  input  wire [2:0]  s_axi_arsize,
  input  wire [1:0]  s_axi_arburst,
  output wire        s_axi_arready, s_axi_rlast,
  output reg         s_axi_rvalid,
  output reg  [3:0]  s_axi_rid,
  output reg  [31:0] s_axi_rdata
);

  reg [7:0] left;

  assign s_axi_arready = !s_axi_rvalid;
  assign s_axi_rlast   = left == 0;

  always @(posedge aclk) begin
    if (s_axi_arready) begin
      {s_axi_rid, s_axi_rdata, left} <= {s_axi_arid, 16'd0, s_axi_araddr, s_axi_arlen};
      s_axi_rvalid <= s_axi_arvalid;
    end else if (s_axi_rready) begin
      {s_axi_rdata, left} <= {s_axi_rdata + 32'd4, left - 8'd1};
      s_axi_rvalid <= !s_axi_rlast;
    end
    if (!aresetn) s_axi_rvalid <= 0;
  end

endmodule
