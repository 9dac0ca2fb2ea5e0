// A `parity_ram` that fills itself with zeros after reset, one word a cycle.
//
// Writes are ignored until `ready_o` rises, Depth cycles after reset. Until then no read is
// checked. While reset lasts, the old words can still be read back.
`default_nettype none

module cleared_ram import quadring_pkg::*; #(
  parameter  int unsigned        Width     = 32,          // bits in a word
  parameter  int unsigned        Depth     = 16,          // words, at least 2
  parameter  logic [RamBits-1:0] Id        = RamProfile,  // see `Ram`
  localparam int unsigned        AddrWidth = $clog2(Depth)
) (
  input  wire                  clk_i,
  input  wire                  rst_ni,
  output logic                 ready_o,
  input  wire                  write_i,
  input  wire  [AddrWidth-1:0] write_addr_i,
  input  wire  [Width-1:0]     write_data_i,
  input  wire                  read_i,
  input  wire  [AddrWidth-1:0] read_addr_i,
  output logic [Width-1:0]     read_data_o,
  input  wire ram_request_t    ram_i,
  output ram_response_t        ram_o
);

  logic [AddrWidth-1:0] sweep_q;

  parity_ram #(.Width(Width), .Depth(Depth), .Id(Id)) u_ram (
    .clk_i, .ram_i, .ram_o,
    .write_i(rst_ni && (write_i || !ready_o)),
    .write_addr_i(ready_o ? write_addr_i : sweep_q),
    .write_data_i(ready_o ? write_data_i : {Width{1'b0}}),
    .read_i, .check_i(ready_o), .read_addr_i, .read_data_o
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      sweep_q <= '0;
      ready_o <= 1'b0;
    end else if (!ready_o) begin
      if (sweep_q == AddrWidth'(Depth - 1)) ready_o <= 1'b1;
      else sweep_q <= sweep_q + 1'b1;
    end
  end

endmodule
