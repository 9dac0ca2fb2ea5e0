// Fetches the array's next weight tile, two words a cycle, while the array works on this one.
//
// A tile stays on `tile_data_o` until it is taken, and the next load starts then. Words beyond a
// short tile's end are zero. Port 0 reads a tile's even words and port 1 its odd ones. A streamed
// job's tiles come from `word_*` instead, each word as the next row or as the next column.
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
  logic [1:0][3:0] received;
  logic [$clog2(Lanes)-1:0] streamed_q;
  logic begin_load, take_word, loaded, last_tile;

  assign job_ready_o  = state_q == Idle;
  assign begin_load   = state_q == Wait && (!tile_valid_o || tile_ready_i);
  assign word_ready_o = state_q == Load && job_q.streamed;
  assign take_word    = word_valid_i && word_ready_o;
  assign loaded       = (take_word && word_last_i) ||
                        (state_q == Load && !job_q.streamed && received == {2{job_q.tile_pairs}});
  assign last_tile    = tiles_left_q == 1 && blocks_left_q == 1 && job_q.groups == 1;
  assign next_address = tile_address_q + AddressBits'({job_q.tile_pairs, 1'b0});

  for (genvar port = 0; port < 2; port++) begin : gen_port
    logic [3:0] requested_q, received_q;

    assign sram_req_o[port]  = state_q == Load && !job_q.streamed &&
                               requested_q != job_q.tile_pairs;
    assign sram_addr_o[port] = tile_address_q + AddressBits'({requested_q, 1'(port)});
    assign received[port]    = received_q;

    always_ff @(posedge clk_i) begin
      if (begin_load) begin
        requested_q <= '0;
        received_q  <= '0;
      end else begin
        if (sram_req_o[port] && sram_gnt_i[port]) requested_q <= requested_q + 1'b1;
        if (sram_rvalid_i[port]) received_q <= received_q + 1'b1;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (begin_load) streamed_q <= '0;
    else if (take_word) streamed_q <= streamed_q + 1'b1;
  end

  // Every index is a constant: a variable one would synthesise as a shifter as wide as the tile.
  always_ff @(posedge clk_i) begin
    if (begin_load) begin
      tile_data_o <= '0;
    end else if (take_word && word_column_i) begin
      for (int column = 0; column < Lanes; column++) begin
        if (int'(streamed_q) == column) begin
          for (int row = 0; row < Lanes; row++) begin
            tile_data_o[WordBits*row+8*column+:8] <= word_data_i[8*row+:8];
          end
        end
      end
    end else if (take_word || sram_rvalid_i != 0) begin
      for (int row = 0; row < Lanes; row++) begin
        if (job_q.streamed ? int'(streamed_q) == row :
                             sram_rvalid_i[row%2] && int'(received[row%2]) == row / 2) begin
          tile_data_o[WordBits*row+:WordBits] <= job_q.streamed ? word_data_i : sram_rdata_i[row%2];
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q      <= Idle;
      tile_valid_o <= 1'b0;
    end else begin
      tile_valid_o <= loaded || (tile_valid_o && !tile_ready_i);
      if (job_valid_i && job_ready_o) state_q <= Wait;
      else if (begin_load) state_q <= Load;
      else if (loaded && last_tile) state_q <= Idle;
      else if (loaded) state_q <= Wait;
    end
  end

  always_ff @(posedge clk_i) begin
    if (job_valid_i && job_ready_o) begin
      job_q          <= job_i;
      tile_address_q <= job_i.address;
      tiles_left_q   <= job_i.tiles;
      blocks_left_q  <= job_i.blocks;
    end else if (loaded) begin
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

endmodule
