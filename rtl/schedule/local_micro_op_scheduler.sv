// Decides when each UOP is safe to run: the UOP RAM, the sync counters, and a queue per engine.
//
// The queues take turns at the UOP RAM and the counters. A counter is raised by a completed UOP or
// by a packet. Reset clears the counters and keeps the UOPs, which may be loaded during it; nothing
// is fetched before `ready_o`. A damaged UOP or counter shows on `ram_o` no later than the first
// cycle in which it could let a UOP issue.
`default_nettype none

module local_micro_op_scheduler
  import quadring_pkg::*;
#(
  parameter  int unsigned UopDepth     = 64,  // UOPs, of all queues together
  parameter  int unsigned SyncCounters = 16,  // 2 to 256
  parameter  int unsigned Engines      = Queues,  // the queues from this one on are not built
  localparam int unsigned IndexBits    = $clog2(UopDepth)
) (
  input  wire                                         clk_i,
  input  wire                                         rst_ni,
  output logic                                        ready_o,
  input  wire                                         load_valid_i,
  input  wire  [IndexBits-1:0]                        load_index_i,
  input  wire uop_t                                   load_uop_i,
  input  wire  [Queues-1:0][$bits(queue_range_t)-1:0] ranges_i,
  output logic [Queues-1:0]                           fetched_o,  // one-hot: whose UOP the next is
  output uop_t                                        fetched_uop_o,
  output logic [Queues-1:0]                           head_valid_o,
  output logic [Queues-1:0][$bits(uop_t)-1:0]         head_uop_o,
  output logic [Queues-1:0][FrameBits-1:0]            head_frame_o,
  output logic [Queues-1:0]                           issue_valid_o,
  input  wire  [Queues-1:0]                           issue_ready_i,
  input  wire  [Queues-1:0]                           done_i,
  input  wire                                         remote_valid_i,
  output logic                                        remote_ready_o,
  input  wire sync_update_t                           remote_update_i,
  input  wire ram_request_t                           ram_i,
  output ram_response_t                               ram_o
);

  localparam int unsigned SelectBits = $clog2(SyncCounters);

  logic [Queues-1:0] fetch_req, fetch_gnt, poll_req, poll_gnt;
  logic [UopAddressBits-1:0] fetch_addrs[Queues], fetch_addr;
  logic [CounterBits-1:0] poll_counters[Queues], poll_counter;
  // The link is one more source of updates, after the queues.
  logic [Queues:0] update_valid, update_ready;
  logic [Queues:0][$bits(sync_update_t)-1:0] updates;
  sync_update_t update;
  logic write;
  stamp_t polled;
  ram_response_t uops_ram, counters_ram;

  assign update_valid[Queues] = remote_valid_i && ready_o;
  assign updates[Queues]      = remote_update_i;
  assign remote_ready_o       = update_ready[Queues];

  for (genvar queue = Engines; queue < Queues; queue++) begin : gen_absent
    assign {fetch_req[queue], fetch_addrs[queue], poll_req[queue], poll_counters[queue]} = '0;
    assign {head_valid_o[queue], head_uop_o[queue], head_frame_o[queue]}                 = '0;
    assign {issue_valid_o[queue], update_valid[queue], updates[queue]}                   = '0;

    wire unused_inputs = ^{ranges_i[queue], issue_ready_i[queue], done_i[queue],
                           update_ready[queue]};
  end

  for (genvar queue = 0; queue < Engines; queue++) begin : gen_queue
    uop_queue uops (
      .clk_i, .rst_ni,
      .range_i(ranges_i[queue]),
      .fetch_req_o(fetch_req[queue]), .fetch_addr_o(fetch_addrs[queue]),
      .fetch_gnt_i(fetch_gnt[queue]), .fetch_uop_i(fetched_uop_o),
      .poll_req_o(poll_req[queue]), .poll_counter_o(poll_counters[queue]),
      .poll_gnt_i(poll_gnt[queue]), .poll_stamp_i(polled), .counters_changed_i(write),
      .head_valid_o(head_valid_o[queue]), .head_uop_o(head_uop_o[queue]),
      .head_frame_o(head_frame_o[queue]),
      .issue_valid_o(issue_valid_o[queue]), .issue_ready_i(issue_ready_i[queue]),
      .done_i(done_i[queue]),
      .signal_valid_o(update_valid[queue]), .signal_ready_i(update_ready[queue]),
      .signal_update_o(updates[queue])
    );
  end

  round_robin_arbiter #(.Requesters(Queues)) fetch_arbiter (
    .clk_i, .rst_ni, .request_i(fetch_req & {Queues{ready_o}}), .accept_i(1'b1), .grant_o(fetch_gnt)
  );
  round_robin_arbiter #(.Requesters(Queues)) poll_arbiter (
    .clk_i, .rst_ni, .request_i(poll_req), .accept_i(1'b1), .grant_o(poll_gnt)
  );
  frame_event_arbiter #(.Sources(Queues + 1), .Width($bits(sync_update_t))) update_arbiter (
    .clk_i, .rst_ni, .in_valid_i(update_valid), .in_ready_o(update_ready), .in_event_i(updates),
    .out_valid_o(write), .out_event_o(update)
  );

  always_comb begin
    fetch_addr   = '0;
    poll_counter = '0;
    for (int queue = 0; queue < Queues; queue++) begin
      if (fetch_gnt[queue]) fetch_addr = fetch_addrs[queue];
      if (poll_gnt[queue]) poll_counter = poll_counters[queue];
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) fetched_o <= '0;
    else fetched_o <= fetch_gnt;
  end

  assign ram_o = uops_ram | counters_ram;

  parity_ram #(.Width($bits(uop_t)), .Depth(UopDepth), .Id(RamUop)) u_uops (
    .clk_i, .ram_i, .ram_o(uops_ram), .check_i(1'b1),
    .write_i(load_valid_i), .write_addr_i(load_index_i), .write_data_i(load_uop_i),
    .read_i(ready_o && |fetch_req), .read_addr_i(IndexBits'(fetch_addr)),
    .read_data_o(fetched_uop_o)
  );

  cleared_ram #(.Width($bits(stamp_t)), .Depth(SyncCounters), .Id(RamSyncCounters)) u_counters (
    .clk_i, .rst_ni, .ready_o, .ram_i, .ram_o(counters_ram),
    .write_i(write), .write_addr_i(SelectBits'(update.counter)), .write_data_i(update.stamp),
    .read_i(|poll_req), .read_addr_i(SelectBits'(poll_counter)), .read_data_o(polled)
  );

  // The encodings allow larger memories than the parameters may build.
  wire unused_high_bits = ^{fetch_addr, poll_counter, update.counter};

endmodule
