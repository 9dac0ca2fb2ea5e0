// Stands in for the design's channel, and does harm on command.
//
// `ring_rig` drives the wires `order` to `awake`, and reads `struck`, `busy` and `traffic`. When
// `armed` toggles, the channel waits for the flit that the order names, and toggles `struck` there.
// It knows nothing of the link's reset, so a packet that it holds can come out in a later epoch.
`default_nettype none

module d2d_channel import quadring_pkg::*, link_fault_pkg::*; #(
  parameter int unsigned Source = 0
) (
  input  wire                       near_clk_i,
  input  wire                       near_valid_i,
  output wire                       near_ready_o,
  input  wire d2d_flit_t            near_flit_i,
  output wire  [Vcs*CreditBits-1:0] near_credits_o,
  output wire                       far_valid_o,
  input  wire                       far_ready_i,
  output wire d2d_flit_t            far_flit_o,
  input  wire  [Vcs*CreditBits-1:0] far_credits_i
);

  localparam int unsigned FlitBits = $bits(d2d_flit_t), Room = PacketWords + 2;
  localparam logic [2:0] Idle = 0, Waiting = 1, Acting = 2, Overtaken = 3, Replaying = 4;

  wire link_order_t order;
  wire armed, heal, awake;
  logic struck = 1'b0;
  logic [7:0] traffic = '0;  // a bit for each {vc, kind} of flit that has passed
  logic [2:0] state = Idle;
  wire busy = state != Idle;

  link_order_t job = '0;
  logic [FlitBits-1:0] held[Room];
  logic [Vcs*CreditBits-1:0] old_credits;
  int stored = 0, replayed = 0;

  // Faults that count cycles start after the flit that they wait for, and the others with it.
  wire timed    = job.fault >= LostCredits;
  wire records  = job.fault == Repeat || job.fault == Reorder;
  wire matches_ = state == Waiting && near_flit_i.vc == job.vc && near_flit_i.kind == job.position;
  wire strikes  = matches_ && job.skip == 0;
  wire acts     = state == Acting || (strikes && !timed);
  wire damages  = acts && (job.fault == Flip || job.fault == Burst);
  wire swallows = acts && (job.fault == Drop || job.fault == Truncate || job.fault == Reorder
                           || job.fault == Dead);
  wire blocks   = state == Replaying || (acts && job.fault == Stall);
  wire mutes    = acts && (job.fault == LostCredits || job.fault == Dead);
  wire passes   = near_valid_i && near_ready_o;
  wire trailer  = near_flit_i.kind == FlitKindTrailer;

  assign near_ready_o   = far_ready_i && !blocks;
  assign far_valid_o    = state == Replaying || (near_valid_i && !swallows && !blocks);
  assign far_flit_o     = state == Replaying ? held[replayed]
                        : damages ? near_flit_i ^ job.mask : near_flit_i;
  assign near_credits_o = mutes ? old_credits : far_credits_i;

  wire counts   = acts && (timed || passes);
  wire runs_out = job.length == 1 || (job.length == 0 && heal);
  wire finishes = counts && (job.fault == Drop || records ? trailer || stored == Room - 1
                           : job.fault == Truncate ? trailer || runs_out : runs_out);

  always @(posedge near_clk_i) begin
    if (!mutes) old_credits <= far_credits_i;
    if (passes && awake) traffic[{near_flit_i.vc, near_flit_i.kind}] <= 1'b1;
    if (state == Idle && armed != struck) begin
      {state, job, stored, replayed} <= {Waiting, order, 64'd0};
    end
    if (passes && matches_ && !strikes) job.skip <= job.skip - 1'b1;
    if (passes && strikes) {state, struck} <= {Acting, !struck};
    if (counts) begin
      job.mask <= {job.mask[FlitBits-8:0], job.mask[FlitBits-1:FlitBits-7]};
      if (job.length != 0) job.length <= job.length - 1'b1;
      if (records) begin
        held[stored] <= near_flit_i;
        stored       <= stored + 1;
      end
    end
    if (finishes) state <= !records ? Idle : job.fault == Repeat ? Replaying : Overtaken;
    if (state == Overtaken && passes && trailer) state <= Replaying;
    if (state == Replaying && far_ready_i) begin
      replayed <= replayed + 1;
      if (replayed == stored - 1) state <= Idle;
    end
  end

endmodule
