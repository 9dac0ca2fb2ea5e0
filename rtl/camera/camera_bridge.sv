// Takes frames from a DVP sensor on any clock, and gives each as a whole model input, or drops it.
//
// A frame is taken if `buffer_open_i` is high at its VSYNC, and the settings are copied then. If
// the last frame is still being written, both wait for that, but not beyond the first pixel. A
// frame's pixels leave in raster order, the last only once every line has had the right length. If
// it goes wrong, `restart_o` takes back the pixels given so far; `buffer_open_i` must then be low
// in the next cycle, unless the buffer is ready again. `taken_o` or `dropped_o` pulses once a
// frame. While `hold_i` is high no frame is taken, and `abort_i` drops the one in hand. `clear_i`
// forgets the frame in hand. After reset, PCLK must run for 32 cycles of the slower clock before
// the first VSYNC. The pins' polarities may change only during a clear.
`default_nettype none

module camera_bridge
  import quadring_pkg::*;
(
  input  wire                   clk_i,
  input  wire                   rst_ni,
  input  wire                   clear_i,
  input  wire camera_settings_t settings_i,
  output camera_status_t        status_o,
  output logic                  taken_o,
  output logic                  dropped_o,
  input  wire                   dvp_pclk_i,
  input  wire                   dvp_vsync_i,
  input  wire                   dvp_href_i,
  input  wire  [7:0]            dvp_data_i,
  input  wire                   buffer_open_i,
  input  wire                   hold_i,
  input  wire                   abort_i,  // the buffer has gone, so it needs no restart
  output logic                  restart_o,
  output logic                  out_valid_o,
  input  wire                   out_ready_i,
  output logic [23:0]           out_lanes_o,
  input  wire ram_request_t     ram_i,
  output ram_response_t         ram_o
);

  localparam int unsigned ColumnBits = $clog2(MaxSensorWidth / 2);

  // The sensor's side.

  logic pixel_rst_n, captured_valid, captured_ready, token_valid, token_ready;
  logic vsync_low, href_low;
  dvp_token_t captured, token;

  cdc_synchronizer pixel_reset (.clk_i(dvp_pclk_i), .rst_ni, .async_i(1'b1), .sync_o(pixel_rst_n));

  // Two independent levels. With no reset, they have arrived when the capture leaves its own.
  cdc_synchronizer #(.Width(2)) u_polarities (
    .clk_i(dvp_pclk_i), .rst_ni(1'b1),
    .async_i({settings_i.control.vsync_low, settings_i.control.href_low}),
    .sync_o({vsync_low, href_low})
  );

  dvp_capture capture (
    .clk_i(dvp_pclk_i), .rst_ni(pixel_rst_n), .dvp_vsync_i(dvp_vsync_i != vsync_low),
    .dvp_href_i(dvp_href_i != href_low), .dvp_data_i,
    .out_valid_o(captured_valid), .out_ready_i(captured_ready), .out_token_o(captured)
  );

  d2d_async_fifo #(.Width($bits(dvp_token_t)), .Depth(8)) crossing (
    .write_clk_i(dvp_pclk_i), .write_rst_ni(pixel_rst_n), .clear_write_i(1'b0),
    .write_valid_i(captured_valid), .write_ready_o(captured_ready), .write_data_i(captured),
    .read_clk_i(clk_i), .read_rst_ni(rst_ni), .clear_read_i(1'b0),
    .read_valid_o(token_valid), .read_ready_i(token_ready), .read_data_o(token)
  );

  // Frames. One that is draining has arrived whole, and only an abort can drop it.

  typedef enum logic [1:0] {Idle, Receiving, Draining, Restarting} state_e;

  state_e state_q;
  camera_settings_t settings_q;
  camera_extent_t sensor;
  logic [RowBits-1:0] lines_q;
  logic [RowBits-2:0] pairs_q;
  logic [2:0] fault, last_drop_q;
  logic enabled, buffer_free, frame_start, line_full, good, pair_valid, pair_ready;
  logic frame_rst_n, out_last, is_put_off_q, begins;

  assign sensor      = settings_q.sensor;
  assign enabled     = settings_i.control.enable;
  assign buffer_free = enabled && state_q == Idle && buffer_open_i && !hold_i && !abort_i;
  assign status_o    = {last_drop_q, buffer_free};
  assign frame_start = enabled && token_valid && token.kind == DvpEventFrameStart;
  assign begins      = (frame_start || is_put_off_q) && buffer_free;
  assign line_full   = pairs_q == sensor.x[RowBits-1:1];

  assign fault = token.lost ? DropCauseOverflow
               : token.kind == DvpEventFrameStart ? DropCauseEarlyVsync
               : token.kind == DvpEventPair ? (line_full ? DropCauseLongLine : DropCauseNone)
               : !line_full ? DropCauseShortLine
               : token.data[1:0] != '0 ? DropCauseLongLine : DropCauseNone;

  // A token that ends a frame stays until the restart is over, since it may start the next.
  assign good        = state_q == Receiving && token_valid && fault == DropCauseNone;
  assign pair_valid  = good && token.kind == DvpEventPair;
  assign token_ready = ((state_q == Idle || state_q == Draining) && !is_put_off_q)
                    || (good && (!pair_valid || pair_ready));

  always_ff @(posedge clk_i) begin
    if (begins) begin
      settings_q <= settings_i;
      lines_q    <= '0;
      pairs_q    <= '0;
    end else if (good && token_ready) begin
      pairs_q <= pair_valid ? pairs_q + 1'b1 : '0;
      lines_q <= lines_q + RowBits'(!pair_valid);
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni || clear_i) begin
      state_q      <= Idle;
      frame_rst_n  <= 1'b0;
      last_drop_q  <= DropCauseNone;
      taken_o      <= 1'b0;
      dropped_o    <= 1'b0;
      restart_o    <= 1'b0;
      is_put_off_q <= 1'b0;
    end else begin
      taken_o   <= 1'b0;
      dropped_o <= 1'b0;
      restart_o <= 1'b0;
      is_put_off_q <= is_put_off_q ? !begins && !token_valid : frame_start && state_q == Draining;
      if (is_put_off_q ? token_valid && !begins
                       : frame_start && state_q == Idle && !buffer_free) begin
        dropped_o   <= 1'b1;
        last_drop_q <= DropCauseNoBuffer;
      end
      if (abort_i && state_q != Idle) begin
        state_q     <= Idle;
        frame_rst_n <= 1'b0;
        if (state_q != Restarting) begin
          dropped_o   <= 1'b1;
          last_drop_q <= DropCauseAborted;
        end
      end else case (state_q)
        Idle: if (begins) begin
          state_q     <= Receiving;
          frame_rst_n <= 1'b1;
        end
        Receiving: if (token_valid && !good) begin
          state_q     <= Restarting;
          frame_rst_n <= 1'b0;
          restart_o   <= 1'b1;
          dropped_o   <= 1'b1;
          last_drop_q <= fault;
        end else if (good && !pair_valid && lines_q == sensor.y - 1'b1) begin
          state_q <= Draining;
        end
        Draining: if (out_valid_o && out_ready_i && out_last) begin
          state_q     <= Idle;
          frame_rst_n <= 1'b0;
          taken_o     <= 1'b1;
        end
        default: if (!restart_o && buffer_open_i) state_q <= Idle;
      endcase
    end
  end

  // The pixels' path, which is held in reset between frames.

  logic scaled_valid, scaled_ready, scaled_pad, scaled_last, lanes_valid, lanes_ready, lanes_last;
  logic pixel_valid;
  logic [23:0] levels, lanes;
  logic [31:0] swapped;

  assign swapped     = {token.data[23:16], token.data[31:24], token.data[7:0], token.data[15:8]};
  assign out_valid_o = pixel_valid && frame_rst_n;

  camera_scaler scaler (
    .clk_i, .rst_ni(frame_rst_n), .settings_i(settings_q), .lines_i(lines_q), .ram_i, .ram_o,
    .in_valid_i(pair_valid), .in_ready_o(pair_ready), .in_column_i(pairs_q[ColumnBits-1:0]),
    .in_pair_i(settings_q.control.swap_bytes ? swapped : token.data),
    .out_valid_o(scaled_valid), .out_ready_i(scaled_ready), .out_levels_o(levels),
    .out_pad_o(scaled_pad), .out_last_o(scaled_last)
  );

  camera_colour_converter converter (
    .clk_i, .rst_ni(frame_rst_n), .settings_i(settings_q),
    .in_valid_i(scaled_valid), .in_ready_o(scaled_ready), .in_levels_i(levels),
    .in_pad_i(scaled_pad), .in_last_i(scaled_last),
    .out_valid_o(lanes_valid), .out_ready_i(lanes_ready), .out_lanes_o(lanes),
    .out_last_o(lanes_last)
  );

  // Keeps the SRAM's grant out of the pipeline's enables.
  /* verilator lint_off PINCONNECTEMPTY */
  stream_fifo #(.Width(25), .Depth(2)) pixels (
    .clk_i, .rst_ni(frame_rst_n),
    .in_valid_i(lanes_valid), .in_ready_o(lanes_ready), .in_data_i({lanes_last, lanes}),
    .out_valid_o(pixel_valid), .out_ready_i, .out_data_o({out_last, out_lanes_o}), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  wire unused_odd_width = sensor.x[0];

endmodule
