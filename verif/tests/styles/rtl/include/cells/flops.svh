`define FLOP(q, d, clock, reset_n) \
  always_ff @(posedge clock or negedge reset_n) if (!reset_n) q <= '0; else q <= d;
