// The hub's end of its wires to every die. `die_host_port` is the other end.
//
// Accesses and tensors go out, and responses and results come back, each once and in order. The
// command, the reports and the interrupts arrive late but whole. The two streams restart whenever
// the command says to flush. A word that went bad in a transceiver's RAM is not passed on. A
// response then becomes an error, and a result becomes the last die's `LOST_DATA`.
`default_nettype none

module hub_links import quadring_pkg::*; #(
  parameter int unsigned Dies = DefaultDies  // dies in the ring
) (
  input  wire                                         clk_i,
  input  wire                                         rst_ni,
  output logic [Dies-1:0][$bits(hub_to_die_t)-1:0]    to_dies_o,
  input  wire  [Dies-1:0][$bits(die_to_hub_t)-1:0]    from_dies_i,
  output logic [5:0]                                  retries_o,  // new ones, at either end
  input  wire die_command_t                           command_i,
  output logic [Dies-1:0][$bits(die_report_t)-1:0]    reports_o,
  output logic [Dies-1:0]                             irq_o,
  input  wire  [Dies-1:0]                             request_valid_i,
  output logic [Dies-1:0]                             request_ready_o,
  input  wire host_request_t                          request_i,
  output logic [Dies-1:0]                             response_valid_o,
  input  wire  [Dies-1:0]                             response_ready_i,
  output logic [Dies-1:0][$bits(host_response_t)-1:0] response_o,
  input  wire                                         tensor_valid_i,
  output logic                                        tensor_ready_o,
  input  wire  [WordBits-1:0]                         tensor_data_i,
  output logic                                        result_valid_o,
  input  wire                                         result_ready_i,
  output logic [WordBits-1:0]                         result_data_o,
  output logic                                        result_last_o
);

  localparam int unsigned RequestBits  = $bits(host_request_t);
  localparam int unsigned ResponseBits = $bits(host_response_t);
  localparam logic [ResponseBits-1:0] Refusal = 1;

  // The streams.

  hub_to_die_t streams;
  die_to_hub_t first, last;
  logic [WordBits+1:0] result;
  logic result_valid, result_lost, tensor_retried;

  assign first = from_dies_i[0];
  assign last  = from_dies_i[Dies-1];
  assign {streams.requests, streams.response_acks} = '0;

  assign result_lost                    = result_valid && ^result;
  assign result_valid_o                 = result_valid && !result_lost;
  assign {result_last_o, result_data_o} = result[WordBits:0];

  /* verilator lint_off PINCONNECTEMPTY */
  d2d_transceiver #(
    .OutBits(WordBits + 1), .OutStatusBits(1), .InBits(WordBits + 2), .InStatusBits(1)
  ) u_streams (
    .out_clk_i(clk_i), .out_rst_ni(command_i.go), .out_epoch_i(command_i.epoch),
    .out_valid_i(tensor_valid_i), .out_ready_o(tensor_ready_o),
    .out_flit_i({^tensor_data_i, tensor_data_i}),
    .out_status_o(), .retried_o(tensor_retried), .dead_o(),
    .sent_o(streams.tensors), .sent_acks_i(first.tensor_acks),
    .in_clk_i(clk_i), .in_rst_ni(command_i.go), .in_epoch_i(command_i.epoch),
    .in_valid_o(result_valid), .in_ready_i(result_ready_i && !result_lost), .in_flit_o(result),
    .in_status_i(1'b0), .arrived_i(last.results), .arrived_acks_o(streams.result_acks)
  );

  // Registers and the sideband.

  logic is_up;
  logic [Dies-1:0][3:0] retries;

  reset_stretcher u_drain (.clk_i, .rst_ni, .rst_no(is_up));

  for (genvar die = 0; die < Dies; die++) begin : gen_die
    hub_to_die_t down;
    die_to_hub_t up;
    die_news_t news;
    die_report_t report_q;
    logic [ResponseBits:0] response;
    logic [2:0] retries_q;
    logic retried;

    assign up               = from_dies_i[die];
    assign down.tensors     = die == 0 ? streams.tensors : '0;
    assign down.result_acks = die == Dies - 1 ? streams.result_acks : '0;
    assign to_dies_o[die]   = down;
    assign response_o[die]  = ^response ? Refusal : response[ResponseBits-1:0];
    assign reports_o[die]   = report_q;
    assign irq_o[die]       = news.irq && rst_ni;
    assign retries[die]     = {1'b0, news.retries - retries_q} + 4'(retried);

    d2d_transceiver #(
      .OutBits(RequestBits + 1), .OutStatusBits($bits(news)),
      .InBits(ResponseBits + 1), .InStatusBits($bits(command_i)), .Window(AccessWindow)
    ) u_accesses (
      .out_clk_i(clk_i), .out_rst_ni(is_up), .out_epoch_i(EpochBits'(0)),
      .out_valid_i(request_valid_i[die]), .out_ready_o(request_ready_o[die]),
      .out_flit_i({^request_i, request_i}), .out_status_o(news), .retried_o(retried), .dead_o(),
      .sent_o(down.requests), .sent_acks_i(up.request_acks),
      .in_clk_i(clk_i), .in_rst_ni(is_up), .in_epoch_i(EpochBits'(0)),
      .in_valid_o(response_valid_o[die]), .in_ready_i(response_ready_i[die]), .in_flit_o(response),
      .in_status_i(command_i), .arrived_i(up.responses), .arrived_acks_o(down.response_acks)
    );

    always_ff @(posedge clk_i) begin
      retries_q <= news.retries;
      report_q  <= news.report;
      if (die == Dies - 1 && result_lost) report_q.cause <= FaultCauseLostData;
      if (!rst_ni) {retries_q, report_q} <= '0;
    end

    wire unused_streams = ^{up.results, up.tensor_acks};
  end
  /* verilator lint_on PINCONNECTEMPTY */

  always_ff @(posedge clk_i) begin
    logic [5:0] total;
    total = 6'(tensor_retried);
    for (int die = 0; die < Dies; die++) total += 6'(retries[die]);
    retries_o <= is_up ? total : '0;
  end

  wire unused_wires = ^{first, last, streams.requests, streams.response_acks};

endmodule
