// Scales one frame bilinearly, up or down, and walks the canvas that it is letterboxed on.
//
// Pixel pairs arrive raw, for line `lines_i`, and wait while that line would overwrite one still in
// use. Canvas pixels leave in raster order, one a cycle, as three levels (Y, U, V or R, G, B,
// the first lowest) or marked as padding. The last waits until every line of the frame has come.
// Reset starts the next frame, and the settings may change only then.
`default_nettype none

module camera_scaler
  import quadring_pkg::*;
#(
  localparam int unsigned ColumnBits = $clog2(MaxSensorWidth / 2)
) (
  input  wire                   clk_i,
  input  wire                   rst_ni,
  input  wire camera_settings_t settings_i,
  input  wire  [RowBits-1:0]    lines_i,  // lines that are complete
  input  wire                   in_valid_i,
  output logic                  in_ready_o,
  input  wire  [ColumnBits-1:0] in_column_i,  // in pairs
  input  wire  [31:0]           in_pair_i,
  output logic                  out_valid_o,
  input  wire                   out_ready_i,
  output logic [23:0]           out_levels_o,
  output logic                  out_pad_o,
  output logic                  out_last_o,
  input  wire ram_request_t     ram_i,
  output ram_response_t         ram_o
);

  localparam int unsigned StepBits    = $bits(camera_step_t);
  localparam int unsigned BlendedBits = 8 + BlendBits;
  localparam int unsigned Stages      = 4;

  // The two sensor pixels around a position on one axis, and the higher one's weight.
  typedef struct packed {
    logic [RowBits-1:0]   low;
    logic [RowBits-1:0]   high;
    logic [BlendBits-1:0] weight;
  } taps_t;

  // A position is measured from the sensor's edge, so pixel n has its centre at n + 1/2.
  function automatic taps_t taps_at(logic [StepBits-1:0] position, logic [RowBits-1:0] size);
    logic [RowBits+BlendBits-1:0] rounded;
    logic [RowBits-1:0] next, last;
    rounded = (RowBits + BlendBits)'(position >> (StepFractionBits - BlendBits))
            + (RowBits + BlendBits)'(1 << (BlendBits - 1));
    next    = rounded[BlendBits+:RowBits];
    last    = size - 1'b1;
    return {next > last ? last : next == '0 ? next : next - 1'b1,
            next > last ? last : next, rounded[BlendBits-1:0]};
  endfunction

  function automatic logic [23:0] levels_of(logic [31:0] pair, logic second, logic format);
    logic [15:0] rgb;
    rgb = second ? {pair[23:16], pair[31:24]} : {pair[7:0], pair[15:8]};
    return format == PixelFormatYuv422
         ? {pair[31:24], pair[15:8], second ? pair[23:16] : pair[7:0]}
         : {rgb[4:0], rgb[4:2], rgb[10:5], rgb[10:9], rgb[15:11], rgb[15:13]};
  endfunction

  // Blends are exact, so wrapping in the difference cancels.
  function automatic logic [BlendedBits-1:0] blend_across(
      logic [7:0] low, logic [7:0] high, logic [BlendBits-1:0] weight);
    return {low, BlendBits'(0)} + (BlendedBits'(high) - BlendedBits'(low)) * BlendedBits'(weight);
  endfunction

  function automatic logic [7:0] blend_down(
      logic [BlendedBits-1:0] low, logic [BlendedBits-1:0] high, logic [BlendBits-1:0] weight);
    localparam int unsigned Bits = BlendedBits + BlendBits;
    return 8'(({low, BlendBits'(0)} + (Bits'(high) - Bits'(low)) * Bits'(weight)
               + Bits'(1 << (2 * BlendBits - 1))) >> (2 * BlendBits));
  endfunction

  // The walk over the canvas. Taps are registered, so the positions are one step ahead of them.

  camera_extent_t sensor, canvas, corner, window;
  logic [StepBits-1:0] step_x, step_y, position_x_q, position_y_q;
  logic [RowBits-1:0] x_q, y_q;
  taps_t across_q, down_q;
  logic started_q, finished_q, in_columns, in_rows, below, row_end, last, advance, visit;
  logic [Stages-1:0] valid_q, pad_q, last_q;

  assign sensor     = settings_i.sensor;
  assign canvas     = settings_i.canvas;
  assign corner     = settings_i.corner;
  assign window     = settings_i.window;
  assign step_x     = settings_i.step_x;
  assign step_y     = settings_i.step_y;
  assign in_columns = x_q >= corner.x && x_q < corner.x + window.x;
  assign below      = y_q >= corner.y + window.y;
  assign in_rows    = y_q >= corner.y && !below;
  assign row_end    = x_q == canvas.x - 1'b1;
  assign last       = row_end && y_q == canvas.y - 1'b1;
  assign advance    = !out_valid_o || out_ready_i;
  assign visit      = started_q && !finished_q && advance && (!in_rows || lines_i > down_q.high)
                   && (!last || lines_i == sensor.y);
  // The last pixel waits for the lines after its own, and those are taken but not stored.
  assign in_ready_o = started_q && (below || last || lines_i < down_q.low + RowBits'(StoredLines));

  always_ff @(posedge clk_i) begin
    if (!started_q || (visit && row_end)) begin
      across_q     <= taps_at(step_x >> 1, sensor.x);
      position_x_q <= (step_x >> 1) + step_x;
    end else if (visit && in_columns) begin
      across_q     <= taps_at(position_x_q, sensor.x);
      position_x_q <= position_x_q + step_x;
    end
    if (!started_q) begin
      down_q       <= taps_at(step_y >> 1, sensor.y);
      position_y_q <= (step_y >> 1) + step_y;
    end else if (visit && row_end && in_rows) begin
      down_q       <= taps_at(position_y_q, sensor.y);
      position_y_q <= position_y_q + step_y;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      started_q  <= 1'b0;
      finished_q <= 1'b0;
      x_q        <= '0;
      y_q        <= '0;
      valid_q    <= '0;
    end else begin
      started_q <= 1'b1;
      if (advance) valid_q <= {valid_q[Stages-2:0], visit};
      if (visit) begin
        finished_q <= last;
        x_q        <= row_end ? '0 : x_q + 1'b1;
        y_q        <= y_q + RowBits'(row_end);
      end
    end
  end

  // Lines and pairs are each split by parity, so the four taps come from four RAMs at once.

  logic [3:0][31:0] stored;
  logic [$bits(ram_response_t)-1:0] rams[4];
  logic store;

  assign ram_o = rams[0] | rams[1] | rams[2] | rams[3];
  assign store = in_valid_i && in_ready_o && lines_i < down_q.low + RowBits'(StoredLines);

  for (genvar bank = 0; bank < 4; bank++) begin : gen_bank
    localparam logic OddLine = bank >= 2, OddPair = bank % 2 == 1;

    logic has_a_tap;

    assign has_a_tap = (down_q.low[0] == OddLine || down_q.high[0] == OddLine)
                    && (across_q.low[1] == OddPair || across_q.high[1] == OddPair);

    parity_ram #(
      .Width(32), .Depth(MaxSensorWidth / 2 * StoredLines / 4),
      .Id(RamCameraLines + RamBits'(bank))
    ) u_lines (
      .clk_i, .ram_i, .ram_o(rams[bank]), .check_i(has_a_tap),
      .write_i(store && lines_i[0] == OddLine && in_column_i[0] == OddPair),
      .write_addr_i({in_column_i[ColumnBits-1:1], lines_i[1]}), .write_data_i(in_pair_i),
      .read_i(visit && in_rows && in_columns),
      .read_addr_i({OddPair ? across_q.low[ColumnBits:2] : across_q.high[ColumnBits:2],
                    OddLine ? down_q.low[1] : down_q.high[1]}),
      .read_data_o(stored[bank])
    );
  end

  // Four stages: read, unpack, blend across, blend down.

  logic [1:0] left_q, right_q;
  logic upper_q, lower_q, format;
  logic [1:0][BlendBits-1:0] weight_x_q;
  logic [2:0][BlendBits-1:0] weight_y_q;
  logic [2:0][7:0] upper_left_q, upper_right_q, lower_left_q, lower_right_q;
  logic [2:0][BlendedBits-1:0] upper_blend_q, lower_blend_q;

  assign format      = settings_i.control.format;
  assign out_valid_o = valid_q[Stages-1];
  assign out_pad_o   = pad_q[Stages-1];
  assign out_last_o  = last_q[Stages-1];

  always_ff @(posedge clk_i) begin
    if (advance && (visit || valid_q != '0)) begin
      pad_q      <= {pad_q[Stages-2:0], !(in_rows && in_columns)};
      last_q     <= {last_q[Stages-2:0], last};
      weight_x_q <= {weight_x_q[0], across_q.weight};
      weight_y_q <= {weight_y_q[1:0], down_q.weight};
      left_q     <= across_q.low[1:0];
      right_q    <= across_q.high[1:0];
      upper_q    <= down_q.low[0];
      lower_q    <= down_q.high[0];

      upper_left_q  <= levels_of(stored[{upper_q, left_q[1]}], left_q[0], format);
      upper_right_q <= levels_of(stored[{upper_q, right_q[1]}], right_q[0], format);
      lower_left_q  <= levels_of(stored[{lower_q, left_q[1]}], left_q[0], format);
      lower_right_q <= levels_of(stored[{lower_q, right_q[1]}], right_q[0], format);

      for (int c = 0; c < 3; c++) begin
        upper_blend_q[c]     <= blend_across(upper_left_q[c], upper_right_q[c], weight_x_q[1]);
        lower_blend_q[c]     <= blend_across(lower_left_q[c], lower_right_q[c], weight_x_q[1]);
        out_levels_o[8*c+:8] <= pad_q[2] ? '0
                              : blend_down(upper_blend_q[c], lower_blend_q[c], weight_y_q[2]);
      end
    end
  end

  wire unused_fields = ^{settings_i, across_q};

endmodule
