// Adds up, for each layer tag, the cycles that its bands took and the words that they consumed.
//
// A band is charged from its issue, or from the completion of the band before it if that is later,
// to its own completion. So the entries sum to the cycles in which the engine had work. Up to four
// bands may be open, and completions must be three cycles apart. The outputs follow `select_i`
// within four cycles. Totals stop at their largest value. Reset forgets the open bands. Unless
// `keep_i` is high it also clears the totals, and `ready_o` rises when that is done.
`default_nettype none

module layer_profiler
  import quadring_pkg::*;
#(
  localparam int unsigned TagBits = $clog2(LayerTags)
) (
  input  wire                clk_i,
  input  wire                rst_ni,
  input  wire                keep_i,
  output logic               ready_o,
  input  wire                issue_i,
  input  wire  [TagBits-1:0] issue_tag_i,
  input  wire                beat_i,
  input  wire                beat_job_end_i,
  input  wire                done_i,
  input  wire  [TagBits-1:0] select_i,
  output logic [31:0]        cycles_o,
  output logic [31:0]        beats_o
);

  logic totals_rst_n, room, open, update_q, showing_q;
  logic [TagBits-1:0] tag;
  logic [31:0] cycles_q, band_cycles_q, beats_q, band_beats, stored_cycles, stored_beats;

  /* verilator lint_off PINCONNECTEMPTY */
  stream_fifo #(.Width(TagBits), .Depth(4)) tags (
    .clk_i, .rst_ni, .in_valid_i(issue_i), .in_ready_o(room), .in_data_i(issue_tag_i),
    .out_valid_o(open), .out_ready_i(done_i), .out_data_o(tag), .level_o()
  );

  stream_fifo #(.Width(32), .Depth(4)) finished_beats (
    .clk_i, .rst_ni,
    .in_valid_i(beat_i && beat_job_end_i), .in_ready_o(), .in_data_i(beats_q + 1'b1),
    .out_valid_o(), .out_ready_i(update_q), .out_data_o(band_beats), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  logic [TagBits-1:0] update_tag_q;

  function automatic logic [31:0] saturating_sum(input logic [31:0] a, b);
    logic [32:0] sum;
    sum = {1'b0, a} + {1'b0, b};
    return sum[32] ? '1 : sum[31:0];
  endfunction

  assign totals_rst_n = rst_ni || keep_i;

  cleared_ram #(.Width(64), .Depth(LayerTags)) totals (
    .clk_i, .rst_ni(totals_rst_n), .ready_o,
    .write_i(update_q), .write_addr_i(update_tag_q),
    .write_data_i({saturating_sum(stored_cycles, band_cycles_q),
                   saturating_sum(stored_beats, band_beats)}),
    .read_i(1'b1), .read_addr_i(done_i ? tag : select_i),
    .read_data_o({stored_cycles, stored_beats})
  );

  always_ff @(posedge clk_i) begin
    if (done_i) begin
      update_tag_q  <= tag;
      band_cycles_q <= cycles_q + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      update_q <= 1'b0;
      cycles_q <= '0;
      beats_q  <= '0;
    end else begin
      update_q <= done_i;
      if (open) cycles_q <= done_i ? '0 : cycles_q + 1'b1;
      if (beat_i) beats_q <= beat_job_end_i ? '0 : beats_q + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!totals_rst_n) begin
      showing_q <= 1'b0;
      cycles_o  <= '0;
      beats_o   <= '0;
    end else begin
      showing_q <= ready_o && !done_i;
      if (showing_q) {cycles_o, beats_o} <= {stored_cycles, stored_beats};
    end
  end

  quadring_assert u_assert_four_bands_open (.clk_i, .rst_ni, .holds_i(!issue_i || room));
  quadring_assert u_assert_done_has_a_band (.clk_i, .rst_ni, .holds_i(!done_i || open));
  quadring_assert u_assert_completions_apart (.clk_i, .rst_ni, .holds_i(!(done_i && update_q)));

endmodule
