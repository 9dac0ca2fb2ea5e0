// A die's host port, and the bare transceivers that the hub has at the other ends of its wires.
//
// The hub's streams keep their parity bits, so that the bench can check them and get them wrong.
`default_nettype none

module host_port_rig import quadring_pkg::*; (
  input  wire clk_i, die_clk_i, rst_ni,
  input  wire mute_i,  // nothing that the die sends arrives, but for its acknowledgements
  input  wire request_in_valid_i, request_out_ready_i,
  output wire request_in_ready_o, request_out_valid_o,
  input  wire [$bits(host_request_t):0] request_in_data_i,
  output wire host_request_t request_out_data_o,
  input  wire response_in_valid_i, response_out_ready_i,
  output wire response_in_ready_o, response_out_valid_o,
  input  wire host_response_t response_in_data_i,
  output wire [$bits(host_response_t):0] response_out_data_o,
  input  wire tensor_in_valid_i, tensor_out_ready_i,
  output wire tensor_in_ready_o, tensor_out_valid_o,
  input  wire [WordBits:0] tensor_in_data_i,
  output wire [WordBits-1:0] tensor_out_data_o,
  input  wire result_in_valid_i, result_out_ready_i,
  output wire result_in_ready_o, result_out_valid_o,
  input  wire [WordBits:0] result_in_data_i,
  output wire [WordBits+1:0] result_out_data_o,
  input  wire die_command_t command_i,
  output wire die_command_t command_o,
  input  wire die_report_t  report_i,
  input  wire               irq_i,
  output wire die_news_t    news_o
);

  wire hub_to_die_t down;
  wire die_to_hub_t sent;
  die_to_hub_t up;

  always_comb begin
    up = sent;
    if (mute_i) {up.responses, up.results} = '0;
  end

  d2d_transceiver #(
    .OutBits($bits(request_in_data_i)), .OutStatusBits($bits(news_o)), .Window(AccessWindow),
    .InBits($bits(response_out_data_o)), .InStatusBits($bits(command_i))
  ) u_accesses (
    .out_clk_i(clk_i), .out_rst_ni(rst_ni), .out_epoch_i(EpochBits'(0)),
    .out_valid_i(request_in_valid_i), .out_ready_o(request_in_ready_o),
    .out_flit_i(request_in_data_i), .out_status_o(news_o), .retried_o(), .dead_o(),
    .sent_o(down.requests), .sent_acks_i(up.request_acks),
    .in_clk_i(clk_i), .in_rst_ni(rst_ni), .in_epoch_i(EpochBits'(0)), .in_status_i(command_i),
    .in_valid_o(response_out_valid_o), .in_ready_i(response_out_ready_i),
    .in_flit_o(response_out_data_o), .arrived_i(up.responses), .arrived_acks_o(down.response_acks)
  );

  d2d_transceiver #(
    .OutBits(WordBits + 1), .OutStatusBits(1), .InBits(WordBits + 2), .InStatusBits(1)
  ) u_streams (
    .out_clk_i(clk_i), .out_rst_ni(command_i.go), .out_epoch_i(command_i.epoch),
    .out_valid_i(tensor_in_valid_i), .out_ready_o(tensor_in_ready_o),
    .out_flit_i(tensor_in_data_i), .out_status_o(), .retried_o(), .dead_o(),
    .sent_o(down.tensors), .sent_acks_i(up.tensor_acks),
    .in_clk_i(clk_i), .in_rst_ni(command_i.go), .in_epoch_i(command_i.epoch), .in_status_i(1'b0),
    .in_valid_o(result_out_valid_o), .in_ready_i(result_out_ready_i),
    .in_flit_o(result_out_data_o), .arrived_i(up.results), .arrived_acks_o(down.result_acks)
  );

  die_host_port u_port (
    .host_clk_i(clk_i), .host_rst_ni(rst_ni), .from_hub_i(down), .to_hub_o(sent),
    .clk_i(die_clk_i), .rst_ni, .flush_i(!command_o.go), .command_o, .report_i, .irq_i,
    .request_valid_o(request_out_valid_o), .request_ready_i(request_out_ready_i),
    .request_o(request_out_data_o),
    .response_valid_i(response_in_valid_i), .response_ready_o(response_in_ready_o),
    .response_i(response_in_data_i),
    .tensor_valid_o(tensor_out_valid_o), .tensor_ready_i(tensor_out_ready_i),
    .tensor_data_o(tensor_out_data_o),
    .result_valid_i(result_in_valid_i), .result_ready_o(result_in_ready_o),
    .result_data_i(result_in_data_i[WordBits-1:0]), .result_last_i(result_in_data_i[WordBits])
  );

endmodule
