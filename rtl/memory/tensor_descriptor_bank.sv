// Holds the tensor descriptors, and tells its clients where a frame's row lies in a ring.
//
// A ring's position runs on from frame to frame. Each descriptor remembers the slot of row 0 in the
// frame last asked for, and steps from there, so requests for it must be within seven frames of one
// another. A client holds its request until its `lookup_done_o` pulses, 6 to 26 cycles after its
// turn comes, or 3 for an entry not in use; `cursor_o` is valid in that cycle. Reset returns every
// ring to frame 0, slot 0. An entry that describes no ring counts as not in use.
//
// Lookups read the active bank, and loads go to the shadow bank. After `swap_i` the two change
// places in the first cycle in which `quiescent_i` says that no client holds a cursor. Loads and
// swaps also work during `rst_ni`; only `swap_rst_ni` forgets a swap and which bank is active.
`default_nettype none

module tensor_descriptor_bank
  import quadring_pkg::*;
#(
  parameter  int unsigned Descriptors = 16,  // entries, 2 to 512
  parameter  int unsigned Clients     = 2,   // served in turn
  localparam int unsigned IndexBits   = $clog2(Descriptors)
) (
  input  wire                                     clk_i,
  input  wire                                     rst_ni,
  output logic                                    ready_o,
  input  wire                                     swap_rst_ni,
  input  wire                                     swap_i,
  input  wire                                     quiescent_i,
  output logic                                    swap_pending_o,
  input  wire                                     load_valid_i,
  input  wire  [IndexBits-1:0]                    load_index_i,
  input  wire descriptor_t                        load_descriptor_i,
  input  wire  [Clients-1:0]                      lookup_valid_i,
  input  wire  [Clients-1:0][$bits(lookup_t)-1:0] lookup_request_i,
  output logic [Clients-1:0]                      lookup_done_o,
  output cursor_t                                 cursor_o,
  input  wire ram_request_t                       ram_i,
  output ram_response_t                           ram_o
);

  typedef enum logic [2:0] {Idle, Read, Check, Step, Reduce, Locate, Answer} state_e;

  typedef struct packed {
    logic [FrameBits-1:0] frame;
    logic [RowBits-1:0]   slot;
  } origin_t;

  state_e state_q;
  logic [Clients-1:0] chosen, client_q;
  lookup_t request_q;
  descriptor_t descriptor;
  origin_t stored_origin, origin_q;
  logic [FrameBits-1:0] frames_ahead;
  logic [RowBits-1:0] ring_rows_q, step_q, step_back_q;
  logic [RowBits:0] slot_q, stepped_slot;
  logic [2*RowBits-1:0] multiple_q;
  logic [AddressBits-1:0] plane_words_q;
  logic start, in_range, reads, exists, reduced, active_q;

  assign start         = state_q == Idle && ready_o && |lookup_valid_i;
  assign in_range      = 32'(request_q.descriptor) < Descriptors;
  assign reads         = state_q == Read && in_range;
  assign exists        = in_range && descriptor.valid
                      && descriptor.frame_step < descriptor.ring_rows
                      && descriptor.shape.row_words != '0 && descriptor.shape.groups != '0;
  assign reduced       = slot_q < {1'b0, ring_rows_q};
  assign frames_ahead  = request_q.frame - origin_q.frame;
  assign lookup_done_o = state_q == Answer ? client_q : '0;
  assign stepped_slot  = {1'b0, origin_q.slot}
                       + {1'b0, frames_ahead[FrameBits-1] ? step_back_q : step_q};

  round_robin_arbiter #(.Requesters(Clients)) arbiter (
    .clk_i, .rst_ni, .request_i(lookup_valid_i), .accept_i(start), .grant_o(chosen)
  );

  always_ff @(posedge clk_i or negedge swap_rst_ni) begin
    if (!swap_rst_ni) begin
      active_q       <= 1'b0;
      swap_pending_o <= 1'b0;
    end else if (swap_pending_o && quiescent_i) begin
      active_q       <= !active_q;
      swap_pending_o <= 1'b0;
    end else if (swap_i) begin
      swap_pending_o <= 1'b1;
    end
  end

  // The banks are interleaved, so that any number of entries fills the RAM. The host always finds
  // the active one at the even entries.
  ram_response_t descriptors_ram, origins_ram;

  assign ram_o = descriptors_ram | origins_ram;

  parity_ram #(
    .Width($bits(descriptor_t)), .Depth(2 * Descriptors), .Id(RamDescriptor)
  ) u_descriptors (
    .clk_i, .ram_i(ram_i ^ $bits(ram_i)'(active_q)), .ram_o(descriptors_ram), .check_i(1'b1),
    .write_i(load_valid_i), .write_addr_i({load_index_i, !active_q}),
    .write_data_i(load_descriptor_i),
    .read_i(reads), .read_addr_i({IndexBits'(request_q.descriptor), active_q}),
    .read_data_o(descriptor)
  );

  cleared_ram #(.Width($bits(origin_t)), .Depth(Descriptors), .Id(RamRingOrigins)) u_origins (
    .clk_i, .rst_ni, .ready_o, .ram_i, .ram_o(origins_ram),
    .write_i(state_q == Locate), .write_addr_i(IndexBits'(request_q.descriptor)),
    .write_data_i(origin_q),
    .read_i(reads), .read_addr_i(IndexBits'(request_q.descriptor)),
    .read_data_o(stored_origin)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Idle;
    end else begin
      case (state_q)
        Idle:    if (start) state_q <= Read;
        Read:    state_q <= Check;
        Check:   if (exists) state_q <= Step; else state_q <= Answer;
        Step:    if (frames_ahead == 0) state_q <= Reduce;
        Reduce:  if (reduced) state_q <= Locate;
        Locate:  state_q <= Answer;
        default: state_q <= Idle;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    case (state_q)
      Idle: if (start) begin
        client_q <= chosen;
        for (int client = 0; client < Clients; client++) begin
          if (chosen[client]) request_q <= lookup_request_i[client];
        end
      end
      Check: begin
        origin_q      <= stored_origin;
        ring_rows_q   <= descriptor.ring_rows;
        step_q        <= descriptor.frame_step;
        // A step back is a step forward by the rest of the ring.
        step_back_q   <= descriptor.ring_rows - descriptor.frame_step;
        plane_words_q <= AddressBits'(descriptor.ring_rows) *
                         AddressBits'(descriptor.shape.row_words);
        cursor_o      <= '0;
      end
      Step: if (frames_ahead == 0) begin
        slot_q     <= {1'b0, origin_q.slot} + {1'b0, request_q.row};
        multiple_q <= {ring_rows_q, RowBits'(0)};
      end else begin
        origin_q.frame <= frames_ahead[FrameBits-1] ? origin_q.frame - 1'b1 : origin_q.frame + 1'b1;
        origin_q.slot  <= stepped_slot >= {1'b0, ring_rows_q} ?
            RowBits'(stepped_slot) - ring_rows_q : RowBits'(stepped_slot);
      end
      // The remainder by long division, a bit a cycle.
      Reduce: if (!reduced) begin
        if ((2 * RowBits)'(slot_q) >= multiple_q) slot_q <= slot_q - multiple_q[RowBits:0];
        multiple_q <= multiple_q >> 1;
      end
      Locate: begin
        cursor_o.valid       <= 1'b1;
        cursor_o.base        <= descriptor.base + AddressBits'(request_q.group) * plane_words_q;
        cursor_o.plane_words <= plane_words_q;
        cursor_o.offset      <= AddressBits'(slot_q) * AddressBits'(descriptor.shape.row_words);
        cursor_o.shape       <= descriptor.shape;
      end
      default: ;
    endcase
  end

endmodule
