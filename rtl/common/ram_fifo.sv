// A deep first-word-fall-through FIFO in a `parity_ram`.
//
// A word pushed in cycle n can be popped in cycle n+2, and one word passes each cycle. `level_o`
// leaves out the word at the output, so Depth + 1 words fit. Reset empties it.
`default_nettype none

module ram_fifo import quadring_pkg::*; #(
  parameter  int unsigned        Width      = 32,       // bits in a word
  parameter  int unsigned        Depth      = 16,       // words in the RAM; a power of two from 2
  parameter  logic [RamBits-1:0] Id         = RamSums,  // see `Ram`
  localparam int unsigned        IndexWidth = $clog2(Depth)
) (
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire                 in_valid_i,
  output logic                in_ready_o,
  input  wire  [Width-1:0]    in_data_i,
  output logic                out_valid_o,
  input  wire                 out_ready_i,
  output logic [Width-1:0]    out_data_o,
  output logic [IndexWidth:0] level_o,
  input  wire ram_request_t   ram_i,
  output ram_response_t       ram_o
);

  if (Depth < 2 || Depth != 2 ** IndexWidth) begin : gen_bad_depth
    $error("ram_fifo: Depth must be a power of two, at least 2");
  end

  logic [IndexWidth:0] write_q, read_q;
  logic push, fetch;

  assign level_o    = write_q - read_q;
  assign in_ready_o = !level_o[IndexWidth];
  assign push       = in_valid_i && in_ready_o;
  assign fetch      = write_q != read_q && (!out_valid_o || out_ready_i);

  parity_ram #(.Width(Width), .Depth(Depth), .Id(Id)) u_ram (
    .clk_i, .ram_i, .ram_o, .check_i(1'b1),
    .write_i(push), .write_addr_i(write_q[IndexWidth-1:0]), .write_data_i(in_data_i),
    .read_i(fetch), .read_addr_i(read_q[IndexWidth-1:0]), .read_data_o(out_data_o)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_q     <= '0;
      read_q      <= '0;
      out_valid_o <= 1'b0;
    end else begin
      if (push) write_q <= write_q + 1'b1;
      if (fetch) read_q <= read_q + 1'b1;
      out_valid_o <= fetch || (out_valid_o && !out_ready_i);
    end
  end

endmodule
