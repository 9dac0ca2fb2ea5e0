// A shallow first-word-fall-through FIFO in registers.
//
// A word pushed in cycle n can be popped in cycle n+1. `in_ready_o` does not depend on
// `out_ready_i`, so a depth of two or more passes one word a cycle. Reset empties it.
`default_nettype none

module stream_fifo #(
  parameter  int unsigned Width      = 32,  // bits in a word
  parameter  int unsigned Depth      = 4,   // words; a power of two, at least 2
  localparam int unsigned IndexWidth = $clog2(Depth)
) (
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire                 in_valid_i,
  output logic                in_ready_o,
  input  wire  [Width-1:0]    in_data_i,
  output logic                out_valid_o,
  input  wire                 out_ready_i,
  output logic [Width-1:0]    out_data_o,
  output logic [IndexWidth:0] level_o
);

  if (Depth < 2 || Depth != 2 ** IndexWidth) begin : gen_bad_depth
    $error("stream_fifo: Depth must be a power of two, at least 2");
  end

  logic [Width-1:0] words[Depth];
  // The extra top bit tells full from empty.
  logic [IndexWidth:0] write_q, read_q;

  assign level_o     = write_q - read_q;
  assign in_ready_o  = !level_o[IndexWidth];
  assign out_valid_o = write_q != read_q;
  assign out_data_o  = words[read_q[IndexWidth-1:0]];

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) words[write_q[IndexWidth-1:0]] <= in_data_i;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_q <= '0;
      read_q  <= '0;
    end else begin
      if (in_valid_i && in_ready_o) write_q <= write_q + 1'b1;
      if (out_valid_o && out_ready_i) read_q <= read_q + 1'b1;
    end
  end

endmodule
