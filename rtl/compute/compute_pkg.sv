// Functions that the planner, the output stage, attention and the end-to-end tail share.
`default_nettype none

package compute_pkg;
  import quadring_pkg::*;

  // A table's piece, ready to be interpolated in.
  typedef struct packed {
    logic [16:0] rise;
    logic [15:0] left;
  } slope_t;

  function automatic slope_t slope_of(input table_entry_t entry);
    slope_of = {17'($signed(entry.right)) - 17'($signed(entry.left)), entry.left};
  endfunction

  // The value at `fraction` 256ths of the way along a piece, rounded half up.
  function automatic logic [15:0] interpolate(input slope_t slope, input logic [7:0] fraction);
    /* verilator no_inline_task */
    interpolate = 16'(($signed({slope.left, 8'd128}) +
                       24'($signed(slope.rise)) * $signed(24'(fraction))) >> 8);
  endfunction

  // All six comparisons are made at once, which is quicker than two rounds.
  function automatic logic [31:0] largest(input logic signed [31:0] a, b, c, d);
    /* verilator no_inline_task */
    largest = (a > b ? (c > d ? a > c : a > d) : (c > d ? b > c : b > d)) ? (a > b ? a : b) :
                                                                            (c > d ? c : d);
  endfunction

  // A whole replay slot. With `header_last`, the walk starts at the logits and wraps to the header.
  function automatic dma_job_t slot_job(
      input logic [AddressBits-1:0] store, input logic [ClassBits-1:0] classes,
      input logic [RankBits-1:0] slot, input logic header_last);
    dma_job_t job;
    logic [AddressBits-1:0] words;
    words = (AddressBits'(classes) + AddressBits'(Lanes - 1)) >> $clog2(Lanes) << 1 | 1;
    job.base        = store + AddressBits'(slot) * words;
    job.plane_words = words;
    job.offset      = AddressBits'(header_last);
    job.words       = words;
    job.burst       = words;
    job.planes      = GroupBits'(1);
    slot_job = job;
  endfunction

  // The window of a 1x1 convolution.
  function automatic window_t single_tap();
    window_t window;
    window = '0;
    {window.kernel_h, window.kernel_w}     = {2{8'd1}};
    {window.stride_h, window.stride_w}     = {2{5'd1}};
    {window.dilation_h, window.dilation_w} = {2{5'd1}};
    single_tap = window;
  endfunction

endpackage
