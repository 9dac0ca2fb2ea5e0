// The ring's geometry and the buffers' addressing, shared by the link's modules.
//
// `dies` is the size of the ring, 2 or 4, and always a constant.
`default_nettype none

package d2d_pkg;
  import quadring_pkg::*;

  /* verilator lint_off UNUSEDPARAM */
  localparam int unsigned PacketIndexBits   = $clog2(PacketWords);
  localparam int unsigned BufferAddressBits = SlotBits + PacketIndexBits;
  /* verilator lint_on UNUSEDPARAM */

  // The link out of the last die is the dateline.
  function automatic logic before_dateline(int unsigned dies, logic [DieBits-1:0] die);
    return die == DieBits'(dies - 1);
  endfunction

  // Links from `source` to the farthest of `destinations`.
  function automatic logic [DieBits-1:0] farthest(int unsigned dies, logic [DieBits-1:0] source,
                                                  logic [MaxDies-1:0] destinations);
    logic [DieBits-1:0] hops, die;
    hops = '0;
    for (int unsigned distance = 1; distance < dies; distance++) begin
      die = (source + DieBits'(distance)) & DieBits'(dies - 1);
      if (destinations[die]) hops = DieBits'(distance);
    end
    return hops;
  endfunction

  // The route with which a packet leaves its source.
  function automatic d2d_route_t first_route(int unsigned dies, logic [DieBits-1:0] source,
                                             logic [MaxDies-1:0] destinations);
    d2d_route_t route;
    route.source = source;
    route.dies   = destinations;
    route.hops   = farthest(dies, source, destinations);
    route.vc     = before_dateline(dies, source);
    return route;
  endfunction

  function automatic slot_owner_t owner_of(d2d_header_t header);
    logic unused_fields;
    unused_fields = ^header;
    return {header.epoch, header.frame};
  endfunction

endpackage
