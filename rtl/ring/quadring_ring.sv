// The accelerator: a one-way ring of dies, and a hub with the host's ports, on a clock of its own.
//
// Tensors or camera frames enter die 0, and results leave the last die with TLAST on each frame's
// final word; with TUSER too, that word is an `abort_record`. No clock need be related to another.
// `rst_ni` is AXI's ARESETn, and may fall and rise at any time.
// Lane d of `ttl_o`, of both traces and of `axi_*` is on die d's clock.
`default_nettype none

// Each reset is synchronised, and then resets some registers at once and the rest on a clock edge.
/* verilator lint_off SYNCASYNCNET */
module quadring_ring
  import quadring_pkg::*;
#(
  parameter int unsigned Dies           = DefaultDies,           // 1, 2 or 4
  parameter int unsigned BankDepth      = DefaultBankDepth,      // words in each SRAM bank
  parameter int unsigned UopDepth       = DefaultUopDepth,       // UOPs per die
  parameter int unsigned Descriptors    = DefaultDescriptors,    // tensor descriptors per die
  parameter int unsigned OasmWords      = DefaultOasmWords,      // OASM instructions per die
  parameter int unsigned SyncCounters   = DefaultSyncCounters,   // sync counters per die
  parameter int unsigned ExternalMemory = DefaultExternalMemory  // 1 gives each die an AXI4 port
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
  input  wire                        tensor_tlast_i = 1'b0,
  // Each die's AXI4 manager. All reach one memory. Without `ExternalMemory` they may be left out.
  output logic [Dies-1:0]                 axi_awvalid_o,
  input  wire  [Dies-1:0]                 axi_awready_i = '0,
  output logic [Dies-1:0][31:0]           axi_awaddr_o,
  output logic [Dies-1:0][7:0]            axi_awlen_o,
  output logic [Dies-1:0][2:0]            axi_awsize_o,
  output logic [Dies-1:0][1:0]            axi_awburst_o,
  output logic [Dies-1:0][3:0]            axi_awcache_o,
  output logic [Dies-1:0][2:0]            axi_awprot_o,
  output logic [Dies-1:0]                 axi_wvalid_o,
  input  wire  [Dies-1:0]                 axi_wready_i = '0,
  output logic [Dies-1:0][WordBits-1:0]   axi_wdata_o,
  output logic [Dies-1:0][WordBits/8-1:0] axi_wstrb_o,
  output logic [Dies-1:0]                 axi_wlast_o,
  input  wire  [Dies-1:0]                 axi_bvalid_i = '0,
  output logic [Dies-1:0]                 axi_bready_o,
  input  wire  [Dies-1:0][1:0]            axi_bresp_i = '0,
  output logic [Dies-1:0]                 axi_arvalid_o,
  input  wire  [Dies-1:0]                 axi_arready_i = '0,
  output logic [Dies-1:0][31:0]           axi_araddr_o,
  output logic [Dies-1:0][7:0]            axi_arlen_o,
  output logic [Dies-1:0][2:0]            axi_arsize_o,
  output logic [Dies-1:0][1:0]            axi_arburst_o,
  output logic [Dies-1:0][3:0]            axi_arcache_o,
  output logic [Dies-1:0][2:0]            axi_arprot_o,
  input  wire  [Dies-1:0]                 axi_rvalid_i = '0,
  output logic [Dies-1:0]                 axi_rready_o,
  input  wire  [Dies-1:0][WordBits-1:0]   axi_rdata_i = '0,
  input  wire  [Dies-1:0][1:0]            axi_rresp_i = '0,
  input  wire  [Dies-1:0]                 axi_rlast_i = '0,
  output logic [Dies-1:0][$bits(external_trace_t)-1:0] external_trace_o
);

  if (Dies != 1 && Dies != 2 && Dies != 4) begin : gen_bad_dies
    $error("quadring_ring: Dies must be 1, 2 or 4");
  end

  if (ExternalMemory > 1) begin : gen_bad_external_memory
    $error("quadring_ring: ExternalMemory must be 0 or 1");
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
  logic [5:0] hub_retries;
  logic [Dies-1:0][$bits(die_report_t)-1:0] reports;
  logic tensor_valid, tensor_ready, padding, result_valid, result_ready, result_last;
  logic [WordBits-1:0] result_data;

  ring_supervisor #(.Dies(Dies)) supervisor (
    .clk_i(host_clk_i), .rst_ni(host_rst_n), .irq_o(host_irq[Dies]),
    .command_o(command), .reports_i(reports), .hub_retries_i(hub_retries),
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

  logic [Dies-1:0][$bits(hub_to_die_t)-1:0] to_dies;
  logic [Dies-1:0][$bits(die_to_hub_t)-1:0] from_dies;

  hub_links #(.Dies(Dies)) u_links (
    .clk_i(host_clk_i), .rst_ni(host_rst_n), .to_dies_o(to_dies), .from_dies_i(from_dies),
    .retries_o(hub_retries), .command_i(command), .reports_o(reports), .irq_o(host_irq[Dies-1:0]),
    .request_valid_i(request_valid[Dies-1:0]), .request_ready_o(request_ready[Dies-1:0]),
    .request_i(request),
    .response_valid_o(response_valid[Dies-1:0]), .response_ready_i(response_ready[Dies-1:0]),
    .response_o(responses[Dies-1:0]),
    .tensor_valid_i(tensor_valid), .tensor_ready_o(tensor_ready),
    .tensor_data_i(padding ? '0 : tensor_tdata_i),
    .result_valid_o(result_valid), .result_ready_i(result_ready), .result_data_o(result_data),
    .result_last_o(result_last)
  );

  // The dies, and the wires that reach each. Those of the link are number `id`.

  logic [MaxDies-1:0][AnswerWires-1:0] answers;

  for (genvar id = Dies; id < MaxDies; id++) begin : gen_absent
    assign answers[id] = '0;
  end

  for (genvar id = 0; id < Dies; id++) begin : gen_die
    localparam int unsigned Previous = (id + Dies - 1) % Dies;
    localparam int unsigned Next     = (id + 1) % Dies;

    logic clk;
    hub_to_die_t from_hub;
    die_to_hub_t to_hub;
    d2d_forward_t sent, arrived;
    d2d_return_t answered, returned;
    logic [TriggerWires-1:0] own_triggers, triggers;
    logic [AnswerWires-1:0] answer;
    axi_request_t to_memory;
    axi_response_t from_memory;

    assign clk = die_clk_i[id];

    assign {axi_wlast_o[id], axi_wstrb_o[id], axi_wdata_o[id], axi_wvalid_o[id],
            axi_awlen_o[id], axi_awaddr_o[id], axi_awvalid_o[id], axi_rready_o[id],
            axi_arlen_o[id], axi_araddr_o[id], axi_arvalid_o[id]} = to_memory;
    assign from_memory = {axi_bresp_i[id], axi_bvalid_i[id], axi_wready_i[id], axi_awready_i[id],
                          axi_rlast_i[id], axi_rresp_i[id], axi_rdata_i[id], axi_rvalid_i[id],
                          axi_arready_i[id]};
    assign {axi_awsize_o[id], axi_arsize_o[id]}   = {2{3'(AxiSize)}};
    assign {axi_awburst_o[id], axi_arburst_o[id]} = {2{2'(AxiBurst)}};
    assign {axi_awcache_o[id], axi_arcache_o[id]} = {2{4'(AxiCache)}};
    assign {axi_awprot_o[id], axi_arprot_o[id]}   = {2{3'(AxiProt)}};
    assign axi_bready_o[id]                       = 1'b1;

    d2d_channel #(.Source(id)) channel (
      .near_clk_i(clk), .near_forward_i(sent), .near_return_o(returned),
      .far_forward_o(arrived), .far_return_i(gen_die[Next].answered)
    );

    d2d_wires #(.Width($bits(from_hub)), .Number(MaxDies + id)) u_from_hub (
      .clk_i(host_clk_i), .near_i(to_dies[id]), .far_o(from_hub)
    );

    d2d_wires #(.Width($bits(to_hub)), .Number(2 * MaxDies + id)) u_to_hub (
      .clk_i(host_clk_i), .near_i(to_hub), .far_o(from_dies[id])
    );

    if (id == 0) begin : gen_master
      assign triggers    = '0;
      assign answers[id] = answer;
      wire unused_if_alone = ^own_triggers;
    end else begin : gen_slave
      d2d_wires #(.Width(TriggerWires), .Number(3 * MaxDies + id)) u_triggers (
        .clk_i(die_clk_i[0]), .near_i(gen_die[0].own_triggers), .far_o(triggers)
      );

      d2d_wires #(.Width(AnswerWires), .Number(4 * MaxDies + id)) u_answer (
        .clk_i(clk), .near_i(answer), .far_o(answers[id])
      );

      wire unused_triggers = ^own_triggers;
    end

    quadring_die #(
      .Dies(Dies), .BankDepth(BankDepth), .UopDepth(UopDepth), .Descriptors(Descriptors),
      .OasmWords(OasmWords), .SyncCounters(SyncCounters), .ExternalMemory(ExternalMemory)
    ) die (
      .clk_i(clk), .rst_ni, .die_id_i(DieBits'(id)), .ttl_o(ttl_o[id]), .trace_o(trace_o[id]),
      .external_trace_o(external_trace_o[id]), .axi_o(to_memory), .axi_i(from_memory),
      .host_clk_i, .from_hub_i(from_hub), .to_hub_o(to_hub),
      .triggers_o(own_triggers), .triggers_i(triggers),
      .answer_o(answer), .answers_i(id == 0 ? answers : '0),
      .dvp_pclk_i(id == 0 ? dvp_pclk_i : 1'b0), .dvp_vsync_i(id == 0 ? dvp_vsync_i : 1'b0),
      .dvp_href_i(id == 0 ? dvp_href_i : 1'b0), .dvp_data_i(id == 0 ? dvp_data_i : 8'd0),
      .next_forward_o(sent), .next_return_i(returned), .previous_clk_i(gen_die[Previous].clk),
      .previous_forward_i(gen_die[Previous].arrived), .previous_return_o(answered)
    );
  end

endmodule
/* verilator lint_on SYNCASYNCNET */
