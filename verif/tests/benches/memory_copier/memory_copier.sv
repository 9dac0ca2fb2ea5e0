// Copies word `from` to word `to` for each command, on two lanes that share one memory.
`default_nettype none

module memory_copier #(
  parameter int unsigned Latency = 1,  // cycles from a read's grant to its data
  parameter int unsigned Fault   = 0   // 1 gives up on a read that is not granted at once
) (
  input  wire               clk_i,
  input  wire               rst_ni,
  input  wire  [1:0]        copy_valid_i,
  output logic [1:0]        copy_ready_o,
  input  wire  [1:0][15:0]  copy_words_i,
  input  wire  [3:0]        copy_tag_i[2],
  output logic [1:0]        done_valid_o,
  output logic [1:0][3:0]   done_tag_o,
  output logic [1:0]        rd_req_o,
  output logic [1:0][7:0]   rd_addr_o,
  input  wire  [1:0]        rd_gnt_i,
  input  wire  [1:0]        rd_rvalid_i,
  input  wire  [1:0][127:0] rd_rdata_i,
  output logic [1:0]        wr_req_o,
  output logic [1:0][7:0]   wr_addr_o,
  output logic [1:0][127:0] wr_wdata_o,
  input  wire  [1:0]        wr_gnt_i
);

  for (genvar i = 0; i < 2; i++) begin : gen_lane
    logic [1:0] state_q;
    logic [3:0] tag_q;
    logic [15:0] words_q;
    logic [127:0] data_q;
    logic [Latency-1:0] granted_q;

    assign copy_ready_o[i] = state_q == 0;
    assign rd_req_o[i]     = state_q == 1;
    assign wr_req_o[i]     = state_q == 3;
    assign rd_addr_o[i]    = words_q[7:0];
    assign wr_addr_o[i]    = words_q[15:8];
    assign wr_wdata_o[i]   = data_q;
    assign done_valid_o[i] = wr_gnt_i[i];
    assign done_tag_o[i]   = tag_q;

    always @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        state_q   <= 0;
        granted_q <= '0;
      end else begin
        granted_q <= Latency'({granted_q, rd_gnt_i[i]});
        assert (rd_rvalid_i[i] == granted_q[Latency-1]);
        if (copy_valid_i[i] && copy_ready_o[i]) begin
          state_q <= 1;
          words_q <= copy_words_i[i];
          tag_q   <= copy_tag_i[i];
        end
        if (rd_gnt_i[i]) state_q <= 2;
        else if (rd_req_o[i] && Fault == 1) state_q <= 0;
        if (rd_rvalid_i[i]) begin
          state_q <= 3;
          data_q  <= rd_rdata_i[i];
        end
        if (wr_gnt_i[i]) state_q <= 0;
      end
    end
  end

endmodule
