// Slides a window of 3 rows and TileColumns columns over words that arrive in raster order.
//
// Two cycles after a word enters, `taps_o[TileColumns * y + x]` is the word y rows above it and x
// columns to its left. Taps that would lie before the first row or column hold stale words. A row
// has up to Depth words, and two rows never start in successive cycles. No word enters in reset.
// A paired word brings the row above it, so the row that came before lies two rows above.
`default_nettype none

module line_buffer_window import quadring_pkg::*; #(
  parameter int unsigned Width = 16,  // bits in a word
  parameter int unsigned Depth = 32   // words in the longest row
) (
  input  wire                                 clk_i,
  input  wire                                 rst_ni,
  input  wire                                 in_valid_i,
  input  wire                                 in_first_i,  // it starts the first row
  input  wire                                 in_row_start_i,
  input  wire  [Width-1:0]                    in_data_i,
  input  wire                                 in_paired_i,
  input  wire  [Width-1:0]                    in_upper_i,
  output logic [3*TileColumns-1:0][Width-1:0] taps_o,
  input  wire ram_request_t                   ram_i,
  output ram_response_t                       ram_o
);

  logic [$clog2(Depth)-1:0] column, column_q;
  logic [Width-1:0] newest_q, upper_q, one_above, two_above;
  logic fetched_q, is_top, is_top_q, paired_q;

  assign column = in_row_start_i ? '0 : column_q + 1'b1;
  assign is_top = in_row_start_i ? in_first_i : is_top_q;

  // Nothing lies above the first row, so it reads nothing and leaves no junk under a valid parity.
  parity_ram #(.Width(2 * Width), .Depth(Depth), .Id(RamLineBuffer)) u_lines (
    .clk_i, .ram_i, .ram_o, .check_i(1'b1),
    .write_i(fetched_q), .write_addr_i(column_q),
    .write_data_i({is_top_q ? Width'(0) : one_above, newest_q}),
    .read_i(in_valid_i && !is_top), .read_addr_i(column), .read_data_o({two_above, one_above})
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) fetched_q <= 1'b0;
    else fetched_q <= in_valid_i;
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i) begin
      column_q <= column;
      is_top_q <= is_top;
      newest_q <= in_data_i;
      paired_q <= in_paired_i;
      upper_q  <= in_upper_i;
    end
    if (fetched_q) begin
      taps_o <= {taps_o[2*TileColumns+:TileColumns-1], paired_q ? one_above : two_above,
                 taps_o[TileColumns+:TileColumns-1], paired_q ? upper_q : one_above,
                 taps_o[0+:TileColumns-1], newest_q};
    end
  end

endmodule
