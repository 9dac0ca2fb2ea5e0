// Turns a stream of addresses into a stream of words, which an SRAM read port cannot stall.
//
// A read starts only when its word has a place to land. Each address carries a tag that comes out
// beside its word. A skipped address uses no SRAM cycle, keeps its turn, and yields zeros.
`default_nettype none

module sram_read_stream
  import quadring_pkg::*;
#(
  parameter int unsigned TagWidth = 1  // bits that travel with each word
) (
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    in_valid_i,
  output logic                   in_ready_o,
  input  wire  [AddressBits-1:0] in_address_i,
  input  wire                    in_skip_i,
  input  wire  [TagWidth-1:0]    in_tag_i,
  output logic                   sram_req_o,
  output logic [AddressBits-1:0] sram_addr_o,
  input  wire                    sram_gnt_i,
  input  wire                    sram_rvalid_i,
  input  wire  [WordBits-1:0]    sram_rdata_i,
  output logic                   out_valid_o,
  input  wire                    out_ready_i,
  output logic [WordBits-1:0]    out_data_o,
  output logic [TagWidth-1:0]    out_tag_o
);

  // Enough for one word a cycle through the SRAM and both FIFOs.
  localparam int unsigned InFlight = 2 ** $clog2(SramReadLatency + 2);

  logic room, tag_valid, word_valid, word_fits, skipped, pop;
  logic [WordBits-1:0] word;

  assign sram_req_o  = in_valid_i && room && !in_skip_i;
  assign sram_addr_o = in_address_i;
  assign in_ready_o  = room && (in_skip_i || sram_gnt_i);
  assign out_valid_o = tag_valid && (skipped || word_valid);
  assign out_data_o  = skipped ? '0 : word;
  assign pop         = out_valid_o && out_ready_i;

  /* verilator lint_off PINCONNECTEMPTY */
  stream_fifo #(.Width(TagWidth + 1), .Depth(InFlight)) tags (
    .clk_i, .rst_ni,
    .in_valid_i(in_valid_i && in_ready_o), .in_ready_o(room), .in_data_i({in_skip_i, in_tag_i}),
    .out_valid_o(tag_valid), .out_ready_i(pop), .out_data_o({skipped, out_tag_o}), .level_o()
  );

  stream_fifo #(.Width(WordBits), .Depth(InFlight)) landed (
    .clk_i, .rst_ni,
    .in_valid_i(sram_rvalid_i), .in_ready_o(word_fits), .in_data_i(sram_rdata_i),
    .out_valid_o(word_valid), .out_ready_i(pop && !skipped), .out_data_o(word), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  quadring_assert u_assert_word_fits (.clk_i, .rst_ni, .holds_i(!sram_rvalid_i || word_fits));

endmodule
