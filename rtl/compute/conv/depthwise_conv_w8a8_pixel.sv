// Gathers the nine taps of a depthwise output pixel, so that the array takes them in one cycle.
//
// Words of the padded input arrive in raster order, starting with `in_first_i`. Three cycles after
// the word that completes a window on the stride's grid, `out_taps_o[3 * y + x]` is the word y rows
// above it and x columns to its left. There is no backpressure. Reset drops the words in flight.
`default_nettype none

module depthwise_conv_w8a8_pixel
  import quadring_pkg::*;
#(
  parameter int unsigned Width = 9 * Lanes,  // bits in a word
  parameter int unsigned Depth = LineWords   // words in the longest padded row
) (
  input  wire                   clk_i,
  input  wire                   rst_ni,
  input  wire                   in_valid_i,
  input  wire                   in_first_i,
  input  wire                   in_row_start_i,
  input  wire                   in_skip_rows_i,     // the stride down is 2
  input  wire                   in_skip_columns_i,  // the stride across is 2
  input  wire  [Width-1:0]      in_data_i,
  output logic                  out_valid_o,
  output logic [8:0][Width-1:0] out_taps_o,
  input  wire ram_request_t     ram_i,
  output ram_response_t         ram_o
);

  // Rows or columns still to come before the next window ends.
  function automatic logic [1:0] count_down(input logic [1:0] left, input logic skip);
    count_down = left == 0 ? {1'b0, skip} : left - 1'b1;
  endfunction

  logic [1:0] rows_left, rows_left_q, columns_left, columns_left_q, complete_q;
  logic [8:0][Width-1:0] taps;

  assign columns_left = in_row_start_i ? 2'd2 : count_down(columns_left_q, in_skip_columns_i);
  assign rows_left    = in_first_i     ? 2'd2 :
                        in_row_start_i ? count_down(rows_left_q, in_skip_rows_i) : rows_left_q;

  line_buffer_window #(.Width(Width), .Depth(Depth)) window (
    .clk_i, .rst_ni, .in_valid_i, .in_first_i, .in_row_start_i, .in_data_i, .taps_o(taps),
    .ram_i, .ram_o
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      complete_q  <= '0;
      out_valid_o <= 1'b0;
    end else begin
      complete_q  <= {complete_q[0], in_valid_i && rows_left == 0 && columns_left == 0};
      out_valid_o <= complete_q[1];
    end
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i) begin
      rows_left_q    <= rows_left;
      columns_left_q <= columns_left;
    end
    if (complete_q[1]) out_taps_o <= taps;
  end

endmodule
