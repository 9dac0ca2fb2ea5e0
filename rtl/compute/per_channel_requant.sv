// Turns a vector of sums into stored values, one vector a cycle, in a ten-stage pipeline.
//
// Each lane adds its bias, scales and clamps to a 16-bit pre-activation, optionally interpolates in
// a table, scales again together with a residual, and clamps. Both scalings round half to even.
// The settings must not change unless `idle_o`. There are two tables, so that one can be written
// while the other is in use. Reset empties the pipeline and keeps the tables.
`default_nettype none

module per_channel_requant
  import quadring_pkg::*, compute_pkg::*;
#(
  localparam int unsigned ChannelBits = $bits(channel_parameters_t),
  localparam int unsigned EntryBits   = $clog2(2 * TableSegments)
) (
  input  wire                              clk_i,
  input  wire                              rst_ni,
  input  wire                              table_valid_i,
  input  wire  [EntryBits-1:0]             table_address_i,  // the top bit picks the table
  input  wire table_entry_t                table_entry_i,
  input  wire  [Lanes-1:0][WordBits-1:0]   channels_i,       // a channel_parameters_t in each
  input  wire layer_parameters_t           layer_i,
  input  wire                              use_table_i,
  input  wire                              table_select_i,
  input  wire                              add_residual_i,
  input  wire  [7:0]                       residual_zero_point_i,
  input  wire                              in_valid_i,
  output logic                             in_ready_o,
  input  wire  [32*Lanes-1:0]              in_sums_i,
  input  wire  [WordBits-1:0]              in_residual_i,
  output logic                             out_valid_o,
  input  wire                              out_ready_i,
  output logic [16*Lanes-1:0]              out_data_o,
  output logic                             idle_o,
  input  wire ram_request_t                ram_i,
  output ram_response_t                    ram_o
);

  // Wide enough that any offset leaves a saturated value beyond any clamp.
  localparam int unsigned FloorBits = 26;

  typedef struct packed {
    logic [FloorBits-1:0] floor;
    logic                 round_up;
  } shifted_t;

  function automatic shifted_t shift_right(input logic signed [63:0] value,
                                           input logic [5:0] shift);
    /* verilator no_inline_task */
    logic signed [63:0] floor;
    logic [63:0] dropped, below_half;
    logic fits;
    floor      = value >>> shift;
    dropped    = ~({64{1'b1}} << shift);
    below_half = dropped >> 1;
    fits       = floor == 64'($signed(floor[FloorBits-1:0]));
    shift_right = {
      fits ? floor[FloorBits-1:0] : {floor[63], {(FloorBits - 1) {!floor[63]}}},
      |(value & dropped & ~below_half) && (floor[0] || |(value & below_half))
    };
  endfunction

  function automatic logic [15:0] round_and_clamp(
      input shifted_t shifted, input logic signed [23:0] offset,
      input logic signed [15:0] low, input logic signed [15:0] high);
    /* verilator no_inline_task */
    logic signed [31:0] value;
    value = 32'($signed(shifted.floor)) + 32'(offset) + 32'(shifted.round_up);
    round_and_clamp = value > 32'(high) ? high : value < 32'(low) ? low : value[15:0];
  endfunction

  // Bit n of `fill` says that stage n takes a vector at this edge.
  logic [10:1] valid_q, fill;
  logic [WordBits-1:0] residual_q[1:6];

  assign in_ready_o  = !out_valid_o || out_ready_i;
  assign out_valid_o = valid_q[10];
  assign idle_o      = valid_q == 0;
  assign fill        = in_ready_o ? {valid_q[9:1], in_valid_i} : '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_q <= '0;
    else if (in_ready_o) valid_q <= fill;
  end

  always_ff @(posedge clk_i) begin
    if (fill[1]) residual_q[1] <= add_residual_i ? in_residual_i : {Lanes{residual_zero_point_i}};
    for (int stage = 2; stage <= 6; stage++) begin
      if (fill[stage]) residual_q[stage] <= residual_q[stage-1];
    end
  end

  logic [$bits(ram_response_t)-1:0] lane_rams[Lanes];

  always_comb begin
    ram_o = '0;
    for (int lane = 0; lane < Lanes; lane++) ram_o |= lane_rams[lane];
  end

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lane
    channel_parameters_t channel;
    table_entry_t entry;
    slope_t slope_q;
    shifted_t scaled_q, rescaled_q;
    logic [7:0] fraction_q;
    logic signed [8:0] centred_q;
    logic signed [31:0] biased_q;
    logic signed [56:0] product_q;
    logic signed [41:0] total_q;
    logic signed [15:0] pre_activation_q, looked_up_q, activation_q;

    assign channel = channels_i[lane][ChannelBits-1:0];

    parity_ram #(
      .Width($bits(table_entry_t)), .Depth(2 * TableSegments), .Id(RamTables + RamBits'(lane))
    ) u_tables (
      .clk_i, .ram_i, .ram_o(lane_rams[lane]),
      .write_i(table_valid_i), .write_addr_i(table_address_i), .write_data_i(table_entry_i),
      .read_i(fill[5] && use_table_i), .check_i(1'b1),
      .read_addr_i({table_select_i, !pre_activation_q[15], pre_activation_q[14:8]}),
      .read_data_o(entry)
    );

    always_ff @(posedge clk_i) begin
      if (fill[10]) begin
        out_data_o[16*lane+:16] <= round_and_clamp(
            rescaled_q, 24'($signed(channel.zero_point)), layer_i.low, layer_i.high);
      end
      if (fill[9]) rescaled_q <= shift_right(64'(total_q), channel.post_shift);
      if (fill[8]) begin
        total_q <= 42'(activation_q) * $signed(42'(channel.post_multiplier)) +
                   42'(centred_q) * $signed(42'(channel.residual_multiplier));
      end
      if (fill[7]) begin
        activation_q <= interpolate(slope_q, fraction_q);
        centred_q    <= 9'($signed(residual_q[6][8*lane+:8])) - 9'($signed(residual_zero_point_i));
      end
      if (fill[6]) begin
        slope_q    <= use_table_i ? slope_of(entry) : {17'd0, looked_up_q};
        fraction_q <= looked_up_q[7:0];
      end
      if (fill[5]) looked_up_q <= pre_activation_q;
      if (fill[4]) begin
        pre_activation_q <= round_and_clamp(
            scaled_q, layer_i.pre_offset, layer_i.pre_low, layer_i.pre_high);
      end
      if (fill[3]) scaled_q <= shift_right(64'(product_q), channel.shift);
      if (fill[2]) begin
        product_q <= 57'(biased_q) * 57'($signed({channel.multiplier_top, channel.multiplier}));
      end
      if (fill[1]) biased_q <= in_sums_i[32*lane+:32] + channel.bias;
    end
  end

  quadring_assert_stable #(.Width($bits(channels_i) + $bits(layer_i) + 11)) u_assert_settings_hold (
    .clk_i, .rst_ni, .when_i(!idle_o),
    .value_i({channels_i, layer_i, use_table_i, table_select_i, add_residual_i,
              residual_zero_point_i})
  );

endmodule
