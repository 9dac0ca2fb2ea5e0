// Expands one ATTENTION UOP into passes of the array: for each head MAXIMUM, EXPONENT, then MIX.
//
// The first two run the band's queries against every key tile, to find each query's largest logit
// and then to write its weights to the workspace. MIX runs those weights against every value tile.
// A pass is offered early so that it can be planned, but MIX is released only once the weights are
// in SRAM. A UOP with `product` has one PRODUCT pass for each head instead, which likewise waits
// for the writes before it. Reset drops the UOP, which is how an abort ends it.
`default_nettype none

module psa_tile_scheduler
  import quadring_pkg::*;
(
  input  wire                  clk_i,
  input  wire                  rst_ni,
  input  wire                  start_valid_i,
  output logic                 start_ready_o,
  input  wire uop_t            start_uop_i,
  input  wire  [FrameBits-1:0] start_frame_i,
  output logic                 pass_valid_o,
  output pass_job_t            pass_job_o,
  output logic                 released_o,
  input  wire                  issue_i,      // the pass on offer has started
  input  wire                  written_i,    // a pass other than MAXIMUM is in SRAM
  output logic                 finishing_o,  // no pass is left to start
  output logic                 done_o
);

  typedef enum logic [1:0] {Idle, Offer, Finish} state_e;

  state_e state_q;
  pass_job_t pass_q;
  logic [4:0] heads_left_q;
  logic [1:0] unwritten_q;
  logic ends_head, is_last_pass, start;

  assign start_ready_o = state_q == Idle;
  assign start         = start_valid_i && start_ready_o;
  assign pass_valid_o  = state_q == Offer;
  assign pass_job_o    = pass_q;
  assign ends_head     = pass_q.kind == PassMix || pass_q.kind == PassProduct;
  assign released_o    = !ends_head || unwritten_q == 0;
  assign finishing_o   = state_q == Finish;
  assign done_o        = finishing_o && unwritten_q == 0;
  assign is_last_pass  = ends_head && heads_left_q == 1;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q     <= Idle;
      unwritten_q <= '0;
    end else begin
      unwritten_q <= unwritten_q + 2'(issue_i && pass_q.kind != PassMaximum) - 2'(written_i);
      if (start) state_q <= Offer;
      else if (issue_i && is_last_pass) state_q <= Finish;
      else if (done_o) state_q <= Idle;
    end
  end

  attention_body_t body;
  assign body = start_uop_i.body[$bits(attention_body_t)-1:0];

  always_ff @(posedge clk_i) begin
    if (start) begin
      pass_q.kind        <= body.product ? PassProduct : PassMaximum;
      pass_q.key_group   <= '0;
      pass_q.value_group <= '0;
      pass_q.frame       <= start_frame_i;
      pass_q.row         <= start_uop_i.row;
      pass_q.rows        <= start_uop_i.rows;
      pass_q.body        <= body;
      heads_left_q       <= body.heads;
    end else if (issue_i && ends_head) begin
      pass_q.kind        <= pass_q.body.product ? PassProduct : PassMaximum;
      pass_q.key_group   <= pass_q.key_group + pass_q.body.key_groups;
      pass_q.value_group <= pass_q.value_group + pass_q.body.value_groups;
      heads_left_q       <= heads_left_q - 1'b1;
    end else if (issue_i) begin
      pass_q.kind <= pass_q.kind + 1'b1;
    end
  end

  wire unused_fields = ^start_uop_i;

endmodule
