// A FIFO between two unrelated clocks, with Gray-coded pointers and a registered output.
//
// It holds `Depth` words and one more at the output. A word can be read three or four read cycles
// after it was written, and a depth of 8 keeps up with the slower clock.
//
// An asynchronous reset or a synchronous clear of either side empties the FIFO, however short it is
// and whenever it comes. `write_ready_o` and `read_valid_o` are low during that flush, which needs
// both clocks, and takes up to 20 cycles of the slower one.
`default_nettype none

module d2d_async_fifo #(
  parameter  int unsigned Width     = 32,  // bits in a word
  parameter  int unsigned Depth     = 8,   // words; a power of two, at least 2
  localparam int unsigned IndexBits = $clog2(Depth)
) (
  input  wire              write_clk_i,
  input  wire              write_rst_ni,
  input  wire              clear_write_i,
  input  wire              write_valid_i,
  output logic             write_ready_o,
  input  wire  [Width-1:0] write_data_i,
  input  wire              read_clk_i,
  input  wire              read_rst_ni,
  input  wire              clear_read_i,
  output logic             read_valid_o,
  input  wire              read_ready_i,
  output logic [Width-1:0] read_data_o
);

  if (Depth < 2 || Depth != 2 ** IndexBits) begin : gen_bad_depth
    $error("d2d_async_fifo: Depth must be a power of two, at least 2");
  end

  // Gray counts that are `Depth` apart differ in just their top two bits.
  localparam logic [IndexBits:0] FullDifference = (IndexBits + 1)'(3 << (IndexBits - 1));

  logic [Width-1:0] words[Depth];

  logic [IndexBits:0] write_d, write_q, write_gray_q, write_gray_seen;
  logic [IndexBits:0] read_d, read_q, read_gray_q, read_gray_seen;
  logic writer_waits, writer_obeys, reader_waits, reader_obeys;

  cdc_flush_request u_from_writer (
    .near_clk_i(write_clk_i), .near_rst_ni(write_rst_ni), .near_clear_i(clear_write_i),
    .near_flush_o(writer_waits), .far_clk_i(read_clk_i), .far_flush_o(reader_obeys)
  );

  cdc_flush_request u_from_reader (
    .near_clk_i(read_clk_i), .near_rst_ni(read_rst_ni), .near_clear_i(clear_read_i),
    .near_flush_o(reader_waits), .far_clk_i(write_clk_i), .far_flush_o(writer_obeys)
  );

  // The write side.

  logic write_flush, push;

  cdc_synchronizer #(.Width(IndexBits + 1)) u_read_pointer (
    .clk_i  (write_clk_i),
    .rst_ni (write_rst_ni),
    .async_i(read_gray_q),
    .sync_o (read_gray_seen)
  );

  assign write_flush   = writer_waits || writer_obeys;
  assign write_ready_o = !write_flush && (write_gray_q ^ read_gray_seen) != FullDifference;
  assign push          = write_valid_i && write_ready_o;
  assign write_d       = write_flush ? '0 : write_q + 1'b1;

  always_ff @(posedge write_clk_i) begin
    if (push) words[write_q[IndexBits-1:0]] <= write_data_i;
  end

  always_ff @(posedge write_clk_i or negedge write_rst_ni) begin
    if (!write_rst_ni) begin
      write_q      <= '0;
      write_gray_q <= '0;
    end else if (push || write_flush) begin
      write_q      <= write_d;
      write_gray_q <= write_d ^ (write_d >> 1);
    end
  end

  // The read side.

  logic read_flush, fetch, fetched_q;

  cdc_synchronizer #(.Width(IndexBits + 1)) u_write_pointer (
    .clk_i  (read_clk_i),
    .rst_ni (read_rst_ni),
    .async_i(write_gray_q),
    .sync_o (write_gray_seen)
  );

  // A cleared write pointer may be seen one cycle before the flush is. The stale word that it
  // fetches reaches the output a cycle later, when the flush hides it.
  assign read_flush   = reader_waits || reader_obeys;
  assign read_valid_o = fetched_q && !read_flush;
  assign fetch        = read_gray_q != write_gray_seen && (!fetched_q || read_ready_i);
  assign read_d       = read_flush ? '0 : read_q + 1'b1;

  always_ff @(posedge read_clk_i) begin
    if (fetch) read_data_o <= words[read_q[IndexBits-1:0]];
  end

  always_ff @(posedge read_clk_i or negedge read_rst_ni) begin
    if (!read_rst_ni) begin
      fetched_q   <= 1'b0;
      read_q      <= '0;
      read_gray_q <= '0;
    end else begin
      fetched_q <= !read_flush && (fetch || (fetched_q && !read_ready_i));
      if (fetch || read_flush) begin
        read_q      <= read_d;
        read_gray_q <= read_d ^ (read_d >> 1);
      end
    end
  end

endmodule
