// Watches the descriptor bank's answers to the engines, and notices those that cannot be right.
//
// A descriptor is bad if it is not in use, or its ring lies among the constants. A band is bad if
// it runs past the last row of the tensor that it writes or moves; attention and the tail look
// theirs up after they issue, so only the DMA writers bound those. Each output pulses a cycle after
// the answer.
`default_nettype none

module lookup_checker import quadring_pkg::*; (
  input  wire                                       clk_i,
  input  wire                                       rst_ni,
  input  wire [AddressBits-1:0]                     constant_words_i,
  input  wire [CoreQueues-1:0]                      head_valid_i,
  input  wire [CoreQueues-1:0][$bits(uop_t)-1:0]    head_uops_i,
  input  wire [CoreQueues-1:0]                      done_i,  // by queue; at most one
  input  wire [CoreQueues-1:0][$bits(lookup_t)-1:0] requests_i,
  input  wire cursor_t                              cursor_i,
  output logic                                      bad_descriptor_o,
  output logic                                      bad_band_o
);

  function automatic logic overruns(input uop_t uop, input lookup_t request);
    compute_body_t body;
    logic computes, moves, unused_bits;
    body        = uop.body[$bits(body)-1:0];
    computes    = uop.opcode >= OpcodeConv && uop.opcode <= OpcodeProduct;
    moves       = uop.opcode >= OpcodeInput && uop.opcode <= OpcodeSend;
    unused_bits = ^{uop, request, body};
    return (moves || (computes && request.descriptor == {body.destination_top, body.destination}))
        && {1'b0, uop.row} + {1'b0, uop.rows} > {1'b0, cursor_i.shape.height};
  endfunction

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      bad_descriptor_o <= 1'b0;
      bad_band_o       <= 1'b0;
    end else begin
      bad_descriptor_o <= done_i != '0 && (!cursor_i.valid || cursor_i.base < constant_words_i);
      bad_band_o       <= 1'b0;
      for (int queue = 0; queue < CoreQueues; queue++) begin
        if (done_i[queue] && head_valid_i[queue] && cursor_i.valid) begin
          bad_band_o <= overruns(head_uops_i[queue], requests_i[queue]);
        end
      end
    end
  end

  quadring_assert u_assert_one_lookup_ends (
    .clk_i, .rst_ni, .holds_i((done_i & (done_i - 1'b1)) == '0)
  );

  wire unused_cursor = ^cursor_i;

endmodule
