// Lists the words that a DEPTHWISE_WINDOW band reads, one a cycle, for the line buffer.
//
// The loops are, from the outside: group, block of pixels, tile, row, column. A tile holds a run of
// up to TileRows of the kernel's rows and up to TileColumns of its columns. The taps of a run lie a
// stride apart, as the windows do, so each word after the first few ends a window. With
// `nine_taps`, one tile holds the kernel, and a stride across skips windows instead. A stride down
// then pairs the rows: a word that ends a window brings the one above it.
// Padding above or left of the tensor is not walked unless a window ends in it.
`default_nettype none

module depthwise_walker
  import quadring_pkg::*;
#(
  localparam int unsigned CoordBits = RowBits + 2
) (
  input  wire                  clk_i,
  input  wire                  rst_ni,
  input  wire                  job_valid_i,
  output logic                 job_ready_o,
  input  wire read_job_t       job_i,
  output logic                 tap_valid_o,
  input  wire                  tap_ready_i,
  output logic [GroupBits-1:0] tap_group_o,
  output logic [RowBits-1:0]   tap_y_o,     // these two mean nothing under padding
  output logic [RowBits-1:0]   tap_x_o,
  output beat_tag_t            tap_tag_o    // without its zero point
);

  // Three stages, each a tile ahead of the next: count the tiles, place one, and walk it. What they
  // keep of the rows, they keep of the columns too. Coordinates are in two's complement.
  typedef struct packed {
    logic [RowBits-1:0]   outputs;  // in this block and the later ones
    logic [CoordBits-1:0] origin;   // of the block's first window
    logic [7:0]           tap;      // the run's first
  } count_t;

  typedef struct packed {
    logic [RowBits-1:0]   windows;
    logic [CoordBits-1:0] first_end;  // where the first window has the run's last tap
    logic [2:0]           taps;
  } run_t;

  typedef struct packed {
    logic [RowBits-1:0]   windows;  // still to end
    logic [CoordBits-1:0] at;
    logic [2:0]           gap;      // words before the next one ends
    logic [2:0]           seen;     // words up to this one, or the run's taps if those are fewer
    logic [2:0]           taps;
  } walk_t;

  typedef struct packed {
    logic [GroupBits-1:0] group;
    logic                 is_first;
    logic                 is_last;
    logic                 ends_job;
  } tile_t;

  read_job_t job_q;
  logic leaps_down, leaps_across;  // a run takes every other tap
  logic skips_across;              // every other word ends a window
  logic is_paired;

  assign leaps_down   = job_q.window.stride_h[1];
  assign leaps_across = job_q.window.stride_w[1] && !job_q.nine_taps;
  assign is_paired    = job_q.window.stride_h[1] && job_q.nine_taps;
  assign skips_across = job_q.window.stride_w[1] && job_q.nine_taps;

  // How many taps a run could take after its first, if tiles had no limit.
  function automatic logic [7:0] taps_after(input logic [7:0] tap, kernel, input logic leaps);
    taps_after = (kernel - tap - 8'd1) >> leaps;
  endfunction

  // The odd taps follow the even ones. After the last run comes 0.
  function automatic logic [7:0] next_run(input logic [7:0] tap, kernel, most, input logic leaps);
    if (taps_after(tap, kernel, leaps) >= most) next_run = tap + (most << leaps);
    else next_run = 8'(leaps && !tap[0] && kernel != 8'd1);
  endfunction

  function automatic run_t placed(input count_t count, input logic [RowBits-1:0] block,
                                  input logic [7:0] kernel, most, input logic leaps);
    logic [7:0] further;
    logic [2:0] lead;
    further = taps_after(count.tap, kernel, leaps);
    lead    = further >= most ? 3'(most - 8'd1) : further[2:0];
    placed  = {count.outputs > block ? block : count.outputs,
               count.origin + CoordBits'(count.tap) + (CoordBits'(lead) << leaps), lead + 3'd1};
  endfunction

  function automatic walk_t started(input run_t run, input logic leaps);
    logic [CoordBits-1:0] room;
    logic [2:0] lead;
    room    = run.first_end[CoordBits-1] ? '0 : run.first_end >> leaps;
    lead    = room < CoordBits'(run.taps) ? room[2:0] : run.taps - 3'd1;
    started = {run.windows, run.first_end - (CoordBits'(lead) << leaps), lead, 3'd1, run.taps};
  endfunction

  function automatic walk_t stepped(input walk_t walk, input logic leaps, skips);
    stepped = {walk.windows - RowBits'(walk.gap == 0), walk.at + (CoordBits'(1) << leaps),
               walk.gap == 0 ? 3'(skips) : walk.gap - 3'd1,
               walk.seen + 3'(walk.seen != walk.taps), walk.taps};
  endfunction

  count_t down_q, across_q;
  run_t rows_q, columns_q;
  walk_t y_q, x_q, row_start_x_q;
  tile_t counted, placed_tile_q, tile_q;
  logic [GroupBits-1:0] group_q;
  logic [RowBits-1:0] block_columns;
  logic [7:0] next_row, next_column;
  logic counting_q, placed_q, tile_start_q, row_start_q;
  logic take_job, place, start, step, more_down, more_across, row_end, tile_end, is_beside;

  assign job_ready_o = !counting_q && !placed_q && !tap_valid_o;
  assign take_job    = job_valid_i && job_ready_o;
  assign place       = counting_q && !placed_q;
  assign step        = tap_valid_o && tap_ready_i;
  assign start       = placed_q && (!tap_valid_o || (tap_ready_i && tile_end));
  assign row_end     = x_q.gap == 0 && x_q.windows == 1;
  assign tile_end    = row_end && y_q.gap == 0 && y_q.windows == 1;

  assign block_columns = job_q.nine_taps ? job_q.width : RowBits'(Accumulators);
  assign more_down     = down_q.outputs > job_q.block_rows;
  assign more_across   = across_q.outputs > block_columns;
  assign next_row      = is_paired ? '0 :
                         next_run(down_q.tap, job_q.window.kernel_h, 8'(TileRows), leaps_down);
  assign next_column   = next_run(across_q.tap, job_q.window.kernel_w, 8'(TileColumns),
                                  leaps_across);

  assign counted.group    = group_q;
  assign counted.is_first = down_q.tap == 0 && across_q.tap == 0;
  assign counted.is_last  = next_row == 0 && next_column == 0;
  assign counted.ends_job = counted.is_last && !more_down && !more_across &&
                            group_q + 1'b1 == job_q.groups;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      counting_q  <= 1'b0;
      placed_q    <= 1'b0;
      tap_valid_o <= 1'b0;
    end else begin
      counting_q  <= take_job || (counting_q && !(place && counted.ends_job));
      placed_q    <= place || (placed_q && !start);
      tap_valid_o <= start || (tap_valid_o && !(tap_ready_i && tile_end));
    end
  end

  always_ff @(posedge clk_i) begin
    if (take_job) begin
      job_q    <= job_i;
      group_q  <= '0;
      down_q   <= {job_i.rows, job_i.top, 8'd0};
      across_q <= {job_i.width, -CoordBits'(job_i.window.pad_left), 8'd0};
    end else if (place) begin
      across_q.tap <= next_column;
      if (next_column == 0) down_q.tap <= next_row;
      if (counted.is_last && more_across) begin
        across_q.outputs <= across_q.outputs - RowBits'(Accumulators);
        across_q.origin  <= across_q.origin + (CoordBits'(Accumulators) << leaps_across);
      end else if (counted.is_last) begin
        across_q.outputs <= job_q.width;
        across_q.origin  <= -CoordBits'(job_q.window.pad_left);
        down_q.outputs   <= more_down ? down_q.outputs - job_q.block_rows : job_q.rows;
        down_q.origin    <= more_down ? down_q.origin + (CoordBits'(job_q.block_rows) << leaps_down)
                                      : job_q.top;
        if (!more_down) group_q <= group_q + 1'b1;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (place) begin
      placed_tile_q <= counted;
      rows_q        <= placed(down_q, job_q.block_rows, job_q.window.kernel_h, 8'(TileRows),
                              leaps_down);
      columns_q     <= placed(across_q, block_columns, job_q.window.kernel_w, 8'(TileColumns),
                              leaps_across);
    end
  end

  always_ff @(posedge clk_i) begin
    if (start) begin
      tile_q        <= placed_tile_q;
      y_q           <= started(rows_q, leaps_down);
      x_q           <= started(columns_q, leaps_across);
      row_start_x_q <= started(columns_q, leaps_across);
      tile_start_q  <= 1'b1;
      row_start_q   <= 1'b1;
    end else if (step) begin
      if (row_end) y_q <= stepped(y_q, leaps_down, 1'b0);
      x_q          <= row_end ? row_start_x_q : stepped(x_q, leaps_across, skips_across);
      tile_start_q <= 1'b0;
      row_start_q  <= row_end;
    end
  end

  assign tap_group_o = tile_q.group;
  assign tap_y_o     = y_q.at[RowBits-1:0];
  assign tap_x_o     = x_q.at[RowBits-1:0];

  assign tap_tag_o.opcode       = OpcodeDepthwiseWindow;
  // A negative coordinate reads as a large one.
  assign is_beside              = x_q.at >= CoordBits'(job_q.input_width);
  assign tap_tag_o.padding      = is_beside || y_q.at >= CoordBits'(job_q.input_height);
  assign tap_tag_o.has_upper    = is_paired && y_q.gap == 0 && !is_beside && y_q.at != 0 &&
                                  y_q.at <= CoordBits'(job_q.input_height);
  assign tap_tag_o.zero_point   = '0;
  assign tap_tag_o.tile_start   = tile_start_q;
  assign tap_tag_o.first_tile   = tile_q.is_first;
  assign tap_tag_o.last_tile    = tile_q.is_last;
  assign tap_tag_o.job_end      = tile_q.ends_job && tile_end;
  assign tap_tag_o.line.start   = row_start_q;
  assign tap_tag_o.line.partial = x_q.gap != 0 || y_q.gap != 0;
  assign tap_tag_o.line.rows    = y_q.seen[1:0] + 2'(is_paired);
  assign tap_tag_o.line.columns = x_q.seen;
  assign tap_tag_o.line.narrow  = job_q.nine_taps;
  assign tap_tag_o.line.paired  = is_paired;

  wire unused_fields = ^{job_q};

endmodule
