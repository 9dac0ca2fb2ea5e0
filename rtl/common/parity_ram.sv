// A `sync_ram` with a parity bit beside each word, and a way for the host to read it back.
//
// A read with `check_i` that finds a damaged word is reported on `ram_o` two cycles later. Leave
// that low for a word that may never have been written. A request on `ram_i` for RAM number `Id` is
// answered two cycles later too, with no check. It takes the read port, and replaces `read_data_o`.
`default_nettype none

module parity_ram import quadring_pkg::*; #(
  parameter  int unsigned        Width     = 32,       // bits in a word, at most 512
  parameter  int unsigned        Depth     = 16,       // words; need not be a power of two
  parameter  logic [RamBits-1:0] Id        = RamSums,  // see `Ram`
  localparam int unsigned        AddrWidth = Depth > 1 ? $clog2(Depth) : 1
) (
  input  wire                  clk_i,
  input  wire                  write_i,
  input  wire  [AddrWidth-1:0] write_addr_i,
  input  wire  [Width-1:0]     write_data_i,
  input  wire                  read_i,
  input  wire                  check_i,
  input  wire  [AddrWidth-1:0] read_addr_i,
  output logic [Width-1:0]     read_data_o,
  input  wire ram_request_t    ram_i,
  output ram_response_t        ram_o
);

  localparam int unsigned HostWords = (Width + 31) / 32;
  localparam bit HoldsBundle = Id <= RamOasm;

  logic parity, asked, asked_q, checks_q;

  assign asked = ram_i.valid && ram_i.pointer.ram == Id && 32'(ram_i.pointer.entry) < Depth
              && 32'(ram_i.pointer.word) < HostWords;

  sync_ram #(.Width(Width + 1), .Depth(Depth)) u_ram (
    .clk_i, .write_i, .write_addr_i, .write_data_i({^write_data_i, write_data_i}),
    .read_i(read_i || asked),
    .read_addr_i(asked ? ram_i.pointer.entry[AddrWidth-1:0] : read_addr_i),
    .read_data_o({parity, read_data_o})
  );

  always_ff @(posedge clk_i) begin
    asked_q  <= asked;
    checks_q <= read_i && check_i && !asked;
    ram_o    <= '0;
    if (asked_q) begin
      ram_o.found <= 1'b1;
      ram_o.last  <= 32'(ram_i.pointer.word) == HostWords - 1;
      ram_o.data  <= 32'((32 * HostWords)'(read_data_o) >> 32 * ram_i.pointer.word);
    end
    if (checks_q && parity != ^read_data_o) begin
      {ram_o.lost_bundle, ram_o.lost_data} <= {HoldsBundle, !HoldsBundle};
    end
  end

endmodule
