// A die's unified SRAM: 16 word-interleaved banks, each with one read and one write port.
//
// Of the ports that want one bank in a cycle, the lowest-numbered is granted, in that cycle; reads
// and writes never conflict with each other. Read data follows its grant by SramReadLatency cycles,
// and shows every write granted before it. Writes must be below Banks * BankDepth; a read that is
// not returns junk, and `stray_read_o` pulses in the cycle after its grant. Reset drops reads in
// flight and the writes granted in the cycle before it, and keeps the contents.
`default_nettype none

module banked_tensor_sram
  import quadring_pkg::*;
#(
  parameter int unsigned BankDepth  = 64,  // words in a bank; any number from 2
  parameter int unsigned ReadPorts  = 3,   // in falling priority
  parameter int unsigned WritePorts = 2    // in falling priority
) (
  input  wire                                    clk_i,
  input  wire                                    rst_ni,
  input  wire  [ReadPorts-1:0]                   read_req_i,
  input  wire  [ReadPorts-1:0][AddressBits-1:0]  read_addr_i,
  output logic [ReadPorts-1:0]                   read_gnt_o,
  output logic [ReadPorts-1:0]                   read_rvalid_o,
  output logic [ReadPorts-1:0][WordBits-1:0]     read_rdata_o,
  output logic                                   stray_read_o,
  input  wire  [WritePorts-1:0]                  write_req_i,
  input  wire  [WritePorts-1:0][AddressBits-1:0] write_addr_i,
  input  wire  [WritePorts-1:0][WordBits-1:0]    write_wdata_i,
  output logic [WritePorts-1:0]                  write_gnt_o
);

  localparam int unsigned BankBits  = $clog2(Banks);
  localparam int unsigned IndexBits = $clog2(BankDepth);
  localparam int unsigned PortBits  = WritePorts > 1 ? $clog2(WritePorts) : 1;

  if (BankDepth < 2 || BankBits + IndexBits > AddressBits) begin : gen_bad_depth
    $error("banked_tensor_sram: BankDepth does not fit the address");
  end

  logic [ReadPorts-1:0][Banks-1:0]  read_wish;
  logic [WritePorts-1:0][Banks-1:0] write_wish;
  logic [Banks-1:0] read_banks, write_banks, bank_read_q, bank_fetched_q, bank_write_q;
  logic [IndexBits-1:0] bank_read_index_q[Banks], bank_write_index_q[Banks];
  logic [PortBits-1:0] bank_writer_q[Banks];
  logic [WordBits-1:0] write_data_q[WritePorts], bank_read_data[Banks];

  for (genvar port = 0; port < ReadPorts; port++) begin : gen_read_wish
    assign read_wish[port] = read_req_i[port] ? Banks'(1) << read_addr_i[port][BankBits-1:0] : '0;
  end
  for (genvar port = 0; port < WritePorts; port++) begin : gen_write_wish
    assign write_wish[port] =
        write_req_i[port] ? Banks'(1) << write_addr_i[port][BankBits-1:0] : '0;

    quadring_assert u_assert_write_in_range (
      .clk_i, .rst_ni, .holds_i(!write_req_i[port] || 32'(write_addr_i[port]) < Banks * BankDepth)
    );
  end

  always_comb begin
    read_banks = '0;
    for (int port = 0; port < ReadPorts; port++) begin
      read_gnt_o[port] = |(read_wish[port] & ~read_banks);
      read_banks |= read_wish[port];
    end
  end

  always_comb begin
    write_banks = '0;
    for (int port = 0; port < WritePorts; port++) begin
      write_gnt_o[port] = |(write_wish[port] & ~write_banks);
      write_banks |= write_wish[port];
    end
  end

  always_ff @(posedge clk_i) begin
    logic [AddressBits-1:0] address;
    for (int port = 0; port < ReadPorts; port++) begin
      if (read_gnt_o[port]) begin
        address = read_addr_i[port];
        bank_read_index_q[address[BankBits-1:0]] <= IndexBits'(address >> BankBits);
      end
    end
    // A word waits at its port and crosses to its bank a cycle later, so no grant steers one.
    for (int port = 0; port < WritePorts; port++) begin
      if (write_req_i[port]) write_data_q[port] <= write_wdata_i[port];
      if (write_gnt_o[port]) begin
        address = write_addr_i[port];
        bank_write_index_q[address[BankBits-1:0]] <= IndexBits'(address >> BankBits);
        bank_writer_q[address[BankBits-1:0]]      <= PortBits'(port);
      end
    end
  end

  for (genvar bank = 0; bank < Banks; bank++) begin : gen_bank
    // The word is registered beside its RAM, so the way to the ports has a cycle to itself.
    logic [WordBits-1:0] fetched, word_q;

    always_ff @(posedge clk_i) begin
      bank_fetched_q[bank] <= bank_read_q[bank];
      if (bank_fetched_q[bank]) word_q <= fetched;
    end
    assign bank_read_data[bank] = word_q;

    sync_ram #(.Width(WordBits), .Depth(BankDepth)) ram (
      .clk_i,
      .write_i(bank_write_q[bank]),
      .write_addr_i(bank_write_index_q[bank]),
      .write_data_i(write_data_q[bank_writer_q[bank]]),
      .read_i(bank_read_q[bank]),
      .read_addr_i(bank_read_index_q[bank]),
      .read_data_o(fetched)
    );
  end

  logic [ReadPorts-1:0] addressed_q, fetched_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      bank_read_q   <= '0;
      bank_write_q  <= '0;
      addressed_q   <= '0;
      fetched_q     <= '0;
      read_rvalid_o <= '0;
      stray_read_o  <= 1'b0;
    end else begin
      bank_read_q   <= read_banks;
      bank_write_q  <= write_banks;
      addressed_q   <= read_gnt_o;
      fetched_q     <= addressed_q;
      read_rvalid_o <= fetched_q;
      stray_read_o  <= 1'b0;
      for (int port = 0; port < ReadPorts; port++) begin
        if (read_gnt_o[port] && 32'(read_addr_i[port]) >= Banks * BankDepth) stray_read_o <= 1'b1;
      end
    end
  end

  for (genvar port = 0; port < ReadPorts; port++) begin : gen_read_return
    logic [BankBits-1:0] addressed_bank_q, fetched_bank_q, returned_bank_q;

    always_ff @(posedge clk_i) begin
      addressed_bank_q <= read_addr_i[port][BankBits-1:0];
      fetched_bank_q   <= addressed_bank_q;
      returned_bank_q  <= fetched_bank_q;
    end
    assign read_rdata_o[port] = bank_read_data[returned_bank_q];
  end

endmodule
