// The FIFO loses, repeats and reorders nothing, whatever the two clocks do.
//
// It never looks at its data, so the words are numbered: each must come out with the next number.
`default_nettype none

module async_fifo_proof #(
  parameter int unsigned Depth = 4
) (
  input wire write_clk_i, read_clk_i,
  input wire offers_i, accepts_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i(write_clk_i), .rst_no(rst_ni));

  localparam int unsigned Width = $clog2(Depth) + 2, Latency = 4;

  logic [Width-1:0] written_q, read_q, data, level;
  logic [2:0] hidden_for_q;
  logic write_valid_q, write_ready, read_valid, read_ready_q, was_full_q;

  d2d_async_fifo #(.Width(Width), .Depth(Depth)) dut (
    .write_clk_i, .write_rst_ni(rst_ni), .write_valid_i(write_valid_q), .write_ready_o(write_ready),
    .clear_write_i(1'b0), .write_data_i(written_q),
    .read_clk_i, .read_rst_ni(rst_ni), .read_valid_o(read_valid), .read_ready_i(read_ready_q),
    .clear_read_i(1'b0), .read_data_o(data)
  );

  assign level = written_q - read_q;

  always_ff @(posedge write_clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {written_q, write_valid_q, was_full_q} <= '0;
    end else begin
      write_valid_q <= offers_i;
      if (write_valid_q && write_ready) written_q <= written_q + 1'b1;
      if (level == Depth + 1) was_full_q <= 1'b1;
    end
  end

  always_ff @(posedge read_clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {read_q, read_ready_q, hidden_for_q} <= '0;
    end else begin
      read_ready_q <= accepts_i;
      if (read_valid && read_ready_q) read_q <= read_q + 1'b1;
      hidden_for_q <= level != '0 && !read_valid && !dut.read_flush ? hidden_for_q + 1'b1 : '0;
    end
  end

  always_comb begin
    both_see_reset: assume (rst_ni || (write_clk_i && read_clk_i));
    if (rst_ni) begin
      in_order: assert (!read_valid || (level != '0 && data == read_q));
      never_overfull: assert (level <= Depth + 1);
      every_word_shows: assert (hidden_for_q <= Latency);
      no_flush_drops_a_word: assert (level == '0 || !dut.write_flush);
      fills_and_drains: cover (was_full_q && level == '0);
    end
  end

endmodule
