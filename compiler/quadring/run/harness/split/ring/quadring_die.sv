// Takes a die's place in the ring's model, and hands its pins to the `lone_die` that dies.h runs.
//
// That is exact because a die's outputs all come from registers. The inputs go out as the clock
// falls, and what the die made of them comes back as it rises.
`default_nettype none

module quadring_die import quadring_pkg::*, die_pins_pkg::*; #(
  parameter int unsigned Dies = 0, BankDepth = 0, UopDepth = 0, Descriptors = 0, OasmWords = 0,
  parameter int unsigned SyncCounters = 0, ExternalMemory = 0
) (
  input  wire                           clk_i, host_clk_i, previous_clk_i, rst_ni,
  input  wire [DieBits-1:0]             die_id_i,
  output wire [31:0]                    ttl_o,
  output wire engine_trace_t            trace_o,
  output wire external_trace_t          external_trace_o,
  output wire axi_request_t             axi_o,
  input  wire axi_response_t            axi_i,
  input  wire hub_to_die_t              from_hub_i,
  output wire die_to_hub_t              to_hub_o,
  output wire [TriggerWires-1:0]        triggers_o,
  input  wire [TriggerWires-1:0]        triggers_i,
  output wire [AnswerWires-1:0]         answer_o,
  input  wire [MaxDies*AnswerWires-1:0] answers_i,
  input  wire                           dvp_pclk_i, dvp_vsync_i, dvp_href_i,
  input  wire [7:0]                     dvp_data_i,
  output wire d2d_forward_t             next_forward_o,
  input  wire d2d_return_t              next_return_i,
  input  wire d2d_forward_t             previous_forward_i,
  output wire d2d_return_t              previous_return_o
);

  import "DPI-C" function void quadring_drive_die(
    input int die, input bit [$bits(die_inputs_t)-1:0] pins
  );
  import "DPI-C" function void quadring_sample_die(
    input int die, output bit [$bits(die_outputs_t)-1:0] pins
  );

  die_outputs_t outputs_q;

  always @(negedge host_clk_i) begin
    quadring_drive_die(int'(die_id_i), {
      rst_ni, die_id_i, dvp_pclk_i, dvp_vsync_i, dvp_href_i, dvp_data_i, triggers_i, answers_i,
      next_return_i, previous_forward_i, from_hub_i, axi_i
    });
  end

  always @(posedge host_clk_i) begin
    bit [$bits(die_outputs_t)-1:0] outputs;
    quadring_sample_die(int'(die_id_i), outputs);
    outputs_q <= outputs;
  end

  assign {ttl_o, trace_o, triggers_o, answer_o, previous_return_o, next_forward_o, to_hub_o,
          external_trace_o, axi_o} = outputs_q;

endmodule
