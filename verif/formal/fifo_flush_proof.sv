// One side's reset or clear, at any time and of any length, only drops words that it has caught.
//
// The FIFO never looks at its data, so it is enough to follow one word, which may be any of them.
`default_nettype none

module fifo_flush_proof #(
  parameter int unsigned Depth = 2
) (
  input wire step_clk_i, write_clk_i, read_clk_i,
  input wire offers_i, marks_i, accepts_i,
  input wire write_resets_i, write_clears_i, read_resets_i, read_clears_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i(step_clk_i), .rst_no(rst_ni));

  // A side goes on for two edges after the other's reset. A word shows within four more.
  localparam logic [2:0] Notice = 2, Latency = 4;

  logic write_ready, read_valid, is_marked, written_q, read_q, caught_q, stale_q, twice_q;
  logic writes, reads, resets, clears, reader_flushes;
  logic [2:0] writer_unaware_q, reader_unaware_q, hidden_for_q;

  d2d_async_fifo #(.Width(1), .Depth(Depth)) dut (
    .write_clk_i, .write_rst_ni(rst_ni && !write_resets_i), .clear_write_i(write_clears_i),
    .write_valid_i(offers_i), .write_ready_o(write_ready), .write_data_i(marks_i && !written_q),
    .read_clk_i, .read_rst_ni(rst_ni && !read_resets_i), .clear_read_i(read_clears_i),
    .read_valid_o(read_valid), .read_ready_i(accepts_i), .read_data_o(is_marked)
  );

  assign writes         = write_clk_i && offers_i && write_ready && marks_i && !written_q;
  assign reads          = read_clk_i && accepts_i && read_valid && is_marked;
  assign resets         = write_resets_i || read_resets_i;
  assign reader_flushes = read_resets_i || (read_clk_i && read_clears_i);
  assign clears         = (write_clk_i && write_clears_i) || (read_clk_i && read_clears_i);

  always_ff @(posedge step_clk_i) begin
    if (reader_flushes) writer_unaware_q <= Notice;
    else if (write_clk_i && writer_unaware_q != 0) writer_unaware_q <= writer_unaware_q - 1'b1;
    if (!stale_q) reader_unaware_q <= Notice;
    else if (read_clk_i && reader_unaware_q != 0) reader_unaware_q <= reader_unaware_q - 1'b1;

    if (writes) written_q <= 1'b1;
    if (reads) read_q <= 1'b1;
    if ((writes && writer_unaware_q != 0) || ((writes || written_q) && (resets || clears))) begin
      caught_q <= 1'b1;
    end
    if (written_q && resets) stale_q <= 1'b1;
    if (!written_q && write_resets_i && dut.reader_obeys) twice_q <= 1'b1;
    if (read_valid || !written_q) hidden_for_q <= '0;
    else if (read_clk_i && !dut.read_flush) hidden_for_q <= hidden_for_q + 1'b1;

    if (!rst_ni) {written_q, read_q, caught_q, stale_q, twice_q, hidden_for_q} <= '0;
    if (!rst_ni) writer_unaware_q <= '0;
  end

  always_comb begin
    every_step_counts: assume (step_clk_i);
    if (rst_ni) begin
      none_is_invented: assert (!reads || written_q);
      none_is_repeated: assert (!reads || !read_q);
      none_outlives_a_reset: assert (!reads || !stale_q || reader_unaware_q != 0);
      no_other_is_lost: assert (read_q || caught_q || hidden_for_q <= Latency);
      one_is_dropped: cover (caught_q && !read_q && hidden_for_q > Latency);
      one_passes_after_two_flushes: cover (twice_q && read_q && !caught_q);
    end
  end

endmodule
