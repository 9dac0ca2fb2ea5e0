// Reads one band's activations from their rings, a word a cycle, in its walkers' order.
//
// A job's segments are written before the job is offered, into a spare table that becomes the
// active one when the job is taken; the next job's may follow at once. Padding uses no SRAM cycle.
// A beat with `has_upper` also has the word a row above, which a second port reads a little later,
// so that the two settle on different banks. Reset drops the job and the words in flight.
`default_nettype none

module window_reader
  import quadring_pkg::*;
#(
  localparam int unsigned SegmentBits = $clog2(MaxSegments)
) (
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    segment_valid_i,
  input  wire  [SegmentBits-1:0] segment_index_i,
  input  wire segment_t          segment_data_i,
  input  wire                    job_valid_i,
  output logic                   job_ready_o,
  input  wire read_job_t         job_i,
  output logic                   sram_req_o,
  output logic [AddressBits-1:0] sram_addr_o,
  input  wire                    sram_gnt_i,
  input  wire                    sram_rvalid_i,
  input  wire  [WordBits-1:0]    sram_rdata_i,
  output logic                   upper_req_o,
  output logic [AddressBits-1:0] upper_addr_o,
  input  wire                    upper_gnt_i,
  input  wire                    upper_rvalid_i,
  input  wire  [WordBits-1:0]    upper_rdata_i,
  output logic                   beat_valid_o,
  input  wire                    beat_ready_i,
  output logic [WordBits-1:0]    beat_data_o,
  output logic [WordBits-1:0]    beat_upper_o,
  output beat_tag_t              beat_tag_o
);

  logic [$bits(segment_t)-1:0] segments_q[2*MaxSegments];
  logic active_table_q;
  segment_t segment;

  typedef struct packed {
    logic [GroupBits-1:0] group;
    logic [RowBits-1:0]   y;
    logic [RowBits-1:0]   x;
    beat_tag_t            tag;
  } tap_t;

  tap_t tap, plain_tap, line_tap;
  logic [SegmentBits-1:0] plain_segment;
  logic take_job, is_window, plain_idle, line_idle, plain_valid, line_valid;
  logic tap_valid, advance, read_ready;

  assign job_ready_o = plain_idle && line_idle;
  assign take_job    = job_valid_i && job_ready_o;
  assign is_window   = job_i.opcode == OpcodeDepthwiseWindow;
  assign tap_valid   = plain_valid || line_valid;
  assign tap         = plain_valid ? plain_tap : line_tap;
  assign segment     = segments_q[{active_table_q, plain_valid ? plain_segment : SegmentBits'(0)}];

  window_walker walker (
    .clk_i, .rst_ni, .job_valid_i(take_job && !is_window), .job_ready_o(plain_idle), .job_i,
    .segment_groups_i(segment.groups),
    .tap_valid_o(plain_valid), .tap_ready_i(advance),
    .tap_segment_o(plain_segment), .tap_group_o(plain_tap.group),
    .tap_y_o(plain_tap.y), .tap_x_o(plain_tap.x), .tap_tag_o(plain_tap.tag)
  );

  depthwise_walker u_line_walker (
    .clk_i, .rst_ni, .job_valid_i(take_job && is_window), .job_ready_o(line_idle), .job_i,
    .tap_valid_o(line_valid), .tap_ready_i(advance), .tap_group_o(line_tap.group),
    .tap_y_o(line_tap.y), .tap_x_o(line_tap.x), .tap_tag_o(line_tap.tag)
  );

  // Three stages that move together: place the tap in its ring, scale to words, add up.
  logic placed_q, scaled_q, addressed_q;
  beat_tag_t placed_tag_q, scaled_tag_q, addressed_tag_q;
  logic [GroupBits-1:0] group_q;
  logic [RowBits-1:0] row_q, column_q;
  logic [RowWordsBits-1:0] row_words_q;
  logic [AddressBits-1:0] base_q, offset_q, placed_plane_words_q, scaled_plane_words_q;
  logic [AddressBits-1:0] plane_base_q, address_q, upper_address_q;
  logic [AddressBits:0] position_q, upper_position_q, in_first_row, rows_before;
  logic starts_row_q;  // the tap above lies in another stored row

  // A band's rows fit in the ring, so a position wraps at most once.
  function automatic logic [AddressBits-1:0] wrapped(input logic [AddressBits:0] position,
                                                     input logic [AddressBits-1:0] ring);
    wrapped = AddressBits'(position) - (position >= {1'b0, ring} ? ring : '0);
  endfunction

  assign in_first_row = {1'b0, offset_q + AddressBits'(column_q)};
  assign rows_before  = {1'b0, AddressBits'(row_q) * AddressBits'(row_words_q)};

  assign advance = !addressed_q || read_ready;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      active_table_q <= 1'b0;
      placed_q       <= 1'b0;
      scaled_q       <= 1'b0;
      addressed_q    <= 1'b0;
    end else begin
      if (take_job) active_table_q <= !active_table_q;
      if (advance) {addressed_q, scaled_q, placed_q} <= {scaled_q, placed_q, tap_valid};
    end
  end

  always_ff @(posedge clk_i) begin
    if (segment_valid_i) segments_q[{!active_table_q, segment_index_i}] <= segment_data_i;

    if (advance && tap_valid) begin
      placed_tag_q            <= tap.tag;
      placed_tag_q.zero_point <= segment.zero_point;
      group_q                 <= tap.group;
      row_q                   <= (tap.y >> segment.upsample) - segment.row;
      starts_row_q            <= (tap.y & ~({RowBits{1'b1}} << segment.upsample)) == 0;
      column_q                <= tap.x >> segment.upsample;
      row_words_q             <= segment.row_words;
      base_q                  <= segment.base;
      offset_q                <= segment.offset;
      placed_plane_words_q    <= segment.plane_words;
    end
    if (advance && placed_q) begin
      scaled_tag_q         <= placed_tag_q;
      scaled_plane_words_q <= placed_plane_words_q;
      plane_base_q         <= base_q + AddressBits'(group_q) * placed_plane_words_q;
      position_q           <= in_first_row + rows_before;
      upper_position_q     <= in_first_row - (starts_row_q ? (AddressBits + 1)'(row_words_q) : '0) +
                              rows_before;
    end
    if (advance && scaled_q) begin
      addressed_tag_q <= scaled_tag_q;
      address_q       <= plane_base_q + wrapped(position_q, scaled_plane_words_q);
      upper_address_q <= plane_base_q + wrapped(upper_position_q, scaled_plane_words_q);
    end
  end

  logic word_valid, upper_valid, upper_due, upper_ready, upper_fits, take_beat;
  logic [AddressBits-1:0] upper_address;
  logic [WordBits-1:0] upper;

  assign beat_valid_o = word_valid && (upper_valid || !beat_tag_o.has_upper);
  assign beat_upper_o = beat_tag_o.has_upper ? upper : '0;
  assign take_beat    = beat_valid_o && beat_ready_i;

  sram_read_stream #(.TagWidth($bits(beat_tag_t))) reads (
    .clk_i, .rst_ni,
    .in_valid_i(addressed_q), .in_ready_o(read_ready), .in_address_i(address_q),
    .in_skip_i(addressed_tag_q.padding), .in_tag_i(addressed_tag_q),
    .sram_req_o, .sram_addr_o, .sram_gnt_i, .sram_rvalid_i, .sram_rdata_i,
    .out_valid_o(word_valid), .out_ready_i(take_beat),
    .out_data_o(beat_data_o), .out_tag_o(beat_tag_o)
  );

  /* verilator lint_off PINCONNECTEMPTY */
  // It is as deep as `reads`, so it is never full when that has room.
  stream_fifo #(.Width(AddressBits), .Depth(2 ** $clog2(SramReadLatency + 2))) u_upper_addresses (
    .clk_i, .rst_ni,
    .in_valid_i(addressed_q && read_ready && addressed_tag_q.has_upper), .in_ready_o(upper_fits),
    .in_data_i(upper_address_q),
    .out_valid_o(upper_due), .out_ready_i(upper_ready), .out_data_o(upper_address), .level_o()
  );

  sram_read_stream u_upper_reads (
    .clk_i, .rst_ni,
    .in_valid_i(upper_due), .in_ready_o(upper_ready), .in_address_i(upper_address),
    .in_skip_i(1'b0), .in_tag_i(1'b0),
    .sram_req_o(upper_req_o), .sram_addr_o(upper_addr_o), .sram_gnt_i(upper_gnt_i),
    .sram_rvalid_i(upper_rvalid_i), .sram_rdata_i(upper_rdata_i),
    .out_valid_o(upper_valid), .out_ready_i(take_beat && beat_tag_o.has_upper),
    .out_data_o(upper), .out_tag_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  quadring_assert u_assert_upper_fits (
    .clk_i, .rst_ni, .holds_i(upper_fits || !(addressed_q && read_ready))
  );

endmodule
