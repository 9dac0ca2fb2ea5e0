"""The link's packets: a header flit, up to `PACKET_WORDS` payload flits and a trailer flit."""

from enum import IntEnum

from quadring.spec.layout import Field, layout
from quadring.spec.machine import (
    ADDRESS_BITS,
    DESCRIPTOR_BITS,
    DIE_BITS,
    FRAME_BITS,
    GROUP_BITS,
    MAX_DIES,
    ROW_BITS,
    WORD_BITS,
)
from quadring.spec.uop import SIGNAL

PACKET_WORDS = 64
VCS = 2
VC_SLOTS = 4
CREDIT_BITS = 4
EPOCH_BITS = 4
SEQUENCE_BITS = 16
LENGTH_BITS = PACKET_WORDS.bit_length()
SLOT_BITS = (VCS * VC_SLOTS - 1).bit_length()

CRC8_POLYNOMIAL = 0x07
CRC16_POLYNOMIAL = 0x1021
CRC32C_POLYNOMIAL = 0x1EDC6F41


class FlitKind(IntEnum):
    """A flit's place in its packet."""

    HEADER = 0
    PAYLOAD = 1
    TRAILER = 2


FLIT = layout(
    "d2d_flit",
    "What crosses a link in one cycle.",
    Field("data", WORD_BITS, "a `d2d_header`, an SRAM word or a `d2d_trailer`"),
    Field("kind", 2, "see `FlitKind`"),
    Field("vc", 1, "the header's virtual channel, so that a damaged packet still returns a credit"),
)

ROUTE = layout(
    "d2d_route",
    "Where a packet goes. Each die that forwards it rewrites `hops` and `vc`.",
    Field("source", DIE_BITS, "the sender"),
    Field("dies", MAX_DIES, "a bit for each destination"),
    Field("hops", DIE_BITS, "links to the farthest destination, counting this one"),
    Field("vc", 1, "virtual channel: 1 on and after the link from the last die to die 0"),
)

HEADER = layout(
    "d2d_header",
    "A packet's first flit.",
    Field("route", ROUTE, "source and destinations"),
    Field("epoch", EPOCH_BITS, "the link's epoch; a packet of another is dropped"),
    Field("sequence_number", SEQUENCE_BITS, "packets before this one on this link and `vc`"),
    Field("descriptor", DESCRIPTOR_BITS, "the tensor on every destination", top_bit=108),
    Field("frame", FRAME_BITS, "frame number"),
    Field("row", ROW_BITS, "the band's first row"),
    Field("group", GROUP_BITS, "the payload's 16-channel group"),
    Field("offset", ADDRESS_BITS, "words from the start of `row` to the payload's first"),
    Field("length", LENGTH_BITS, "payload flits, 0 to `PacketWords`"),
    Field("signal", SIGNAL, "raised on every destination once the payload is in its SRAM"),
    Field("reserved", 11, "zero"),
    Field("crc", 8, "CRC-8 of the 15 bytes below, lowest first"),
)

TRAILER = layout(
    "d2d_trailer",
    "A packet's last flit.",
    Field("payload_crc", 32, "CRC-32C of the payload's bytes, as the source computed it"),
    Field("reserved", 80, "zero"),
    Field("crc", 16, "CRC-16/CCITT-FALSE of the header's 16 bytes, then the 14 bytes below"),
)

STORED_PACKET = layout(
    "d2d_packet",
    "A whole packet that waits in a die's buffers.",
    Field("header", HEADER, "its header"),
    Field("payload_crc", 32, "CRC-32C of its payload"),
    Field("slot", SLOT_BITS, "its payload starts at buffer word `slot * PacketWords`"),
)

LINK_STATUS = layout(
    "link_status",
    "The `LINK_STATUS` register. On a link at rest, all but `trained` is zero.",
    Field("credits_owed", VCS * CREDIT_BITS, "credits at the next die, by virtual channel"),
    Field("slots_held", VCS * VC_SLOTS, "a bit for each of this die's slots that is in use"),
    Field("trained", 1, "a packet has arrived in this link epoch, and the probe's credit is back"),
)

assert HEADER.width == TRAILER.width == WORD_BITS

ENUMS = (FlitKind,)
CONSTANTS = {
    "PacketWords": (PACKET_WORDS, "payload flits in the largest packet"),
    "Vcs": (VCS, "virtual channels on a link"),
    "VcSlots": (VC_SLOTS, "packets that a receiver holds for each virtual channel"),
    "CreditBits": (CREDIT_BITS, "bits in a cumulative credit count"),
    "EpochBits": (EPOCH_BITS, "bits in a link epoch"),
    "SequenceBits": (SEQUENCE_BITS, "bits in a packet's sequence number"),
    "LengthBits": (LENGTH_BITS, "bits in a packet's length"),
    "SlotBits": (SLOT_BITS, "bits in a packet slot's number"),
    "Crc8Polynomial": (CRC8_POLYNOMIAL, "of the header's CRC"),
    "Crc16Polynomial": (CRC16_POLYNOMIAL, "of the trailer's CRC"),
    "Crc32cPolynomial": (CRC32C_POLYNOMIAL, "of the payload's CRC and `LOAD_CRC`"),
}
LAYOUTS = (FLIT, ROUTE, HEADER, TRAILER, STORED_PACKET, LINK_STATUS)
