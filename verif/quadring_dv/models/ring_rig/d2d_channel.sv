// Stands in for the design's channel, and does harm to whole flits and packets on command.
//
// `ring_rig` drives the wires `order` to `awake`, and reads `struck`, `busy` and `traffic`. When
// `armed` toggles, the channel waits for the flit that the order names, and toggles `struck` there.
// It knows nothing of the link's reset, so a packet that it holds can come out in a later epoch.
`default_nettype none

module d2d_channel import quadring_pkg::*, link_fault_pkg::*; #(
  parameter int unsigned Source = 0
) (
  input  wire               near_clk_i,
  input  wire d2d_forward_t near_forward_i,
  output wire d2d_return_t  near_return_o,
  output wire d2d_forward_t far_forward_o,
  input  wire d2d_return_t  far_return_i
);

  localparam int unsigned ForwardBits = $bits(d2d_forward_t), ReturnBits = $bits(d2d_return_t);
  localparam int unsigned Room = PacketWords + 2;
  localparam logic [2:0] Idle = 0, Waiting = 1, Acting = 2, Overtaken = 3, Replaying = 4;

  wire link_order_t order;
  wire armed, heal, awake;
  logic struck = 1'b0;
  logic [7:0] traffic = '0;  // a bit for each {vc, kind} of flit that has passed
  logic [2:0] state = Idle;
  wire busy = state != Idle;

  link_order_t job = '0;
  logic [ForwardBits-1:0] held[Room];
  int stored = 0, replayed = 0;

  wire d2d_flit_t flit = near_forward_i.word.flit;
  wire passes  = near_forward_i.valid;
  wire trailer = flit.kind == FlitKindTrailer;

  // Faults that count cycles start after the flit that they wait for, and the others with it.
  wire timed    = job.fault >= LostAcks;
  wire records  = job.fault == Repeat || job.fault == Reorder;
  wire matches_ = state == Waiting && passes && flit.vc == job.vc && flit.kind == job.position;
  wire strikes  = matches_ && job.skip == 0;
  wire acts     = state == Acting || (strikes && !timed);
  wire damages  = acts && (job.fault == Flip || job.fault == Burst || job.fault == Upset);
  wire swallows = acts && (job.fault == Drop || job.fault == Truncate || job.fault == Reorder
                           || job.fault == Dead);
  wire mutes    = acts && (job.fault == LostAcks || job.fault == Dead);
  wire garbles  = acts && job.fault == DamagedAcks;

  // Nothing can make the sender wait, so a replay wipes out whatever it sends meanwhile.
  wire [ForwardBits-1:0] forward = state == Replaying ? held[replayed]
                                 : swallows ? '0
                                 : damages ? near_forward_i ^ job.mask : near_forward_i;
  wire [ReturnBits-1:0] back = mutes ? '0
                             : garbles ? far_return_i ^ job.mask[ReturnBits-1:0] : far_return_i;

  wire counts   = acts && (timed || passes);
  wire runs_out = job.length == 1 || (job.length == 0 && heal);
  wire finishes = counts && (job.fault == Drop || records ? trailer || stored == Room - 1
                           : job.fault == Truncate ? trailer || runs_out : runs_out);

  always @(posedge near_clk_i) begin
    if (passes && awake) traffic[{flit.vc, flit.kind}] <= 1'b1;
    if (state == Idle && armed != struck) begin
      {state, job, stored, replayed} <= {Waiting, order, 64'd0};
    end
    if (matches_ && !strikes) job.skip <= job.skip - 1'b1;
    if (strikes) {state, struck} <= {Acting, !struck};
    if (counts) begin
      job.mask <= {job.mask[ForwardBits-8:0], job.mask[ForwardBits-1:ForwardBits-7]};
      if (job.length != 0) job.length <= job.length - 1'b1;
      if (records) begin
        held[stored] <= near_forward_i;
        stored       <= stored + 1;
      end
    end
    if (finishes) state <= !records ? Idle : job.fault == Repeat ? Replaying : Overtaken;
    if (state == Overtaken && passes && trailer) state <= Replaying;
    if (state == Replaying) begin
      replayed <= replayed + 1;
      if (replayed == stored - 1) state <= Idle;
    end
  end

  d2d_wires #(.Width(ForwardBits)) u_forward (
    .clk_i(near_clk_i), .near_i(forward), .far_o(far_forward_o)
  );
  d2d_wires #(.Width(ReturnBits)) u_return (
    .clk_i(near_clk_i), .near_i(back), .far_o(near_return_o)
  );

endmodule
