// Every RAM is an instance of this: a write port and a read port on one clock.
//
// Read data appears one cycle after `read_i` and holds until the next read. A read of the word that
// is being written returns the old contents. Reset does not clear the array.
`default_nettype none

module sync_ram #(
  parameter  int unsigned Width     = 32,  // bits in a word
  parameter  int unsigned Depth     = 16,  // words; need not be a power of two
  localparam int unsigned AddrWidth = Depth > 1 ? $clog2(Depth) : 1
) (
  input  wire                  clk_i,
  input  wire                  write_i,
  input  wire  [AddrWidth-1:0] write_addr_i,
  input  wire  [Width-1:0]     write_data_i,
  input  wire                  read_i,
  input  wire  [AddrWidth-1:0] read_addr_i,
  output logic [Width-1:0]     read_data_o
);

  logic [Width-1:0] words[Depth];

  always_ff @(posedge clk_i) begin
    if (read_i) read_data_o <= words[read_addr_i];
    if (write_i) words[write_addr_i] <= write_data_i;
  end

endmodule
