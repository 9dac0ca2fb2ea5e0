// An AXI4-Stream register in Verilog-2001, with a synchronous active-high reset.
// FAULT plants a protocol bug: see test_amba.py.
`timescale 1ns / 1ps

module axis_stage #(
  parameter FAULT = 0
) (
  input  wire        clk,
  input  wire        rst,
  input  wire [15:0] s_axis_tdata,
  input  wire [1:0]  s_axis_tkeep,
  input  wire        s_axis_tlast,
  input  wire        s_axis_tvalid,
  output wire        s_axis_tready,
  output wire [15:0] m_axis_tdata,
  output wire [1:0]  m_axis_tkeep,
  output wire [1:0]  m_axis_tstrb,
  output wire        m_axis_tlast,
  output wire        m_axis_tvalid,
  input  wire        m_axis_tready
);

  reg [15:0] m_axis_tdata_reg;
  reg [1:0]  m_axis_tkeep_reg;
  reg        m_axis_tlast_reg, m_axis_tvalid_reg, s_axis_tready_reg, running;

  wire [7:0] upper = m_axis_tkeep_reg[1] && FAULT != 5 ? m_axis_tdata_reg[15:8] : 8'hxx;

  assign s_axis_tready = FAULT == 7 && !s_axis_tvalid ? 1'bx : !m_axis_tvalid_reg;
  assign m_axis_tdata  = {upper, m_axis_tdata_reg[7:0]};
  assign m_axis_tkeep  = m_axis_tkeep_reg;
  assign m_axis_tstrb  = FAULT == 4 ? 2'b11 : m_axis_tkeep_reg;
  assign m_axis_tlast  = m_axis_tlast_reg ^ (FAULT == 6 && m_axis_tready);
  assign m_axis_tvalid = FAULT == 1 ? m_axis_tvalid_reg && m_axis_tready :
                         FAULT == 2 ? m_axis_tvalid_reg || rst :
                         FAULT == 3 ? m_axis_tvalid_reg || (!rst && !running) : m_axis_tvalid_reg;

  always @(posedge clk) begin
    running <= 1'b1;
    if (!m_axis_tvalid_reg) begin
      {m_axis_tdata_reg, m_axis_tkeep_reg} <= {s_axis_tdata, s_axis_tkeep};
      {m_axis_tlast_reg, m_axis_tvalid_reg} <= {s_axis_tlast, s_axis_tvalid};
    end else if (m_axis_tready) begin
      m_axis_tvalid_reg <= 1'b0;
    end
    if (rst) begin
      m_axis_tvalid_reg <= 1'b0;
      running           <= 1'b0;
    end
  end

endmodule
