// Lists the taps of one band, one a cycle, in the order in which the engines consume them.
//
// The loops are, from the outside: output group, phase, block of pixels, tile (segment, input
// group, kernel row, kernel column), pixel. Only CONV sums over input groups; the others read the
// output's own group. A block is BlockPixels for the array and one pixel for the vector unit.
// A job with `twice` goes through all those loops a second time.
// Each phase starts a pixel further across or down, and steps over the pixels of the others.
// A pool without dilation down takes the kernel's rows in pairs, of which only the lower is listed.
// DEPTHWISE_WINDOW has a walker of its own.
`default_nettype none

module window_walker
  import quadring_pkg::*;
#(
  localparam int unsigned SegmentBits = $clog2(MaxSegments),
  localparam int unsigned CoordBits   = RowBits + 2
) (
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    job_valid_i,
  output logic                   job_ready_o,
  input  wire read_job_t         job_i,
  input  wire  [GroupBits-1:0]   segment_groups_i,  // of segment `tap_segment_o`
  output logic                   tap_valid_o,
  input  wire                    tap_ready_i,
  output logic [SegmentBits-1:0] tap_segment_o,
  output logic [GroupBits-1:0]   tap_group_o,
  output logic [RowBits-1:0]     tap_y_o,           // these two mean nothing under padding
  output logic [RowBits-1:0]     tap_x_o,
  output beat_tag_t              tap_tag_o          // without its zero point
);

  // An output pixel, with the input coordinates of its first tap in two's complement.
  typedef struct packed {
    logic [RowBits-1:0]   rows_left;
    logic [RowBits-1:0]   columns_left;
    logic [CoordBits-1:0] y;
    logic [CoordBits-1:0] x;
  } pixel_t;

  typedef struct packed {
    logic [SegmentBits-1:0] segment;
    logic [GroupBits-1:0]   group;
    logic [7:0]             row;
    logic [7:0]             column;
    logic [CoordBits-1:0]   y;
    logic [CoordBits-1:0]   x;
  } tile_t;

  typedef struct packed {
    logic [MostPhaseShift-1:0] y;
    logic [MostPhaseShift-1:0] x;
  } phase_t;

  function automatic pixel_t first_pixel(input read_job_t job, input phase_t phase);
    logic unused_job;
    unused_job  = ^job;
    first_pixel = {job.rows, job.width, job.top + CoordBits'(phase.y),
                   CoordBits'(phase.x) - CoordBits'(job.window.pad_left)};
  endfunction

  function automatic logic pairs_rows(input read_job_t job);
    logic unused_job;
    unused_job = ^job;
    pairs_rows = job.opcode >= OpcodeMax && job.opcode != OpcodeProduct &&
                 job.window.dilation_h == 5'd1;
  endfunction

  // Of an odd number of rows, the first goes alone.
  function automatic tile_t first_tile(input read_job_t job);
    tile_t tile;
    tile        = '0;
    tile.row[0] = pairs_rows(job) && !job.window.kernel_h[0];
    tile.y[0]   = tile.row[0];
    first_tile  = tile;
  endfunction

  read_job_t job_q;
  pixel_t pixel_q, block_start_q, next_pixel;
  tile_t tile_q;
  phase_t phase_q, next_phase;
  logic [MostPhaseShift-1:0] phase_mask;
  logic [GroupBits-1:0] output_group_q;
  logic [$clog2(BlockPixels)-1:0] block_count_q;
  logic [CoordBits-1:0] y, x, left_q, step_y_q, step_x_q;
  logic tile_start_q, first_tile_q, factor_held_q, is_paired_q, is_beside;
  logic dense, row_end, band_end, block_end;
  logic last_column, last_row, last_group, last_tile, last_phase, round_end, job_end;

  assign job_ready_o = !tap_valid_o;
  assign dense       = job_q.opcode == OpcodeConv;
  assign row_end     = pixel_q.columns_left == 1;
  assign band_end    = row_end && pixel_q.rows_left == 1;
  assign block_end   = band_end || job_q.opcode >= OpcodeMax || &block_count_q;
  assign last_column = tile_q.column + 1'b1 == job_q.window.kernel_w;
  assign last_row    = tile_q.row + 1'b1 == job_q.window.kernel_h;
  assign last_group  = !dense || tile_q.group + 1'b1 == segment_groups_i;
  assign last_tile   = last_column && last_row && last_group &&
                       (factor_held_q || 4'(tile_q.segment) + 1'b1 == job_q.segments);
  assign round_end   = band_end && last_tile && last_phase && output_group_q + 1'b1 == job_q.groups;
  assign job_end     = round_end && !job_q.twice;

  assign phase_mask   = ~({MostPhaseShift{1'b1}} << job_q.phase_shift);
  assign last_phase   = phase_q == {2{phase_mask}};
  assign next_phase.x = (phase_q.x + 1'b1) & phase_mask;
  assign next_phase.y = (phase_q.y + MostPhaseShift'(phase_q.x == phase_mask)) & phase_mask;

  assign next_pixel.rows_left    = pixel_q.rows_left - RowBits'(row_end);
  assign next_pixel.columns_left = row_end ? job_q.width : pixel_q.columns_left - 1'b1;
  assign next_pixel.y = row_end ? pixel_q.y + step_y_q : pixel_q.y;
  assign next_pixel.x = row_end ? left_q : pixel_q.x + step_x_q;

  assign y             = pixel_q.y + tile_q.y;
  assign x             = pixel_q.x + tile_q.x;
  assign tap_y_o       = y[RowBits-1:0];
  assign tap_x_o       = x[RowBits-1:0];
  assign tap_segment_o = tile_q.segment;
  assign tap_group_o   = dense ? tile_q.group : output_group_q;

  assign tap_tag_o.opcode     = job_q.opcode;
  // A negative coordinate reads as a large one.
  assign is_beside            = x >= CoordBits'(job_q.input_width);
  assign tap_tag_o.padding    = is_beside || y >= CoordBits'(job_q.input_height);
  assign tap_tag_o.has_upper  = is_paired_q && tile_q.row != 0 && !is_beside && y != 0 &&
                                y <= CoordBits'(job_q.input_height);
  assign tap_tag_o.zero_point = '0;
  assign tap_tag_o.tile_start = tile_start_q;
  assign tap_tag_o.first_tile = first_tile_q;
  assign tap_tag_o.last_tile  = last_tile;
  assign tap_tag_o.line       = '0;
  assign tap_tag_o.job_end    = job_end;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) tap_valid_o <= 1'b0;
    else if (!tap_valid_o) tap_valid_o <= job_valid_i;
    else if (tap_ready_i && job_end) tap_valid_o <= 1'b0;
  end

  always_ff @(posedge clk_i) begin
    if (job_valid_i && job_ready_o) begin
      job_q          <= job_i;
      pixel_q        <= first_pixel(job_i, '0);
      block_start_q  <= first_pixel(job_i, '0);
      phase_q        <= '0;
      left_q         <= -CoordBits'(job_i.window.pad_left);
      step_y_q       <= CoordBits'(job_i.window.stride_h) << job_i.phase_shift;
      step_x_q       <= CoordBits'(job_i.window.stride_w) << job_i.phase_shift;
      factor_held_q  <= 1'b0;
      tile_q         <= first_tile(job_i);
      is_paired_q    <= pairs_rows(job_i);
      output_group_q <= '0;
      block_count_q  <= '0;
      tile_start_q   <= 1'b1;
      first_tile_q   <= 1'b1;
    end else if (tap_valid_o && tap_ready_i) begin
      tile_start_q  <= block_end;
      block_count_q <= block_end ? '0 : block_count_q + 1'b1;
      if (!block_end) begin
        pixel_q <= next_pixel;
      end else if (!last_tile) begin
        pixel_q       <= block_start_q;
        first_tile_q  <= 1'b0;
        tile_q.column <= last_column ? '0 : tile_q.column + 1'b1;
        tile_q.x      <= last_column ? '0 : tile_q.x + CoordBits'(job_q.window.dilation_w);
        if (last_column) begin
          tile_q.row <= last_row ? '0 : tile_q.row + (8'd1 << is_paired_q);
          tile_q.y   <= last_row ? '0 :
                        tile_q.y + (CoordBits'(job_q.window.dilation_h) << is_paired_q);
        end
        if (last_column && last_row) begin
          tile_q.group <= last_group ? '0 : tile_q.group + 1'b1;
          if (last_group) tile_q.segment <= tile_q.segment + 1'b1;
        end
      end else begin
        pixel_q       <= band_end ? first_pixel(job_q, next_phase) : next_pixel;
        block_start_q <= band_end ? first_pixel(job_q, next_phase) : next_pixel;
        first_tile_q  <= 1'b1;
        factor_held_q <= job_q.holds_factor && !band_end;
        tile_q        <= first_tile(job_q);
        if (band_end) begin
          phase_q <= next_phase;
          left_q  <= CoordBits'(next_phase.x) - CoordBits'(job_q.window.pad_left);
          if (last_phase) output_group_q <= round_end ? '0 : output_group_q + 1'b1;
        end
        if (round_end) job_q.twice <= 1'b0;
      end
    end
  end

endmodule
