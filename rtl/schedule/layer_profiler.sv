// Adds up, for each layer tag, what its bands cost the compute engine.
//
// A band is charged the cycles from its issue, or from the completion of the band before it if that
// is later, to its own completion. So the entries sum to the cycles in which the engine had work.
// It is charged every SRAM access and gated cycle since the last completion. Up to four bands may
// be open, and completions must be three cycles apart. `totals_o` follows `select_i` within four
// cycles. Totals stop at their largest value. Reset forgets the open bands. Unless `keep_i` is high
// it also clears the totals, and `ready_o` rises when that is done.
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
  input  wire compute_work_t work_i,
  input  wire                gated_i,
  input  wire                done_i,
  input  wire  [TagBits-1:0] select_i,
  output layer_totals_t      totals_o,
  input  wire ram_request_t  ram_i,
  output ram_response_t      ram_o
);

  function automatic logic [31:0] saturating_sum(input logic [31:0] a, b);
    logic [32:0] sum;
    sum = {1'b0, a} + {1'b0, b};
    return sum[32] ? '1 : sum[31:0];
  endfunction

  // The band in hand.

  logic room, open;
  logic [TagBits-1:0] tag, update_tag_q;
  logic [31:0] cycles_q, beats_q, accesses_q, gated_q, band_beats;
  layer_totals_t band_q;

  /* verilator lint_off PINCONNECTEMPTY */
  stream_fifo #(.Width(TagBits), .Depth(4)) u_tags (
    .clk_i, .rst_ni, .in_valid_i(issue_i), .in_ready_o(room), .in_data_i(issue_tag_i),
    .out_valid_o(open), .out_ready_i(done_i), .out_data_o(tag), .level_o()
  );

  stream_fifo #(.Width(32), .Depth(4)) u_finished_beats (
    .clk_i, .rst_ni,
    .in_valid_i(work_i.beat && work_i.last_beat), .in_ready_o(), .in_data_i(beats_q + 1'b1),
    .out_valid_o(), .out_ready_i(done_i), .out_data_o(band_beats), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  always_ff @(posedge clk_i) begin
    if (done_i) {update_tag_q, band_q} <= {tag, gated_q, accesses_q, cycles_q + 1'b1, band_beats};
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {cycles_q, beats_q, accesses_q, gated_q} <= '0;
    end else begin
      if (open) cycles_q <= done_i ? '0 : cycles_q + 1'b1;
      if (work_i.beat) beats_q <= work_i.last_beat ? '0 : beats_q + 1'b1;
      accesses_q <= (done_i ? '0 : accesses_q) + 32'(work_i.accesses);
      gated_q    <= done_i ? '0 : saturating_sum(gated_q, 32'(gated_i));
    end
  end

  // The totals. An update reads, adds and writes, and the selected entry is read when it changes.

  logic totals_rst_n, adds_q, writes_q, shows, showing_q;
  logic [TagBits-1:0] shown_q;
  layer_totals_t stored, sums_q;

  assign totals_rst_n = rst_ni || keep_i;
  assign shows        = ready_o && !done_i && select_i != shown_q;

  cleared_ram #(.Width($bits(stored)), .Depth(LayerTags), .Id(RamProfile)) u_totals (
    .clk_i, .rst_ni(totals_rst_n), .ready_o, .ram_i, .ram_o,
    .write_i(writes_q), .write_addr_i(update_tag_q), .write_data_i(sums_q),
    .read_i(done_i || shows), .read_addr_i(done_i ? tag : select_i), .read_data_o(stored)
  );

  always_ff @(posedge clk_i) begin
    if (adds_q) begin
      for (int at = 0; at < $bits(stored); at += 32) begin
        sums_q[at+:32] <= saturating_sum(stored[at+:32], band_q[at+:32]);
      end
    end
  end

  logic wrote_q;

  always_ff @(posedge clk_i) begin
    if (!totals_rst_n) begin
      {adds_q, writes_q, wrote_q, showing_q, shown_q, totals_o} <= '0;
    end else begin
      adds_q    <= done_i && rst_ni;
      writes_q  <= adds_q;
      wrote_q   <= writes_q && update_tag_q == select_i;
      showing_q <= shows;
      if (shows) shown_q <= select_i;
      // A read in the cycle of a write finds the old totals.
      if (wrote_q) totals_o <= sums_q;
      else if (showing_q) totals_o <= stored;
    end
  end

  quadring_assert u_assert_four_bands_open (.clk_i, .rst_ni, .holds_i(!issue_i || room));
  quadring_assert u_assert_done_has_a_band (.clk_i, .rst_ni, .holds_i(!done_i || open));
  quadring_assert u_assert_completions_apart (
    .clk_i, .rst_ni, .holds_i(!done_i || !(adds_q || writes_q))
  );

endmodule
