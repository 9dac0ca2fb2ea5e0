// Checks a delivered packet against its descriptor, writes it to SRAM and raises its signal.
//
// Packets are handled in order, and the next one is looked up and checked while this one is
// written. A packet that fails a check writes and raises nothing. One without payload needs no
// descriptor. Either way `done_o` pulses when its slot is no longer needed. Buffer read data must
// follow in the next cycle and hold. Reset drops both packets in hand.
`default_nettype none

module d2d_packet_committer import quadring_pkg::*, d2d_pkg::*; (
  input  wire                          clk_i,
  input  wire                          rst_ni,
  input  wire                          packet_valid_i,
  output logic                         packet_ready_o,
  input  wire d2d_header_t             packet_header_i,
  input  wire [SlotBits-1:0]           packet_slot_i,
  output logic                         read_o,
  output logic [BufferAddressBits-1:0] read_address_o,
  output logic                         done_o,
  output logic [SlotBits-1:0]          done_slot_o,
  output slot_owner_t                  done_owner_o,
  output logic                         refused_valid_o,
  input  wire                          refused_ready_i,
  output logic                         lookup_valid_o,
  output lookup_t                      lookup_request_o,
  input  wire                          lookup_done_i,
  input  wire cursor_t                 lookup_cursor_i,
  output logic                         write_job_valid_o,
  input  wire                          write_job_ready_i,
  output dma_job_t                     write_job_o,
  output logic                         write_valid_o,  // with the buffer's read data
  input  wire                          write_ready_i,
  input  wire                          write_done_i,
  output logic                         sync_valid_o,
  input  wire                          sync_ready_i,
  output sync_update_t                 sync_update_o
);

  typedef enum logic [2:0] {Await, Lookup, Measure, Scale, Compare, Checked} check_e;
  typedef enum logic [2:0] {Idle, Job, Write, Signal, Refuse} state_e;

  check_e check_q;
  state_e state_q;

  // The check works on the packet at the input, and takes it only when it passes it on.

  localparam int unsigned SpanBits = RowBits + RowWordsBits;

  cursor_t                cursor_q;
  logic [RowBits-1:0]     rows_left_q;
  logic [SpanBits-1:0]    words_left_q;  // from the band's first row to the frame's end
  logic [AddressBits:0]   start_q, end_q;
  logic                   has_payload, allowed_q;

  assign has_payload    = packet_header_i.length != '0;
  assign packet_ready_o = check_q == Checked && state_q == Idle;

  assign lookup_valid_o              = check_q == Lookup;
  assign lookup_request_o.descriptor = {packet_header_i.descriptor_top, packet_header_i.descriptor};
  assign lookup_request_o.frame      = packet_header_i.frame;
  assign lookup_request_o.row        = packet_header_i.row;
  assign lookup_request_o.group      = packet_header_i.group;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      check_q <= Await;
    end else begin
      case (check_q)
        Await:   if (packet_valid_i) check_q <= check_e'(has_payload ? Lookup : Checked);
        Lookup:  if (lookup_done_i) check_q <= Measure;
        Measure: check_q <= Scale;
        Scale:   check_q <= Compare;
        Compare: check_q <= Checked;
        default: if (packet_ready_o) check_q <= Await;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    case (check_q)
      Lookup: if (lookup_done_i) cursor_q <= lookup_cursor_i;
      Measure: begin
        allowed_q   <= cursor_q.valid && cursor_q.shape.owner == packet_header_i.route.source
                    && packet_header_i.group < cursor_q.shape.groups
                    && packet_header_i.row < cursor_q.shape.height;
        rows_left_q <= cursor_q.shape.height - packet_header_i.row;
        start_q     <= {1'b0, packet_header_i.offset} + {1'b0, cursor_q.offset};
        end_q       <= {1'b0, packet_header_i.offset} + (AddressBits + 1)'(packet_header_i.length);
      end
      Scale: begin
        words_left_q <= SpanBits'(rows_left_q) * SpanBits'(cursor_q.shape.row_words);
        if (start_q >= {1'b0, cursor_q.plane_words}) begin
          start_q <= start_q - {1'b0, cursor_q.plane_words};
        end
      end
      Compare: begin
        allowed_q <= allowed_q && SpanBits'(end_q) <= words_left_q
                  && end_q <= {1'b0, cursor_q.plane_words};
      end
      default: ;
    endcase
  end

  // The commit.

  logic [AddressBits-1:0] base_q, plane_words_q, offset_q;
  logic [LengthBits-1:0]  length_q, index_q;
  sync_signal_t           signal_q;
  logic                   writing;

  assign write_job_valid_o       = state_q == Job;
  assign write_job_o.base        = base_q;
  assign write_job_o.plane_words = plane_words_q;
  assign write_job_o.offset      = offset_q;
  assign write_job_o.words       = AddressBits'(length_q);
  assign write_job_o.burst       = AddressBits'(length_q);
  assign write_job_o.planes      = GroupBits'(1);

  assign writing        = state_q == Write || (write_job_valid_o && write_job_ready_i);
  assign read_o         = writing && index_q != length_q && (!write_valid_o || write_ready_i);
  assign read_address_o = {done_slot_o, index_q[PacketIndexBits-1:0]};

  assign refused_valid_o       = state_q == Refuse;
  assign sync_valid_o          = state_q == Signal;
  assign sync_update_o.counter = signal_q.counter;
  assign sync_update_o.stamp   = {done_owner_o.frame, signal_q.step};

  always_ff @(posedge clk_i) begin
    if (packet_ready_o) begin
      base_q        <= cursor_q.base;
      plane_words_q <= cursor_q.plane_words;
      offset_q      <= start_q[AddressBits-1:0];
      length_q      <= packet_header_i.length;
      index_q       <= '0;
      signal_q      <= packet_header_i.signal;
      done_slot_o   <= packet_slot_i;
      done_owner_o  <= owner_of(packet_header_i);
    end else if (read_o) begin
      index_q <= index_q + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q       <= Idle;
      write_valid_o <= 1'b0;
      done_o        <= 1'b0;
    end else begin
      write_valid_o <= read_o || (write_valid_o && !write_ready_i);
      done_o        <= (packet_ready_o && !(has_payload && allowed_q))
                    || (state_q == Write && write_done_i);
      case (state_q)
        Idle: begin
          if (packet_ready_o && has_payload) state_q <= state_e'(allowed_q ? Job : Refuse);
          else if (packet_ready_o && packet_header_i.signal.enable) state_q <= Signal;
        end
        Job:     if (write_job_ready_i) state_q <= Write;
        Write:   if (write_done_i) state_q <= state_e'(signal_q.enable ? Signal : Idle);
        Signal:  if (sync_ready_i) state_q <= Idle;
        default: if (refused_ready_i) state_q <= Idle;
      endcase
    end
  end

  logic unused_fields;
  assign unused_fields = ^{packet_header_i, cursor_q.shape};

endmodule
