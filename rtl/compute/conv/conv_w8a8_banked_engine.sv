// Convolution, dense and depthwise, on the 16x16 array: activation words and tiles in, sums out.
//
// The array is weight-stationary. A tile stays while a block of up to Accumulators pixels passes,
// and each pixel's sum waits in the accumulator RAM for the next tile. A beat that starts a tile
// waits for that tile, which is released three cycles later.
// Past its input the pipeline never stalls: a sum leaves 8 cycles after its last beat, so
// `result_room_i` must promise room for that many. Reset drops everything in flight.
`default_nettype none

module conv_w8a8_banked_engine
  import quadring_pkg::*;
(
  input  wire                            clk_i,
  input  wire                            rst_ni,
  input  wire                            beat_valid_i,
  output logic                           beat_ready_o,
  input  wire  [WordBits-1:0]            beat_data_i,
  input  wire  [WordBits-1:0]            beat_upper_i,
  input  wire beat_tag_t                 beat_tag_i,
  input  wire                            tile_valid_i,
  output logic                           tile_ready_o,
  input  wire  [Lanes-1:0][WordBits-1:0] tile_data_i,
  input  wire                            result_room_i,
  output logic                           result_valid_o,
  output logic [32*Lanes-1:0]            result_data_o,
  output logic                           busy_o,
  input  wire ram_request_t              ram_i,
  output ram_response_t                  ram_o
);

  localparam int unsigned SumBits   = 21;
  localparam int unsigned PixelBits = $clog2(Accumulators);

  // Stage 1 holds the centred word, 2 and 3 wait for the depthwise window, 4 feeds the array,
  // 6 fetches the running sum, and 7 adds to it.
  logic [7:1] valid_q, first_tile_q, last_tile_q;
  logic [6:1] makes_sum_q, first_pixel_q;
  logic [3:1] tile_start_q;
  logic [3:0] opcode_q[1:4];
  logic [9*Lanes-1:0] word_q[1:4], upper_q;
  beat_tag_t tag_q;
  logic [1:0] pixels, pixels_q;  // that have had a sum under this tile, counted up to 2
  logic accept, makes_sum, second_pixel_q, may_start_tile, may_start_row;

  assign makes_sum = accept && !beat_tag_i.line.partial;
  assign pixels    = beat_tag_i.tile_start ? '0 : pixels_q;

  // A slot can be read again three cycles after it was, so a tile may have to wait for the first
  // two pixels of the one before. A word of the line buffer can be read again after two.
  assign may_start_tile = tile_valid_i && tile_start_q == 0 && first_pixel_q[2:1] == 0 &&
                          !second_pixel_q;
  assign may_start_row  = !(valid_q[1] && tag_q.line.start);

  assign beat_ready_o = (!beat_tag_i.tile_start || may_start_tile) &&
                        (!beat_tag_i.line.start || may_start_row) &&
                        (!beat_tag_i.last_tile || result_room_i);
  assign accept       = beat_valid_i && beat_ready_o;
  assign tile_ready_o = tile_start_q[3];
  assign busy_o       = |valid_q || result_valid_o;

  // A depthwise tile's first word holds a zero point for each lane.
  logic [WordBits-1:0] tile_zero_points_q, lane_zero_points;

  assign lane_zero_points = beat_tag_i.tile_start ? tile_data_i[0] : tile_zero_points_q;

  function automatic logic [9*Lanes-1:0] centred(input logic [WordBits-1:0] word, zero_points);
    for (int lane = 0; lane < Lanes; lane++) begin
      centred[9*lane+:9] = 9'($signed(word[8*lane+:8])) - 9'($signed(zero_points[8*lane+:8]));
    end
  endfunction

  always_ff @(posedge clk_i) begin
    if (accept) begin
      tag_q       <= beat_tag_i;
      pixels_q    <= pixels + 2'(makes_sum && !pixels[1]);
      opcode_q[1] <= beat_tag_i.opcode;
      if (beat_tag_i.tile_start) tile_zero_points_q <= tile_data_i[0];
      if (beat_tag_i.padding) word_q[1] <= '0;
      else word_q[1] <= centred(beat_data_i, beat_tag_i.opcode == OpcodeConv ?
                                             {Lanes{beat_tag_i.zero_point}} : lane_zero_points);
      if (beat_tag_i.has_upper) upper_q <= centred(beat_upper_i, lane_zero_points);
      else upper_q <= '0;
    end
    for (int stage = 2; stage <= 4; stage++) begin
      if (valid_q[stage-1]) begin
        opcode_q[stage] <= opcode_q[stage-1];
        word_q[stage]   <= word_q[stage-1];
      end
    end
    first_tile_q <= {first_tile_q[6:1], beat_tag_i.first_tile};
    last_tile_q  <= {last_tile_q[6:1], beat_tag_i.last_tile};
  end

  logic window_valid, sums_valid, spill_q;
  logic [9*Lanes*TileRows*TileColumns-1:0] taps;
  logic [SumBits*Lanes-1:0] sums;

  ram_response_t lines_ram, sums_ram;

  assign ram_o = lines_ram | sums_ram;

  depthwise_conv_w8a8_pixel depthwise (
    .clk_i, .rst_ni, .ram_i, .ram_o(lines_ram),
    .in_valid_i(valid_q[1] && opcode_q[1] == OpcodeDepthwiseWindow),
    .in_first_i(tag_q.tile_start), .in_line_i(tag_q.line), .in_data_i(word_q[1]),
    .in_upper_i(upper_q),
    .out_valid_o(window_valid), .out_taps_o(taps)
  );

  mac_array array (
    .clk_i, .rst_ni,
    .weights_valid_i(tile_ready_o), .weights_data_i(tile_data_i),
    .in_valid_i(valid_q[4] && (window_valid || opcode_q[4] != OpcodeDepthwiseWindow)),
    .in_opcode_i(opcode_q[4]), .in_word_i(word_q[4]), .in_taps_i(taps),
    .out_valid_o(sums_valid), .out_sums_o(sums)
  );

  logic [PixelBits-1:0] fetch_slot, add_slot_q, spill_slot_q;
  logic [32*Lanes-1:0] running;

  assign fetch_slot = first_pixel_q[6] ? '0 : add_slot_q + 1'b1;

  parity_ram #(.Width(32 * Lanes), .Depth(Accumulators), .Id(RamAccumulators)) u_accumulators (
    .clk_i, .ram_i, .ram_o(sums_ram), .check_i(1'b1),
    .write_i(spill_q), .write_addr_i(spill_slot_q), .write_data_i(result_data_o),
    .read_i(makes_sum_q[6] && !first_tile_q[6]), .read_addr_i(fetch_slot), .read_data_o(running)
  );

  always_ff @(posedge clk_i) begin
    if (makes_sum_q[6]) add_slot_q <= fetch_slot;
    if (sums_valid) begin
      spill_slot_q <= add_slot_q;
      for (int lane = 0; lane < Lanes; lane++) begin
        result_data_o[32*lane+:32] <= 32'($signed(sums[SumBits*lane+:SumBits])) +
                                      (first_tile_q[7] ? 32'd0 : running[32*lane+:32]);
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      valid_q        <= '0;
      makes_sum_q    <= '0;
      tile_start_q   <= '0;
      first_pixel_q  <= '0;
      second_pixel_q <= 1'b0;
      spill_q        <= 1'b0;
      result_valid_o <= 1'b0;
    end else begin
      valid_q        <= {valid_q[6:1], accept};
      makes_sum_q    <= {makes_sum_q[5:1], makes_sum};
      tile_start_q   <= {tile_start_q[2:1], accept && beat_tag_i.tile_start};
      first_pixel_q  <= {first_pixel_q[5:1], makes_sum && pixels == 0};
      second_pixel_q <= makes_sum && pixels == 1;
      spill_q        <= sums_valid && !last_tile_q[7];
      result_valid_o <= sums_valid && last_tile_q[7];
    end
  end

  quadring_assert u_assert_tile_stays (
    .clk_i, .rst_ni, .holds_i(tile_start_q == '0 || tile_valid_i)
  );

  wire unused_fields = ^{tag_q};

endmodule
