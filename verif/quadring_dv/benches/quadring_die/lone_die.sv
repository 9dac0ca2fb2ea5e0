// One die, as its own neighbour.
`default_nettype none

module lone_die
  import quadring_pkg::*;
#(
  parameter int unsigned Dies         = 1,
  parameter int unsigned BankDepth    = DefaultBankDepth,
  parameter int unsigned UopDepth     = DefaultUopDepth,
  parameter int unsigned Descriptors  = DefaultDescriptors,
  parameter int unsigned OasmWords    = DefaultOasmWords,
  parameter int unsigned SyncCounters = DefaultSyncCounters
) (
  input  wire                 clk_i, rst_ni,
  input  wire                 request_valid_i, response_ready_i, in_valid_i, out_ready_i,
  output wire                 request_ready_o, response_valid_o, in_ready_o, out_valid_o,
  input  wire host_request_t  request_data_i,
  output wire host_response_t response_data_o,
  input  wire [WordBits-1:0]  in_data_i,
  output wire [WordBits-1:0]  out_data_o,
  output wire                 out_last_o, irq_o,
  output wire [31:0]          ttl_o
);

  wire run_n, valid, ready;
  wire d2d_flit_t flit;
  wire [Vcs*CreditBits-1:0] credits;

  quadring_die #(
    .Dies(Dies), .BankDepth(BankDepth), .UopDepth(UopDepth), .Descriptors(Descriptors),
    .OasmWords(OasmWords), .SyncCounters(SyncCounters)
  ) die (
    .die_id_i(2'd0), .request_i(request_data_i), .response_o(response_data_o),
    .trigger_o(), .trigger_i(trigger_t'(0)), .armed_o(), .armed_i(MaxDies'(0)),
    .next_rst_no(run_n), .next_valid_o(valid), .next_ready_i(ready),
    .next_flit_o(flit), .next_credits_i(credits),
    .previous_clk_i(clk_i), .previous_rst_ni(run_n), .previous_valid_i(valid),
    .previous_ready_o(ready), .previous_flit_i(flit), .previous_credits_o(credits),
    .dvp_pclk_i(1'b0), .dvp_vsync_i(1'b0), .dvp_href_i(1'b0), .dvp_data_i(8'd0),
    .*
  );

endmodule
