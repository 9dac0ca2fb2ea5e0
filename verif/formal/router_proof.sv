// The router obeys the dateline, so neither channel's buffers can wait for each other in a circle.
//
// Rank the buffers by channel, then by die. Whatever header arrives, forwarding raises its rank.
// A packet that a die really sends is followed too: it reaches exactly its destinations.
`default_nettype none

module router_proof import quadring_pkg::*, d2d_pkg::*; #(
  parameter int unsigned Dies = 4
) (
  input wire               clk_i,
  input wire [DieBits-1:0] die_i,
  input wire d2d_route_t   route_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i, .rst_no(rst_ni));

  logic [DieBits-1:0] next_die, at_q;
  logic forwards, delivers_here, goes_on, travelling_q, crossed_q;
  logic [MaxDies-1:0] reached_q;
  d2d_route_t onward, route_q, route_d;

  function automatic logic [DieBits-1:0] after(logic [DieBits-1:0] die);
    return 32'(die) == Dies - 1 ? '0 : die + 1'b1;
  endfunction

  assign next_die = after(die_i);

  d2d_header_router #(.Dies(Dies)) any_header (
    .die_id_i(die_i), .route_i, .deliver_o(), .forward_o(forwards), .route_o(onward)
  );

  d2d_header_router #(.Dies(Dies)) real_packet (
    .die_id_i(at_q), .route_i(route_q), .deliver_o(delivers_here), .forward_o(goes_on),
    .route_o(route_d)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      route_q      <= first_route(Dies, die_i, route_i.dies);
      at_q         <= next_die;
      crossed_q    <= next_die == '0;
      travelling_q <= 1'b1;
      reached_q    <= '0;
    end else if (travelling_q) begin
      route_q         <= route_d;
      at_q            <= after(at_q);
      crossed_q       <= crossed_q || after(at_q) == '0;
      travelling_q    <= goes_on;
      reached_q[at_q] <= delivers_here;
    end
  end

  always_comb begin
    on_the_ring: assume (32'(die_i) < Dies);
    if (!rst_ni) begin
      to_other_dies: assume (route_i.dies != '0 && !route_i.dies[die_i]
                             && route_i.dies >> Dies == 0);
    end else begin
      rank_rises: assert (!forwards || {onward.vc, next_die} > {route_i.vc, die_i});
      vc1_from_the_dateline: assert (!travelling_q || route_q.vc == crossed_q);
      never_back_at_its_source: assert (!travelling_q || at_q != route_q.source);
      reaches_its_destinations: assert (travelling_q || reached_q == route_q.dies);
      broadcast_over_the_dateline: cover (!travelling_q && crossed_q && reached_q[0]
                                          && $countones(reached_q) == Dies - 1);
    end
  end

endmodule
