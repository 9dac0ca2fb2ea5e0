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

// An asynchronous reset acts in its own step, and lasts even if no edge comes with it.
(* techmap_celltype = "$adff" *)
module clocks_as_ticks_with_reset (CLK, ARST, D, Q);
  parameter WIDTH = 1;
  parameter CLK_POLARITY = 1;
  parameter ARST_POLARITY = 1;
  parameter ARST_VALUE = 0;
  input CLK, ARST;
  input [WIDTH-1:0] D;
  output [WIDTH-1:0] Q;

  wire resets = ARST == ARST_POLARITY;
  wire [WIDTH-1:0] stored;

  assign Q = resets ? ARST_VALUE : stored;
  \$ff #(.WIDTH(WIDTH)) _TECHMAP_REPLACE_ (.D(CLK && !resets ? D : Q), .Q(stored));
endmodule
