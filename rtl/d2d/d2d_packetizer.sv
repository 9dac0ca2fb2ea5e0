// Cuts a message's payload into packets, and offers each one only once it is whole.
//
// So a payload source that stalls never holds the link. One of two slots fills, at a word a cycle,
// while the other is sent. The packet's payload can be read until `packet_ready_i` frees its slot;
// read data follows in the next cycle and holds. A message without words becomes one empty packet.
// Reset drops everything.
`default_nettype none

module d2d_packetizer import quadring_pkg::*, d2d_pkg::*; #(
  parameter int unsigned Dies = DefaultDies  // dies in the ring: 2 or 4
) (
  input  wire                       clk_i,
  input  wire                       rst_ni,
  input  wire [DieBits-1:0]         die_id_i,
  input  wire                       send_valid_i,
  output logic                      send_ready_o,
  input  wire d2d_message_t         send_message_i,
  input  wire                       payload_valid_i,
  output logic                      payload_ready_o,
  input  wire [WordBits-1:0]        payload_data_i,
  output logic                      packet_valid_o,
  input  wire                       packet_ready_i,
  output d2d_packet_t               packet_o,
  input  wire                       read_i,
  input  wire [PacketIndexBits-1:0] read_index_i,
  output logic [WordBits-1:0]       read_data_o,
  input  wire ram_request_t         ram_i,
  output ram_response_t             ram_o
);

  d2d_message_t               message_q;
  logic                       active_q, empty_q;
  logic [GroupBits-1:0]       group_q, groups_left_q;
  logic [AddressBits-1:0]     offset_q, words_left_q;
  logic [PacketIndexBits-1:0] index_q;

  // A slot is full from its last word, and offered a cycle later, when its CRC is known.
  d2d_header_t headers_q[2];
  logic [31:0] crcs_q[2];
  logic [1:0]  full_q, offered_q;
  logic        fill_slot_q, send_slot_q, closed_q;

  logic        start, room, take, group_ends, message_ends, close;
  logic [31:0] crc;

  assign send_ready_o    = !active_q;
  assign start           = send_valid_i && send_ready_o;
  assign room            = active_q && !full_q[fill_slot_q];
  assign payload_ready_o = room && !empty_q;
  assign take            = payload_valid_i && payload_ready_o;
  assign group_ends      = words_left_q == AddressBits'(1);
  assign message_ends    = empty_q || (group_ends && groups_left_q == GroupBits'(1));
  assign close           = (room && empty_q) || (take && (group_ends || &index_q));

  function automatic d2d_header_t closing_header();
    d2d_header_t header;
    header            = '0;
    header.route      = first_route(Dies, die_id_i, message_q.dies);
    header.frame      = message_q.frame;
    header.row        = message_q.row;
    header.group      = group_q;
    header.offset     = offset_q;
    header.length     = empty_q ? '0 : LengthBits'(index_q) + 1'b1;
    header.signal     = message_ends ? message_q.signal : '0;
    {header.descriptor_top, header.descriptor} = message_q.descriptor;
    return header;
  endfunction

  always_ff @(posedge clk_i) begin
    if (start) begin
      message_q     <= send_message_i;
      empty_q       <= send_message_i.groups == '0 || send_message_i.words == '0;
      group_q       <= '0;
      groups_left_q <= send_message_i.groups;
      offset_q      <= '0;
      words_left_q  <= send_message_i.words;
      index_q       <= '0;
    end else if (take && group_ends) begin
      group_q       <= group_q + 1'b1;
      groups_left_q <= groups_left_q - 1'b1;
      offset_q      <= '0;
      words_left_q  <= message_q.words;
      index_q       <= '0;
    end else if (take) begin
      if (&index_q) offset_q <= offset_q + AddressBits'(PacketWords);
      words_left_q <= words_left_q - 1'b1;
      index_q      <= index_q + 1'b1;
    end
    if (close) headers_q[fill_slot_q] <= closing_header();
    if (closed_q) crcs_q[!fill_slot_q] <= crc;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      active_q    <= 1'b0;
      full_q      <= '0;
      offered_q   <= '0;
      fill_slot_q <= 1'b0;
      send_slot_q <= 1'b0;
      closed_q    <= 1'b0;
    end else begin
      active_q <= start || (active_q && !(close && message_ends));
      closed_q <= close;
      if (close) begin
        full_q[fill_slot_q] <= 1'b1;
        fill_slot_q         <= !fill_slot_q;
      end
      if (closed_q) offered_q[!fill_slot_q] <= 1'b1;
      if (packet_valid_o && packet_ready_i) begin
        full_q[send_slot_q]    <= 1'b0;
        offered_q[send_slot_q] <= 1'b0;
        send_slot_q            <= !send_slot_q;
      end
    end
  end

  d2d_crc32c_wide u_crc (
    .clk_i,
    .rst_ni,
    .clear_i(closed_q),
    .valid_i(take),
    .data_i (payload_data_i),
    .crc_o  (crc)
  );

  parity_ram #(.Width(WordBits), .Depth(2 * PacketWords), .Id(RamPacketsToSend)) u_slots (
    .clk_i,
    .ram_i,
    .ram_o,
    .check_i     (1'b1),
    .write_i     (take),
    .write_addr_i({fill_slot_q, index_q}),
    .write_data_i(payload_data_i),
    .read_i,
    .read_addr_i ({send_slot_q, read_index_i}),
    .read_data_o
  );

  assign packet_valid_o       = offered_q[send_slot_q];
  assign packet_o.header      = headers_q[send_slot_q];
  assign packet_o.payload_crc = crcs_q[send_slot_q];
  assign packet_o.slot        = SlotBits'(send_slot_q);

  logic unused_groups;
  assign unused_groups = ^message_q.groups;

endmodule
