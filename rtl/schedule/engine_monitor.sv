// Counts each engine's cycles by what it does in them, and traces its UOPs' issues and completions.
//
// An engine is busy from the cycle after an issue to that of its last open UOP's completion, and
// may have seven open. Each cycle counts as one `EngineActivity`, two cycles later. `cycles_o`
// follows `select_i` in two cycles, and the traces their inputs in one. Counts stop at their
// largest value. Cycles in reset are not counted, and reset clears them unless `keep_i` is high.
`default_nettype none

module engine_monitor import quadring_pkg::*; #(
  parameter int unsigned Engines = Queues  // the queues from this one on have no counts
) (
  input  wire                   clk_i,
  input  wire                   rst_ni,
  input  wire                   keep_i,
  // A bit for each queue.
  input  wire [Queues-1:0]      safe_i,      // its next UOP's waits are met
  input  wire [Queues-1:0]      released_i,  // the sequencer lets it issue
  input  wire [Queues-1:0]      issue_i,
  input  wire [Queues-1:0]      done_i,
  input  wire [Queues-1:0]      moves_i,     // a word of its tensor enters or leaves the SRAM
  input  wire [Queues-1:0]      refused_i,   // it lost an SRAM bank to another port
  input  wire [Queues-1:0]      blocked_i,   // its stream has no data, or no room
  input  wire [Queues-1:0]      gated_i,     // its clock is stopped
  input  wire activity_select_t select_i,
  output logic [31:0]           cycles_o,
  output logic [31:0]           gated_cycles_o,  // of the selected engine, whatever the activity
  output engine_trace_t         trace_o,
  output external_trace_t       external_trace_o
);

  localparam int unsigned Choices = 2 ** $bits(select_i.engine);

  logic [31:0] selected[Choices], gated[Choices];

  for (genvar queue = 0; queue < Choices; queue++) begin : gen_queue
    if (queue < Engines) begin : gen_engine
      logic [2:0] open_q, activity, activity_q;
      logic [31:0] counts_q[EngineActivities], selected_q, gated_q;
      logic counting_q;

      assign activity = open_q == '0 ? (!safe_i[queue] ? EngineActivityWaiting
                                      : !released_i[queue] ? EngineActivityHeld
                                      : EngineActivitySetup)
                      : moves_i[queue] ? EngineActivityMoving
                      : refused_i[queue] ? EngineActivityBankConflict
                      : blocked_i[queue] ? EngineActivityStream : EngineActivityPipeline;
      assign selected[queue] = selected_q;
      assign gated[queue]    = gated_q;

      quadring_assert u_assert_up_to_seven_open (
        .clk_i, .rst_ni, .holds_i(issue_i[queue] == done_i[queue] || open_q != {3{issue_i[queue]}})
      );

      always_ff @(posedge clk_i) begin
        activity_q <= activity;
        selected_q <= 32'(select_i.activity) < EngineActivities ? counts_q[select_i.activity] : '0;
      end

      always_ff @(posedge clk_i) begin
        if (!rst_ni) begin
          open_q     <= '0;
          counting_q <= 1'b0;
        end else begin
          open_q     <= open_q + 3'(issue_i[queue]) - 3'(done_i[queue]);
          counting_q <= 1'b1;
        end
      end

      always_ff @(posedge clk_i) begin
        if (!rst_ni && !keep_i) begin
          for (int each = 0; each < EngineActivities; each++) counts_q[each] <= '0;
        end else if (counting_q && counts_q[activity_q] != '1) begin
          counts_q[activity_q] <= counts_q[activity_q] + 1'b1;
        end
      end

      always_ff @(posedge clk_i) begin
        if (!rst_ni && !keep_i) gated_q <= '0;
        else if (rst_ni && gated_i[queue] && gated_q != '1) gated_q <= gated_q + 1'b1;
      end
    end else begin : gen_absent
      assign selected[queue] = '0;
      assign gated[queue]    = '0;

      wire unused_inputs = ^{safe_i[queue], released_i[queue], moves_i[queue], refused_i[queue],
                             blocked_i[queue], gated_i[queue]};
    end
  end

  always_ff @(posedge clk_i) begin
    cycles_o       <= selected[select_i.engine];
    gated_cycles_o <= gated[select_i.engine];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {trace_o, external_trace_o} <= '0;
    end else begin
      trace_o          <= {done_i[CoreQueues-1:0], issue_i[CoreQueues-1:0]};
      external_trace_o <= {done_i[Queues-1:CoreQueues], issue_i[Queues-1:CoreQueues]};
    end
  end

endmodule
