// Reads the SRAM's constants over and over, and writes back each word that needed correction.
//
// Nothing else rewrites them, so without this a second flip would in time join the first. Engines
// cannot write there either, so a word cannot change between its read and its repair. The scrubber
// rests for `interval_i` cycles before each word, and stays at rest while that is 0. Reset returns
// to word 0, and must outlast a read in flight before it ends.
`default_nettype none

module sram_scrubber import quadring_pkg::*; (
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire  [AddressBits-1:0] words_i,  // it changes only in reset
  input  wire scrub_interval_t   interval_i,
  output logic                   read_req_o,
  output logic [AddressBits-1:0] read_addr_o,
  input  wire                    read_gnt_i,
  input  wire                    read_rvalid_i,
  input  wire  [WordBits-1:0]    read_rdata_i,
  input  wire                    read_corrected_i,
  output logic                   write_req_o,
  output logic [AddressBits-1:0] write_addr_o,
  output logic [WordBits-1:0]    write_wdata_o,
  input  wire                    write_gnt_i
);

  typedef enum logic [2:0] {Rest, Read, Await, Repair, Next} state_e;

  state_e state_q;
  logic [$bits(interval_i)-1:0] rested_q;
  logic [AddressBits-1:0] address_q;
  logic is_due;

  assign is_due       = rested_q >= interval_i && interval_i != '0 && words_i != '0;
  assign read_req_o   = state_q == Read;
  assign read_addr_o  = address_q;
  assign write_req_o  = state_q == Repair;
  assign write_addr_o = address_q;

  always_ff @(posedge clk_i) begin
    if (read_corrected_i) write_wdata_o <= read_rdata_i;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q   <= Rest;
      rested_q  <= 1;
      address_q <= '0;
    end else begin
      case (state_q)
        Rest: begin
          if (is_due) state_q <= Read;
          else if (rested_q < interval_i) rested_q <= rested_q + 1'b1;
        end
        Read:   if (read_gnt_i) state_q <= Await;
        Await:  if (read_rvalid_i) state_q <= state_e'(read_corrected_i ? Repair : Next);
        Repair: if (write_gnt_i) state_q <= Next;
        default: begin
          state_q   <= Rest;
          rested_q  <= 1;
          address_q <= address_q + 1'b1 == words_i ? '0 : address_q + 1'b1;
        end
      endcase
    end
  end

endmodule
