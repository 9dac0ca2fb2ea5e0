// A die's AXI4 port to external memory, with the engines of the fetch and spill queues.
//
// Each engine has a clock that stops while it is idle. An abort takes their UOPs away at once, but
// `status_o.busy` stays high until every open burst has ended as AXI requires. A memory that keeps
// either engine waiting for `settings_i.timeout` cycles in a row is reported, and still waited for.
`default_nettype none

module external_subsystem import quadring_pkg::*; (
  input  wire                     clk_i,
  input  wire                     rst_ni,
  input  wire                     engines_rst_ni,  // low only while `permit_i.aborted` is high
  input  wire write_permit_t      permit_i,
  input  wire external_settings_t settings_i,
  output external_status_t        status_o,
  input  wire engine_request_t    fetch_i,
  output engine_response_t        fetch_o,
  input  wire engine_request_t    spill_i,
  output engine_response_t        spill_o,
  output write_request_t          write_o,
  input  wire                     write_granted_i,
  output read_request_t           read_o,
  input  wire                     read_granted_i,
  input  wire read_response_t     word_i,
  output axi_request_t            axi_o,
  input  wire axi_response_t      axi_i
);

  localparam int unsigned Fetch = 0, Spill = 1;

  logic [1:0] clk, burst_valid, burst_ready, done, busy, waits, walks, bad_external, overdue;
  logic [1:0] wants_sram, granted;
  logic [1:0][$bits(burst_t)-1:0] bursts;
  logic [1:0][$bits(engine_response_t)-1:0] responses;

  assign wants_sram         = {read_o.valid, write_o.valid};
  assign granted            = {read_granted_i, write_granted_i};
  assign {spill_o, fetch_o} = responses;

  for (genvar way = Fetch; way <= Spill; way++) begin : gen_way
    engine_request_t request;
    engine_response_t response;
    burst_bounds_t bounds;
    logic job_valid, job_ready, overdue_q;
    logic [$bits(settings_i.timeout)-1:0] waited_q;

    assign request        = way == Fetch ? fetch_i : spill_i;
    assign responses[way] = response;

    // Each memory's constants may be read, and not written.
    assign bounds.sram_first     = way == Fetch ? permit_i.first : '0;
    assign bounds.sram_limit     = permit_i.limit;
    assign bounds.external_first = way == Spill ? settings_i.constants : '0;
    assign bounds.external_limit = settings_i.words;
    assign bounds.base_page      = settings_i.base_page;

    engine_clock u_clock (
      .clk_i, .rst_ni(engines_rst_ni), .clk_o(clk[way]), .gated_o(response.gated),
      .shown_i(request.shown), .offered_i(request.offered), .ready_o(response.ready),
      .issue_valid_o(job_valid), .issue_ready_i(job_ready), .done_i(done[way]),
      .accesses_i(busy[way])
    );

    burst_walker u_walker (
      .clk_i(clk[way]), .rst_ni(!permit_i.aborted), .bounds_i(bounds),
      .job_valid_i(job_valid), .job_ready_o(job_ready),
      .job_i(request.uop.body[$bits(external_body_t)-1:0]),
      .out_valid_o(burst_valid[way]), .out_ready_i(burst_ready[way]), .out_burst_o(bursts[way]),
      .bad_sram_o(response.bad_write), .bad_external_o(bad_external[way])
    );

    assign walks[way]       = !job_ready;
    assign overdue[way]     = overdue_q;
    assign response.done    = done[way];
    assign response.moves   = granted[way];
    assign response.refused = wants_sram[way] && !granted[way];
    assign response.blocked = waits[way];

    always_ff @(posedge clk[way]) begin
      if (permit_i.aborted || !waits[way]) begin
        waited_q  <= $bits(waited_q)'(1);
        overdue_q <= 1'b0;
      end else begin
        waited_q  <= waited_q + 1'b1;
        overdue_q <= settings_i.timeout != '0 && waited_q >= settings_i.timeout;
      end
    end

    wire unused_fields = ^request;
  end

  fetch_engine u_fetches (
    .clk_i(clk[Fetch]), .rst_ni, .abort_i(permit_i.aborted),
    .in_valid_i(burst_valid[Fetch]), .in_ready_o(burst_ready[Fetch]), .in_burst_i(bursts[Fetch]),
    .done_o(done[Fetch]), .error_o(status_o.read_error), .busy_o(busy[Fetch]),
    .waits_o(waits[Fetch]),
    .sram_req_o(write_o.valid), .sram_addr_o(write_o.address), .sram_wdata_o(write_o.data),
    .sram_gnt_i(write_granted_i),
    .axi_arvalid_o(axi_o.arvalid), .axi_arready_i(axi_i.arready), .axi_araddr_o(axi_o.araddr),
    .axi_arlen_o(axi_o.arlen), .axi_rvalid_i(axi_i.rvalid), .axi_rready_o(axi_o.rready),
    .axi_rdata_i(axi_i.rdata), .axi_rresp_i(axi_i.rresp), .axi_rlast_i(axi_i.rlast)
  );

  spill_engine u_spills (
    .clk_i(clk[Spill]), .rst_ni, .abort_i(permit_i.aborted),
    .in_valid_i(burst_valid[Spill]), .in_ready_o(burst_ready[Spill]), .in_burst_i(bursts[Spill]),
    .done_o(done[Spill]), .error_o(status_o.write_error), .busy_o(busy[Spill]),
    .waits_o(waits[Spill]),
    .sram_req_o(read_o.valid), .sram_addr_o(read_o.address), .sram_gnt_i(read_granted_i),
    .sram_rvalid_i(word_i.valid), .sram_rdata_i(word_i.data),
    .axi_awvalid_o(axi_o.awvalid), .axi_awready_i(axi_i.awready), .axi_awaddr_o(axi_o.awaddr),
    .axi_awlen_o(axi_o.awlen), .axi_wvalid_o(axi_o.wvalid), .axi_wready_i(axi_i.wready),
    .axi_wdata_o(axi_o.wdata), .axi_wstrb_o(axi_o.wstrb), .axi_wlast_o(axi_o.wlast),
    .axi_bvalid_i(axi_i.bvalid), .axi_bresp_i(axi_i.bresp)
  );

  assign status_o.busy        = |{busy, walks};
  assign status_o.timed_out   = |overdue;
  assign status_o.bad_address = |bad_external;

endmodule
