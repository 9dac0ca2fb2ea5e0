// A die's tensor SRAM with its scrubber, and its descriptors.
//
// The engines' ports are in falling priority. The scrubber and the host share one more of each
// kind, after those. The host may use them only while the engines are in reset, and the scrubber
// runs only while the die is not aborted. A word that an engine finds beyond repair is reported in
// the cycle after that engine gets it, which is the first in which it could leave the engine.
`default_nettype none

module memory_subsystem import quadring_pkg::*; #(
  parameter int unsigned BankDepth   = DefaultBankDepth,    // words in each SRAM bank
  parameter int unsigned Descriptors = DefaultDescriptors,  // tensor descriptors
  parameter int unsigned Readers     = 2,                   // the engines' read ports
  parameter int unsigned Writers     = 2                    // and their write ports
) (
  input  wire                                                clk_i,
  input  wire                                                rst_ni,
  input  wire                                                engines_rst_ni,
  input  wire memory_command_t                               command_i,
  output memory_status_t                                     status_o,
  input  wire load_t                                         load_i,
  input  wire ram_request_t                                  ram_i,
  output ram_response_t                                      ram_o,
  input  wire  [Readers-1:0][$bits(read_request_t)-1:0]      reads_i,
  output logic [Readers-1:0]                                 reads_granted_o,
  output logic [Readers-1:0][$bits(read_response_t)-1:0]     words_o,
  input  wire  [Writers-1:0][$bits(write_request_t)-1:0]     writes_i,
  output logic [Writers-1:0]                                 writes_granted_o,
  input  wire  [CoreQueues-1:0][$bits(lookup_request_t)-1:0] lookups_i,
  output logic [CoreQueues-1:0]                              lookups_done_o,
  output cursor_t                                            cursor_o
);

  logic [Readers:0] read_req, read_gnt, read_rvalid, read_corrected, read_lost;
  logic [Readers:0][AddressBits-1:0] read_addr;
  logic [Readers:0][WordBits-1:0] read_rdata;
  logic [Writers:0] write_req, write_gnt;
  logic [Writers:0][AddressBits-1:0] write_addr;
  logic [Writers:0][WordBits-1:0] write_wdata;
  logic [Readers-1:0] was_constant;

  for (genvar port = 0; port < Readers; port++) begin : gen_reader
    logic [SramReadLatency-1:0] is_constant_q;

    assign {read_req[port], read_addr[port]} = reads_i[port];
    assign words_o[port]                     = {read_rvalid[port], read_rdata[port]};
    assign was_constant[port]                = is_constant_q[SramReadLatency-1];

    always_ff @(posedge clk_i) begin
      is_constant_q <= {is_constant_q[SramReadLatency-2:0], read_addr[port] < command_i.constants};
    end
  end

  for (genvar port = 0; port < Writers; port++) begin : gen_writer
    assign {write_req[port], write_addr[port], write_wdata[port]} = writes_i[port];
  end

  assign reads_granted_o  = read_gnt[Readers-1:0];
  assign writes_granted_o = write_gnt[Writers-1:0];

  banked_tensor_sram #(
    .BankDepth(BankDepth), .ReadPorts(Readers + 1), .WritePorts(Writers + 1)
  ) u_sram (
    .clk_i, .rst_ni,
    .read_req_i(read_req), .read_addr_i(read_addr), .read_gnt_o(read_gnt),
    .read_rvalid_o(read_rvalid), .read_rdata_o(read_rdata), .stray_read_o(status_o.stray_read),
    .read_corrected_o(read_corrected), .read_lost_o(read_lost),
    .write_req_i(write_req), .write_addr_i(write_addr), .write_wdata_i(write_wdata),
    .write_gnt_o(write_gnt)
  );

  // The last ports.

  logic scrubs, repairs, loads, host_reads;
  logic [AddressBits-1:0] scrubbed, repaired;
  logic [WordBits-1:0] repair;
  // The host's read starts a cycle after its request, when the engines have surely let go.
  logic [SramReadLatency:0] asked_q;
  ram_response_t answer_q, descriptors_ram, damage;

  sram_scrubber u_scrubber (
    .clk_i, .rst_ni(!command_i.aborted),
    .words_i(command_i.constants), .interval_i(command_i.scrub_interval),
    .read_req_o(scrubs), .read_addr_o(scrubbed), .read_gnt_i(read_gnt[Readers]),
    .read_rvalid_i(read_rvalid[Readers]), .read_rdata_i(read_rdata[Readers]),
    .read_corrected_i(read_corrected[Readers]),
    .write_req_o(repairs), .write_addr_o(repaired), .write_wdata_o(repair),
    .write_gnt_i(write_gnt[Writers])
  );

  assign host_reads           = asked_q[0];
  assign read_req[Readers]    = host_reads || scrubs;
  assign read_addr[Readers]   = host_reads ? ram_i.pointer.entry : scrubbed;
  assign loads                = load_i.valid && load_i.target == LoadTargetSram;
  assign write_req[Writers]   = loads || repairs;
  assign write_addr[Writers]  = loads ? load_i.entry : repaired;
  assign write_wdata[Writers] = loads ? load_i.data[WordBits-1:0] : repair;

  quadring_assert u_assert_load_is_granted (
    .clk_i, .rst_ni, .holds_i(!loads || write_gnt[Writers])
  );

  always_ff @(posedge clk_i) begin
    asked_q  <= {asked_q[SramReadLatency-1:0],
                 ram_i.valid && ram_i.pointer.ram == RamSram
                 && 32'(ram_i.pointer.entry) < Banks * BankDepth
                 && 32'(ram_i.pointer.word) < SramEntryWords};
    answer_q <= '0;
    if (asked_q[SramReadLatency]) begin
      answer_q.found <= 1'b1;
      answer_q.last  <= 32'(ram_i.pointer.word) == SramEntryWords - 1;
      answer_q.data  <= 32'(read_rdata[Readers] >> 32 * ram_i.pointer.word[1:0]);
    end
  end

  // A frozen die may read words that were never written, and so may the host.
  logic corrected_q, scrubbed_loss_q, lost_bundle_q, lost_data_q, lost_q;

  always_ff @(posedge clk_i) begin
    corrected_q     <= read_corrected != '0;
    scrubbed_loss_q <= read_lost[Readers];
    lost_bundle_q   <= |(read_lost[Readers-1:0] & was_constant);
    lost_data_q     <= |(read_lost[Readers-1:0] & ~was_constant);
    lost_q          <= |read_lost[Readers-1:0];
    if (command_i.aborted) {corrected_q, scrubbed_loss_q, lost_bundle_q, lost_data_q, lost_q} <= '0;
  end

  assign status_o.corrected     = corrected_q;
  assign status_o.scrubbed_loss = scrubbed_loss_q;
  assign status_o.lost          = lost_q;

  assign {damage.data, damage.found, damage.last} = '0;
  assign {damage.lost_bundle, damage.lost_data}   = {lost_bundle_q, lost_data_q};
  assign ram_o = damage | answer_q | descriptors_ram;

  // Descriptors.

  logic [CoreQueues-1:0] lookup_valid;
  logic [CoreQueues-1:0][$bits(lookup_t)-1:0] lookup_request;

  for (genvar client = 0; client < CoreQueues; client++) begin : gen_client
    assign {lookup_valid[client], lookup_request[client]} = lookups_i[client];
  end

  tensor_descriptor_bank #(.Descriptors(Descriptors), .Clients(CoreQueues)) u_descriptors (
    .clk_i, .rst_ni(engines_rst_ni), .ready_o(status_o.ready), .ram_i, .ram_o(descriptors_ram),
    .swap_rst_ni(rst_ni), .swap_i(command_i.swap), .quiescent_i(!engines_rst_ni),
    .swap_pending_o(status_o.swap_pending),
    .load_valid_i(load_i.valid && load_i.target == LoadTargetDescriptor),
    .load_index_i(load_i.entry[$clog2(Descriptors)-1:0]),
    .load_descriptor_i(load_i.data[$bits(descriptor_t)-1:0]),
    .lookup_valid_i(lookup_valid), .lookup_request_i(lookup_request),
    .lookup_done_o(lookups_done_o), .cursor_o
  );

  wire unused_load = ^load_i.data[LoadBits-1:WordBits];

endmodule
