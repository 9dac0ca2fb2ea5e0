// Owns the receiver's packet slots, `VcSlots` for each virtual channel.
//
// A packet claims a slot as it starts to arrive. Once checked it is settled: kept for delivery, for
// forwarding, for both or, if dropped, for neither. It then belongs to the packet's frame and
// epoch. A release that names another owner is ignored, and `trespass_o` pulses a cycle later. A
// slot that nothing needs is freed a cycle later, at most one a channel in each cycle, and counted
// in `freed_gray_o` for the sender. Reset frees every slot and clears the counts.
`default_nettype none

module d2d_vc_slot_allocator import quadring_pkg::*; (
  input  wire                            clk_i,
  input  wire                            rst_ni,
  // A claim is answered in the same cycle; it fails if the channel has no free slot.
  input  wire                            claim_i,
  input  wire                            claim_vc_i,
  output logic                           claim_ok_o,
  output logic [SlotBits-1:0]            claim_slot_o,
  input  wire                            settle_i,
  input  wire  [SlotBits-1:0]            settle_slot_i,
  input  wire slot_owner_t               settle_owner_i,
  input  wire                            settle_deliver_i,
  input  wire                            settle_forward_i,
  input  wire                            delivered_i,
  input  wire  [SlotBits-1:0]            delivered_slot_i,
  input  wire slot_owner_t               delivered_owner_i,
  input  wire                            forwarded_i,
  input  wire  [SlotBits-1:0]            forwarded_slot_i,
  input  wire slot_owner_t               forwarded_owner_i,
  output logic                           trespass_o,
  output logic [Vcs*VcSlots-1:0]         held_o,
  output logic [Vcs-1:0][CreditBits-1:0] freed_gray_o
);

  localparam int unsigned Slots     = Vcs * VcSlots;
  localparam int unsigned IndexBits = $clog2(VcSlots);

  logic [Slots-1:0] held_q, arriving_q, to_deliver_q, to_forward_q;
  logic [Slots-1:0] claimed, settled, delivered, forwarded, unneeded, freed;

  logic [VcSlots-1:0]   vacant;
  logic [IndexBits-1:0] first_vacant;

  assign vacant = ~held_q[claim_vc_i*VcSlots+:VcSlots];

  always_comb begin
    first_vacant = '0;
    for (int i = VcSlots - 1; i >= 0; i--) begin
      if (vacant[i]) first_vacant = IndexBits'(i);
    end
  end

  assign claim_ok_o   = |vacant;
  assign claim_slot_o = {claim_vc_i, first_vacant};

  logic [$bits(slot_owner_t)-1:0] owners_q[Slots];
  logic owner_delivered, owner_forwarded;

  always_ff @(posedge clk_i) begin
    if (settle_i) owners_q[settle_slot_i] <= settle_owner_i;
  end

  assign owner_delivered = delivered_i && owners_q[delivered_slot_i] == delivered_owner_i;
  assign owner_forwarded = forwarded_i && owners_q[forwarded_slot_i] == forwarded_owner_i;
  assign held_o          = held_q;

  assign claimed   = claim_i && claim_ok_o ? Slots'(1) << claim_slot_o : '0;
  assign settled   = settle_i ? Slots'(1) << settle_slot_i : '0;
  assign delivered = owner_delivered ? Slots'(1) << delivered_slot_i : '0;
  assign forwarded = owner_forwarded ? Slots'(1) << forwarded_slot_i : '0;
  assign unneeded  = held_q & ~(arriving_q | to_deliver_q | to_forward_q);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      held_q       <= '0;
      arriving_q   <= '0;
      to_deliver_q <= '0;
      to_forward_q <= '0;
      trespass_o   <= 1'b0;
    end else begin
      held_q       <= (held_q & ~freed) | claimed;
      arriving_q   <= (arriving_q & ~settled) | claimed;
      to_deliver_q <= (to_deliver_q & ~delivered) | (settle_deliver_i ? settled : '0);
      to_forward_q <= (to_forward_q & ~forwarded) | (settle_forward_i ? settled : '0);
      trespass_o   <= delivered_i != owner_delivered || forwarded_i != owner_forwarded;
    end
  end

  for (genvar vc = 0; vc < Vcs; vc++) begin : gen_vc
    logic [VcSlots-1:0]    candidates;
    logic [CreditBits-1:0] count_d, count_q, gray_q;

    // One at a time, because a Gray count may only step by one.
    assign candidates                 = unneeded[vc*VcSlots+:VcSlots];
    assign freed[vc*VcSlots+:VcSlots] = candidates & -candidates;
    assign count_d                    = count_q + 1'b1;
    assign freed_gray_o[vc]           = gray_q;

    always_ff @(posedge clk_i) begin
      if (!rst_ni) begin
        count_q <= '0;
        gray_q  <= '0;
      end else if (|candidates) begin
        count_q <= count_d;
        gray_q  <= count_d ^ (count_d >> 1);
      end
    end
  end

endmodule
