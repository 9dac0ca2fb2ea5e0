// No UOP issues before its waits are met, whatever is loaded and whoever raises the counters.
//
// A wait is met once its counter, as the RAM holds it, has reached the wait's step and frame at
// some time since the UOP was fetched. Every queue is followed.
`default_nettype none

module waits_proof import quadring_pkg::*; (
  input wire                                        clk_i,
  input wire                                        load_valid_i, load_index_i, remote_valid_i,
  input wire uop_t                                  load_uop_i,
  input wire [Queues-1:0][$bits(queue_range_t)-1:0] ranges_i,
  input wire [Queues-1:0]                           issue_ready_i, done_i,
  input wire sync_update_t                          remote_update_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i, .rst_no(rst_ni));

  localparam logic [2:0] Receive = 1, Compare = 3, Sleep = 4, Safe = 5;

  logic [Queues-1:0] issue_valid_o;
  logic [Queues-1:0][$bits(uop_t)-1:0] head_uop_o;
  logic [Queues-1:0][FrameBits-1:0] head_frame_o;

  local_micro_op_scheduler #(.UopDepth(2), .SyncCounters(2)) dut (
    .*, .ready_o(), .fetched_o(), .fetched_uop_o(), .head_valid_o(), .remote_ready_o(),
    .ram_i('0), .ram_o()
  );

`ifdef COVERING
  // The solver finds a trace much sooner if only the first queue runs.
  always_comb assume (ranges_i == $bits(ranges_i)'(1) << UopAddressBits && done_i == '0);
`endif

  function automatic logic has_reached(sync_wait_t wanted, logic [FrameBits-1:0] frame);
    stamp_t counter, goal;
    counter    = stamp_t'(dut.u_counters.u_ram.u_ram.words[wanted.counter[0]]);
    goal.frame = frame - FrameBits'(wanted.frames_back);
    goal.step  = wanted.step;
    return $signed(counter - goal) >= 0;
  endfunction

  for (genvar queue = 0; queue < Queues; queue++) begin : gen_queue
    uop_t uop;
    logic [1:0] waits, met_q, unmet;
    logic [2:0] state;

    assign uop   = head_uop_o[queue];
    assign waits = {uop.wait1.enable, uop.wait0.enable};
    assign state = dut.gen_queue[queue].uops.state_q;
    assign unmet = dut.gen_queue[queue].uops.unmet_q;

    always_ff @(posedge clk_i) begin
      met_q <= state == Receive ? '0 : met_q | {has_reached(uop.wait1, head_frame_o[queue]),
                                                has_reached(uop.wait0, head_frame_o[queue])};
    end

    always_comb begin
      if (rst_ni) begin
        assert (!issue_valid_o[queue] || (waits & ~met_q) == '0);
        if (queue == 0) begin
          cover (issue_valid_o[queue] && waits == '1);
          cover (state == Sleep);
        end

        // Lemmas: what the queue has struck off is met, and so is a wait whose poll succeeds.
        assert (state <= Safe && (state != Safe || (waits & ~met_q) == '0));
        if (state > Receive && state < Safe) begin
          assert (unmet != '0 && unmet[1] == waits[1] && (!waits[0] || unmet[0] || met_q[0]));
        end
        if (state == Compare && !dut.gen_queue[queue].uops.lead[$bits(stamp_t)-1]) begin
          assert (met_q[!unmet[0]]);
        end
      end
    end
  end

endmodule
