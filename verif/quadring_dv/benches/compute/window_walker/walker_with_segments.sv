// The walker, with the table of group counts that it indexes within the cycle.
`default_nettype none

module walker_with_segments
  import quadring_pkg::*;
(
  input  wire                             clk_i, rst_ni, job_valid_i, tap_ready_i,
  input  wire read_job_t                  job_i,
  input  wire [MaxSegments*GroupBits-1:0] groups_i,
  output wire                             job_ready_o, tap_valid_o,
  output wire [$clog2(MaxSegments)-1:0]   tap_segment_o,
  output wire [GroupBits-1:0]             tap_group_o,
  output wire [RowBits-1:0]               tap_y_o, tap_x_o,
  output wire beat_tag_t                  tap_tag_o
);

  window_walker walker (.segment_groups_i(groups_i[GroupBits*tap_segment_o+:GroupBits]), .*);

endmodule
