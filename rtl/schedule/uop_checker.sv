// Notices a fetched UOP that no engine can run.
//
// It must have one of its queue's opcodes, name only sync counters that exist, and have no zero
// where an engine counts down. A fetch or a spill must start inside its ring buffer. `bad_o` pulses
// in the cycle after the UOP is read.
`default_nettype none

module uop_checker import quadring_pkg::*; #(
  parameter int unsigned SyncCounters = DefaultSyncCounters  // counters that exist
) (
  input  wire              clk_i,
  input  wire              rst_ni,
  input  wire [Queues-1:0] queue_i,  // one-hot while `uop_i` is valid
  input  wire uop_t        uop_i,
  output logic             bad_o
);

  compute_body_t compute;
  attention_body_t attention;
  tail_body_t tail;
  transfer_body_t transfer;
  external_body_t external;
  window_t window;

  assign compute   = uop_i.body[$bits(compute)-1:0];
  assign attention = uop_i.body[$bits(attention)-1:0];
  assign tail      = uop_i.body[$bits(tail)-1:0];
  assign transfer  = uop_i.body[$bits(transfer)-1:0];
  assign external  = uop_i.body[$bits(external)-1:0];
  assign window    = compute.window;

  function automatic logic exists(input logic applies, input logic [CounterBits-1:0] counter);
    exists = !applies || 32'(counter) < SyncCounters;
  endfunction

  function automatic logic can_compute();
    logic [3:0] most_segments;
    logic has_window, is_norm;
    most_segments = uop_i.opcode == OpcodeConv ? 4'(MaxSegments) :
                    uop_i.opcode == OpcodeProduct ? 4'd2 : 4'd1;
    has_window = compute.segments != '0 && compute.segments <= most_segments
        && window.kernel_h != '0 && window.stride_h != '0 && window.dilation_h != '0
        && window.kernel_w != '0 && window.stride_w != '0 && window.dilation_w != '0;
    // A DEPTHWISE that normalises has other things in place of its window.
    is_norm = uop_i.opcode == OpcodeDepthwise && 32'(compute.segments) == NormSegments;
    return (has_window || is_norm) && (uop_i.opcode >= OpcodeMax || compute.tiles != '0);
  endfunction

  function automatic logic can_run();
    logic has_rows, can_signal;
    has_rows   = uop_i.rows != '0;
    can_signal = exists(transfer.remote_signal.enable, transfer.remote_signal.counter);
    case (uop_i.opcode)
      OpcodeJoin:   return 1'b1;
      OpcodeInput:  return queue_i[QueueInput] && has_rows;
      OpcodeOutput: return queue_i[QueueOutput] && has_rows;
      OpcodeSend:   return queue_i[QueueSend] && has_rows && can_signal;
      OpcodeGrant:  return queue_i[QueueGrant] && can_signal;
      OpcodeAttention: begin
        return queue_i[QueueCompute] && has_rows && attention.tokens != '0 && attention.heads != '0
            && attention.key_groups != '0 && attention.value_groups != '0;
      end
      OpcodeCollect, OpcodeMerge: begin
        return queue_i[QueueTail] && has_rows && tail.keep != '0 && tail.classes != '0;
      end
      OpcodeExternal: begin
        return (queue_i[QueueFetch] || queue_i[QueueSpill]) && external.words != '0
            && external.planes != '0 && external.offset < external.plane_words;
      end
      default: return queue_i[QueueCompute] && has_rows && can_compute();
    endcase
  endfunction

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      bad_o <= 1'b0;
    end else if (queue_i != '0) begin
      bad_o <= !(can_run() && exists(uop_i.signal.enable, uop_i.signal.counter)
                 && exists(uop_i.wait0.enable, uop_i.wait0.counter)
                 && exists(uop_i.wait1.enable, uop_i.wait1.counter));
    end else begin
      bad_o <= 1'b0;
    end
  end

  wire unused_fields = ^{uop_i, compute, attention, tail, transfer, external, window};

endmodule
