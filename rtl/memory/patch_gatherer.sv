// Turns each folded square of pixels into the 3x3 patch that it ends, or passes words through.
//
// Squares arrive in raster order. A patch adds the row above its square and the column to the left,
// and is two words: lane 9*y + 3*x + c is lane c of its pixel (y, x), and the last five are zero.
// Outside the picture, every lane is `padding_i`. The first word leaves in the cycle in which its
// square arrives, and the next square waits for the second.
//
// Reset returns to the start of a row, which is the picture's first if `from_top_i`. If not, the row
// above is the last one that was completed. The other settings may change only during reset.
`default_nettype none

module patch_gatherer
  import quadring_pkg::*;
(
  input  wire                     clk_i,
  input  wire                     rst_ni,
  input  wire                     enable_i,
  input  wire                     from_top_i,
  input  wire  [RowWordsBits-1:0] squares_i,  // in a row, 1 to FoldPairs
  input  wire  [7:0]              padding_i,
  input  wire                     in_valid_i,
  output logic                    in_ready_o,
  input  wire  [WordBits-1:0]     in_data_i,
  output logic                    out_valid_o,
  input  wire                     out_ready_i,
  output logic [WordBits-1:0]     out_data_o,
  input  wire ram_request_t       ram_i,
  output ram_response_t           ram_o
);

  localparam int unsigned PixelBits  = 8 * PatchLanes;
  localparam int unsigned RestBits   = 9 * PixelBits - WordBits;
  localparam int unsigned ColumnBits = $clog2(FoldPairs);

  logic [ColumnBits-1:0] column_q;
  logic take, ends_row, had_a_row_q, is_top, has_rest_q;

  assign take     = enable_i && in_valid_i && in_ready_o;
  assign ends_row = RowWordsBits'(column_q) + 1'b1 == squares_i;
  assign is_top   = from_top_i && !had_a_row_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {column_q, had_a_row_q, has_rest_q} <= '0;
    end else if (take) begin
      column_q    <= ends_row ? '0 : column_q + 1'b1;
      had_a_row_q <= had_a_row_q || ends_row;
      has_rest_q  <= 1'b1;
    end else if (out_ready_i) begin
      has_rest_q <= 1'b0;
    end
  end

  // Each pair has its left pixel lowest, and a column has its top one lowest.
  logic [2*PixelBits-1:0] stored, above, upper, lower;
  logic [3*PixelBits-1:0] left, left_q;
  logic [9*PixelBits-1:0] patch;
  logic [RestBits-1:0] rest_q;

  assign upper = {in_data_i[32+:PixelBits], in_data_i[0+:PixelBits]};
  assign lower = {in_data_i[96+:PixelBits], in_data_i[64+:PixelBits]};
  assign above = is_top ? {2 * PatchLanes{padding_i}} : stored;
  assign left  = column_q == '0 ? {3 * PatchLanes{padding_i}} : left_q;
  assign patch = {lower, left[2*PixelBits+:PixelBits], upper, left[PixelBits+:PixelBits],
                  above, left[0+:PixelBits]};

  always_ff @(posedge clk_i) begin
    if (!has_rest_q) rest_q <= patch[WordBits+:RestBits];
    if (take) begin
      left_q <= {lower[PixelBits+:PixelBits], upper[PixelBits+:PixelBits],
                 above[PixelBits+:PixelBits]};
    end
  end

  assign in_ready_o  = out_ready_i && !has_rest_q;
  assign out_valid_o = in_valid_i || has_rest_q;
  assign out_data_o  = has_rest_q ? WordBits'(rest_q) : enable_i ? patch[0+:WordBits] : in_data_i;

  // The next square's pair is read while the second word leaves. Above the top there is none.
  parity_ram #(.Width(2 * PixelBits), .Depth(FoldPairs), .Id(RamPatchRow)) u_row (
    .clk_i, .ram_i, .ram_o, .check_i(1'b1),
    .write_i(take), .write_addr_i(column_q), .write_data_i(lower),
    .read_i(has_rest_q && !is_top), .read_addr_i(column_q), .read_data_o(stored)
  );

endmodule
