// The hub's links and two dies' host ports, joined by faulty wires.
`default_nettype none

module hub_rig import quadring_pkg::*, wire_fault_pkg::*; (
  input  wire clk_i, die_clk_i, rst_ni,
  input  wire request0_in_valid_i, request0_out_ready_i,
  output wire request0_in_ready_o, request0_out_valid_o,
  input  wire host_request_t request0_in_data_i,
  output wire host_request_t request0_out_data_o,
  input  wire request1_in_valid_i, request1_out_ready_i,
  output wire request1_in_ready_o, request1_out_valid_o,
  input  wire host_request_t request1_in_data_i,
  output wire host_request_t request1_out_data_o,
  input  wire response0_in_valid_i, response0_out_ready_i,
  output wire response0_in_ready_o, response0_out_valid_o,
  input  wire host_response_t response0_in_data_i,
  output wire host_response_t response0_out_data_o,
  input  wire response1_in_valid_i, response1_out_ready_i,
  output wire response1_in_ready_o, response1_out_valid_o,
  input  wire host_response_t response1_in_data_i,
  output wire host_response_t response1_out_data_o,
  input  wire tensor_in_valid_i, tensor_out_ready_i,
  output wire tensor_in_ready_o, tensor_out_valid_o,
  input  wire [WordBits-1:0] tensor_in_data_i,
  output wire [WordBits-1:0] tensor_out_data_o,
  input  wire result_in_valid_i, result_out_ready_i,
  output wire result_in_ready_o, result_out_valid_o,
  input  wire [WordBits:0] result_in_data_i,
  output wire [WordBits:0] result_out_data_o,
  input  wire die_command_t                   command_i,
  output wire [1:0][$bits(die_command_t)-1:0] commands_o,
  input  wire [1:0][$bits(die_report_t)-1:0]  reports_i,
  output wire [1:0][$bits(die_report_t)-1:0]  reports_o,
  input  wire [1:0]                           irq_i,
  output wire [1:0]                           irq_o,
  output wire [5:0]                           retries_o,
  input  wire [3:0][7:0]                      flight_i,
  input  wire [3:0][$bits(wire_order_t)-1:0]  wire_orders_i,
  output wire [3:0]                           wires_done_o
);

  wire [1:0][$bits(hub_to_die_t)-1:0] to_dies;
  wire [1:0][$bits(die_to_hub_t)-1:0] from_dies;
  wire [1:0] request_ready, tensor_valid, result_ready;
  wire [1:0][WordBits-1:0] tensors;

  // The hub has one request for both dies, so die 1's goes first.
  wire [1:0] request_valid = {request1_in_valid_i, request0_in_valid_i && !request1_in_valid_i};

  assign request1_in_ready_o = request_ready[1];
  assign request0_in_ready_o = request_ready[0] && !request1_in_valid_i;
  assign {tensor_out_valid_o, tensor_out_data_o} = {|tensor_valid, tensors[0]};
  assign result_in_ready_o = result_ready[1];

  hub_links #(.Dies(2)) u_links (
    .clk_i, .rst_ni, .to_dies_o(to_dies), .from_dies_i(from_dies),
    .retries_o, .command_i, .reports_o, .irq_o,
    .request_valid_i(request_valid), .request_ready_o(request_ready),
    .request_i(request1_in_valid_i ? request1_in_data_i : request0_in_data_i),
    .response_valid_o({response1_out_valid_o, response0_out_valid_o}),
    .response_ready_i({response1_out_ready_i, response0_out_ready_i}),
    .response_o({response1_out_data_o, response0_out_data_o}),
    .tensor_valid_i(tensor_in_valid_i), .tensor_ready_o(tensor_in_ready_o),
    .tensor_data_i(tensor_in_data_i),
    .result_valid_o(result_out_valid_o), .result_ready_i(result_out_ready_i),
    .result_data_o(result_out_data_o[WordBits-1:0]), .result_last_o(result_out_data_o[WordBits])
  );

  wire [1:0] access_valid, response_ready;
  wire [1:0][$bits(host_request_t)-1:0] accesses;

  assign {request1_out_valid_o, request0_out_valid_o} = access_valid;
  assign {request1_out_data_o, request0_out_data_o}   = accesses;
  assign {response1_in_ready_o, response0_in_ready_o} = response_ready;

  for (genvar id = 0; id < 2; id++) begin : gen_die
    wire hub_to_die_t from_hub;
    wire die_to_hub_t to_hub;
    wire die_command_t command;

    assign commands_o[id] = command;

    d2d_wires #(.Width($bits(from_hub))) u_down (.clk_i, .near_i(to_dies[id]), .far_o(from_hub));
    d2d_wires #(.Width($bits(to_hub))) u_up (.clk_i, .near_i(to_hub), .far_o(from_dies[id]));

    assign {u_up.flight, u_down.flight} = flight_i[2*id+:2];
    assign {u_up.order, u_down.order}   = wire_orders_i[2*id+:2];
    assign wires_done_o[2*id+:2]        = {u_up.done, u_down.done};

    die_host_port u_port (
      .host_clk_i(clk_i), .host_rst_ni(rst_ni), .from_hub_i(from_hub), .to_hub_o(to_hub),
      .clk_i(die_clk_i), .rst_ni, .flush_i(!command.go),
      .command_o(command), .report_i(reports_i[id]), .irq_i(irq_i[id]),
      .request_valid_o(access_valid[id]), .request_o(accesses[id]),
      .request_ready_i(id ? request1_out_ready_i : request0_out_ready_i),
      .response_valid_i(id ? response1_in_valid_i : response0_in_valid_i),
      .response_ready_o(response_ready[id]),
      .response_i(id ? response1_in_data_i : response0_in_data_i),
      .tensor_valid_o(tensor_valid[id]), .tensor_ready_i(tensor_out_ready_i),
      .tensor_data_o(tensors[id]),
      .result_valid_i(id == 1 && result_in_valid_i), .result_ready_o(result_ready[id]),
      .result_data_i(result_in_data_i[WordBits-1:0]), .result_last_i(result_in_data_i[WordBits])
    );
  end

endmodule
