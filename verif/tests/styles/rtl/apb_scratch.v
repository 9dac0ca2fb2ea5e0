// Sixteen words behind APB.
module apb_scratch (
  input  wire        pclk, presetn,
  input  wire        apb_psel, apb_penable, apb_pwrite,
  input  wire [5:0]  apb_paddr,
  input  wire [31:0] apb_pwdata,
  input  wire [3:0]  apb_pstrb,
  output wire [31:0] apb_prdata,
  output reg         apb_pready
);

  reg [31:0] words[0:15];

  assign apb_prdata = apb_pready && !apb_pwrite ? words[apb_paddr[5:2]] : 0;

  always @(posedge pclk or negedge presetn)
    if (!presetn) apb_pready <= 0;
    else apb_pready <= apb_psel && apb_penable && !apb_pready;

  always @(posedge pclk) if (apb_pready && apb_pwrite) words[apb_paddr[5:2]] <= apb_pwdata;

endmodule
