// Gathers a tile's taps of a depthwise output pixel, so that the array takes them in one cycle.
//
// Words arrive in raster order, starting with `in_first_i`. Three cycles after a word that ends a
// window, `out_taps_o[n * y + x]` is the word y rows above it and x columns to its left, where n is
// 3 for a narrow tile and otherwise TileColumns. Taps beyond the line's `rows` and `columns` are
// zero. There is no backpressure. Reset drops the words in flight.
`default_nettype none

module depthwise_conv_w8a8_pixel
  import quadring_pkg::*;
#(
  parameter  int unsigned Width = 9 * Lanes,  // bits in a word
  parameter  int unsigned Depth = LineWords,  // words in the longest padded row
  localparam int unsigned Taps  = TileRows * TileColumns
) (
  input  wire                        clk_i,
  input  wire                        rst_ni,
  input  wire                        in_valid_i,
  input  wire                        in_first_i,
  input  wire line_tag_t             in_line_i,
  input  wire  [Width-1:0]           in_data_i,
  input  wire  [Width-1:0]           in_upper_i,  // of a paired line, the word a row above
  output logic                       out_valid_o,
  output logic [Taps-1:0][Width-1:0] out_taps_o,
  input  wire ram_request_t          ram_i,
  output ram_response_t              ram_o
);

  line_tag_t line_q;
  logic [1:0] complete_q;
  logic [Taps-1:0] live_q;
  logic [Taps-1:0][Width-1:0] taps;
  logic narrow_q;

  line_buffer_window #(.Width(Width), .Depth(Depth)) window (
    .clk_i, .rst_ni, .in_valid_i, .in_first_i, .in_row_start_i(in_line_i.start), .in_data_i,
    .in_paired_i(in_line_i.paired), .in_upper_i, .taps_o(taps), .ram_i, .ram_o
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      complete_q  <= '0;
      out_valid_o <= 1'b0;
    end else begin
      complete_q  <= {complete_q[0], in_valid_i && !in_line_i.partial};
      out_valid_o <= complete_q[1];
    end
  end

  always_ff @(posedge clk_i) begin
    line_q <= in_line_i;
    if (complete_q[0]) begin
      narrow_q <= line_q.narrow;
      for (int tap = 0; tap < Taps; tap++) begin
        live_q[tap] <= line_q.narrow ?
            tap / 3 < 32'(line_q.rows) && tap % 3 < 32'(line_q.columns) :
            tap / TileColumns < 32'(line_q.rows) && tap % TileColumns < 32'(line_q.columns);
      end
    end
    if (complete_q[1]) begin
      for (int tap = 0; tap < Taps; tap++) begin
        if (!live_q[tap]) out_taps_o[tap] <= '0;
        else if (narrow_q && tap < 9) out_taps_o[tap] <= taps[tap%9/3*TileColumns+tap%3];
        else out_taps_o[tap] <= taps[tap];
      end
    end
  end

  wire unused_fields = ^{line_q};

endmodule
