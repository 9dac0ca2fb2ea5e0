// A min-heap of a fixed size: the best entries so far, with the worst of them at the root.
//
// Clearing fills it with zeros, so the only other operation is to replace the root. That takes
// three cycles for each level that the new entry sinks. Commands are taken, and `root_o` is
// settled, only while `ready_o` is high. After reset the contents are unknown until a clear.
`default_nettype none

module topk_heap import quadring_pkg::*; #(
  parameter int unsigned Width    = 16,  // bits in an entry; larger is better
  parameter int unsigned SizeBits = 4    // it holds up to 2**SizeBits - 1 entries
) (
  input  wire                 clk_i,
  input  wire                 rst_ni,
  output logic                ready_o,
  input  wire                 clear_i,
  input  wire  [SizeBits-1:0] size_i,  // at least 1
  input  wire                 replace_i,
  input  wire  [Width-1:0]    entry_i,
  output logic [Width-1:0]    root_o,
  input  wire ram_request_t   ram_i,
  output ram_response_t       ram_o
);

  typedef enum logic [2:0] {Ready, Clear, Fetch, Choose, Place} state_e;

  // The root is node 1. Node n's children, 2n and 2n + 1, are word n of the two RAMs.
  state_e state_q;
  logic [SizeBits-1:0] size_q, node_q;
  logic [Width-1:0] entry_q, child_q, children[2], placed;
  logic right_q, is_leaf, right_is_worse, sinks;

  assign ready_o        = state_q == Ready;
  assign is_leaf        = {node_q, 1'b0} > {1'b0, size_q};
  assign right_is_worse = {node_q, 1'b1} <= {1'b0, size_q} && children[1] < children[0];
  assign sinks          = !is_leaf && child_q < entry_q;
  assign placed         = state_q == Clear ? '0 : sinks ? child_q : entry_q;

  logic [$bits(ram_response_t)-1:0] rams[2];

  assign ram_o = rams[0] | rams[1];

  for (genvar side = 0; side < 2; side++) begin : gen_side
    parity_ram #(
      .Width(Width), .Depth(2 ** (SizeBits - 1)), .Id(RamHeap + RamBits'(side))
    ) u_nodes (
      .clk_i, .ram_i, .ram_o(rams[side]), .check_i(!is_leaf),
      .write_i(state_q == Clear || (state_q == Place && node_q[0] == 1'(side))),
      .write_addr_i(node_q[SizeBits-1:1]), .write_data_i(placed),
      .read_i(state_q == Fetch), .read_addr_i(node_q[SizeBits-2:0]), .read_data_o(children[side])
    );
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Ready;
    end else begin
      case (state_q)
        Ready:   if (clear_i) state_q <= Clear; else if (replace_i) state_q <= Fetch;
        Clear:   if (node_q >= size_q) state_q <= Ready;
        Fetch:   if (is_leaf) state_q <= Place; else state_q <= Choose;
        Choose:  state_q <= Place;
        default: if (sinks) state_q <= Fetch; else state_q <= Ready;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    case (state_q)
      Ready: begin
        node_q <= SizeBits'(1);
        if (clear_i) size_q <= size_i;
        if (replace_i) entry_q <= entry_i;
      end
      Clear: begin
        node_q <= node_q + SizeBits'(2);
        root_o <= '0;
      end
      Choose: begin
        child_q <= right_is_worse ? children[1] : children[0];
        right_q <= right_is_worse;
      end
      Place: begin
        if (node_q == 1) root_o <= placed;
        node_q <= {node_q[SizeBits-2:0], right_q};
      end
      default: ;
    endcase
  end

  quadring_assert u_assert_size_is_not_zero (
    .clk_i, .rst_ni, .holds_i(!(clear_i && ready_o) || size_i != '0)
  );

endmodule
