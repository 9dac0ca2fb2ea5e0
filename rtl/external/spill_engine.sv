// The write half of the AXI4 manager: it copies bursts from the SRAM into the external memory.
//
// Up to `BurstsInFlight` are open, of any UOPs. `done_o` pulses two cycles after the response to a
// `last` burst. A response with an error raises `error_o`, and the engine halts until `abort_i`.
//
// `rst_ni` is the bus's own reset. `abort_i` is not: the open bursts get their remaining beats,
// with no strobes, and no burst starts until they have all been answered. An abort must outlast the
// SRAM's reads in flight. AXI's outputs depend on no input, and BREADY is always high.
`default_nettype none

module spill_engine import quadring_pkg::*; (
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    abort_i,
  input  wire                    in_valid_i,
  output logic                   in_ready_o,
  input  wire burst_t            in_burst_i,
  output logic                   done_o,
  output logic                   error_o,
  output logic                   busy_o,   // a burst is open
  output logic                   waits_o,  // and the memory neither takes a beat nor answers
  output logic                   sram_req_o,
  output logic [AddressBits-1:0] sram_addr_o,
  input  wire                    sram_gnt_i,
  input  wire                    sram_rvalid_i,
  input  wire  [WordBits-1:0]    sram_rdata_i,
  output logic                   axi_awvalid_o,
  input  wire                    axi_awready_i,
  output logic [31:0]            axi_awaddr_o,
  output logic [7:0]             axi_awlen_o,
  output logic                   axi_wvalid_o,
  input  wire                    axi_wready_i,
  output logic [WordBits-1:0]    axi_wdata_o,
  output logic [WordBits/8-1:0]  axi_wstrb_o,
  output logic                   axi_wlast_o,
  input  wire                    axi_bvalid_i,
  input  wire  [1:0]             axi_bresp_i
);

  logic draining_q, halted, starts, may_read, may_send, may_open;

  assign halted     = abort_i || draining_q || error_o;
  assign in_ready_o = may_read && may_send && may_open && !axi_awvalid_o && !halted;
  assign starts     = in_valid_i && in_ready_o;

  always_ff @(posedge clk_i) begin
    if (starts) begin
      axi_awaddr_o <= {in_burst_i.external, 4'b0};
      axi_awlen_o  <= 8'(in_burst_i.length);
    end
  end

  // Reading the SRAM. A halt forgets these reads.

  logic [AddressBits-1:0] first_address;
  logic [BurstBits-1:0] read_length, read_q;
  logic [WordBits-1:0] word;
  logic reads_rst_n, has_reads, reads, read_ready, word_valid, sends;

  assign reads_rst_n = rst_ni && !halted;
  assign reads       = has_reads && read_ready;

  /* verilator lint_off PINCONNECTEMPTY */
  stream_fifo #(.Width(BurstBits + AddressBits), .Depth(2)) u_unread (
    .clk_i, .rst_ni(reads_rst_n), .in_valid_i(starts), .in_ready_o(may_read),
    .in_data_i({in_burst_i.length, in_burst_i.sram}),
    .out_valid_o(has_reads), .out_ready_i(reads && read_q == read_length),
    .out_data_o({read_length, first_address}), .level_o()
  );

  sram_read_stream u_reads (
    .clk_i, .rst_ni(reads_rst_n), .in_valid_i(has_reads), .in_ready_o(read_ready),
    .in_address_i(first_address + AddressBits'(read_q)), .in_skip_i(1'b0), .in_tag_i(1'b0),
    .sram_req_o, .sram_addr_o, .sram_gnt_i, .sram_rvalid_i, .sram_rdata_i,
    .out_valid_o(word_valid), .out_ready_i(sends), .out_data_o(word), .out_tag_o()
  );

  always_ff @(posedge clk_i) begin
    if (!reads_rst_n) read_q <= '0;
    else if (reads) read_q <= read_q == read_length ? '0 : read_q + 1'b1;
  end

  // Sending beats.

  logic [BurstBits-1:0] length, beat_q;
  logic owes_beats;

  stream_fifo #(.Width(BurstBits), .Depth(4)) u_unsent (
    .clk_i, .rst_ni, .in_valid_i(starts), .in_ready_o(may_send), .in_data_i(in_burst_i.length),
    .out_valid_o(owes_beats), .out_ready_i(sends && beat_q == length), .out_data_o(length),
    .level_o()
  );

  assign sends = owes_beats && (word_valid || halted) && (!axi_wvalid_o || axi_wready_i);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {axi_awvalid_o, axi_wvalid_o} <= '0;
    end else begin
      axi_awvalid_o <= starts || (axi_awvalid_o && !axi_awready_i);
      axi_wvalid_o  <= sends || (axi_wvalid_o && !axi_wready_i);
    end
  end

  always_ff @(posedge clk_i) begin
    if (sends) begin
      axi_wdata_o <= halted ? '0 : word;
      axi_wstrb_o <= {WordBits / 8{!halted}};
      axi_wlast_o <= beat_q == length;
    end
  end

  // Responses.

  logic answered_q, failed_q, ends_uop;

  stream_fifo #(.Width(1), .Depth(BurstsInFlight)) u_unanswered (
    .clk_i, .rst_ni, .in_valid_i(starts), .in_ready_o(may_open), .in_data_i(in_burst_i.last),
    .out_valid_o(busy_o), .out_ready_i(answered_q), .out_data_o(ends_uop), .level_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  // With beats owed and none on offer, it is the SRAM that holds things up.
  assign waits_o = busy_o && !answered_q && (axi_wvalid_o ? !axi_wready_i : !owes_beats);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {beat_q, answered_q, failed_q, draining_q, error_o, done_o} <= '0;
    end else begin
      if (sends) beat_q <= beat_q == length ? '0 : beat_q + 1'b1;
      answered_q <= axi_bvalid_i;
      failed_q   <= axi_bvalid_i && axi_bresp_i != '0;
      draining_q <= busy_o && (abort_i || draining_q);
      error_o    <= !abort_i && (error_o || (failed_q && !draining_q));
      done_o     <= answered_q && !failed_q && !halted && ends_uop;
    end
  end

  quadring_assert u_assert_response_is_owed (.clk_i, .rst_ni, .holds_i(!answered_q || busy_o));

endmodule
