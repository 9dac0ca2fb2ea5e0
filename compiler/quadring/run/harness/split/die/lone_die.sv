// One die as a model of its own. In `quadring run`, all clocks but the camera's tick together.
`default_nettype none

module lone_die import quadring_pkg::*, die_pins_pkg::*; #(
  parameter int unsigned Dies           = DefaultDies,
  parameter int unsigned BankDepth      = DefaultBankDepth,
  parameter int unsigned UopDepth       = DefaultUopDepth,
  parameter int unsigned Descriptors    = DefaultDescriptors,
  parameter int unsigned OasmWords      = DefaultOasmWords,
  parameter int unsigned SyncCounters   = DefaultSyncCounters,
  parameter int unsigned ExternalMemory = DefaultExternalMemory
) (
  input  wire              clk_i,
  input  wire die_inputs_t pins_i,
  output die_outputs_t     pins_o
);

  quadring_die #(
    .Dies(Dies), .BankDepth(BankDepth), .UopDepth(UopDepth), .Descriptors(Descriptors),
    .OasmWords(OasmWords), .SyncCounters(SyncCounters), .ExternalMemory(ExternalMemory)
  ) u_die (
    .clk_i, .host_clk_i(clk_i), .previous_clk_i(clk_i), .rst_ni(pins_i.rst_n),
    .die_id_i(pins_i.die_id), .ttl_o(pins_o.ttl), .trace_o(pins_o.trace),
    .external_trace_o(pins_o.external_trace), .axi_o(pins_o.axi), .axi_i(pins_i.axi),
    .from_hub_i(pins_i.from_hub), .to_hub_o(pins_o.to_hub),
    .triggers_o(pins_o.triggers), .triggers_i(pins_i.triggers),
    .answer_o(pins_o.answer), .answers_i(pins_i.answers),
    .dvp_pclk_i(pins_i.dvp_pclk), .dvp_vsync_i(pins_i.dvp_vsync), .dvp_href_i(pins_i.dvp_href),
    .dvp_data_i(pins_i.dvp_data),
    .next_forward_o(pins_o.next_forward), .next_return_i(pins_i.next_return),
    .previous_forward_i(pins_i.previous_forward), .previous_return_o(pins_o.previous_return)
  );

endmodule
