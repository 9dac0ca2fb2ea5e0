// Packs each 2x2 square of four-lane pixels into one word, or passes words through.
//
// Pixels arrive in raster order in the low 32 bits of a word. Lane 8*y + 4*x + c of the result is
// lane c of the square's pixel (y, x). A word leaves in the cycle in which its last pixel arrives.
// `fold_i` and `pairs_i` may change only between pairs of rows. Reset returns to a row pair's
// start.
`default_nettype none

module space_to_depth_packer
  import quadring_pkg::*;
(
  input  wire                     clk_i,
  input  wire                     rst_ni,
  input  wire                     fold_i,
  input  wire  [RowWordsBits-1:0] pairs_i,  // half the row's pixels, 1 to FoldPairs
  input  wire                     in_valid_i,
  output logic                    in_ready_o,
  input  wire  [WordBits-1:0]     in_data_i,
  output logic                    out_valid_o,
  input  wire                     out_ready_i,
  output logic [WordBits-1:0]     out_data_o,
  input  wire ram_request_t       ram_i,
  output ram_response_t           ram_o
);

  localparam int unsigned PixelBits = WordBits / 4;
  localparam int unsigned PairBits  = $clog2(FoldPairs);

  logic [PairBits-1:0] pair_q;
  logic lower_row_q, right_pixel_q, completes_word, take;
  logic [PixelBits-1:0] left_pixel_q;
  logic [2*PixelBits-1:0] pair, upper_pair;

  assign completes_word = !fold_i || (lower_row_q && right_pixel_q);
  assign in_ready_o     = !completes_word || out_ready_i;
  assign out_valid_o    = in_valid_i && completes_word;
  assign pair           = {in_data_i[PixelBits-1:0], left_pixel_q};
  assign out_data_o     = fold_i ? {pair, upper_pair} : in_data_i;
  assign take           = in_valid_i && in_ready_o && fold_i;

  parity_ram #(.Width(2 * PixelBits), .Depth(FoldPairs), .Id(RamInputFold)) u_upper_row (
    .clk_i, .ram_i, .ram_o, .check_i(1'b1),
    .write_i(take && !lower_row_q && right_pixel_q), .write_addr_i(pair_q), .write_data_i(pair),
    .read_i(take && lower_row_q && !right_pixel_q), .read_addr_i(pair_q), .read_data_o(upper_pair)
  );

  always_ff @(posedge clk_i) begin
    if (take) left_pixel_q <= in_data_i[PixelBits-1:0];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      pair_q        <= '0;
      lower_row_q   <= 1'b0;
      right_pixel_q <= 1'b0;
    end else if (take) begin
      right_pixel_q <= !right_pixel_q;
      if (right_pixel_q && RowWordsBits'(pair_q) == pairs_i - 1'b1) begin
        pair_q      <= '0;
        lower_row_q <= !lower_row_q;
      end else if (right_pixel_q) begin
        pair_q <= pair_q + 1'b1;
      end
    end
  end

endmodule
