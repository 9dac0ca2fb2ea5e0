// Stands in for the design's wires: they take `flight` cycles, and do harm on command.
//
// The bench's wrapper drives `flight` and `order`. `done` comes to equal the order's toggle when
// the harm is over.
`default_nettype none

module d2d_wires import quadring_pkg::*, wire_fault_pkg::*; #(
  parameter int unsigned Width  = 8,
  parameter int unsigned Number = 0
) (
  input  wire             clk_i,
  input  wire [Width-1:0] near_i,
  output wire [Width-1:0] far_o
);

  localparam int unsigned LineBits = $clog2(MaxFlight), Patience = 200;

  wire [7:0] flight;
  wire wire_order_t order;
  logic done = 1'b0;

  // The order is copied, so that its pins reach no logic that a simulator must keep up to date.
  wire_order_t job = '0;
  logic [Width-1:0] flips = '0;
  int waited = 0, harmed = 0;

  wire harms = job.toggle != done
            && (harmed != 0 || !job.waits || waited == Patience || near_i[job.valid]);
  wire [Width-1:0] levels = !harms ? near_i : job.mutes ? '0 : near_i ^ flips;

  always @(posedge clk_i) begin
    if (job.toggle == done) begin
      if (order.toggle === !done) begin
        {job, waited, harmed} <= {order, 64'd0};
        flips <= Width'(order.pattern) << order.first;
      end
    end else if (harms) begin
      harmed <= harmed + 1;
      if (harmed + 1 == job.length) done <= job.toggle;
    end else begin
      waited <= waited + 1;
    end
  end

  logic [Width-1:0] line[MaxFlight];
  logic [LineBits-1:0] now = '0, behind = '0;
  logic has_flight = 1'b0;

  always @(posedge clk_i) begin
    {has_flight, behind} <= {flight != 0, flight[LineBits-1:0]};
    if (has_flight) {line[now], now} <= {levels, now + 1'b1};
  end

  wire [LineBits-1:0] then_ = now - behind;

  assign far_o = has_flight ? line[then_] : levels;

endmodule
