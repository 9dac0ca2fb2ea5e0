// Sends this die's messages and grants, and the packets that it forwards, over the outgoing link.
//
// A packet starts only when it is whole and its virtual channel has a credit, and then leaves at a
// flit a cycle with no gap before the next. The channels take turns, and so do the sources within a
// channel. A forwarded packet keeps its source's payload CRC. Its `forward_ready_o` pulses as its
// last word is read; read data must follow in the next cycle and hold. Reset drops everything,
// restores the credits and restarts the sequence numbers.
`default_nettype none

module d2d_tx_endpoint import quadring_pkg::*, d2d_pkg::*; #(
  parameter int unsigned Dies = DefaultDies  // dies in the ring: 2 or 4
) (
  input  wire                           clk_i,
  input  wire                           rst_ni,
  input  wire [DieBits-1:0]             die_id_i,
  input  wire [EpochBits-1:0]           epoch_i,
  // This die's traffic.
  input  wire                           send_valid_i,
  output logic                          send_ready_o,
  input  wire d2d_message_t             send_message_i,
  input  wire                           payload_valid_i,
  output logic                          payload_ready_o,
  input  wire [WordBits-1:0]            payload_data_i,
  input  wire                           grant_valid_i,
  output logic                          grant_ready_o,
  input  wire d2d_message_t             grant_message_i,
  // Packets to forward, by the channel on which they arrived.
  input  wire [Vcs-1:0]                 forward_valid_i,
  output logic [Vcs-1:0]                forward_ready_o,
  input  wire d2d_packet_t [Vcs-1:0]    forward_packet_i,
  output logic                          forward_read_o,
  output logic [BufferAddressBits-1:0]  forward_address_o,
  input  wire [WordBits-1:0]            forward_data_i,
  // The link. The credits are Gray counts, on any clock.
  output logic                          flit_valid_o,
  input  wire                           flit_ready_i,
  output d2d_flit_t                     flit_o,
  input  wire [Vcs-1:0][CreditBits-1:0] credits_i,
  output logic [Vcs*CreditBits-1:0]     credits_owed_o,
  input  wire ram_request_t             ram_i,
  output ram_response_t                 ram_o
);

  // Sources 0 and 1 are the two queues of packets to forward.
  localparam int unsigned SourceSend  = 2;
  localparam int unsigned SourceGrant = 3;
  localparam int unsigned Sources     = 4;

  typedef enum logic [1:0] {Idle, Header, Payload, Trailer} state_e;

  state_e                     state_q;
  d2d_packet_t                packet_q;
  logic [Sources-1:0]         source_q;
  logic [PacketIndexBits-1:0] index_q;
  logic [LengthBits-1:0]      words_left_q;
  logic [SequenceBits-1:0]    vc0_sequence_q, vc1_sequence_q;

  logic advance, start, reading, last_read;

  // The sources.

  d2d_packet_t         forward0, forward1, staged;
  logic                staged_valid, local_vc;
  logic [WordBits-1:0] staged_data;
  logic [Sources-1:0]  waiting, wants_vc1, finished;

  d2d_packetizer #(.Dies(Dies)) u_packetizer (
    .clk_i,
    .rst_ni,
    .ram_i,
    .ram_o,
    .die_id_i,
    .send_valid_i,
    .send_ready_o,
    .send_message_i,
    .payload_valid_i,
    .payload_ready_o,
    .payload_data_i,
    .packet_valid_o(staged_valid),
    .packet_ready_i(finished[SourceSend]),
    .packet_o      (staged),
    .read_i        (reading && source_q[SourceSend]),
    .read_index_i  (index_q),
    .read_data_o   (staged_data)
  );

  assign forward0  = forward_packet_i[0];
  assign forward1  = forward_packet_i[1];
  assign local_vc  = before_dateline(Dies, die_id_i);
  assign waiting   = {grant_valid_i, staged_valid, forward_valid_i};
  assign wants_vc1 = {local_vc, local_vc, forward1.header.route.vc, forward0.header.route.vc};

  assign finished          = advance && last_read ? source_q : '0;
  assign grant_ready_o     = finished[SourceGrant];
  assign forward_ready_o   = finished[Vcs-1:0];
  assign forward_read_o    = reading && !source_q[SourceSend];
  assign forward_address_o = {packet_q.slot, index_q};

  // Arbitration. Each channel keeps its own turn: with one turn for all four sources, traffic on
  // one channel could hand every scarce credit of the other to the same source.

  logic [Vcs-1:0]              vc_waiting, vc_chosen;
  logic [Vcs-1:0][Sources-1:0] source_chosen;
  logic [Sources-1:0]          chosen;

  for (genvar vc = 0; vc < Vcs; vc++) begin : gen_vc
    logic [Sources-1:0] requests;
    logic               credit;

    assign requests       = waiting & (vc == 1 ? wants_vc1 : ~wants_vc1);
    assign vc_waiting[vc] = credit && |requests;

    d2d_credit_manager u_credits (
      .clk_i,
      .rst_ni,
      .freed_gray_i(credits_i[vc]),
      .spend_i     (start && vc_chosen[vc]),
      .available_o (credit),
      .owed_o      (credits_owed_o[CreditBits*vc+:CreditBits])
    );

    round_robin_arbiter #(.Requesters(Sources)) u_sources (
      .clk_i,
      .rst_ni,
      .request_i(requests),
      .accept_i (start && vc_chosen[vc]),
      .grant_o  (source_chosen[vc])
    );
  end

  round_robin_arbiter #(.Requesters(Vcs)) u_channels (
    .clk_i,
    .rst_ni,
    .request_i(vc_waiting),
    .accept_i (start),
    .grant_o  (vc_chosen)
  );

  assign chosen = vc_chosen[1] ? source_chosen[1] : source_chosen[0];

  // The chosen source's packet, with this link's epoch and sequence number.
  function automatic d2d_packet_t chosen_packet();
    d2d_packet_t packet;
    d2d_header_t header;
    packet = chosen[0] ? forward0 : chosen[1] ? forward1 : chosen[SourceSend] ? staged : '0;
    header = packet.header;
    if (chosen[SourceGrant]) begin
      header.route  = first_route(Dies, die_id_i, grant_message_i.dies);
      header.frame  = grant_message_i.frame;
      header.signal = grant_message_i.signal;
    end
    header.epoch           = epoch_i;
    header.sequence_number = vc_chosen[1] ? vc1_sequence_q : vc0_sequence_q;
    header.reserved        = '0;
    header.crc             = '0;
    packet.header          = header;
    return packet;
  endfunction

  // Stage 1 walks through the packet.

  assign advance   = !flit_valid_o || flit_ready_i;
  assign start     = advance && (state_q == Idle || state_q == Trailer) && |vc_waiting;
  assign reading   = advance && state_q == Payload;
  assign last_read = (state_q == Header && packet_q.header.length == '0)
                  || (state_q == Payload && words_left_q == LengthBits'(1));

  always_ff @(posedge clk_i) begin
    if (start) begin
      packet_q <= chosen_packet();
      source_q <= chosen;
    end
    if (state_q == Header) begin
      index_q      <= '0;
      words_left_q <= packet_q.header.length;
    end else if (reading) begin
      index_q      <= index_q + 1'b1;
      words_left_q <= words_left_q - 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q        <= Idle;
      vc0_sequence_q <= '0;
      vc1_sequence_q <= '0;
    end else if (start) begin
      state_q <= Header;
      if (vc_chosen[1]) vc1_sequence_q <= vc1_sequence_q + 1'b1;
      else vc0_sequence_q <= vc0_sequence_q + 1'b1;
    end else if (advance) begin
      if (last_read) state_q <= Trailer;
      else if (state_q == Header) state_q <= Payload;
      else if (state_q == Trailer) state_q <= Idle;
    end
  end

  // Stage 2 is the codecs' registers and the buffers' read data, and stage 3 the flit.

  d2d_header_t  header;
  d2d_trailer_t trailer, open_trailer;
  state_e       sealed_q;
  logic         sealed_vc_q, sealed_local_q;
  logic         unused_header_intact, unused_trailer_intact;

  assign open_trailer.payload_crc = packet_q.payload_crc;
  assign open_trailer.reserved    = '0;
  assign open_trailer.crc         = '0;

  d2d_header_codec u_header (
    .clk_i,
    .rst_ni,
    .valid_i (advance && state_q == Header),
    .header_i(packet_q.header),
    .header_o(header),
    .intact_o(unused_header_intact)
  );

  d2d_trailer_codec u_trailer (
    .clk_i,
    .rst_ni,
    .valid_i  (advance && state_q == Trailer),
    .header_i (header),
    .trailer_i(open_trailer),
    .trailer_o(trailer),
    .intact_o (unused_trailer_intact)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      sealed_q     <= Idle;
      flit_valid_o <= 1'b0;
    end else if (advance) begin
      sealed_q     <= state_q;
      flit_valid_o <= sealed_q != Idle;
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance) begin
      sealed_vc_q    <= packet_q.header.route.vc;
      sealed_local_q <= source_q[SourceSend];
      case (sealed_q)
        Header:  flit_o <= {sealed_vc_q, FlitKindHeader, header};
        Payload: begin
          flit_o <= {sealed_vc_q, FlitKindPayload, sealed_local_q ? staged_data : forward_data_i};
        end
        Trailer: flit_o <= {sealed_vc_q, FlitKindTrailer, trailer};
        default: ;
      endcase
    end
  end

  logic unused_grant;
  assign unused_grant = ^{grant_message_i.descriptor, grant_message_i.row, grant_message_i.groups,
                          grant_message_i.words};

endmodule
