// A die's two engines that do arithmetic, each on a clock that stops while it is idle.
//
// The compute engine has the first six read ports and the first write port, and the tail the last.
`default_nettype none

module compute_subsystem import quadring_pkg::*; (
  input  wire                                    clk_i,
  input  wire                                    rst_ni,
  input  wire write_permit_t                     permit_i,
  input  wire engine_request_t                   compute_i,
  output engine_response_t                       compute_o,
  output compute_work_t                          work_o,
  input  wire engine_request_t                   tail_i,
  output engine_response_t                       tail_o,
  input  wire ram_request_t                      ram_i,
  output ram_response_t                          ram_o,
  output logic [6:0][$bits(read_request_t)-1:0]  reads_o,
  input  wire  [6:0]                             reads_granted_i,
  input  wire  [6:0][$bits(read_response_t)-1:0] words_i,
  output logic [1:0][$bits(write_request_t)-1:0] writes_o,
  input  wire  [1:0]                             writes_granted_i,
  output logic [1:0][$bits(lookup_request_t)-1:0] lookups_o,
  input  wire  [1:0]                             lookups_done_i,
  input  wire cursor_t                           cursor_i
);

  localparam int unsigned TailPort = 6;

  logic [TailPort:0] read_req, read_rvalid, read_lost;
  logic [TailPort:0][AddressBits-1:0] read_addr;
  logic [TailPort:0][WordBits-1:0] read_rdata;
  write_request_t compute_write, tail_write;
  lookup_request_t compute_lookup, tail_lookup;
  ram_response_t compute_rams, tail_rams;

  for (genvar port = 0; port <= TailPort; port++) begin : gen_port
    assign reads_o[port]                         = {read_req[port], read_addr[port]};
    assign {read_rvalid[port], read_rdata[port]} = words_i[port];
  end

  assign read_lost = read_req & ~reads_granted_i;
  assign writes_o  = {tail_write, compute_write};
  assign lookups_o = {tail_lookup, compute_lookup};
  assign ram_o     = compute_rams | tail_rams;

  logic compute_clk, compute_valid, compute_ready;
  logic [2:0] accesses_q;

  engine_clock u_compute_clock (
    .clk_i, .rst_ni, .clk_o(compute_clk), .gated_o(compute_o.gated),
    .shown_i(compute_i.shown), .offered_i(compute_i.offered), .ready_o(compute_o.ready),
    .issue_valid_o(compute_valid), .issue_ready_i(compute_ready), .done_i(compute_o.done),
    .accesses_i(read_req[TailPort-1:0] != '0)
  );

  compute_engine u_compute (
    .clk_i(compute_clk), .rst_ni, .permit_i, .refused_o(compute_o.bad_write),
    .head_valid_i(compute_i.shown), .head_uop_i(compute_i.uop), .head_frame_i(compute_i.frame),
    .issue_valid_i(compute_valid), .issue_ready_o(compute_ready), .done_o(compute_o.done),
    .lookup_valid_o(compute_lookup.valid), .lookup_request_o(compute_lookup.lookup),
    .lookup_done_i(lookups_done_i[0]), .lookup_cursor_i(cursor_i),
    .read_req_o(read_req[TailPort-1:0]), .read_addr_o(read_addr[TailPort-1:0]),
    .read_gnt_i(reads_granted_i[TailPort-1:0]),
    .read_rvalid_i(read_rvalid[TailPort-1:0]), .read_rdata_i(read_rdata[TailPort-1:0]),
    .write_req_o(compute_write.valid), .write_addr_o(compute_write.address),
    .write_wdata_o(compute_write.data), .write_gnt_i(writes_granted_i[0]),
    .beat_o(work_o.beat), .last_beat_o(work_o.last_beat), .ram_i, .ram_o(compute_rams)
  );

  // Icarus miscounts the ones of a concatenation that has no name.
  wire [TailPort:0] accesses = {writes_granted_i[0], reads_granted_i[TailPort-1:0]};

  always_ff @(posedge clk_i) accesses_q <= 3'($countones(accesses));

  assign work_o.accesses   = accesses_q;
  assign compute_o.moves   = reads_granted_i[0];
  assign compute_o.refused = |read_lost[TailPort-1:0] || compute_write.valid > writes_granted_i[0];
  assign compute_o.blocked = 1'b0;

  logic tail_clk, tail_valid, tail_ready;

  engine_clock u_tail_clock (
    .clk_i, .rst_ni, .clk_o(tail_clk), .gated_o(tail_o.gated),
    .shown_i(tail_i.shown), .offered_i(tail_i.offered), .ready_o(tail_o.ready),
    .issue_valid_o(tail_valid), .issue_ready_i(tail_ready), .done_i(tail_o.done), .accesses_i(1'b0)
  );

  tail_engine u_tail (
    .clk_i(tail_clk), .rst_ni, .permit_i, .refused_o(tail_o.bad_write),
    .head_uop_i(tail_i.uop), .head_frame_i(tail_i.frame),
    .issue_valid_i(tail_valid), .issue_ready_o(tail_ready), .done_o(tail_o.done),
    .lookup_valid_o(tail_lookup.valid), .lookup_request_o(tail_lookup.lookup),
    .lookup_done_i(lookups_done_i[1]), .lookup_cursor_i(cursor_i),
    .read_req_o(read_req[TailPort]), .read_addr_o(read_addr[TailPort]),
    .read_gnt_i(reads_granted_i[TailPort]),
    .read_rvalid_i(read_rvalid[TailPort]), .read_rdata_i(read_rdata[TailPort]),
    .write_req_o(tail_write.valid), .write_addr_o(tail_write.address),
    .write_wdata_o(tail_write.data), .write_gnt_i(writes_granted_i[1]), .ram_i, .ram_o(tail_rams)
  );

  assign tail_o.moves   = reads_granted_i[TailPort] || writes_granted_i[1];
  assign tail_o.refused = read_lost[TailPort] || tail_write.valid > writes_granted_i[1];
  assign tail_o.blocked = 1'b0;

endmodule
