// The switch for the synchronisers' random delay. A wrapper may drive it.
package jitter_pkg;
  logic jitter_enabled = 1'b1;
endpackage
