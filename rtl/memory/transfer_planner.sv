// Resolves a transfer queue's head UOP into a DMA job.
//
// The lookup starts as soon as the UOP is at the head. `planned_o` then stays high, and the job on
// the outputs, until `issue_i`. The UOP must not change before that.
`default_nettype none

module transfer_planner
  import quadring_pkg::*;
#(
  parameter bit PixelMajor = 1'b0  // walk in HWC order, as the host does, not group by group
) (
  input  wire                     clk_i,
  input  wire                     rst_ni,
  input  wire                     head_valid_i,
  input  wire uop_t               head_uop_i,
  input  wire  [FrameBits-1:0]    head_frame_i,
  output logic                    lookup_valid_o,
  output lookup_t                 lookup_request_o,
  input  wire                     lookup_done_i,
  input  wire cursor_t            lookup_cursor_i,
  output logic                    planned_o,
  input  wire                     issue_i,
  output dma_job_t                job_o,
  output logic [RowWordsBits-1:0] row_words_o
);

  transfer_body_t body;
  logic [AddressBits-1:0] words;

  assign body  = head_uop_i.body[$bits(transfer_body_t)-1:0];
  assign words = AddressBits'(head_uop_i.rows) * AddressBits'(lookup_cursor_i.shape.row_words);

  assign lookup_valid_o              = head_valid_i && !planned_o;
  assign lookup_request_o.descriptor = {body.descriptor_top, body.descriptor};
  assign lookup_request_o.frame      = head_frame_i;
  assign lookup_request_o.row        = head_uop_i.row;
  assign lookup_request_o.group      = '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) planned_o <= 1'b0;
    else planned_o <= lookup_done_i || (planned_o && !issue_i);
  end

  always_ff @(posedge clk_i) begin
    if (lookup_done_i) begin
      job_o.base        <= lookup_cursor_i.base;
      job_o.plane_words <= lookup_cursor_i.plane_words;
      job_o.offset      <= lookup_cursor_i.offset;
      job_o.planes      <= lookup_cursor_i.shape.groups;
      job_o.words       <= words;
      job_o.burst       <= PixelMajor ? AddressBits'(1) << lookup_cursor_i.shape.wide : words;
      row_words_o       <= lookup_cursor_i.shape.row_words;
    end
  end

  quadring_assert_stable #(.Width($bits(uop_t))) u_assert_uop_holds (
    .clk_i, .rst_ni, .when_i(planned_o), .value_i(head_uop_i)
  );

  wire unused_fields = ^{head_uop_i, body, lookup_cursor_i.valid};

endmodule
