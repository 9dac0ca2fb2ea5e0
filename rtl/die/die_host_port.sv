// A die's end of its wires to the hub, which run on the host's clock, and the crossings to its own.
//
// Registers, the sideband and the interrupt work whenever the host's clock does, and only `rst_ni`
// starts them afresh. The two streams restart with each flush, so no part of a frame survives one.
// A word that went bad in a transceiver's RAM is not passed on. An access is then refused, and an
// input is reported as `LOST_DATA`. `hub_links` is the other end.
`default_nettype none

module die_host_port import quadring_pkg::*; (
  input  wire                 host_clk_i,
  input  wire                 host_rst_ni,
  input  wire hub_to_die_t    from_hub_i,
  output die_to_hub_t         to_hub_o,
  // All the rest is on the die's clock.
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire                 flush_i,
  output die_command_t        command_o,
  input  wire die_report_t    report_i,
  input  wire                 irq_i,
  output logic                request_valid_o,
  input  wire                 request_ready_i,
  output host_request_t       request_o,
  input  wire                 response_valid_i,
  output logic                response_ready_o,
  input  wire host_response_t response_i,
  output logic                tensor_valid_o,
  input  wire                 tensor_ready_i,
  output logic [WordBits-1:0] tensor_data_o,
  input  wire                 result_valid_i,
  output logic                result_ready_o,
  input  wire  [WordBits-1:0] result_data_i,
  input  wire                 result_last_i
);

  localparam int unsigned RequestBits  = $bits(host_request_t);
  localparam int unsigned ResponseBits = $bits(host_response_t);
  // No register has an odd offset.
  localparam logic [RequestBits-1:0] RefusedRequest = '1;

  // Registers and the sideband.

  die_command_t command;
  die_news_t news;
  die_report_t report;
  logic [RequestBits:0] request;
  logic [ResponseBits-1:0] response;
  logic is_up, request_valid, request_ready, response_valid, response_ready, response_retried;

  reset_stretcher u_drain (.clk_i(host_clk_i), .rst_ni(host_rst_ni), .rst_no(is_up));

  /* verilator lint_off PINCONNECTEMPTY */
  d2d_transceiver #(
    .OutBits(ResponseBits + 1), .OutStatusBits($bits(command)),
    .InBits(RequestBits + 1), .InStatusBits($bits(news)), .Window(AccessWindow)
  ) u_accesses (
    .out_clk_i(host_clk_i), .out_rst_ni(is_up), .out_epoch_i(EpochBits'(0)),
    .out_valid_i(response_valid), .out_ready_o(response_ready), .out_flit_i({^response, response}),
    .out_status_o(command), .retried_o(response_retried), .dead_o(),
    .sent_o(to_hub_o.responses), .sent_acks_i(from_hub_i.response_acks),
    .in_clk_i(host_clk_i), .in_rst_ni(is_up), .in_epoch_i(EpochBits'(0)),
    .in_valid_o(request_valid), .in_ready_i(request_ready), .in_flit_o(request),
    .in_status_i(news), .arrived_i(from_hub_i.requests), .arrived_acks_o(to_hub_o.request_acks)
  );

  d2d_async_fifo #(.Width(RequestBits), .Depth(8)) u_requests (
    .write_clk_i(host_clk_i), .write_rst_ni(host_rst_ni), .clear_write_i(1'b0),
    .write_valid_i(request_valid), .write_ready_o(request_ready),
    .write_data_i(^request ? RefusedRequest : request[RequestBits-1:0]),
    .read_clk_i(clk_i), .read_rst_ni(rst_ni), .clear_read_i(1'b0),
    .read_valid_o(request_valid_o), .read_ready_i(request_ready_i), .read_data_o(request_o)
  );

  d2d_async_fifo #(.Width(ResponseBits), .Depth(8)) u_responses (
    .write_clk_i(clk_i), .write_rst_ni(rst_ni), .clear_write_i(1'b0),
    .write_valid_i(response_valid_i), .write_ready_o(response_ready_o), .write_data_i(response_i),
    .read_clk_i(host_clk_i), .read_rst_ni(host_rst_ni), .clear_read_i(1'b0),
    .read_valid_o(response_valid), .read_ready_i(response_ready), .read_data_o(response)
  );

  cdc_mailbox #(.Width($bits(command))) u_commands (
    .write_clk_i(host_clk_i), .write_rst_ni(host_rst_ni), .write_value_i(command),
    .read_clk_i(clk_i), .read_rst_ni(rst_ni), .read_value_o(command_o)
  );

  logic irq;

  // This is quicker than a response, so an interrupt has fallen when its clearing is answered.
  cdc_synchronizer u_irq (.clk_i(host_clk_i), .rst_ni(host_rst_ni), .async_i(irq_i), .sync_o(irq));

  cdc_mailbox #(.Width($bits(report))) u_reports (
    .write_clk_i(clk_i), .write_rst_ni(rst_ni), .write_value_i(report_i),
    .read_clk_i(host_clk_i), .read_rst_ni(host_rst_ni), .read_value_o(report)
  );

  // The streams.

  logic [WordBits:0] tensor, result;
  logic tensor_valid, tensor_ready, tensor_lost, result_valid, result_ready, result_retried;

  assign tensor_lost = tensor_valid && ^tensor;

  d2d_transceiver #(
    .OutBits(WordBits + 2), .OutStatusBits(1), .InBits(WordBits + 1), .InStatusBits(1)
  ) u_streams (
    .out_clk_i(host_clk_i), .out_rst_ni(command.go), .out_epoch_i(command.epoch),
    .out_valid_i(result_valid), .out_ready_o(result_ready), .out_flit_i({^result, result}),
    .out_status_o(), .retried_o(result_retried), .dead_o(),
    .sent_o(to_hub_o.results), .sent_acks_i(from_hub_i.result_acks),
    .in_clk_i(host_clk_i), .in_rst_ni(command.go), .in_epoch_i(command.epoch),
    .in_valid_o(tensor_valid), .in_ready_i(tensor_ready && !tensor_lost), .in_flit_o(tensor),
    .in_status_i(1'b0), .arrived_i(from_hub_i.tensors), .arrived_acks_o(to_hub_o.tensor_acks)
  );
  /* verilator lint_on PINCONNECTEMPTY */

  d2d_async_fifo #(.Width(WordBits), .Depth(8)) u_tensors (
    .write_clk_i(host_clk_i), .write_rst_ni(host_rst_ni), .clear_write_i(1'b0),
    .write_valid_i(tensor_valid && !tensor_lost), .write_ready_o(tensor_ready),
    .write_data_i(tensor[WordBits-1:0]),
    .read_clk_i(clk_i), .read_rst_ni(rst_ni), .clear_read_i(flush_i),
    .read_valid_o(tensor_valid_o), .read_ready_i(tensor_ready_i), .read_data_o(tensor_data_o)
  );

  d2d_async_fifo #(.Width(WordBits + 1), .Depth(8)) u_results (
    .write_clk_i(clk_i), .write_rst_ni(rst_ni), .clear_write_i(flush_i),
    .write_valid_i(result_valid_i), .write_ready_o(result_ready_o),
    .write_data_i({result_last_i, result_data_i}),
    .read_clk_i(host_clk_i), .read_rst_ni(host_rst_ni), .clear_read_i(1'b0),
    .read_valid_o(result_valid), .read_ready_i(result_ready), .read_data_o(result)
  );

  always_ff @(posedge host_clk_i) begin
    news.irq     <= irq;
    news.report  <= report;
    news.retries <= is_up ? news.retries + 3'(response_retried) + 3'(result_retried) : '0;
    if (tensor_lost && report.cause == FaultCauseNone) news.report.cause <= FaultCauseLostData;
  end

endmodule
