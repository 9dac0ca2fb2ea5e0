// Receives packets from the previous die, checks them, and delivers or forwards them.
//
// It takes a flit in every cycle, and stores each packet whole before anything acts on it. A packet
// with bad framing or a wrong CRC, length, epoch, sequence number or route is dropped, and so is
// one for which there is no slot. The expected sequence number then stays put, so nothing that
// follows a lost packet on its channel is accepted. `error_o` pulses once for each packet dropped
// here or refused by its descriptor, and `error_cause_o` then gives the first check that it failed.
// Reset frees every slot and restarts the sequence numbers.
`default_nettype none

module d2d_rx_endpoint import quadring_pkg::*, d2d_pkg::*; #(
  parameter int unsigned Dies = DefaultDies  // dies in the ring: 2 or 4
) (
  input  wire                            clk_i,
  input  wire                            rst_ni,
  input  wire [DieBits-1:0]              die_id_i,
  input  wire [EpochBits-1:0]            epoch_i,
  // The link, already on this clock.
  input  wire                            flit_valid_i,
  input  wire d2d_flit_t                 flit_i,
  output logic [Vcs-1:0][CreditBits-1:0] credits_o,
  // Packets to forward, by the channel on which they arrived. At most one is taken in a cycle, and
  // that frees its payload.
  output logic [Vcs-1:0]                 forward_valid_o,
  input  wire [Vcs-1:0]                  forward_ready_i,
  output d2d_packet_t [Vcs-1:0]          forward_packet_o,
  input  wire                            forward_read_i,
  input  wire [BufferAddressBits-1:0]    forward_address_i,
  output logic [WordBits-1:0]            forward_data_o,
  // Delivery: see `d2d_link`.
  output logic                           lookup_valid_o,
  output lookup_t                        lookup_request_o,
  input  wire                            lookup_done_i,
  input  wire cursor_t                   lookup_cursor_i,
  output logic                           write_job_valid_o,
  input  wire                            write_job_ready_i,
  output dma_job_t                       write_job_o,
  output logic                           write_valid_o,
  input  wire                            write_ready_i,
  output logic [WordBits-1:0]            write_data_o,
  input  wire                            write_done_i,
  output logic                           sync_valid_o,
  input  wire                            sync_ready_i,
  output sync_update_t                   sync_update_o,
  output logic                           accepted_o,  // pulses for each packet that passes
  output logic [Vcs*VcSlots-1:0]         slots_held_o,
  output logic                           error_o,
  output logic [CauseBits-1:0]           error_cause_o,
  input  wire ram_request_t              ram_i,
  output ram_response_t                  ram_o
);

  localparam int unsigned Slots = Vcs * VcSlots;

  // Arrival. Any flit opens a packet if none is open, and a header always does, so a packet that
  // has lost either end still takes one slot and returns one credit.

  logic                  is_header, is_payload, is_trailer, opens, closes, store;
  logic                  open_q, framed_q, vc_q, has_slot_q, claim_ok;
  logic [SlotBits-1:0]   slot_q, claim_slot;
  logic [LengthBits-1:0] words_q;

  assign is_header  = flit_valid_i && flit_i.kind == FlitKindHeader;
  assign is_payload = flit_valid_i && flit_i.kind == FlitKindPayload;
  assign is_trailer = flit_valid_i && flit_i.kind == FlitKindTrailer;
  assign opens      = is_header || (flit_valid_i && !open_q);
  assign closes     = is_trailer || (is_header && open_q);
  assign store      = is_payload && open_q && has_slot_q && words_q != LengthBits'(PacketWords);

  always_ff @(posedge clk_i) begin
    if (opens) begin
      framed_q   <= is_header;
      vc_q       <= flit_i.vc;
      has_slot_q <= claim_ok;
      slot_q     <= claim_slot;
      words_q    <= '0;
    end else if (store) begin
      words_q <= words_q + 1'b1;
    end else if (flit_valid_i) begin
      framed_q <= 1'b0;
    end
  end

  d2d_header_t  header;
  d2d_trailer_t trailer;
  d2d_route_t   next_route;
  logic [31:0]  payload_crc;
  logic         header_intact, trailer_intact, deliver, forward;

  d2d_header_codec u_header (
    .clk_i,
    .rst_ni,
    .valid_i (is_header),
    .header_i(flit_i.data),
    .header_o(header),
    .intact_o(header_intact)
  );

  d2d_crc32c_wide u_payload_crc (
    .clk_i,
    .rst_ni,
    .clear_i(is_header),
    .valid_i(is_payload),
    .data_i (flit_i.data),
    .crc_o  (payload_crc)
  );

  d2d_trailer_codec u_trailer (
    .clk_i,
    .rst_ni,
    .valid_i  (is_trailer),
    .header_i (header),
    .trailer_i(flit_i.data),
    .trailer_o(trailer),
    .intact_o (trailer_intact)
  );

  d2d_header_router #(.Dies(Dies)) u_router (
    .die_id_i,
    .route_i  (header.route),
    .deliver_o(deliver),
    .forward_o(forward),
    .route_o  (next_route)
  );

  // The verdict comes a cycle after the packet closes, while the codecs still hold it.

  logic                    closed_q, closed_has_slot_q, deliver_q, forward_q;
  logic [CauseBits-1:0]    header_cause_q, cause;
  logic [SlotBits-1:0]     closed_slot_q;
  logic [SequenceBits-1:0] vc0_sequence_q, vc1_sequence_q;
  logic                    accept, drop, refused, trespass;

  function automatic logic [CauseBits-1:0] header_cause();
    if (!(is_trailer && open_q)) return FaultCauseFraming;
    if (!has_slot_q) return FaultCauseNoSlot;
    if (!framed_q) return FaultCauseFraming;
    if (!header_intact) return FaultCauseHeaderCrc;
    if (header.length != words_q || header.route.vc != vc_q) return FaultCauseFraming;
    if (header.epoch != epoch_i) return FaultCauseEpoch;
    if (header.sequence_number != (vc_q ? vc1_sequence_q : vc0_sequence_q)) begin
      return FaultCauseSequence;
    end
    return deliver || forward ? FaultCauseNone : FaultCauseRoute;
  endfunction

  always_ff @(posedge clk_i) begin
    if (closes) begin
      closed_has_slot_q <= open_q ? has_slot_q : claim_ok;
      closed_slot_q     <= open_q ? slot_q : claim_slot;
      deliver_q         <= deliver;
      forward_q         <= forward;
      header_cause_q    <= header_cause();
    end
    error_cause_o <= drop ? cause : trespass ? FaultCauseSlotOwner : FaultCausePacketRefused;
  end

  assign cause  = header_cause_q != FaultCauseNone ? header_cause_q
                : !trailer_intact ? FaultCauseTrailerCrc
                : trailer.payload_crc != payload_crc ? FaultCausePayloadCrc : FaultCauseNone;
  assign accept = closed_q && cause == FaultCauseNone;
  assign drop   = closed_q && !accept;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      open_q         <= 1'b0;
      closed_q       <= 1'b0;
      vc0_sequence_q <= '0;
      vc1_sequence_q <= '0;
      accepted_o     <= 1'b0;
      error_o        <= 1'b0;
    end else begin
      if (flit_valid_i) open_q <= !is_trailer;
      closed_q <= closes;
      if (accept && vc_q) vc1_sequence_q <= vc1_sequence_q + 1'b1;
      if (accept && !vc_q) vc0_sequence_q <= vc0_sequence_q + 1'b1;
      accepted_o <= accept;
      error_o    <= drop || refused || trespass;
    end
  end

  // The slots. Delivery and forwarding each read their own copy, so neither waits for the other.

  logic                         delivered, delivery_read;
  logic [SlotBits-1:0]          delivered_slot;
  logic [BufferAddressBits-1:0] store_address, delivery_address;
  logic [Vcs-1:0]               forwarded;
  logic [Vcs-1:0][SlotBits-1:0] forward_slots;
  slot_owner_t                  delivered_owner;
  slot_owner_t [Vcs-1:0]        forward_owners;

  assign store_address = {slot_q, words_q[PacketIndexBits-1:0]};
  assign forwarded     = forward_valid_o & forward_ready_i;

  d2d_vc_slot_allocator u_allocator (
    .clk_i,
    .rst_ni,
    .claim_i          (opens),
    .claim_vc_i       (flit_i.vc),
    .claim_ok_o       (claim_ok),
    .claim_slot_o     (claim_slot),
    .settle_i         (closed_q && closed_has_slot_q),
    .settle_slot_i    (closed_slot_q),
    .settle_owner_i   (owner_of(header)),
    .settle_deliver_i (accept && deliver_q),
    .settle_forward_i (accept && forward_q),
    .delivered_i      (delivered),
    .delivered_slot_i (delivered_slot),
    .delivered_owner_i(delivered_owner),
    .forwarded_i      (|forwarded),
    .forwarded_slot_i (forwarded[1] ? forward_slots[1] : forward_slots[0]),
    .forwarded_owner_i(forwarded[1] ? forward_owners[1] : forward_owners[0]),
    .trespass_o       (trespass),
    .held_o           (slots_held_o),
    .freed_gray_o     (credits_o)
  );

  ram_response_t delivery_ram, forward_ram;

  assign ram_o = delivery_ram | forward_ram;

  parity_ram #(
    .Width(WordBits), .Depth(Slots * PacketWords), .Id(RamPacketsToDeliver)
  ) u_delivery_buffer (
    .clk_i,
    .ram_i,
    .ram_o       (delivery_ram),
    .check_i     (1'b1),
    .write_i     (store),
    .write_addr_i(store_address),
    .write_data_i(flit_i.data),
    .read_i      (delivery_read),
    .read_addr_i (delivery_address),
    .read_data_o (write_data_o)
  );

  parity_ram #(
    .Width(WordBits), .Depth(Slots * PacketWords), .Id(RamPacketsToForward)
  ) u_forward_buffer (
    .clk_i,
    .ram_i,
    .ram_o       (forward_ram),
    .check_i     (1'b1),
    .write_i     (store),
    .write_addr_i(store_address),
    .write_data_i(flit_i.data),
    .read_i      (forward_read_i),
    .read_addr_i (forward_address_i),
    .read_data_o (forward_data_o)
  );

  // The queues have room for every slot that can feed them. Forwarding needs one for each channel,
  // so that a packet that waits for a credit holds up only its own.

  d2d_packet_t    onward;
  logic [Vcs-1:0] forward_room;

  assign onward.header      = {header[WordBits-1:$bits(next_route)], next_route};
  assign onward.payload_crc = payload_crc;
  assign onward.slot        = closed_slot_q;

  for (genvar vc = 0; vc < Vcs; vc++) begin : gen_forward
    d2d_packet_t              head;
    logic [$clog2(VcSlots):0] unused_level;

    stream_fifo #(.Width($bits(onward)), .Depth(VcSlots)) u_queue (
      .clk_i,
      .rst_ni,
      .in_valid_i (accept && forward_q && vc_q == 1'(vc)),
      .in_ready_o (forward_room[vc]),
      .in_data_i  (onward),
      .out_valid_o(forward_valid_o[vc]),
      .out_ready_i(forward_ready_i[vc]),
      .out_data_o (head),
      .level_o    (unused_level)
    );

    assign forward_packet_o[vc] = head;
    assign forward_slots[vc]    = head.slot;
    assign forward_owners[vc]   = owner_of(head.header);
  end

  d2d_header_t         delivery_header;
  logic [SlotBits-1:0] delivery_slot;
  logic                delivery_valid, delivery_ready, delivery_room;
  logic [SlotBits:0]   unused_delivery_level;

  stream_fifo #(.Width(SlotBits + WordBits), .Depth(Slots)) u_delivery_queue (
    .clk_i,
    .rst_ni,
    .in_valid_i (accept && deliver_q),
    .in_ready_o (delivery_room),
    .in_data_i  ({closed_slot_q, header}),
    .out_valid_o(delivery_valid),
    .out_ready_i(delivery_ready),
    .out_data_o ({delivery_slot, delivery_header}),
    .level_o    (unused_delivery_level)
  );

  d2d_packet_committer u_committer (
    .clk_i,
    .rst_ni,
    .packet_valid_i (delivery_valid),
    .packet_ready_o (delivery_ready),
    .packet_header_i(delivery_header),
    .packet_slot_i  (delivery_slot),
    .read_o         (delivery_read),
    .read_address_o (delivery_address),
    .done_o         (delivered),
    .done_slot_o    (delivered_slot),
    .done_owner_o   (delivered_owner),
    .refused_valid_o(refused),
    .refused_ready_i(!drop),
    .lookup_valid_o,
    .lookup_request_o,
    .lookup_done_i,
    .lookup_cursor_i,
    .write_job_valid_o,
    .write_job_ready_i,
    .write_job_o,
    .write_valid_o,
    .write_ready_i,
    .write_done_i,
    .sync_valid_o,
    .sync_ready_i,
    .sync_update_o
  );

  logic unused_trailer;
  assign unused_trailer = ^{trailer.reserved, trailer.crc};

  quadring_assert u_assert_one_is_forwarded (.clk_i, .rst_ni, .holds_i(!(&forward_ready_i)));
  quadring_assert u_assert_queues_have_room (
    .clk_i, .rst_ni, .holds_i(!accept || (forward_room[vc_q] && delivery_room))
  );

endmodule
