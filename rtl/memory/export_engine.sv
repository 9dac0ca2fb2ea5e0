// Executes the output queue or the send queue: streams a band out of its ring.
//
// One band is open at a time. Its message, which the link needs and the host does not, is offered
// from the cycle after issue. `done_o` pulses with the band's last word, and `out_last_o` marks
// that word if the UOP ends the frame's results.
`default_nettype none

module export_engine
  import quadring_pkg::*;
#(
  parameter bit PixelMajor = 1'b0  // walk in HWC order, as the host does, not group by group
) (
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    head_valid_i,
  input  wire uop_t              head_uop_i,
  input  wire  [FrameBits-1:0]   head_frame_i,
  input  wire                    issue_valid_i,
  output logic                   issue_ready_o,
  output logic                   done_o,
  output logic                   lookup_valid_o,
  output lookup_t                lookup_request_o,
  input  wire                    lookup_done_i,
  input  wire cursor_t           lookup_cursor_i,
  output logic                   sram_req_o,
  output logic [AddressBits-1:0] sram_addr_o,
  input  wire                    sram_gnt_i,
  input  wire                    sram_rvalid_i,
  input  wire  [WordBits-1:0]    sram_rdata_i,
  output logic                   message_valid_o,
  input  wire                    message_ready_i,
  output d2d_message_t           message_data_o,
  output logic                   out_valid_o,
  input  wire                    out_ready_i,
  output logic [WordBits-1:0]    out_data_o,
  output logic                   out_last_o
);

  transfer_body_t body;
  dma_job_t job;
  logic planned, issue, reader_ready, open_q, last_q, band_end;

  assign body          = head_uop_i.body[$bits(transfer_body_t)-1:0];
  assign issue_ready_o = planned && !open_q && !message_valid_o;
  assign issue         = issue_valid_i && issue_ready_o;
  assign done_o        = out_valid_o && out_ready_i && band_end;
  assign out_last_o    = band_end && last_q;

  /* verilator lint_off PINCONNECTEMPTY */
  transfer_planner #(.PixelMajor(PixelMajor)) planner (
    .clk_i, .rst_ni, .head_valid_i, .head_uop_i, .head_frame_i,
    .lookup_valid_o, .lookup_request_o, .lookup_done_i, .lookup_cursor_i,
    .planned_o(planned), .issue_i(issue), .job_o(job), .row_words_o()
  );

  tensor_sram_dma_reader reader (
    .clk_i, .rst_ni, .job_valid_i(issue), .job_ready_o(reader_ready), .job_i(job),
    .sram_req_o, .sram_addr_o, .sram_gnt_i, .sram_rvalid_i, .sram_rdata_i,
    .out_valid_o, .out_ready_i, .out_data_o, .out_last_o(band_end)
  );
  /* verilator lint_on PINCONNECTEMPTY */

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      open_q          <= 1'b0;
      message_valid_o <= 1'b0;
    end else begin
      open_q          <= issue || (open_q && !done_o);
      message_valid_o <= issue || (message_valid_o && !message_ready_i);
    end
  end

  always_ff @(posedge clk_i) begin
    if (issue) begin
      last_q                    <= body.last;
      message_data_o.dies       <= body.dies;
      message_data_o.descriptor <= {body.remote_descriptor_top, body.remote_descriptor};
      message_data_o.frame      <= head_frame_i;
      message_data_o.row        <= head_uop_i.row;
      message_data_o.groups     <= job.planes;
      message_data_o.words      <= job.words;
      message_data_o.signal     <= body.remote_signal;
    end
  end

  quadring_assert u_assert_reader_is_ready (.clk_i, .rst_ni, .holds_i(!issue || reader_ready));

  wire unused_fields = ^{body};

endmodule
