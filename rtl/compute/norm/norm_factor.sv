// From the sum of a pixel's values and of their squares, finds what normalises that pixel.
//
// That is its mean, and one over the length of its deviations from that mean, as a factor and a
// right shift. The root comes from a table, with linear interpolation. One pixel enters a cycle and
// leaves 11 cycles later, without backpressure. The settings must hold meanwhile. Reset drops it.
`default_nettype none

module norm_factor
  import quadring_pkg::*;
(
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire norm_t          norm_i,
  input  wire [GroupBits-1:0] last_group_i,  // the number of groups, less 1
  input  wire                 in_valid_i,
  input  wire norm_tally_t    in_data_i,
  output logic                out_valid_o,
  output norm_scaling_t       out_data_o
);

  localparam int unsigned Stages       = 11;
  localparam int unsigned ChannelBits  = NormSumBits - NormValueBits;
  localparam int unsigned TotalBits    = NormSquaresBits + 4;  // with the largest epsilon
  localparam int unsigned ScaledBits   = NormValueBits + NormShareBits;
  localparam int unsigned RestBits     = NormSumBits + 1;
  localparam int unsigned FractionBits = NormRootBits - NormPieceBits;
  localparam int unsigned Pieces       = 2 ** NormPieceBits;
  localparam int unsigned One          = Pieces / 4;  // the piece at which a mantissa is 1
  localparam int unsigned FallBits     = NormRootBits - NormPieceBits + 1;
  localparam int unsigned ShiftBits    = $clog2(TotalBits / 2 + 1);

  // A mantissa runs from 1 to 4, so the pieces below 1 serve only a total of zero.
  function automatic logic [NormRootBits:0] knot(input int unsigned piece);
    logic [63:0] square, root;
    square = (64'(One) << 2 * NormRootBits) / (piece < One ? 64'(One) : 64'(piece));
    root   = '0;
    for (int place = NormRootBits; place >= 0; place--) begin
      if ((root | 64'd1 << place) * (root | 64'd1 << place) <= square) root |= 64'd1 << place;
    end
    knot = root[NormRootBits:0];
  endfunction

  logic [NormRootBits+FallBits:0] pieces[Pieces];
  for (genvar piece = 0; piece < Pieces; piece++) begin : gen_piece
    localparam logic [NormRootBits:0] Start = knot(piece), Fall = Start - knot(piece + 1);
    assign pieces[piece] = {Start, Fall[FallBits-1:0]};
  end

  function automatic logic [ShiftBits-1:0] half_log2(input logic [TotalBits-1:0] total);
    half_log2 = '0;
    for (int place = 0; place < TotalBits; place++) begin
      if (total[place]) half_log2 = ShiftBits'(place / 2);
    end
  endfunction

  logic [Stages:1] valid_q;

  assign out_valid_o = valid_q[Stages];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_q <= '0;
    else valid_q <= {valid_q[Stages-1:1], in_valid_i};
  end

  // An index is the stage that holds the value.
  logic signed [NormSumBits-1:0] sum_q[1:3];
  logic signed [NormValueBits-1:0] mean_q[2:Stages];
  logic [TotalBits-1:0] squares_q[1:5], total_q[6:7];
  logic [ShiftBits-1:0] shift_q[7:Stages];
  logic [NormRootBits:0] start_q[9:10], factor_q;
  logic [TotalBits-1:0] epsilon_q, excess_q;
  logic [ScaledBits-1:0] scaled_q;
  logic signed [RestBits-1:0] spread_q, rest_q;
  logic [ChannelBits-1:0] channels_q;
  logic [NormRootBits-1:0] mantissa_q;
  logic [FractionBits-1:0] fraction_q;
  logic [FallBits-1:0] fall_q, drop_q;

  assign out_data_o.mean   = mean_q[Stages];
  assign out_data_o.factor = factor_q;
  assign out_data_o.shift  = shift_q[Stages];

  always_ff @(posedge clk_i) begin
    if (in_valid_i || valid_q != '0) begin
      for (int stage = 2; stage <= 3; stage++) sum_q[stage] <= sum_q[stage-1];
      for (int stage = 3; stage <= 5; stage++) squares_q[stage] <= squares_q[stage-1];
      for (int stage = 3; stage <= Stages; stage++) mean_q[stage] <= mean_q[stage-1];
      for (int stage = 8; stage <= Stages; stage++) shift_q[stage] <= shift_q[stage-1];

      factor_q    <= start_q[10] - (NormRootBits + 1)'(drop_q);
      start_q[10] <= start_q[9];
      drop_q      <= FallBits'(32'(fall_q) * 32'(fraction_q) >> FractionBits);
      {start_q[9], fall_q} <= pieces[mantissa_q[NormRootBits-1:FractionBits]];
      fraction_q  <= mantissa_q[FractionBits-1:0];
      mantissa_q  <= NormRootBits'({total_q[7], (NormRootBits - 2)'(0)} >> {shift_q[7], 1'b0});
      shift_q[7]  <= half_log2(total_q[6]);
      total_q[7]  <= total_q[6];

      // For any m, the sum of (v - m)**2 is that of v**2, less m * (2 * sum - channels * m).
      total_q[6]   <= squares_q[5] - excess_q;
      excess_q     <= TotalBits'(mean_q[4]) * TotalBits'(rest_q);
      rest_q       <= $signed({sum_q[3], 1'b0}) - spread_q;
      spread_q     <= RestBits'(mean_q[2]) * $signed(RestBits'(channels_q));
      mean_q[2]    <= scaled_q[NormShareBits+:NormValueBits] +
                      NormValueBits'(scaled_q[NormShareBits-1]);
      squares_q[2] <= squares_q[1] + epsilon_q;

      scaled_q     <= ScaledBits'($signed(in_data_i.sum)) * $signed(ScaledBits'(norm_i.share));
      sum_q[1]     <= in_data_i.sum;
      squares_q[1] <= TotalBits'(in_data_i.squares);
      epsilon_q    <= TotalBits'(norm_i.epsilon) << norm_i.epsilon_shift;
      channels_q   <= {last_group_i, norm_i.last_lanes} + 1'b1;
    end
  end

  quadring_assert_stable #(.Width($bits(norm_t) + GroupBits)) u_assert_settings_hold (
    .clk_i, .rst_ni, .when_i(valid_q != '0), .value_i({norm_i, last_group_i})
  );

  wire unused_fraction = ^scaled_q[NormShareBits-2:0];

endmodule

`default_nettype wire
