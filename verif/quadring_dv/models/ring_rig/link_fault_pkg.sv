// What `benches/_shared/link_faults.py` tells a faulty channel.
package link_fault_pkg;
  import quadring_pkg::*;

  // In the order of `LinkFault`.
  localparam logic [3:0] Flip = 0, Burst = 1, Drop = 2, Truncate = 3, Repeat = 4, Reorder = 5;
  localparam logic [3:0] Upset = 6, LostAcks = 7, DamagedAcks = 8, Dead = 9;

  typedef struct packed {
    logic [$bits(d2d_forward_t)-1:0] mask;      // XORed into the wires, and rotated each time
    logic [15:0]                     length;    // flits or cycles; 0 lasts until healed
    logic [3:0]                      skip;      // matching flits to let by first
    logic [1:0]                      position;  // the kind of flit to wait for
    logic                            vc;
    logic [3:0]                      fault;
  } link_order_t;

endpackage
