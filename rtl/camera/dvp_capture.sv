// Turns the DVP pins into events: a frame's start, each pair of pixels, and a line's end.
//
// The pins are sampled on PCLK's rising edge, and HREF and VSYNC are active high. A frame starts
// when VSYNC rises, and bytes are ignored while it is high. The sensor cannot wait, so an event
// that finds the output stalled is lost, and the next token says so. A frame's start is never the
// one lost: it replaces the stalled token.
`default_nettype none

module dvp_capture
  import quadring_pkg::*;
(
  input  wire        clk_i,  // PCLK
  input  wire        rst_ni,
  input  wire        dvp_vsync_i,
  input  wire        dvp_href_i,
  input  wire  [7:0] dvp_data_i,
  output logic       out_valid_o,
  input  wire        out_ready_i,
  output dvp_token_t out_token_o
);

  logic [2:0] vsync_q;
  logic [1:0] in_line_q, bytes_q;
  logic [31:0] pair_q;
  logic frame_start, line_end, pair_done, happened, stalled, lost_q;

  // A frame's start is seen a cycle late, so that it follows the end of a line that it cuts.
  assign frame_start = vsync_q[1] && !vsync_q[2];
  assign line_end    = in_line_q[1] && !in_line_q[0];
  assign pair_done   = in_line_q[0] && bytes_q == 2'd3;
  assign happened    = frame_start || line_end || pair_done;
  assign stalled     = out_valid_o && !out_ready_i;

  always_ff @(posedge clk_i) begin
    pair_q <= {dvp_data_i, pair_q[31:8]};
    if (frame_start || (happened && !stalled)) begin
      out_token_o.kind <= pair_done ? DvpEventPair
                        : line_end ? DvpEventLineEnd : DvpEventFrameStart;
      out_token_o.data <= pair_done ? pair_q : 32'(bytes_q);
      out_token_o.lost <= lost_q || stalled;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      vsync_q     <= '0;
      in_line_q   <= '0;
      bytes_q     <= '0;
      lost_q      <= 1'b0;
      out_valid_o <= 1'b0;
    end else begin
      vsync_q     <= {vsync_q[1:0], dvp_vsync_i};
      in_line_q   <= {in_line_q[0], dvp_href_i && !dvp_vsync_i};
      bytes_q     <= in_line_q[0] ? bytes_q + 1'b1 : '0;
      out_valid_o <= happened || stalled;
      if (happened) lost_q <= stalled && !frame_start;
    end
  end

endmodule
