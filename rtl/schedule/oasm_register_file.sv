// The sequencer's registers: two reads and a write a cycle, behind a window that STK moves.
//
// Registers below GlobalRegisters stay put, and the others are entry `register + window_i`. Entries
// 0 and 1 read as zeros and ones. A read is answered in the next cycle, and sees a write of its own
// cycle. An entry past the end is flagged, and must not be written. Reset clears the entries, and
// `ready_o` rises when that is done.
`default_nettype none

module oasm_register_file
  import quadring_pkg::*;
(
  input  wire              clk_i,
  input  wire              rst_ni,
  output logic             ready_o,
  input  wire  [31:0]      window_i,
  input  wire  [1:0][7:0]  read_register_i,
  output logic [1:0][31:0] read_data_o,
  output logic [1:0]       read_outside_o,
  input  wire              write_i,
  input  wire  [7:0]       write_register_i,
  input  wire  [31:0]      write_data_i,
  output logic             write_outside_o  // follows `write_register_i` in the same cycle
);

  localparam int unsigned EntryBits = $clog2(TcsWords);

  function automatic logic [31:0] entry_of(input logic [7:0] register, input logic [31:0] window);
    entry_of = 32'(register) < GlobalRegisters ? 32'(register) : 32'(register) + window;
  endfunction

  logic [31:0] write_entry, written_q;
  logic [1:0] cleared;

  assign write_entry     = entry_of(write_register_i, window_i);
  assign write_outside_o = write_entry >= TcsWords;
  assign ready_o         = &cleared;

  always_ff @(posedge clk_i) begin
    if (write_i) written_q <= write_data_i;
  end

  for (genvar port = 0; port < 2; port++) begin : gen_port
    logic [31:0] entry, stored;
    logic outside_q, constant_q, ones_q, overtaken_q;

    assign entry                = entry_of(read_register_i[port], window_i);
    assign read_data_o[port]    = constant_q ? {32{ones_q}} : overtaken_q ? written_q : stored;
    assign read_outside_o[port] = outside_q;

    cleared_ram #(.Width(32), .Depth(TcsWords)) copy (
      .clk_i, .rst_ni, .ready_o(cleared[port]),
      .write_i, .write_addr_i(write_entry[EntryBits-1:0]), .write_data_i,
      .read_i(1'b1), .read_addr_i(entry[EntryBits-1:0]), .read_data_o(stored)
    );

    always_ff @(posedge clk_i) begin
      outside_q   <= entry >= TcsWords;
      constant_q  <= entry < 2;
      ones_q      <= entry[0];
      overtaken_q <= write_i && write_entry == entry;
    end
  end

endmodule
