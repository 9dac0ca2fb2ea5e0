// Decides whether an arriving packet is delivered here, forwarded, or both.
//
// A forwarded packet loses a hop, and moves to VC1 if its next link is the dateline. No route
// passes its source, so none crosses the dateline twice, and neither channel's buffers form a
// cycle. A route that no die could have made gets neither `deliver_o` nor `forward_o`.
// Combinational.
`default_nettype none

module d2d_header_router import quadring_pkg::*, d2d_pkg::*; #(
  parameter int unsigned Dies = DefaultDies  // dies in the ring: 2 or 4
) (
  input  wire [DieBits-1:0] die_id_i,
  input  wire d2d_route_t   route_i,
  output logic              deliver_o,
  output logic              forward_o,
  output d2d_route_t        route_o  // for the next link
);

  logic [DieBits-1:0] travelled, reach;
  logic               in_ring, on_path, legal;

  assign travelled = (die_id_i - route_i.source) & DieBits'(Dies - 1);
  assign reach     = farthest(Dies, route_i.source, route_i.dies);

  assign in_ring = 32'(route_i.source) < Dies && (route_i.dies >> Dies) == '0;
  assign on_path = travelled != '0 && travelled <= reach;
  assign legal   = in_ring && on_path && (route_i.dies & (MaxDies'(1) << route_i.source)) == '0
                && route_i.hops == reach - travelled + 1'b1
                && route_i.vc == (route_i.source > die_id_i);

  assign deliver_o = legal && (route_i.dies & (MaxDies'(1) << die_id_i)) != '0;
  assign forward_o = legal && route_i.hops != DieBits'(1);

  assign route_o.source = route_i.source;
  assign route_o.dies   = route_i.dies;
  assign route_o.hops   = route_i.hops - 1'b1;
  assign route_o.vc     = route_i.vc || before_dateline(Dies, die_id_i);

endmodule
