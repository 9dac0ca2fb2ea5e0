// An aborted frame is always released, whatever the dies report and the host writes.
//
// The host must only keep a time-out on flushes, and take a result beat within a cycle. Frames are
// released in order, so a bound on the oldest one's wait is a bound for all.
`default_nettype none

module release_proof import quadring_pkg::*; #(
  parameter int unsigned Dies = 2
) (
  input wire                                    clk_i,
  input wire                                    request_valid_i, tensor_tvalid_i, load_ready_i,
  input wire                                    unload_valid_i, unload_last_i, tensor_tlast_i,
  input wire                                    accepts_i,
  input wire host_request_t                     request_i,
  input wire [Dies-1:0][$bits(die_report_t)-1:0] reports_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i, .rst_no(rst_ni));

  localparam int unsigned LongestTimeout = 2, Bound = 16;

  logic result_tvalid_o, result_tlast_o, result_tuser_o, stalled_q, aborted, was_full_q;
  logic [4:0] waited_q;

  ring_supervisor #(.Dies(Dies)) dut (
    .*, .request_ready_o(), .response_valid_o(), .response_ready_i(1'b1), .response_o(), .irq_o(),
    .command_o(), .tensor_tready_o(), .load_valid_o(), .unload_ready_o(), .unload_data_i('0),
    .result_tready_i(accepts_i || stalled_q), .result_tdata_o(), .padding_o(),
    .hub_retries_i('0)
  );

  logic [Contexts-1:0] aborts;

  assign aborted = aborts[dut.oldest_frame[1:0]];

  always_ff @(posedge clk_i) begin
    stalled_q  <= !accepts_i && !stalled_q;
    waited_q   <= rst_ni && aborted && !dut.released ? waited_q + 1'b1 : '0;
    was_full_q <= rst_ni && (was_full_q || (aborted && dut.status.in_flight == Contexts));
  end

  always_comb begin
    if (rst_ni) begin
      if (dut.state == RingStateFlush) begin
        flushes_time_out: assume (dut.train_timeout != 0 && dut.train_timeout <= LongestTimeout);
      end
      released_in_time: assert (32'(waited_q) < Bound);
      at_most_four: assert (32'(dut.status.in_flight) <= Contexts);
      four_aborted_and_released: cover (was_full_q && dut.status.in_flight == '0);
    end
  end

  // Lemmas: the contexts from the oldest on are open, and those before the result gate's are ended.

  logic [FrameBits-1:0] in_flight, ended;
  logic delivering;

  assign in_flight  = dut.next_frame - dut.oldest_frame;
  assign ended      = dut.result_frame - dut.oldest_frame;
  assign delivering = dut.event_valid && dut.frame_event.kind == FrameEventKindDelivered;

  always_comb begin
    if (rst_ni) begin
      assert (32'(in_flight) <= Contexts && ended <= in_flight && dut.state <= RingStateDown);
      assert (!dut.result_gate.closing_q || ended < in_flight);
      assert (!delivering || (ended != '0 && dut.frame_event.frame == dut.result_frame - 1'b1));
    end
  end

  for (genvar index = 0; index < Contexts; index++) begin : gen_lemmas
    frame_context_t view;
    logic [FrameBits-1:0] age;

    assign view          = dut.contexts[index];
    assign age           = FrameBits'(2'(index - dut.oldest_frame));
    assign aborts[index] = dut.manager.gen_context[index].aborted_q;

    always_comb begin
      if (rst_ni) begin
        assert (dut.manager.gen_context[index].open_q == (age < in_flight));
        assert (age < in_flight ? view.frame == dut.oldest_frame + age
                                : view == '0 && !aborts[index]);
        assert (age >= in_flight || view.consumer == (age + FrameBits'(delivering) >= ended));
        assert (!aborts[index] || dut.state != RingStateRun);
        assert (!dut.manager.gen_context[index].cleaned_q
                || (aborts[index] && !view.loading && view.producers == '0));
      end
    end
  end

endmodule
