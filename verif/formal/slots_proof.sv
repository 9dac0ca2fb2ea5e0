// No slot has two owners: none is given out, or freed, while a packet still needs it.
//
// One slot, any, is followed. Releases come at any time and in any name.
`default_nettype none

module slots_proof import quadring_pkg::*; (
  input wire                clk_i,
  input wire [SlotBits-1:0] watched_i, settle_slot_i, delivered_slot_i, forwarded_slot_i,
  input wire slot_owner_t   settle_owner_i, delivered_owner_i, forwarded_owner_i,
  input wire                claim_i, claim_vc_i, settle_i, settle_deliver_i, settle_forward_i,
  input wire                delivered_i, forwarded_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i, .rst_no(rst_ni));

  logic [SlotBits-1:0] watched_q, claim_slot_o;
  logic [Vcs*VcSlots-1:0] held_o;
  logic claim_ok_o, trespass_o, claims, settles, delivers, forwards, needed;
  logic arriving_q, to_deliver_q, to_forward_q, shared_q;
  slot_owner_t owner_q;

  d2d_vc_slot_allocator dut (.*, .freed_gray_o());

  assign claims   = claim_i && claim_ok_o && claim_slot_o == watched_q;
  assign settles  = settle_i && settle_slot_i == watched_q;
  assign delivers = delivered_i && delivered_slot_i == watched_q && delivered_owner_i == owner_q;
  assign forwards = forwarded_i && forwarded_slot_i == watched_q && forwarded_owner_i == owner_q;
  assign needed   = arriving_q || to_deliver_q || to_forward_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      watched_q <= watched_i;
      {arriving_q, to_deliver_q, to_forward_q, shared_q} <= '0;
    end else begin
      if (claims) arriving_q <= 1'b1;
      if (delivers) to_deliver_q <= 1'b0;
      if (forwards) to_forward_q <= 1'b0;
      if (to_deliver_q && to_forward_q && trespass_o) shared_q <= 1'b1;
      if (settles) begin
        {arriving_q, to_deliver_q, to_forward_q} <= {1'b0, settle_deliver_i, settle_forward_i};
        owner_q <= settle_owner_i;
      end
    end
  end

  always_comb begin
    if (rst_ni) begin
      settled_once: assume (!settles || arriving_q);
      one_owner: assert (!(claims && needed));
      held_while_needed: assert (!needed || held_o[watched_q]);
      own_channel: assert (!claim_ok_o || claim_slot_o[SlotBits-1] == claim_vc_i);
      shared_and_given_out_again: cover (shared_q && claims);
    end
  end

endmodule
