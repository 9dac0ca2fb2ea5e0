"""Ways to spoil a packet of two or more words, each of which only one check can catch."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

from quadring.spec.frames import FaultCause
from quadring.spec.link import Packet, seal_trailer
from quadring.spec.machine import WORD_BITS
from quadring.spec.packet import (
    EPOCH_BITS,
    LENGTH_BITS,
    PACKET_WORDS,
    SEQUENCE_BITS,
    TRAILER,
    FlitKind,
)

Flits = list[dict[str, int]]


def _bit(rng: Random, low: int, high: int) -> int:
    return 1 << rng.randrange(low, high)


def _flip(packet: Packet, index: int, mask: int) -> Flits:
    flits = packet.flits()
    flits[index]["data"] ^= mask
    return flits


def _under_header(header: int, packet: Packet) -> Flits:
    """The packet's payload under another header, with a trailer that suits both."""
    flits = packet.flits()
    flits[0]["data"] = header
    flits[-1]["data"] = seal_trailer(header, TRAILER.pack(payload_crc=packet.payload_crc))
    return flits


def _too_long(packet: Packet, rng: Random) -> Flits:
    full = replace(packet, payload=(1,) * PACKET_WORDS)
    return _under_header(full.header, replace(packet, payload=(1,) * (PACKET_WORDS + 1)))


def _length_wraps(packet: Packet, rng: Random) -> Flits:
    """So many words too many that a count as wide as the length comes round to it again."""
    extra = 1 << LENGTH_BITS
    header, first, *rest, trailer = packet.flits()
    crc = replace(packet, payload=packet.payload[:1] * extra + packet.payload).payload_crc
    trailer["data"] = seal_trailer(packet.header, TRAILER.pack(payload_crc=crc))
    return [header, *[first] * (extra + 1), *rest, trailer]


def _unknown_flit(packet: Packet, rng: Random) -> Flits:
    header, *rest = packet.flits()
    return [header, header | {"kind": len(FlitKind)}, *rest]


DAMAGE: dict[str, Callable[[Packet, Random], Flits]] = {
    "header CRC": lambda p, rng: _flip(p, 0, _bit(rng, WORD_BITS - 8, WORD_BITS)),
    "payload bit": lambda p, rng: _flip(p, rng.choice((1, -2)), _bit(rng, 0, WORD_BITS)),
    "trailer bit": lambda p, rng: _flip(p, -1, _bit(rng, 32, WORD_BITS)),
    "too short": lambda p, _: _under_header(p.header, replace(p, payload=p.payload[1:])),
    "too long": _too_long,
    "length wraps": _length_wraps,
    "unknown flit": _unknown_flit,
    "no header": lambda p, _: p.flits()[1:],
    "no trailer": lambda p, _: p.flits()[:-1],
    "only a trailer": lambda p, _: p.flits()[-1:],
    "other channel": lambda p, _: [
        flit | {"vc": 1 - p.route.vc} for flit in replace(p, sequence_number=0).flits()
    ],
    "epoch": lambda p, rng: replace(p, epoch=p.epoch ^ _bit(rng, 0, EPOCH_BITS)).flits(),
    "sequence": lambda p, rng: replace(
        p, sequence_number=p.sequence_number ^ _bit(rng, 0, SEQUENCE_BITS)
    ).flits(),
    "route": lambda p, _: replace(p, route=replace(p.route, hops=p.route.hops - 1)).flits(),
}
CAUSES = dict.fromkeys(DAMAGE, FaultCause.FRAMING) | {
    "header CRC": FaultCause.HEADER_CRC,
    "payload bit": FaultCause.PAYLOAD_CRC,
    "trailer bit": FaultCause.TRAILER_CRC,
    "epoch": FaultCause.EPOCH,
    "sequence": FaultCause.SEQUENCE,
    "route": FaultCause.ROUTE,
}
