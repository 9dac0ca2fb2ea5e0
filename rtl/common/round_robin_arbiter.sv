// Grants one of several requests, starting after the last one served.
//
// The grant follows the requests in the same cycle. Priority moves on only when `accept_i` is high,
// so a held request is served within `Requesters` accepted grants. Reset favours requester 0.
`default_nettype none

module round_robin_arbiter #(
  parameter int unsigned Requesters = 4  // competing sources
) (
  input  wire                   clk_i,
  input  wire                   rst_ni,
  input  wire  [Requesters-1:0] request_i,
  input  wire                   accept_i,
  output logic [Requesters-1:0] grant_o
);

  logic [Requesters-1:0] after_last_q, candidates;

  assign candidates = |(request_i & after_last_q) ? request_i & after_last_q : request_i;
  assign grant_o    = candidates & -candidates;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) after_last_q <= '0;
    else if (accept_i && |request_i) after_last_q <= ~(grant_o | (grant_o - 1'b1));
  end

endmodule
