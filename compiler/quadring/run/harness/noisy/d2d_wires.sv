// Stands in for the design's wires in `quadring run --link-errors`, and flips bits at random.
//
// In each cycle, each wire flips with the chance that `+link_errors` gives. The gaps between flips
// are drawn, so a small chance costs almost no time. Every run flips the same bits.
`default_nettype none

module d2d_wires #(
  parameter int unsigned Width  = 8,
  parameter int unsigned Number = 0
) (
  input  wire              clk_i,
  input  wire  [Width-1:0] near_i,
  output logic [Width-1:0] far_o
);

  localparam int Wires = Width, Steps = 1 << 30;

  logic [Wires-1:0] flips_q = '0, flips;
  integer seed = 1_000_003 * (Number + 1);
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

  always @(posedge clk_i) begin
    for (flips = '0; next_flip < Wires; next_flip += 1.0 + gap()) flips[int'(next_flip)] = 1'b1;
    next_flip -= Wires;
    flips_q <= flips;
  end

  assign far_o = near_i ^ flips_q;

endmodule
