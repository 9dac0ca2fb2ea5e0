// The accelerator: a one-way ring of dies, and the host's ports on a clock of their own.
//
// Tensors or camera frames enter die 0, and results leave the last die with TLAST on each frame's
// final word; with TUSER too, that word is an `abort_record`. No clock need be related to another.
// `rst_ni` is AXI's ARESETn, and may fall and rise at any time.
// `ttl_o[d]` and `trace_o[d]` are on die d's clock.
`default_nettype none

// Each reset is synchronised, and then resets some registers at once and the rest on a clock edge.
/* verilator lint_off SYNCASYNCNET */
module quadring_ring
  import quadring_pkg::*;
#(
  parameter int unsigned Dies         = DefaultDies,         // 1, 2 or 4
  parameter int unsigned BankDepth    = DefaultBankDepth,    // words in each of a die's SRAM banks
  parameter int unsigned UopDepth     = DefaultUopDepth,     // UOPs a die
  parameter int unsigned Descriptors  = DefaultDescriptors,  // tensor descriptors a die
  parameter int unsigned OasmWords    = DefaultOasmWords,    // OASM instructions a die
  parameter int unsigned SyncCounters = DefaultSyncCounters  // sync counters a die
) (
  input  wire                        host_clk_i,
  input  wire  [Dies-1:0]            die_clk_i,
  input  wire                        rst_ni,
  input  wire                        axil_awvalid_i,
  output logic                       axil_awready_o,
  input  wire  [HostAddressBits-1:0] axil_awaddr_i,
  input  wire                        axil_wvalid_i,
  output logic                       axil_wready_o,
  input  wire  [31:0]                axil_wdata_i,
  input  wire  [3:0]                 axil_wstrb_i,
  output logic                       axil_bvalid_o,
  input  wire                        axil_bready_i,
  output logic [1:0]                 axil_bresp_o,
  input  wire                        axil_arvalid_i,
  output logic                       axil_arready_o,
  input  wire  [HostAddressBits-1:0] axil_araddr_i,
  output logic                       axil_rvalid_o,
  input  wire                        axil_rready_i,
  output logic [31:0]                axil_rdata_o,
  output logic [1:0]                 axil_rresp_o,
  input  wire                        tensor_tvalid_i,
  output logic                       tensor_tready_o,
  input  wire  [WordBits-1:0]        tensor_tdata_i,
  output logic                       result_tvalid_o,
  input  wire                        result_tready_i,
  output logic [WordBits-1:0]        result_tdata_o,
  output logic                       result_tlast_o,
  output logic                       result_tuser_o,
  input  wire                        dvp_pclk_i,
  input  wire                        dvp_vsync_i,
  input  wire                        dvp_href_i,
  input  wire  [7:0]                 dvp_data_i,
  output logic                       irq_o,
  output logic [Dies-1:0][31:0]      ttl_o,
  output logic [Dies-1:0][$bits(engine_trace_t)-1:0] trace_o,
  // It counts only once FRAME_CHECK says so, and may be left out.
  input  wire                        tensor_tlast_i = 1'b0
);

  if (Dies != 1 && Dies != 2 && Dies != 4) begin : gen_bad_dies
    $error("quadring_ring: Dies must be 1, 2 or 4");
  end

  logic host_rst_n;

  cdc_synchronizer u_reset (.clk_i(host_clk_i), .rst_ni, .async_i(1'b1), .sync_o(host_rst_n));

  // Lane `Dies` is the supervisor's.
  logic [Dies:0] request_valid, request_ready, response_valid, response_ready, host_irq;
  host_request_t request;
  logic [Dies:0][$bits(host_response_t)-1:0] responses;

  host_axil_bridge #(.Dies(Dies)) bridge (
    .clk_i(host_clk_i), .rst_ni(host_rst_n),
    .axil_awvalid_i, .axil_awready_o, .axil_awaddr_i,
    .axil_wvalid_i, .axil_wready_o, .axil_wdata_i, .axil_wstrb_i,
    .axil_bvalid_o, .axil_bready_i, .axil_bresp_o,
    .axil_arvalid_i, .axil_arready_o, .axil_araddr_i,
    .axil_rvalid_o, .axil_rready_i, .axil_rdata_o, .axil_rresp_o,
    .request_valid_o(request_valid), .request_ready_i(request_ready), .request_o(request),
    .response_valid_i(response_valid), .response_ready_o(response_ready), .response_i(responses)
  );

  assign irq_o = |host_irq;

  die_command_t command;
  logic [Dies-1:0][$bits(die_report_t)-1:0] reports;
  logic tensor_valid, tensor_ready, padding, result_valid, result_ready, result_last;
  logic [WordBits-1:0] result_data;

  ring_supervisor #(.Dies(Dies)) supervisor (
    .clk_i(host_clk_i), .rst_ni(host_rst_n), .irq_o(host_irq[Dies]),
    .command_o(command), .reports_i(reports),
    .request_valid_i(request_valid[Dies]), .request_ready_o(request_ready[Dies]),
    .request_i(request),
    .response_valid_o(response_valid[Dies]), .response_ready_i(response_ready[Dies]),
    .response_o(responses[Dies]),
    .tensor_tvalid_i, .tensor_tready_o, .tensor_tlast_i,
    .load_valid_o(tensor_valid), .load_ready_i(tensor_ready), .padding_o(padding),
    .unload_valid_i(result_valid), .unload_ready_o(result_ready), .unload_data_i(result_data),
    .unload_last_i(result_last),
    .result_tvalid_o, .result_tready_i, .result_tdata_o, .result_tlast_o, .result_tuser_o
  );

  logic [Dies-1:0] armed, heard;
  logic [MaxDies-1:0] heard_by;

  // Die 0 and the dies that are not there have nothing to hear.
  for (genvar id = 0; id < MaxDies; id++) begin : gen_heard
    if (id > 0 && id < Dies) begin : gen_slave
      assign heard_by[id] = heard[id];
    end else begin : gen_other
      assign heard_by[id] = gen_die[0].trigger.toggle;
    end
  end

  wire unused_heard = heard[0];

  for (genvar id = 0; id < Dies; id++) begin : gen_die
    localparam int unsigned Previous = (id + Dies - 1) % Dies;
    localparam int unsigned Next     = (id + 1) % Dies;

    logic clk, rst_n, flush, irq;
    die_command_t die_command;
    die_report_t die_report;
    logic die_request_valid, die_request_ready, die_response_valid, die_response_ready;
    trigger_t trigger;
    host_request_t die_request;
    host_response_t die_response;
    logic in_valid, in_ready, out_valid, out_ready, out_last;
    logic [WordBits-1:0] in_data, out_data;
    d2d_forward_t sent, arrived;
    d2d_return_t answered, returned;

    assign clk = die_clk_i[id];

    cdc_synchronizer reset (.clk_i(clk), .rst_ni, .async_i(1'b1), .sync_o(rst_n));
    cdc_synchronizer interrupt (
      .clk_i(host_clk_i), .rst_ni(host_rst_n), .async_i(irq), .sync_o(host_irq[id])
    );

    d2d_async_fifo #(.Width($bits(host_request_t)), .Depth(8)) requests (
      .write_clk_i(host_clk_i), .write_rst_ni(host_rst_n), .clear_write_i(1'b0),
      .write_valid_i(request_valid[id]), .write_ready_o(request_ready[id]), .write_data_i(request),
      .read_clk_i(clk), .read_rst_ni(rst_n), .clear_read_i(1'b0),
      .read_valid_o(die_request_valid), .read_ready_i(die_request_ready), .read_data_o(die_request)
    );

    d2d_async_fifo #(.Width($bits(host_response_t)), .Depth(8)) answers (
      .write_clk_i(clk), .write_rst_ni(rst_n), .clear_write_i(1'b0),
      .write_valid_i(die_response_valid), .write_ready_o(die_response_ready),
      .write_data_i(die_response),
      .read_clk_i(host_clk_i), .read_rst_ni(host_rst_n), .clear_read_i(1'b0),
      .read_valid_o(response_valid[id]),
      .read_ready_i(response_ready[id]), .read_data_o(responses[id])
    );

    cdc_mailbox #(.Width($bits(die_command_t))) commands (
      .write_clk_i(host_clk_i), .write_rst_ni(host_rst_n), .write_value_i(command),
      .read_clk_i(clk), .read_rst_ni(rst_n), .read_value_o(die_command)
    );

    cdc_mailbox #(.Width($bits(die_report_t))) news (
      .write_clk_i(clk), .write_rst_ni(rst_n), .write_value_i(die_report),
      .read_clk_i(host_clk_i), .read_rst_ni(host_rst_n), .read_value_o(reports[id])
    );

    d2d_channel #(.Source(id)) channel (
      .near_clk_i(clk), .near_forward_i(sent), .near_return_o(returned),
      .far_forward_o(arrived), .far_return_i(gen_die[Next].answered)
    );

    quadring_die #(
      .Dies(Dies), .BankDepth(BankDepth), .UopDepth(UopDepth), .Descriptors(Descriptors),
      .OasmWords(OasmWords), .SyncCounters(SyncCounters)
    ) die (
      .clk_i(clk), .rst_ni(rst_n), .die_id_i(DieBits'(id)), .irq_o(irq), .ttl_o(ttl_o[id]),
      .command_i(die_command), .report_o(die_report), .flush_o(flush), .trace_o(trace_o[id]),
      .trigger_o(trigger), .trigger_i(id == 0 ? trigger_t'(0) : gen_die[0].trigger),
      .heard_o(heard[id]), .heard_i(id == 0 ? heard_by : {MaxDies{trigger.toggle}}),
      .armed_o(armed[id]), .armed_i(id == 0 ? MaxDies'(armed) : MaxDies'(0)),
      .request_valid_i(die_request_valid), .request_ready_o(die_request_ready),
      .request_i(die_request),
      .response_valid_o(die_response_valid), .response_ready_i(die_response_ready),
      .response_o(die_response),
      .in_valid_i(in_valid), .in_ready_o(in_ready), .in_data_i(in_data),
      .out_valid_o(out_valid), .out_ready_i(out_ready), .out_data_o(out_data),
      .out_last_o(out_last),
      .dvp_pclk_i(id == 0 ? dvp_pclk_i : 1'b0), .dvp_vsync_i(id == 0 ? dvp_vsync_i : 1'b0),
      .dvp_href_i(id == 0 ? dvp_href_i : 1'b0), .dvp_data_i(id == 0 ? dvp_data_i : 8'd0),
      .next_forward_o(sent), .next_return_i(returned), .previous_clk_i(gen_die[Previous].clk),
      .previous_forward_i(gen_die[Previous].arrived), .previous_return_o(answered)
    );

    // A clean-up also empties the stream FIFOs, so that no part of a frame survives it.
    if (id == 0) begin : gen_tensors
      d2d_async_fifo #(.Width(WordBits), .Depth(8)) fifo (
        .write_clk_i(host_clk_i), .write_rst_ni(host_rst_n), .clear_write_i(1'b0),
        .write_valid_i(tensor_valid), .write_ready_o(tensor_ready),
        .write_data_i(padding ? '0 : tensor_tdata_i),
        .read_clk_i(clk), .read_rst_ni(rst_n), .clear_read_i(flush),
        .read_valid_o(in_valid), .read_ready_i(in_ready), .read_data_o(in_data)
      );
    end else begin : gen_no_tensors
      assign in_valid = 1'b0;
      assign in_data  = '0;
      wire unused_master_ports = ^{in_ready, trigger.code, flush};
    end

    if (id == Dies - 1) begin : gen_results
      d2d_async_fifo #(.Width(WordBits + 1), .Depth(8)) fifo (
        .write_clk_i(clk), .write_rst_ni(rst_n), .clear_write_i(flush),
        .write_valid_i(out_valid), .write_ready_o(out_ready), .write_data_i({out_last, out_data}),
        .read_clk_i(host_clk_i), .read_rst_ni(host_rst_n), .clear_read_i(1'b0),
        .read_valid_o(result_valid),
        .read_ready_i(result_ready), .read_data_o({result_last, result_data})
      );
    end else begin : gen_no_results
      assign out_ready = 1'b0;
      wire unused_results = ^{out_valid, out_last, out_data};
    end
  end

endmodule
/* verilator lint_on SYNCASYNCNET */
