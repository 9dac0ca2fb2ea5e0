// Fetches the array's next two weight tiles, two words a cycle, while the array works on this one.
//
// A tile stays on `tile_data_o` until it is taken. The one behind it lands in a second register,
// and its reads start without waiting for the first one's words. Words beyond a short tile's end
// are zero. Port 0 reads a tile's even words and port 1 its odd ones. A streamed job's tiles come
// from `word_*` instead, each word as the next row or as the next column.
`default_nettype none

module weight_buffer
  import quadring_pkg::*;
(
  input  wire                            clk_i,
  input  wire                            rst_ni,
  input  wire                            job_valid_i,
  output logic                           job_ready_o,
  input  wire weight_job_t               job_i,
  output logic [1:0]                     sram_req_o,
  output logic [1:0][AddressBits-1:0]    sram_addr_o,
  input  wire  [1:0]                     sram_gnt_i,
  input  wire  [1:0]                     sram_rvalid_i,
  input  wire  [1:0][WordBits-1:0]       sram_rdata_i,
  input  wire                            word_valid_i,
  output logic                           word_ready_o,
  input  wire  [WordBits-1:0]            word_data_i,
  input  wire                            word_column_i,
  input  wire                            word_last_i,
  output logic                           tile_valid_o,
  input  wire                            tile_ready_i,
  output logic [Lanes*WordBits-1:0]      tile_data_o
);

  typedef enum logic [1:0] {Idle, Wait, Load} state_e;

  state_e state_q;
  // `address` and `groups` move on as groups are finished.
  weight_job_t job_q;
  logic [AddressBits-1:0] tile_address_q, next_address, blocks_left_q;
  logic [15:0] tiles_left_q;
  logic [1:0][3:0] requested, received;
  logic [1:0] owed_q;  // tiles that have been begun, and not yet taken
  logic [$clog2(Lanes)-1:0] streamed_q;
  logic [Lanes*WordBits-1:0] landing_q;
  logic take_job, take_tile, take_word, asked, begin_load, end_load, last_tile;
  logic is_landing, stream_ended_q, move_up, clear;

  assign is_landing   = owed_q != 2'(tile_valid_o);
  assign job_ready_o  = state_q == Idle && !is_landing;
  assign take_job     = job_valid_i && job_ready_o;
  assign take_tile    = tile_valid_o && tile_ready_i;
  assign word_ready_o = state_q == Load && job_q.streamed;
  assign take_word    = word_valid_i && word_ready_o;
  assign asked        = state_q == Load && !job_q.streamed && requested == {2{job_q.tile_pairs}};
  assign end_load     = asked || (take_word && word_last_i);
  assign last_tile    = tiles_left_q == 1 && blocks_left_q == 1 && job_q.groups == 1;
  assign next_address = tile_address_q + AddressBits'({job_q.tile_pairs, 1'b0});
  // With at most two owed, the tile before this one moves up before this one's first word lands.
  assign begin_load   = (state_q == Wait || (asked && !last_tile)) && (!owed_q[1] || take_tile);
  assign move_up      = is_landing && (!tile_valid_o || tile_ready_i) &&
                        (job_q.streamed ? stream_ended_q : received == {2{job_q.tile_pairs}});
  assign clear        = take_job || move_up;

  for (genvar port = 0; port < 2; port++) begin : gen_port
    logic [3:0] requested_q, received_q;

    assign sram_req_o[port]  = state_q == Load && !job_q.streamed &&
                               requested_q != job_q.tile_pairs;
    assign sram_addr_o[port] = tile_address_q + AddressBits'({requested_q, 1'(port)});
    assign requested[port]   = requested_q;
    assign received[port]    = received_q;

    always_ff @(posedge clk_i) begin
      if (begin_load) requested_q <= '0;
      else if (sram_req_o[port] && sram_gnt_i[port]) requested_q <= requested_q + 1'b1;
      if (clear) received_q <= '0;
      else if (sram_rvalid_i[port]) received_q <= received_q + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (clear) {stream_ended_q, streamed_q} <= '0;
    else if (take_word) {stream_ended_q, streamed_q} <= {word_last_i, streamed_q + 1'b1};
  end

  // Every index is a constant: a variable one would synthesise as a shifter as wide as the tile.
  always_ff @(posedge clk_i) begin
    if (move_up) tile_data_o <= landing_q;
    if (clear) begin
      landing_q <= '0;
    end else if (take_word && word_column_i) begin
      for (int column = 0; column < Lanes; column++) begin
        if (int'(streamed_q) == column) begin
          for (int row = 0; row < Lanes; row++) begin
            landing_q[WordBits*row+8*column+:8] <= word_data_i[8*row+:8];
          end
        end
      end
    end else if (take_word || sram_rvalid_i != 0) begin
      for (int row = 0; row < Lanes; row++) begin
        if (job_q.streamed ? int'(streamed_q) == row :
                             sram_rvalid_i[row%2] && int'(received[row%2]) == row / 2) begin
          landing_q[WordBits*row+:WordBits] <= job_q.streamed ? word_data_i : sram_rdata_i[row%2];
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q      <= Idle;
      owed_q       <= '0;
      tile_valid_o <= 1'b0;
    end else begin
      owed_q       <= owed_q + 2'(begin_load) - 2'(take_tile);
      tile_valid_o <= move_up || (tile_valid_o && !tile_ready_i);
      if (take_job) state_q <= Wait;
      else if (begin_load) state_q <= Load;
      else if (end_load && last_tile) state_q <= Idle;
      else if (end_load) state_q <= Wait;
    end
  end

  always_ff @(posedge clk_i) begin
    if (take_job) begin
      job_q          <= job_i;
      tile_address_q <= job_i.address;
      tiles_left_q   <= job_i.tiles;
      blocks_left_q  <= job_i.blocks;
    end else if (end_load) begin
      if (tiles_left_q != 1) begin
        tile_address_q <= next_address;
        tiles_left_q   <= tiles_left_q - 1'b1;
      end else if (blocks_left_q != 1) begin
        tile_address_q <= job_q.address;
        tiles_left_q   <= job_q.tiles;
        blocks_left_q  <= blocks_left_q - 1'b1;
      end else begin
        job_q.address  <= next_address;
        job_q.groups   <= job_q.groups - 1'b1;
        tile_address_q <= next_address;
        tiles_left_q   <= job_q.tiles;
        blocks_left_q  <= job_q.blocks;
      end
    end
  end

  quadring_assert u_assert_word_has_room (
    .clk_i, .rst_ni, .holds_i(!clear || sram_rvalid_i == 0)
  );

endmodule
