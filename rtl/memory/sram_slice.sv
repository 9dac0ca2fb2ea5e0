// Some of the bits of every SRAM bank, with their crossbars. `banked_tensor_sram` steers it.
//
// No bit depends on another, so each slice can be placed on its own, and keeps its wires short. The
// cycles below count from a grant. A word that is read passes the RAM, a register beside the RAM,
// and its port's register.
`default_nettype none

module sram_slice import quadring_pkg::*; #(
  parameter  int unsigned Width      = 35,  // bits of each word
  parameter  int unsigned BankDepth  = 64,  // words in a bank; any number from 2
  parameter  int unsigned ReadPorts  = 3,
  parameter  int unsigned WritePorts = 2,
  localparam int unsigned BankBits   = $clog2(Banks),
  localparam int unsigned IndexBits  = $clog2(BankDepth),
  localparam int unsigned PortBits   = WritePorts > 1 ? $clog2(WritePorts) : 1
) (
  input  wire                                 clk_i,
  // Cycle 0: each port's word.
  input  wire  [WritePorts-1:0]               offered_i,
  input  wire  [WritePorts-1:0][Width-1:0]    write_data_i,
  // Cycle 1: what each bank does.
  input  wire  [Banks-1:0]                    write_i,
  input  wire  [Banks-1:0][IndexBits-1:0]     write_index_i,
  input  wire  [Banks-1:0][PortBits-1:0]      writer_i,
  input  wire  [Banks-1:0]                    read_i,
  input  wire  [Banks-1:0][IndexBits-1:0]     read_index_i,
  // Cycle 2: the banks that have read.
  input  wire  [Banks-1:0]                    fetched_i,
  // Cycle 3: the bank whose word each port takes. It is on the output from the next cycle.
  input  wire  [ReadPorts-1:0]                take_i,
  input  wire  [ReadPorts-1:0][BankBits-1:0]  bank_i,
  output logic [ReadPorts-1:0][Width-1:0]     read_data_o
);

  logic [Width-1:0] write_data_q[WritePorts], bank_data[Banks];

  // A word waits at its port and crosses to its bank a cycle later, so no grant steers one.
  always_ff @(posedge clk_i) begin
    for (int port = 0; port < WritePorts; port++) begin
      if (offered_i[port]) write_data_q[port] <= write_data_i[port];
    end
  end

  for (genvar bank = 0; bank < Banks; bank++) begin : gen_bank
    logic [Width-1:0] fetched, word_q;

    sync_ram #(.Width(Width), .Depth(BankDepth)) u_ram (
      .clk_i,
      .write_i(write_i[bank]), .write_addr_i(write_index_i[bank]),
      .write_data_i(write_data_q[writer_i[bank]]),
      .read_i(read_i[bank]), .read_addr_i(read_index_i[bank]), .read_data_o(fetched)
    );

    always_ff @(posedge clk_i) begin
      if (fetched_i[bank]) word_q <= fetched;
    end

    assign bank_data[bank] = word_q;
  end

  always_ff @(posedge clk_i) begin
    for (int port = 0; port < ReadPorts; port++) begin
      if (take_i[port]) read_data_o[port] <= bank_data[bank_i[port]];
    end
  end

endmodule
