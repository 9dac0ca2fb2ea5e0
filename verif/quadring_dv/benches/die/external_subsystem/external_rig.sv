// The external subsystem with flat ports: a whole AXI4 manager, and the two ports of the SRAM.
`default_nettype none

module external_rig import quadring_pkg::*; (
  input  wire                     clk_i, rst_ni,
  input  wire                     flush_i,
  input  wire write_permit_t      permit_i,
  input  wire external_settings_t settings_i,
  output wire external_status_t   status_o,
  input  wire engine_request_t    fetch_i, spill_i,
  output wire engine_response_t   fetch_o, spill_o,
  output wire                     write_req_o, read_req_o,
  output wire [AddressBits-1:0]   write_addr_o, read_addr_o,
  output wire [WordBits-1:0]      write_wdata_o,
  input  wire                     write_gnt_i, read_gnt_i, read_rvalid_i,
  input  wire [WordBits-1:0]      read_rdata_i,
  output wire                     axi_awvalid, axi_awid, axi_wvalid, axi_wlast, axi_bready,
  output wire                     axi_arvalid, axi_arid, axi_rready,
  output wire [31:0]              axi_awaddr, axi_araddr,
  output wire [7:0]               axi_awlen, axi_arlen,
  output wire [2:0]               axi_awsize, axi_arsize,
  output wire [1:0]               axi_awburst, axi_arburst,
  output wire [3:0]               axi_awcache, axi_arcache,
  output wire [WordBits-1:0]      axi_wdata,
  output wire [WordBits/8-1:0]    axi_wstrb,
  input  wire                     axi_awready, axi_wready, axi_bvalid, axi_bid,
  input  wire                     axi_arready, axi_rvalid, axi_rlast, axi_rid,
  input  wire [1:0]               axi_bresp, axi_rresp,
  input  wire [WordBits-1:0]      axi_rdata
);

  write_permit_t permit;

  // As in a die, a reset or a flush also aborts.
  assign permit = {permit_i.aborted || flush_i || !rst_ni, permit_i.limit, permit_i.first};

  assign {axi_awid, axi_arid, axi_bready} = 3'b001;
  assign {axi_awsize, axi_arsize}         = {2{3'(AxiSize)}};
  assign {axi_awburst, axi_arburst}       = {2{2'(AxiBurst)}};
  assign {axi_awcache, axi_arcache}       = {2{4'(AxiCache)}};

  external_subsystem u_external (
    .clk_i, .rst_ni, .engines_rst_ni(rst_ni && !flush_i), .permit_i(permit), .settings_i, .status_o,
    .fetch_i, .fetch_o, .spill_i, .spill_o,
    .write_o({write_req_o, write_addr_o, write_wdata_o}), .write_granted_i(write_gnt_i),
    .read_o({read_req_o, read_addr_o}), .read_granted_i(read_gnt_i),
    .word_i({read_rvalid_i, read_rdata_i}),
    .axi_o({axi_wlast, axi_wstrb, axi_wdata, axi_wvalid, axi_awlen, axi_awaddr, axi_awvalid,
            axi_rready, axi_arlen, axi_araddr, axi_arvalid}),
    .axi_i({axi_bresp, axi_bvalid, axi_wready, axi_awready, axi_rlast, axi_rresp, axi_rdata,
            axi_rvalid, axi_arready})
  );

endmodule
