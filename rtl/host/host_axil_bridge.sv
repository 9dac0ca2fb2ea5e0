// The host's AXI4-Lite port: passes each access to its target, and answers in the order of issue.
//
// The targets are the dies and, in lane `Dies`, the supervisor. It issues one access a cycle, with
// reads and writes taking turns, and keeps up to `Outstanding` in flight across all targets. An
// absent target answers DECERR. An unaligned address, a partial write and an access that the target
// refuses answer SLVERR. No AXI output depends on an input in the same cycle. Reset forgets the
// accesses in flight, so reset the targets' streams with it.
`default_nettype none

module host_axil_bridge import quadring_pkg::*; #(
  parameter int unsigned Dies        = DefaultDies,  // dies in the ring: 1, 2 or 4
  parameter int unsigned Outstanding = 16            // accesses in flight; a power of two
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

  ticket_t          ticket;
  logic             wrote_last_q, ticket_room, request_room, malformed;
  logic [DieBits:0] page;
  logic [Dies:0]    target;

  assign write        = aw_valid && w_valid && !(ar_valid && wrote_last_q);
  assign request_room = (request_valid_o & ~request_ready_i) == '0;
  assign issue        = (write || ar_valid) && ticket_room && request_room;
  assign address      = write ? aw_address : ar_address;
  assign malformed    = address[1:0] != '0 || (write && !w_whole);
  assign page         = address[HostAddressBits-1:RegisterAddressBits];
  assign target       = {32'(page) == MaxDies, Dies'(1) << page};

  assign ticket.write   = write;
  assign ticket.target  = malformed ? '0 : target;
  assign ticket.verdict = target == '0 ? DecodeError : malformed ? SlaveError : Okay;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      request_valid_o <= '0;
      wrote_last_q    <= 1'b0;
    end else if (issue) begin
      request_valid_o <= ticket.target;
      wrote_last_q    <= write;
    end else if (request_room) begin
      request_valid_o <= '0;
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

  ticket_t                      oldest;
  host_response_t               response;
  logic                         oldest_valid, sent, answer_room, answer;
  logic [Dies:0]                awaited;
  logic [1:0]                   verdict;
  logic [$clog2(Outstanding):0] unused_tickets;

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

  assign sent             = oldest.verdict == Okay;
  assign awaited          = oldest_valid ? oldest.target : '0;
  assign answer_room      = oldest_valid && (oldest.write ? !axil_bvalid_o || axil_bready_i
                                                          : !axil_rvalid_o || axil_rready_i);
  assign answer           = answer_room && (awaited & ~response_valid_i) == '0;
  assign response_ready_o = answer_room ? awaited : '0;
  assign verdict          = sent && response.error ? SlaveError : oldest.verdict;

  always_comb begin
    response = '0;
    for (int lane = 0; lane <= Dies; lane++) begin
      if (awaited[lane]) response = response_i[lane];
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      axil_bvalid_o <= 1'b0;
      axil_rvalid_o <= 1'b0;
    end else begin
      axil_bvalid_o <= (answer && oldest.write) || (axil_bvalid_o && !axil_bready_i);
      axil_rvalid_o <= (answer && !oldest.write) || (axil_rvalid_o && !axil_rready_i);
    end
  end

  always_ff @(posedge clk_i) begin
    if (answer && oldest.write) axil_bresp_o <= verdict;
    if (answer && !oldest.write) begin
      axil_rresp_o <= verdict;
      axil_rdata_o <= response.data;
    end
  end

endmodule
