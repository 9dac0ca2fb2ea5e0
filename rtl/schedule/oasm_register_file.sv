// The sequencer's registers: two reads and a write a cycle, behind a window that STK moves.
//
// Registers below GlobalRegisters stay put, and the others are entry `register + window_i`. Entries
// 0 and 1 read as zeros and ones. The registers and the window are named a cycle before the access,
// and a read sees the write of its own cycle. An entry past the end is flagged, and must not be
// written. Reset clears the entries, and `ready_o` rises when that is done.
`default_nettype none

module oasm_register_file
  import quadring_pkg::*;
(
  input  wire              clk_i,
  input  wire              rst_ni,
  output logic             ready_o,
  // The next cycle's access.
  input  wire              read_i,  // without it, the next cycle's read data is junk
  input  wire  [31:0]      window_i,
  input  wire  [1:0][7:0]  read_register_i,
  input  wire  [7:0]       write_register_i,
  // This cycle's.
  output logic [1:0][31:0] read_data_o,
  output logic [1:0]       read_outside_o,
  input  wire              write_i,
  input  wire  [31:0]      write_data_i,
  output logic             write_outside_o,
  // Reading back, and damage.
  input wire ram_request_t ram_i,
  output ram_response_t    ram_o
);

  localparam int unsigned EntryBits = $clog2(TcsWords);

  // Only the window's low bits are added. Its high bits must then cancel the carry.
  typedef struct packed {
    logic                 windowed;
    logic                 carry;
    logic [EntryBits-1:0] entry;
  } place_t;

  function automatic place_t place_of(input logic [7:0] register,
                                      input logic [EntryBits-1:0] window);
    place_of = 32'(register) < GlobalRegisters ? {2'b00, EntryBits'(register)} :
               {1'b1, {1'b0, window} + (EntryBits + 1)'(register)};
  endfunction

  place_t target_q;
  logic [EntryBits-1:0] written_entry_q;
  logic [31:0] written_q;
  logic [1:0] cleared, fits_q;  // by carry
  logic just_written_q;

  assign write_outside_o = target_q.windowed && !fits_q[target_q.carry];
  assign ready_o         = &cleared;

  always_ff @(posedge clk_i) begin
    fits_q         <= {&window_i[31:EntryBits], window_i[31:EntryBits] == '0};
    target_q       <= place_of(write_register_i, window_i[EntryBits-1:0]);
    just_written_q <= write_i;
    if (write_i) {written_entry_q, written_q} <= {target_q.entry, write_data_i};
  end

  logic [$bits(ram_response_t)-1:0] rams[2];

  assign ram_o = rams[0] | rams[1];

  for (genvar port = 0; port < 2; port++) begin : gen_port
    place_t source_d, source_q;
    logic [31:0] stored;

    assign source_d             = place_of(read_register_i[port], window_i[EntryBits-1:0]);
    assign read_outside_o[port] = source_q.windowed && !fits_q[source_q.carry];
    assign read_data_o[port]    =
        source_q.entry[EntryBits-1:1] == '0                 ? {32{source_q.entry[0]}} :
        write_i && source_q.entry == target_q.entry         ? write_data_i :
        just_written_q && source_q.entry == written_entry_q ? written_q : stored;

    cleared_ram #(.Width(32), .Depth(TcsWords), .Id(RamOasmRegisters + RamBits'(port))) u_copy (
      .clk_i, .rst_ni, .ready_o(cleared[port]), .ram_i, .ram_o(rams[port]),
      .write_i, .write_addr_i(target_q.entry), .write_data_i,
      .read_i, .read_addr_i(source_d.entry), .read_data_o(stored)
    );

    always_ff @(posedge clk_i) source_q <= source_d;
  end

  quadring_assert u_assert_write_is_inside (
    .clk_i, .rst_ni, .holds_i(!(write_i && write_outside_o))
  );

endmodule
