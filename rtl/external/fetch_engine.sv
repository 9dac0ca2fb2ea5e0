// The read half of the AXI4 manager: it copies bursts from the external memory into the SRAM.
//
// Up to `BurstsInFlight` are open, of any UOPs. `done_o` pulses in the cycle after the write of a
// `last` burst's final word is granted. A beat with an error, or with a wrong RLAST, is not
// written. It raises `error_o`, and the engine halts until `abort_i`.
//
// `rst_ni` is the bus's own reset. `abort_i` is not: the open bursts' beats are still taken, and
// thrown away, and no burst starts until they all have been. AXI's outputs depend on no input.
`default_nettype none

module fetch_engine import quadring_pkg::*; (
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    abort_i,
  input  wire                    in_valid_i,
  output logic                   in_ready_o,
  input  wire burst_t            in_burst_i,
  output logic                   done_o,
  output logic                   error_o,
  output logic                   busy_o,   // a burst is open
  output logic                   waits_o,  // and the memory has given none of its words
  output logic                   sram_req_o,
  output logic [AddressBits-1:0] sram_addr_o,
  output logic [WordBits-1:0]    sram_wdata_o,
  input  wire                    sram_gnt_i,
  output logic                   axi_arvalid_o,
  input  wire                    axi_arready_i,
  output logic [31:0]            axi_araddr_o,
  output logic [7:0]             axi_arlen_o,
  input  wire                    axi_rvalid_i,
  output logic                   axi_rready_o,
  input  wire  [WordBits-1:0]    axi_rdata_i,
  input  wire  [1:0]             axi_rresp_i,
  input  wire                    axi_rlast_i
);

  logic [AddressBits-1:0] first_address;
  logic [BurstBits-1:0] length, beat_q;
  logic draining_q, halted, has_room, starts, ends_uop, ends_burst;
  logic beat_valid, beat_failed, beat_last, is_bad, takes_beat;

  assign halted     = abort_i || draining_q || error_o;
  assign in_ready_o = has_room && !axi_arvalid_o && !halted;
  assign starts     = in_valid_i && in_ready_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) axi_arvalid_o <= 1'b0;
    else axi_arvalid_o <= starts || (axi_arvalid_o && !axi_arready_i);
  end

  always_ff @(posedge clk_i) begin
    if (starts) begin
      axi_araddr_o <= {in_burst_i.external, 4'b0};
      axi_arlen_o  <= 8'(in_burst_i.length);
    end
  end

  /* verilator lint_off PINCONNECTEMPTY */
  stream_fifo #(.Width(1 + BurstBits + AddressBits), .Depth(BurstsInFlight)) u_open_bursts (
    .clk_i, .rst_ni, .in_valid_i(starts), .in_ready_o(has_room),
    .in_data_i({in_burst_i.last, in_burst_i.length, in_burst_i.sram}),
    .out_valid_o(busy_o), .out_ready_i(takes_beat && ends_burst),
    .out_data_o({ends_uop, length, first_address}), .level_o()
  );

  // It keeps the SRAM's grant away from RREADY.
  stream_fifo #(.Width(2 + WordBits), .Depth(2)) u_beats (
    .clk_i, .rst_ni, .in_valid_i(axi_rvalid_i), .in_ready_o(axi_rready_o),
    .in_data_i({axi_rresp_i != '0, axi_rlast_i, axi_rdata_i}),
    .out_valid_o(beat_valid), .out_ready_i(takes_beat),
    .out_data_o({beat_failed, beat_last, sram_wdata_o}), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  assign ends_burst  = beat_q == length;
  assign is_bad      = beat_failed || beat_last != ends_burst;
  assign sram_req_o  = beat_valid && !halted && !is_bad;
  assign sram_addr_o = first_address + AddressBits'(beat_q);
  assign takes_beat  = beat_valid && (halted || (sram_req_o && sram_gnt_i));
  assign waits_o     = busy_o && !beat_valid;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {beat_q, draining_q, error_o, done_o} <= '0;
    end else begin
      if (takes_beat) beat_q <= ends_burst ? '0 : beat_q + 1'b1;
      draining_q <= busy_o && (abort_i || draining_q);
      error_o    <= !abort_i && (error_o || (beat_valid && is_bad && !draining_q));
      done_o     <= takes_beat && !halted && ends_burst && ends_uop;
    end
  end

  quadring_assert u_assert_beat_was_asked_for (.clk_i, .rst_ni, .holds_i(!beat_valid || busy_o));

endmodule
