// Credits are conserved between a sender's manager and a receiver's slots, on unrelated clocks.
//
// A packet that was sent with a credit always finds a slot, and once the receiver is empty the
// sender has every credit again. Packets take any time to arrive, and any time to be used.
`default_nettype none

module credits_proof import quadring_pkg::*; (
  input wire send_clk_i, receive_clk_i,
  input wire sends_i, arrives_i, settles_i, delivers_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i(send_clk_i), .rst_no(rst_ni));

  localparam int unsigned Latency = 3;

  logic [CreditBits-1:0] sent_q, arrived_q, owed;
  logic [Vcs-1:0][CreditBits-1:0] freed;
  logic [Vcs*VcSlots-1:0] held;
  logic [SlotBits-1:0] slot, slot_q;
  logic [VcSlots-1:0] kept_q;
  logic [1:0] empty_for_q, oldest_kept;
  logic available, spend, claim, room, arriving_q, settle, ran_out_q;

  assign spend  = sends_i && available;
  assign claim  = arrives_i && arrived_q != sent_q && !arriving_q;
  assign settle = settles_i && arriving_q;

  d2d_credit_manager sender (
    .clk_i(send_clk_i), .rst_ni, .freed_gray_i(freed[0]), .spend_i(spend),
    .available_o(available), .owed_o(owed)
  );

  assign oldest_kept = kept_q[0] ? 0 : kept_q[1] ? 1 : kept_q[2] ? 2 : 3;

  d2d_vc_slot_allocator receiver (
    .clk_i(receive_clk_i), .rst_ni,
    .claim_i(claim), .claim_vc_i(1'b0), .claim_ok_o(room), .claim_slot_o(slot),
    .settle_i(settle), .settle_slot_i(slot_q), .settle_owner_i('0),
    .settle_deliver_i(!arrives_i), .settle_forward_i(1'b0),
    .delivered_i(delivers_i && kept_q != '0), .delivered_slot_i(SlotBits'(oldest_kept)),
    .delivered_owner_i('0), .forwarded_i(1'b0), .forwarded_slot_i('0), .forwarded_owner_i('0),
    .trespass_o(), .held_o(held), .freed_gray_o(freed)
  );

  always_ff @(posedge send_clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {sent_q, empty_for_q, ran_out_q} <= '0;
    end else begin
      if (spend) sent_q <= sent_q + 1'b1;
      if (spend || sent_q != arrived_q || held != '0) empty_for_q <= '0;
      else if (empty_for_q != Latency) empty_for_q <= empty_for_q + 1'b1;
      if (owed == VcSlots) ran_out_q <= 1'b1;
    end
  end

  always_ff @(posedge receive_clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {arrived_q, arriving_q, slot_q, kept_q} <= '0;
    end else begin
      if (claim) {arrived_q, arriving_q, slot_q} <= {arrived_q + 1'b1, 1'b1, slot};
      if (delivers_i) kept_q[oldest_kept] <= 1'b0;
      if (settle) {arriving_q, kept_q[slot_q[1:0]]} <= {1'b0, !arrives_i};
    end
  end

  always_comb begin
    both_see_reset: assume (rst_ni || (send_clk_i && receive_clk_i));
    reset_lasts: assume (rst_ni || {sender.u_freed.metastable_q, sender.freed_gray, freed} == '0);
    if (rst_ni) begin
      none_is_made: assert (arrived_q == sent_q || room);
      none_is_overspent: assert (owed <= VcSlots);
      none_is_lost: assert (empty_for_q != Latency || (owed == '0 && available));
      all_spent_and_back: cover (ran_out_q && empty_for_q == Latency);
    end
  end

  // Lemmas: where each spent credit is, from the wire to the sender's synchroniser.

  logic [CreditBits-1:0] returned, on_the_wire, not_freed, not_sampled;
  logic [Vcs*VcSlots-1:0] arriving;

  for (genvar i = 0; i < CreditBits; i++) assign returned[i] = ^(sender.u_freed.metastable_q >> i);
  assign on_the_wire = sent_q - arrived_q;
  assign not_freed   = sent_q - receiver.gen_vc[0].count_q;
  assign not_sampled = sent_q - returned;
  assign arriving    = arriving_q ? 1 << slot_q : '0;

  always_comb begin
    if (rst_ni) begin
      assert (sent_q == sender.spent_q && (!available || owed < VcSlots));
      assert (freed[0] == (receiver.gen_vc[0].count_q ^ (receiver.gen_vc[0].count_q >> 1)));
      assert (on_the_wire <= not_freed && not_freed <= not_sampled && not_sampled <= owed);
      assert (32'(not_freed - on_the_wire) == $countones(held) && held >> VcSlots == '0);
      assert (receiver.arriving_q == arriving && receiver.to_deliver_q == kept_q);
      assert (receiver.to_forward_q == '0 && (arriving & kept_q) == '0);
      assert (((arriving | kept_q) & ~held) == '0);
      assert ((empty_for_q < 1 || not_sampled == '0) && (empty_for_q < 2 || owed == '0));
      for (int index = 0; index < VcSlots; index++) begin
        assert (!kept_q[index] || receiver.owners_q[index] == '0);
      end
    end
  end

endmodule
