// Streams keys or values to the weight buffer, 16 tokens of one group to a tile.
//
// The order is the array's: output group, block of queries, input group. For keys the tokens are
// the output, and each word is a column. For values they are the input, each word is a row, and a
// run of tiles of ones comes first. The last tile of a run may be short. One word leaves a cycle.
`default_nettype none

module psa_tile_reader
  import quadring_pkg::*;
(
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    job_valid_i,
  output logic                   job_ready_o,
  input  wire tile_job_t         job_i,
  output logic                   sram_req_o,
  output logic [AddressBits-1:0] sram_addr_o,
  input  wire                    sram_gnt_i,
  input  wire                    sram_rvalid_i,
  input  wire  [WordBits-1:0]    sram_rdata_i,
  output logic                   word_valid_o,
  input  wire                    word_ready_i,
  output logic [WordBits-1:0]    word_data_o,
  output logic                   word_column_o,
  output logic                   word_last_o
);

  tile_job_t job_q;
  logic [AddressBits-1:0] plane_base_q, position_q, tile_position_q, next_position;
  logic [TokenBits-1:0] token_q, tile_token_q;
  logic [GroupBits-1:0] groups_left_q;
  logic [2:0] blocks_left_q;
  logic busy_q, ones_q, step, read_ready, word_is_ones;
  logic last_token, last_group, last_block, tile_end, next_tokens, next_block, next_group;
  logic [WordBits-1:0] word;

  assign job_ready_o   = !busy_q;
  assign step          = busy_q && read_ready;
  assign next_position = position_q + 1'b1 == job_q.plane_words ? '0 : position_q + 1'b1;
  assign last_token    = token_q + 1'b1 == job_q.tokens;
  assign last_group    = groups_left_q == 1 && !ones_q;
  assign last_block    = blocks_left_q == 1;
  assign tile_end      = last_token || &token_q[$clog2(Lanes)-1:0];
  // Which loops advance when a tile ends. Keys and values nest them in opposite orders.
  assign next_block    = job_q.values ? last_token : last_group;
  assign next_tokens   = job_q.values || (last_group && last_block);
  assign next_group    = !job_q.values || (last_token && last_block);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) busy_q <= 1'b0;
    else if (!busy_q) busy_q <= job_valid_i;
    else if (step && last_token && last_group && last_block) busy_q <= 1'b0;
  end

  always_ff @(posedge clk_i) begin
    if (job_valid_i && job_ready_o) begin
      job_q           <= job_i;
      plane_base_q    <= job_i.base;
      position_q      <= job_i.offset;
      tile_position_q <= job_i.offset;
      token_q         <= '0;
      tile_token_q    <= '0;
      groups_left_q   <= job_i.groups;
      blocks_left_q   <= job_i.blocks;
      ones_q          <= job_i.values;
    end else if (step && !tile_end) begin
      position_q <= next_position;
      token_q    <= token_q + 1'b1;
    end else if (step) begin
      if (next_tokens) begin
        {position_q, tile_position_q} <= {2{last_token ? job_q.offset : next_position}};
        {token_q, tile_token_q}       <= {2{last_token ? TokenBits'(0) : token_q + 1'b1}};
      end else begin
        position_q <= tile_position_q;
        token_q    <= tile_token_q;
      end
      if (next_block) blocks_left_q <= last_block ? job_q.blocks : blocks_left_q - 1'b1;
      if (next_group) ones_q <= 1'b0;
      if (next_group && !ones_q) begin
        groups_left_q <= last_group ? job_q.groups : groups_left_q - 1'b1;
        plane_base_q  <= last_group ? job_q.base : plane_base_q + job_q.plane_words;
      end
    end
  end

  sram_read_stream #(.TagWidth(3)) reads (
    .clk_i, .rst_ni,
    .in_valid_i(busy_q), .in_ready_o(read_ready), .in_address_i(plane_base_q + position_q),
    .in_skip_i(ones_q), .in_tag_i({ones_q, !job_q.values, tile_end}),
    .sram_req_o, .sram_addr_o, .sram_gnt_i, .sram_rvalid_i, .sram_rdata_i,
    .out_valid_o(word_valid_o), .out_ready_i(word_ready_i), .out_data_o(word),
    .out_tag_o({word_is_ones, word_column_o, word_last_o})
  );

  assign word_data_o = word_is_ones ? {Lanes{8'd1}} : word;

endmodule
