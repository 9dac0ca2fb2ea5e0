// The host's AXI4-Lite port: passes each access to its target, and answers in the order of issue.
//
// The targets are the dies and, in lane `Dies`, the supervisor. It issues one access a cycle, with
// reads and writes taking turns, and keeps up to `Outstanding` in flight across all targets. Each
// answer has a place to wait, so a host that stalls its reads' answers can still write.
//
// An absent target answers DECERR. An unaligned address, a partial write and an access that the
// target refuses answer SLVERR. So does one that has waited `Patience` cycles: its target is then
// silent, and its accesses fail at once until it has answered, too late, all that it was given.
// Reset forgets the accesses in flight, so reset the targets' streams with it.
`default_nettype none

module host_axil_bridge import quadring_pkg::*; #(
  parameter int unsigned Dies        = DefaultDies,  // dies in the ring: 1, 2 or 4
  parameter int unsigned Outstanding = 32,           // accesses in flight; a power of two
  parameter int unsigned Patience    = AccessTimeout // cycles that a target may take to answer
) (
  input  wire                            clk_i,
  input  wire                            rst_ni,
  input  wire                            axil_awvalid_i,
  output logic                           axil_awready_o,
  input  wire [HostAddressBits-1:0]      axil_awaddr_i,
  input  wire                            axil_wvalid_i,
  output logic                           axil_wready_o,
  input  wire [31:0]                     axil_wdata_i,
  input  wire [3:0]                      axil_wstrb_i,
  output logic                           axil_bvalid_o,
  input  wire                            axil_bready_i,
  output logic [1:0]                     axil_bresp_o,
  input  wire                            axil_arvalid_i,
  output logic                           axil_arready_o,
  input  wire [HostAddressBits-1:0]      axil_araddr_i,
  output logic                           axil_rvalid_o,
  input  wire                            axil_rready_i,
  output logic [31:0]                    axil_rdata_o,
  output logic [1:0]                     axil_rresp_o,
  output logic [Dies:0]                  request_valid_o,
  input  wire [Dies:0]                   request_ready_i,
  output host_request_t                  request_o,
  input  wire [Dies:0]                   response_valid_i,
  output logic [Dies:0]                  response_ready_o,
  input  wire host_response_t [Dies:0]   response_i
);

  localparam logic [1:0] Okay = 2'b00, SlaveError = 2'b10, DecodeError = 2'b11;
  localparam int unsigned CountBits = $clog2(Outstanding) + 1;

  // An access in flight. Only one whose `verdict` is `Okay` went to its target.
  typedef struct packed {
    logic          write;
    logic [Dies:0] target;  // one-hot, or zero
    logic [1:0]    verdict;
  } ticket_t;

  // Each request channel has its own buffer, so address and data may come in either order.

  logic                       aw_valid, w_valid, ar_valid, w_whole, issue, write;
  logic [HostAddressBits-1:0] aw_address, ar_address, address;
  logic [31:0]                w_data;
  logic [1:0]                 unused_aw_level, unused_w_level, unused_ar_level;
  logic                       aw_room, w_room, ar_room;

  // This reset ends a little after the host's, which may by then be offering an access.
  assign {axil_awready_o, axil_wready_o, axil_arready_o} = {aw_room, w_room, ar_room} & {3{rst_ni}};

  stream_fifo #(.Width(HostAddressBits), .Depth(2)) u_aw (
    .clk_i,
    .rst_ni,
    .in_valid_i (axil_awvalid_i),
    .in_ready_o (aw_room),
    .in_data_i  (axil_awaddr_i),
    .out_valid_o(aw_valid),
    .out_ready_i(issue && write),
    .out_data_o (aw_address),
    .level_o    (unused_aw_level)
  );

  stream_fifo #(.Width(33), .Depth(2)) u_w (
    .clk_i,
    .rst_ni,
    .in_valid_i (axil_wvalid_i),
    .in_ready_o (w_room),
    .in_data_i  ({&axil_wstrb_i, axil_wdata_i}),
    .out_valid_o(w_valid),
    .out_ready_i(issue && write),
    .out_data_o ({w_whole, w_data}),
    .level_o    (unused_w_level)
  );

  stream_fifo #(.Width(HostAddressBits), .Depth(2)) u_ar (
    .clk_i,
    .rst_ni,
    .in_valid_i (axil_arvalid_i),
    .in_ready_o (ar_room),
    .in_data_i  (axil_araddr_i),
    .out_valid_o(ar_valid),
    .out_ready_i(issue && !write),
    .out_data_o (ar_address),
    .level_o    (unused_ar_level)
  );

  // Issue.

  ticket_t              ticket;
  logic                 may_read, wrote_last_q, ticket_room, request_room, malformed;
  logic [DieBits:0]     page;
  logic [Dies:0]        target, requested_q, silent_q, recovered;
  logic [CountBits-1:0] reads_q, writes_q;  // issued, and not yet taken by the host
  logic                 read_taken, write_taken;

  assign read_taken      = axil_rvalid_o && axil_rready_i;
  assign write_taken     = axil_bvalid_o && axil_bready_i;
  assign request_valid_o = requested_q & ~silent_q;

  assign may_read     = ar_valid && !reads_q[CountBits-1];
  assign write        = aw_valid && w_valid && !writes_q[CountBits-1]
                     && !(may_read && wrote_last_q);
  assign request_room = (request_valid_o & ~request_ready_i) == '0;
  assign issue        = (write || may_read) && ticket_room && request_room && recovered == '0;
  assign address      = write ? aw_address : ar_address;
  assign malformed    = address[1:0] != '0 || (write && !w_whole);
  assign page         = address[HostAddressBits-1:RegisterAddressBits];
  assign target       = {32'(page) == MaxDies, Dies'(1) << page};

  assign ticket.write   = write;
  assign ticket.target  = malformed ? '0 : target;
  assign ticket.verdict = target == '0 ? DecodeError : malformed ? SlaveError : Okay;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {requested_q, wrote_last_q, reads_q, writes_q} <= '0;
    end else begin
      if (issue) {requested_q, wrote_last_q} <= {ticket.target, write};
      else if (request_room) requested_q <= '0;
      reads_q  <= reads_q + CountBits'(issue && !write) - CountBits'(read_taken);
      writes_q <= writes_q + CountBits'(issue && write) - CountBits'(write_taken);
    end
  end

  always_ff @(posedge clk_i) begin
    if (issue) begin
      request_o.write  <= write;
      request_o.offset <= address[RegisterAddressBits-1:0];
      request_o.data   <= write ? w_data : '0;
    end
  end

  // Answer.

  ticket_t              oldest;
  host_response_t       response;
  logic                 oldest_valid, answer, b_room, b_valid, r_room, r_valid;
  logic [Dies:0]        awaited;
  logic [1:0]           verdict;
  logic [CountBits-1:0] unused_tickets, unused_b_level, unused_r_level;

  stream_fifo #(.Width($bits(ticket)), .Depth(Outstanding)) u_tickets (
    .clk_i,
    .rst_ni,
    .in_valid_i (issue),
    .in_ready_o (ticket_room),
    .in_data_i  (ticket),
    .out_valid_o(oldest_valid),
    .out_ready_i(answer),
    .out_data_o (oldest),
    .level_o    (unused_tickets)
  );

  assign awaited          = oldest_valid ? oldest.target & ~silent_q : '0;
  assign answer           = oldest_valid && (awaited & ~response_valid_i) == '0;
  assign response_ready_o = awaited | silent_q;
  assign verdict          = response.error || |(oldest.target & silent_q) ? SlaveError
                                                                          : oldest.verdict;

  always_comb begin
    response = '0;
    for (int lane = 0; lane <= Dies; lane++) begin
      if (awaited[lane]) response = response_i[lane];
    end
  end

  stream_fifo #(.Width(2), .Depth(Outstanding)) u_b (
    .clk_i,
    .rst_ni,
    .in_valid_i (answer && oldest.write),
    .in_ready_o (b_room),
    .in_data_i  (verdict),
    .out_valid_o(b_valid),
    .out_ready_i(axil_bready_i),
    .out_data_o (axil_bresp_o),
    .level_o    (unused_b_level)
  );

  stream_fifo #(.Width(34), .Depth(Outstanding)) u_r (
    .clk_i,
    .rst_ni,
    .in_valid_i (answer && !oldest.write),
    .in_ready_o (r_room),
    .in_data_i  ({verdict, response.data}),
    .out_valid_o(r_valid),
    .out_ready_i(axil_rready_i),
    .out_data_o ({axil_rresp_o, axil_rdata_o}),
    .level_o    (unused_r_level)
  );

  // The FIFOs reset synchronously, and AXI wants these low at once.
  assign axil_bvalid_o = b_valid && rst_ni;
  assign axil_rvalid_o = r_valid && rst_ni;

  quadring_assert u_assert_answer_has_room (
    .clk_i, .rst_ni, .holds_i(!answer || (oldest.write && b_room) || (!oldest.write && r_room))
  );

  // Silence. A target is heard again only when no ticket is left that was failed on its behalf.

  logic [$clog2(Patience+1)-1:0] waited_q;

  for (genvar lane = 0; lane <= Dies; lane++) begin : gen_lane
    logic [CountBits-1:0] owed_q;

    assign recovered[lane] = silent_q[lane] && owed_q == '0 && request_ready_i[lane];

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) owed_q <= '0;
      else owed_q <= owed_q + CountBits'(request_valid_o[lane] && request_ready_i[lane])
                            - CountBits'(response_valid_i[lane] && response_ready_o[lane]);
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {waited_q, silent_q} <= '0;
    end else if (!oldest_valid) begin
      silent_q <= silent_q & ~recovered;
    end else if (answer) begin
      waited_q <= '0;
    end else if (32'(waited_q) == Patience) begin
      silent_q <= silent_q | awaited;
    end else begin
      waited_q <= waited_q + 1'b1;
    end
  end

endmodule
