// Turns scaled levels into the three lanes that the model reads, one pixel a cycle.
//
// YUV becomes RGB, and padding becomes grey. Each lane then takes one colour, or the luma, and for
// A8 maps it to a signed stored value. The latency is five cycles. Reset empties the pipeline, and
// the settings may change only while it is empty.
`default_nettype none

module camera_colour_converter
  import quadring_pkg::*;
(
  input  wire                   clk_i,
  input  wire                   rst_ni,
  input  wire camera_settings_t settings_i,
  input  wire                   in_valid_i,
  output logic                  in_ready_o,
  input  wire  [23:0]           in_levels_i,
  input  wire                   in_pad_i,
  input  wire                   in_last_i,
  output logic                  out_valid_o,
  input  wire                   out_ready_i,
  output logic [23:0]           out_lanes_o,
  output logic                  out_last_o
);

  localparam int unsigned Stages = 5, SumBits = 34, ShiftBits = 10;

  function automatic logic [ShiftBits-1:0] rounded(int chroma);
    return ShiftBits'((chroma + (1 << (ChromaBits - 1))) >>> ChromaBits);
  endfunction

  // What chroma adds to the luma, for blue, green and red.
  function automatic logic [3*ShiftBits-1:0] shifts_of(logic [15:0] chroma);
    int u, v;
    u = int'($signed(chroma[7:0] ^ 8'h80));
    v = int'($signed(chroma[15:8] ^ 8'h80));
    return {rounded(u * int'(BlueFromU)),
            rounded(u * -int'(GreenFromU) + v * -int'(GreenFromV)), rounded(v * int'(RedFromV))};
  endfunction

  function automatic logic [7:0] shifted(logic [7:0] level, logic [ShiftBits-1:0] shift);
    logic [ShiftBits-1:0] sum;
    sum = ShiftBits'(level) + shift;
    return sum[9] ? 8'd0 : sum[8] ? 8'd255 : sum[7:0];
  endfunction

  function automatic logic [7:0] grey_of(logic [23:0] rgb);
    return 8'((GreyFromRed * rgb[7:0] + GreyFromGreen * rgb[15:8] + GreyFromBlue * rgb[23:16]
               + (1 << (LumaBits - 1))) >> LumaBits);
  endfunction

  function automatic logic [7:0] saturate(logic signed [SumBits-1:0] sum);
    int value;
    value = int'(sum >>> GainFractionBits);
    return value < -128 ? 8'h80 : value > 127 ? 8'h7f : 8'(value);
  endfunction

  logic [Stages-1:0] valid_q, last_q;
  logic [23:0] levels_q, rgb_q;
  logic [3*ShiftBits-1:0] shifts_q;
  logic [3:0][7:0] colours_q;
  logic [2:0][$bits(camera_lane_t)-1:0] lanes;
  logic [2:0][31:0] offsets;
  camera_control_t control;

  assign control     = settings_i.control;
  assign lanes       = {settings_i.lane2, settings_i.lane1, settings_i.lane0};
  assign offsets     = {settings_i.offset2, settings_i.offset1, settings_i.offset0};
  assign in_ready_o  = !out_valid_o || out_ready_i;
  assign out_valid_o = valid_q[Stages-1];
  assign out_last_o  = last_q[Stages-1];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_q <= '0;
    else if (in_ready_o) valid_q <= {valid_q[Stages-2:0], in_valid_i};
  end

  always_ff @(posedge clk_i) begin
    if (in_ready_o) last_q <= {last_q[Stages-2:0], in_last_i};
    if (in_ready_o && in_valid_i) begin
      if (in_pad_i || control.format != PixelFormatYuv422) begin
        levels_q <= in_pad_i ? {3{8'(PadLevel)}} : in_levels_i;
        shifts_q <= '0;
      end else begin
        levels_q <= {3{in_levels_i[7:0]}};
        shifts_q <= shifts_of(in_levels_i[23:8]);
      end
    end
    if (in_ready_o && valid_q[0]) begin
      for (int c = 0; c < 3; c++) begin
        rgb_q[8*c+:8] <= shifted(levels_q[8*c+:8], shifts_q[ShiftBits*c+:ShiftBits]);
      end
    end
    if (in_ready_o && valid_q[1]) colours_q <= {grey_of(rgb_q), rgb_q};
  end

  for (genvar n = 0; n < 3; n++) begin : gen_lane
    camera_lane_t lane;
    logic signed [SumBits-1:0] sum_q;
    logic [7:0] value_q;

    assign lane                = lanes[n];
    assign out_lanes_o[8*n+:8] = value_q;

    always_ff @(posedge clk_i) begin
      if (in_ready_o && valid_q[2]) begin
        if (!control.a8) sum_q <= SumBits'(colours_q[n]);
        else sum_q <= SumBits'($signed({1'b0, colours_q[lane.colour]}))
                    * SumBits'($signed(lane.gain)) + SumBits'($signed(offsets[n]));
      end
      if (in_ready_o && valid_q[3]) value_q <= control.a8 ? saturate(sum_q) : sum_q[7:0];
    end
  end

  quadring_assert_stable #(.Width($bits(settings_i))) u_assert_settings_hold (
    .clk_i, .rst_ni, .when_i(valid_q != '0), .value_i(settings_i)
  );

  wire unused_fields = ^{settings_i, control};

endmodule
