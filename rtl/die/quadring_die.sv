// One die: its end of the host's ports, and its subsystems.
//
// Every die is this module, told apart by `die_id_i`. Every wire to another die or to the hub
// leaves a register or enters one. A fault freezes the die until the supervisor resets its engines
// and link; registers, counts, pins and the memories' contents stay. `rst_ni` may fall and rise at
// any time. docs/architecture.md describes the whole, and docs/faults.md the recovery.
`default_nettype none

module quadring_die
  import quadring_pkg::*;
#(
  parameter int unsigned Dies           = DefaultDies,           // dies in the ring: 1, 2 or 4
  parameter int unsigned BankDepth      = DefaultBankDepth,      // words in each SRAM bank
  parameter int unsigned UopDepth       = DefaultUopDepth,       // UOPs
  parameter int unsigned Descriptors    = DefaultDescriptors,    // tensor descriptors
  parameter int unsigned OasmWords      = DefaultOasmWords,      // OASM instructions
  parameter int unsigned SyncCounters   = DefaultSyncCounters,   // sync counters
  parameter int unsigned ExternalMemory = DefaultExternalMemory  // 1 builds the AXI4 port
) (
  input  wire                                 clk_i,
  input  wire                                 rst_ni,
  input  wire  [DieBits-1:0]                  die_id_i,
  output logic [31:0]                         ttl_o,
  output engine_trace_t                       trace_o,
  output external_trace_t                     external_trace_o,
  // The external memory, on `clk_i`: see `external_subsystem`.
  output axi_request_t                        axi_o,
  input  wire axi_response_t                  axi_i,
  // The hub: see `die_host_port`.
  input  wire                                 host_clk_i,
  input  wire hub_to_die_t                    from_hub_i,
  output die_to_hub_t                         to_hub_o,
  // Die 0's trigger reaches every die, and each answers to die 0. Each is on its sender's clock.
  output logic [TriggerWires-1:0]             triggers_o,
  input  wire  [TriggerWires-1:0]             triggers_i,
  output logic [AnswerWires-1:0]              answer_o,
  input  wire  [MaxDies-1:0][AnswerWires-1:0] answers_i,
  // The camera: see `camera_bridge`.
  input  wire                                 dvp_pclk_i,
  input  wire                                 dvp_vsync_i,
  input  wire                                 dvp_href_i,
  input  wire  [7:0]                          dvp_data_i,
  // The ring: see `d2d_adapter`.
  output d2d_forward_t                        next_forward_o,
  input  wire d2d_return_t                    next_return_i,
  input  wire                                 previous_clk_i,
  input  wire d2d_forward_t                   previous_forward_i,
  output d2d_return_t                         previous_return_o
);

  logic rst_n, host_rst_n;

  cdc_synchronizer u_reset (.clk_i, .rst_ni, .async_i(1'b1), .sync_o(rst_n));
  cdc_synchronizer u_host_reset (.clk_i(host_clk_i), .rst_ni, .async_i(1'b1), .sync_o(host_rst_n));

  die_command_t command;
  die_report_t report;
  host_request_t access;
  host_response_t answer;
  logic irq, request_valid, request_ready, response_valid, response_ready;
  logic in_valid, in_ready, out_valid, out_ready, out_last;
  logic [WordBits-1:0] in_data, out_data;
  transfer_command_t transfer_command;

  die_host_port u_host_port (
    .host_clk_i, .host_rst_ni(host_rst_n), .from_hub_i, .to_hub_o,
    .clk_i, .rst_ni(rst_n), .flush_i(transfer_command.flush),
    .command_o(command), .report_i(report), .irq_i(irq),
    .request_valid_o(request_valid), .request_ready_i(request_ready), .request_o(access),
    .response_valid_i(response_valid), .response_ready_o(response_ready), .response_i(answer),
    .tensor_valid_o(in_valid), .tensor_ready_i(in_ready), .tensor_data_o(in_data),
    .result_valid_i(out_valid), .result_ready_o(out_ready), .result_data_i(out_data),
    .result_last_i(out_last)
  );

  // The memory's ports, in falling priority. Reads: six for compute, the tail, sends, outputs,
  // spills. Writes: compute, the link, inputs, the tail, fetches. Engines and lookups are in the
  // order of `Queue`.
  localparam int unsigned Readers = 9 + ExternalMemory, Writers = 4 + ExternalMemory;

  logic [Readers-1:0][$bits(read_request_t)-1:0] reads;
  logic [Readers-1:0][$bits(read_response_t)-1:0] read_words;
  logic [Readers-1:0] reads_granted;
  logic [Writers-1:0][$bits(write_request_t)-1:0] writes;
  logic [Writers-1:0] writes_granted;
  logic [CoreQueues-1:0][$bits(lookup_request_t)-1:0] lookups;
  logic [CoreQueues-1:0] lookups_done;
  cursor_t cursor;

  logic [Queues-1:0][$bits(engine_request_t)-1:0] heads;
  logic [Queues-1:0][$bits(engine_response_t)-1:0] engines;
  logic engines_rst_n, sync_valid, sync_ready;
  write_permit_t permit;
  compute_work_t work;
  memory_command_t memory_command;
  memory_status_t memory_status;
  transfer_status_t transfer_status;
  external_settings_t external_settings;
  external_status_t external_status;
  sync_update_t sync_update;
  load_t load;
  ram_request_t ram_request;
  ram_response_t memory_rams, compute_rams, transfer_rams;

  control_subsystem #(
    .Dies(Dies), .BankDepth(BankDepth), .UopDepth(UopDepth), .Descriptors(Descriptors),
    .OasmWords(OasmWords), .SyncCounters(SyncCounters), .ExternalMemory(ExternalMemory)
  ) u_control (
    .clk_i, .rst_ni(rst_n), .die_id_i,
    .request_valid_i(request_valid), .request_ready_o(request_ready), .request_i(access),
    .response_valid_o(response_valid), .response_ready_i(response_ready), .response_o(answer),
    .irq_o(irq), .command_i(command), .report_o(report),
    .ttl_o, .trace_o, .external_trace_o, .triggers_o, .triggers_i, .answer_o, .answers_i,
    .engines_rst_no(engines_rst_n), .permit_o(permit), .engines_o(heads), .engines_i(engines),
    .work_i(work), .memory_o(memory_command), .memory_i(memory_status),
    .transfer_o(transfer_command), .transfer_i(transfer_status),
    .external_o(external_settings), .external_i(external_status),
    .sync_valid_i(sync_valid), .sync_ready_o(sync_ready), .sync_update_i(sync_update),
    .load_o(load), .ram_o(ram_request), .ram_i(memory_rams | compute_rams | transfer_rams),
    .lookups_i(lookups), .lookups_done_i(lookups_done), .cursor_i(cursor)
  );

  memory_subsystem #(
    .BankDepth(BankDepth), .Descriptors(Descriptors), .Readers(Readers), .Writers(Writers)
  ) u_memory (
    .clk_i, .rst_ni(rst_n), .engines_rst_ni(engines_rst_n),
    .command_i(memory_command), .status_o(memory_status), .load_i(load),
    .ram_i(ram_request), .ram_o(memory_rams),
    .reads_i(reads), .reads_granted_o(reads_granted), .words_o(read_words),
    .writes_i(writes), .writes_granted_o(writes_granted),
    .lookups_i(lookups), .lookups_done_o(lookups_done), .cursor_o(cursor)
  );

  compute_subsystem u_compute (
    .clk_i, .rst_ni(engines_rst_n), .permit_i(permit), .work_o(work),
    .compute_i(heads[QueueCompute]), .compute_o(engines[QueueCompute]),
    .tail_i(heads[QueueTail]), .tail_o(engines[QueueTail]),
    .ram_i(ram_request), .ram_o(compute_rams),
    .reads_o(reads[6:0]), .reads_granted_i(reads_granted[6:0]), .words_i(read_words[6:0]),
    .writes_o({writes[3], writes[0]}), .writes_granted_i({writes_granted[3], writes_granted[0]}),
    .lookups_o({lookups[QueueTail], lookups[QueueCompute]}),
    .lookups_done_i({lookups_done[QueueTail], lookups_done[QueueCompute]}), .cursor_i(cursor)
  );

  transfer_subsystem #(.Dies(Dies)) u_transfer (
    .clk_i, .rst_ni(rst_n), .engines_rst_ni(engines_rst_n), .die_id_i, .permit_i(permit),
    .command_i(transfer_command), .status_o(transfer_status),
    .input_i(heads[QueueInput]), .input_o(engines[QueueInput]),
    .output_i(heads[QueueOutput]), .output_o(engines[QueueOutput]),
    .send_i(heads[QueueSend]), .send_o(engines[QueueSend]),
    .grant_i(heads[QueueGrant]), .grant_o(engines[QueueGrant]),
    .sync_valid_o(sync_valid), .sync_ready_i(sync_ready), .sync_update_o(sync_update),
    .ram_i(ram_request), .ram_o(transfer_rams),
    .reads_o(reads[8:7]), .reads_granted_i(reads_granted[8:7]), .words_i(read_words[8:7]),
    .writes_o(writes[2:1]), .writes_granted_i(writes_granted[2:1]),
    .lookups_o(lookups[QueueGrant:QueueInput]),
    .lookups_done_i(lookups_done[QueueGrant:QueueInput]), .cursor_i(cursor),
    .in_valid_i(in_valid), .in_ready_o(in_ready), .in_data_i(in_data),
    .out_valid_o(out_valid), .out_ready_i(out_ready), .out_data_o(out_data), .out_last_o(out_last),
    .dvp_pclk_i, .dvp_vsync_i, .dvp_href_i, .dvp_data_i,
    .next_forward_o, .next_return_i, .previous_clk_i, .previous_forward_i, .previous_return_o
  );

  if (ExternalMemory != 0) begin : gen_external
    external_subsystem u_external (
      .clk_i, .rst_ni(rst_n), .engines_rst_ni(engines_rst_n), .permit_i(permit),
      .settings_i(external_settings), .status_o(external_status),
      .fetch_i(heads[QueueFetch]), .fetch_o(engines[QueueFetch]),
      .spill_i(heads[QueueSpill]), .spill_o(engines[QueueSpill]),
      .write_o(writes[Writers-1]), .write_granted_i(writes_granted[Writers-1]),
      .read_o(reads[Readers-1]), .read_granted_i(reads_granted[Readers-1]),
      .word_i(read_words[Readers-1]), .axi_o, .axi_i
    );
  end else begin : gen_no_external
    assign {engines[QueueFetch], engines[QueueSpill], external_status, axi_o} = '0;

    wire unused_port = ^{heads[QueueFetch], heads[QueueSpill], external_settings, axi_i};
  end

endmodule
