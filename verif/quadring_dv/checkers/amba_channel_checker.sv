// Asserts the rules of one AXI or AXI4-Stream channel: those of any stream, and that valid is low
// in reset, that no byte is strobed without being kept, and that only empty bytes are unknown.
//
// It only watches. `rst_ni` is low during any reset of the design, and `own_rst_ni` during that of
// this channel, which may be synchronous and so has one edge to act.
`default_nettype none

module amba_channel_checker #(
  parameter              Name      = "stream",  // for the messages
  parameter int unsigned Lanes     = 1,         // bits of keep and of strobe
  parameter int unsigned LaneWidth = 8,         // bits of data for each of them
  parameter int unsigned Width     = 1          // bits in the other fields
) (
  input wire                       clk_i,
  input wire                       rst_ni,
  input wire                       own_rst_ni,
  input wire                       excused_i,
  input wire                       valid_i,
  input wire                       ready_i,
  input wire [Lanes*LaneWidth-1:0] data_i,
  input wire [Lanes-1:0]           keep_i,
  input wire [Lanes-1:0]           strb_i,
  input wire [Width-1:0]           others_i
);

  wire [Lanes*LaneWidth-1:0] data;

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lane
    wire [LaneWidth-1:0] value = data_i[lane*LaneWidth+:LaneWidth];
    wire                 empty = (keep_i[lane] & strb_i[lane]) === 1'b0;
    assign data[lane*LaneWidth+:LaneWidth] = empty && ^value === 1'bx ? '0 : value;
  end

  valid_ready_checker #(.Name(Name), .Width(Lanes * (LaneWidth + 2) + Width)) u_stream (
    .clk_i, .rst_ni, .excused_i, .valid_i, .ready_i, .payload_i({others_i, keep_i, strb_i, data})
  );

  logic was_in_reset_q = 1'b0;
  // An agent excuses its stream from the start of a reset, and then checks this rule itself.
  wire  is_checked     = was_in_reset_q && !excused_i;

  always @(posedge clk_i) begin
    was_in_reset_q <= own_rst_ni === 1'b0;
    if (is_checked) begin
      assert (valid_i !== 1'b1) else $error("%0s is valid during reset", Name);
    end
    if (rst_ni && valid_i && !excused_i) begin
      assert (|(strb_i & ~keep_i) !== 1'b1)
      else $error("%0s has TSTRB high in a byte whose TKEEP is low", Name);
    end
  end

endmodule
