// Functions that the output stage and the end-to-end tail's modules share.
`default_nettype none

package compute_pkg;
  import quadring_pkg::*;

  // The value at `fraction` 256ths of the way along a table's piece, rounded half up.
  function automatic logic [15:0] interpolate(input table_entry_t entry,
                                              input logic [7:0] fraction);
    /* verilator no_inline_task */
    logic signed [16:0] rise;
    rise = 17'($signed(entry.right)) - 17'($signed(entry.left));
    interpolate = entry.left + 16'((26'(rise) * 26'(fraction) + 26'd128) >> 8);
  endfunction

  // A whole replay slot. With `header_last`, the walk starts at the logits and wraps to the header.
  function automatic dma_job_t slot_job(
      input logic [AddressBits-1:0] store, input logic [ClassBits-1:0] classes,
      input logic [RankBits-1:0] slot, input logic header_last);
    dma_job_t job;
    logic [AddressBits-1:0] words;
    words = ((AddressBits'(classes) + AddressBits'(Lanes - 1)) >> $clog2(Lanes) << 1) + 1'b1;
    job.base        = store + AddressBits'(slot) * words;
    job.plane_words = words;
    job.offset      = AddressBits'(header_last);
    job.words       = words;
    job.burst       = words;
    job.planes      = GroupBits'(1);
    slot_job = job;
  endfunction

endpackage
