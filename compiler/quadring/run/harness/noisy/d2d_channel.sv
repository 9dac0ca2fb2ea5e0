// Stands in for the design's channel in `quadring run --link-errors`, and flips bits at random.
//
// In each cycle, each wire flips with the chance that `+link_errors` gives. The channel draws the
// gaps between flips, so a small chance costs almost no time. Every run flips the same bits.
`default_nettype none

module d2d_channel import quadring_pkg::*; #(
  parameter int unsigned Source = 0
) (
  input  wire               near_clk_i,
  input  wire d2d_forward_t near_forward_i,
  output d2d_return_t       near_return_o,
  output d2d_forward_t      far_forward_o,
  input  wire d2d_return_t  far_return_i
);

  localparam int Wires = $bits(d2d_forward_t) + $bits(d2d_return_t), Steps = 1 << 30;

  logic [Wires-1:0] flips_q = '0, flips;
  integer seed = 1_000_003 * (Source + 1);
  real chance, next_flip;

  // The bits that pass unharmed before the next flip. `$ln` cannot tell a tiny chance from none.
  function automatic real gap();
    real uniform = real'($dist_uniform(seed, 1, Steps)) / Steps;
    return $floor($ln(uniform) / (chance < 1e-9 ? -chance : $ln(1.0 - chance)));
  endfunction

  initial begin
    if (!$value$plusargs("link_errors=%e", chance)) $fatal(1, "+link_errors is missing");
    next_flip = gap();
  end

  always @(posedge near_clk_i) begin
    for (flips = '0; next_flip < Wires; next_flip += 1.0 + gap()) flips[int'(next_flip)] = 1'b1;
    next_flip -= Wires;
    flips_q <= flips;
  end

  assign {far_forward_o, near_return_o} = {near_forward_i, far_return_i} ^ flips_q;

endmodule
