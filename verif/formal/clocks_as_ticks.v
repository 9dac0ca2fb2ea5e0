// A Yosys techmap rule. It makes each clock input say "an edge comes in this step", so that a proof
// covers every order of the clocks' edges, and ties too.
(* techmap_celltype = "$dff" *)
module clocks_as_ticks (CLK, D, Q);
  parameter WIDTH = 1;
  parameter CLK_POLARITY = 1;
  input CLK;
  input [WIDTH-1:0] D;
  output [WIDTH-1:0] Q;

  \$ff #(.WIDTH(WIDTH)) _TECHMAP_REPLACE_ (.D(CLK ? D : Q), .Q(Q));
endmodule
