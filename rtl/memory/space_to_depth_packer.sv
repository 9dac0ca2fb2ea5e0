// Packs each 2x2 square of four-lane pixels into one word, or passes words through.
//
// Pixels arrive in raster order in the low 32 bits of a beat, or with `packed_i` four to a beat,
// the leftmost lowest. Lane 8*y + 4*x + c of the result is lane c of the square's pixel (y, x).
// With one pixel to a beat, a word leaves in the cycle in which its last pixel arrives. A packed
// beat of a lower row completes two words, so it waits in the RAM, and the words leave at one a
// cycle while the next upper row arrives.
//
// `fold_i`, `packed_i` and `pairs_i` may change only once a pair of rows has left. Reset returns to
// a row pair's start.
`default_nettype none

module space_to_depth_packer
  import quadring_pkg::*;
(
  input  wire                     clk_i,
  input  wire                     rst_ni,
  input  wire                     fold_i,
  input  wire                     packed_i,  // only with `fold_i` and an even `pairs_i`
  input  wire  [RowWordsBits-1:0] pairs_i,   // half the row's pixels, 1 to FoldPairs
  input  wire                     in_valid_i,
  output logic                    in_ready_o,
  input  wire  [WordBits-1:0]     in_data_i,
  output logic                    out_valid_o,
  input  wire                     out_ready_i,
  output logic [WordBits-1:0]     out_data_o,
  input  wire ram_request_t       ram_i,
  output ram_response_t           ram_o
);

  localparam int unsigned PixelBits  = WordBits / 4;
  localparam int unsigned HalfBits   = WordBits / 2;
  localparam int unsigned ColumnBits = $clog2(FoldPairs / 2);  // a column is four pixels wide

  // The RAM has an entry for each column of an upper row, and then a ring for half a lower row.
  function automatic logic [ColumnBits:0] entry(input logic lower, input logic [ColumnBits-1:0] at);
    return {lower, at[ColumnBits-1] && !lower, at[ColumnBits-2:0]};
  endfunction

  // Where the beat on offer belongs.

  logic [ColumnBits-1:0] column_q, last_column;
  logic lower_row_q, right_pair_q, right_pixel_q, take, ends_column;

  assign take        = in_valid_i && in_ready_o && fold_i;
  assign last_column = ColumnBits'((pairs_i - 1'b1) >> 1);
  // A row with an odd number of pairs ends in half a column.
  assign ends_column =
      packed_i || (right_pixel_q && (right_pair_q || (column_q == last_column && pairs_i[0])));

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {lower_row_q, column_q, right_pair_q, right_pixel_q} <= '0;
    end else if (take && ends_column) begin
      {right_pair_q, right_pixel_q} <= '0;
      column_q <= column_q == last_column ? '0 : column_q + 1'b1;
      if (column_q == last_column) lower_row_q <= !lower_row_q;
    end else if (take) begin
      {right_pair_q, right_pixel_q} <= {right_pair_q, right_pixel_q} + 1'b1;
    end
  end

  // One pixel to a beat.

  logic completes_word;
  logic [PixelBits-1:0] left_pixel_q;
  logic [HalfBits-1:0] pair, left_pair, left_pair_q, upper_pair;
  logic [WordBits-1:0] stored;

  assign completes_word = !fold_i || (lower_row_q && right_pixel_q);
  assign pair           = {in_data_i[PixelBits-1:0], left_pixel_q};
  assign left_pair      = right_pair_q ? left_pair_q : pair;
  assign upper_pair     = right_pair_q ? stored[HalfBits+:HalfBits] : stored[0+:HalfBits];

  always_ff @(posedge clk_i) begin
    if (take) left_pixel_q <= in_data_i[PixelBits-1:0];
    left_pair_q <= left_pair;
  end

  // Four pixels to a beat. A column's upper entry is read and then its lower one, which gives its
  // left word. Its right word leaves while the next column's upper entry is on the RAM's output.

  logic [ColumnBits-1:0] waiting_q;  // columns whose lower entry is written and not yet read
  logic [ColumnBits-1:0] oldest_q;   // the first of those
  logic shows_upper_q, shows_lower_q, has_right_word_q, has_word, has_room, advance, reads;
  logic joins, leaves;
  logic [WordBits-1:0] upper_q, right_word_q, word;

  assign has_word = shows_lower_q || has_right_word_q;
  assign advance  = !has_word || out_ready_i;
  assign reads    = advance && waiting_q != '0;
  assign has_room = lower_row_q ? !waiting_q[ColumnBits-1]
                                : waiting_q == '0 || column_q != oldest_q;
  // `out_ready_i` comes late in the cycle, so it only enables the count, and `take` is not used.
  assign joins    = in_valid_i && packed_i && lower_row_q && has_room;
  assign leaves   = advance && shows_upper_q;
  assign word     = shows_lower_q ? {stored[0+:HalfBits], upper_q[0+:HalfBits]} : right_word_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {waiting_q, oldest_q, shows_upper_q, shows_lower_q, has_right_word_q} <= '0;
    end else begin
      if (joins != leaves) waiting_q <= joins ? waiting_q + 1'b1 : waiting_q - 1'b1;
      if (advance) begin
        shows_upper_q    <= reads && !shows_upper_q;
        shows_lower_q    <= shows_upper_q;
        has_right_word_q <= shows_lower_q;
        if (shows_upper_q) oldest_q <= oldest_q == last_column ? '0 : oldest_q + 1'b1;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!shows_lower_q) upper_q <= stored;
    else right_word_q <= {stored[HalfBits+:HalfBits], upper_q[HalfBits+:HalfBits]};
  end

  // Both.

  assign in_ready_o  = packed_i ? has_room : !completes_word || out_ready_i;
  assign out_valid_o = packed_i ? has_word : in_valid_i && completes_word;
  assign out_data_o  = packed_i ? word : fold_i ? {pair, upper_pair} : in_data_i;

  parity_ram #(.Width(WordBits), .Depth(FoldEntries), .Id(RamInputFold)) u_rows (
    .clk_i, .ram_i, .ram_o, .check_i(1'b1),
    .write_i(take && ends_column && (packed_i || !lower_row_q)),
    .write_addr_i(entry(lower_row_q, column_q)),
    .write_data_i(packed_i ? in_data_i : {pair, left_pair}),
    .read_i(packed_i ? reads : take && lower_row_q),
    .read_addr_i(packed_i ? entry(shows_upper_q, oldest_q) : entry(1'b0, column_q)),
    .read_data_o(stored)
  );

endmodule
