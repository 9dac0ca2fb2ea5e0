// What `benches/_shared/wire_faults.py` tells a set of faulty wires.
package wire_fault_pkg;

  typedef struct packed {
    logic        toggle;   // it changes with each order
    logic [7:0]  length;   // cycles
    logic        mutes;    // every wire is low, and none flips
    logic        waits;    // for `valid`, though not for ever
    logic [9:0]  valid;    // the wire that says the victim carries a word
    logic [9:0]  first;    // the wire that bit 0 of `pattern` flips
    logic [23:0] pattern;
  } wire_order_t;

endpackage
