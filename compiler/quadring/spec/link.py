"""The link's behaviour: how a message becomes packets and flits, and where they end up."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from quadring.spec.crc import crc8, crc16, crc32c
from quadring.spec.machine import WORD_BYTES
from quadring.spec.packet import HEADER, PACKET_WORDS, TRAILER, FlitKind
from quadring.spec.uop import MESSAGE, SIGNAL


def word_bytes(words: Iterable[int]) -> bytes:
    return b"".join(word.to_bytes(WORD_BYTES, "little") for word in words)


def seal_header(header: int) -> int:
    """The header flit with the right CRC, whatever it had."""
    fields = word_bytes([header])[:-1]
    return int.from_bytes(fields + bytes([crc8(fields)]), "little")


def seal_trailer(header: int, trailer: int) -> int:
    """The trailer flit with the right CRC, whatever it had."""
    fields = word_bytes([trailer])[:-2]
    crc = crc16(word_bytes([header]) + fields)
    return int.from_bytes(fields + crc.to_bytes(2, "little"), "little")


@dataclass(frozen=True)
class Route:
    """A `d2d_route`."""

    source: int
    dies: int
    hops: int
    vc: int


def journey(ring: int, source: int, dies: int) -> Iterator[tuple[int, Route]]:
    """Each die that a packet for the mask `dies` reaches, with the route that it arrives with."""
    if not 0 <= source < ring or not 0 < dies < 1 << ring or dies >> source & 1:
        raise ValueError(f"die {source} of {ring} cannot send to the dies {dies:#06b}")
    path = [(source + step) % ring for step in range(1, ring)]
    while not dies >> path[-1] & 1:
        path.pop()
    for step, die in enumerate(path):
        yield die, Route(source, dies, hops=len(path) - step, vc=int(0 in path[: step + 1]))


@dataclass(frozen=True)
class Packet:
    """A `d2d_header` and its payload. `signal` is a packed `sync_signal`."""

    route: Route
    descriptor: int = 0
    frame: int = 0
    row: int = 0
    group: int = 0
    offset: int = 0
    signal: int = 0
    payload: tuple[int, ...] = ()
    epoch: int = 0
    sequence_number: int = 0

    @property
    def header(self) -> int:
        fields = {**vars(self), "route": asdict(self.route)}
        length = len(fields.pop("payload"))
        return seal_header(HEADER.pack(**fields, length=length))

    @property
    def payload_crc(self) -> int:
        return crc32c(word_bytes(self.payload))

    @property
    def trailer(self) -> int:
        return seal_trailer(self.header, TRAILER.pack(payload_crc=self.payload_crc))

    def flits(self) -> list[dict[str, int]]:
        """The fields of each `d2d_flit`."""
        parts = [
            (FlitKind.HEADER, self.header),
            *((FlitKind.PAYLOAD, word) for word in self.payload),
            (FlitKind.TRAILER, self.trailer),
        ]
        return [{"data": data, "kind": int(kind), "vc": self.route.vc} for kind, data in parts]

    def write_job(self, cursor: Mapping[str, Any]) -> dict[str, int] | None:
        """The `dma_job` that commits the payload at this `cursor`, or None if it is refused."""
        shape, words = cursor["shape"], len(self.payload)
        end = self.offset + words
        if not (
            cursor["valid"]
            and shape["owner"] == self.route.source
            and self.group < shape["groups"]
            and self.row * shape["row_words"] + end <= shape["height"] * shape["row_words"]
            and end <= cursor["plane_words"]
        ):
            return None
        return {
            "base": cursor["base"],
            "plane_words": cursor["plane_words"],
            "offset": (cursor["offset"] + self.offset) % cursor["plane_words"],
            "words": words,
            "burst": words,
            "planes": 1,
        }

    def sync_update(self) -> dict[str, Any] | None:
        """The `sync_update` that follows the commit, if there is one."""
        signal = SIGNAL.unpack(self.signal)
        stamp = {"step": signal["step"], "frame": self.frame}
        return {"counter": signal["counter"], "stamp": stamp} if signal["enable"] else None


def packets_of(
    message: Mapping[str, Any], payload: Sequence[int], *, ring: int, source: int
) -> list[Packet]:
    """The packets of a `d2d_message`, as they leave its source, before they are numbered."""
    message = MESSAGE.unpack(MESSAGE.pack(**message))
    groups, words = message["groups"], message["words"]
    if len(payload) != groups * words:
        raise ValueError(f"the message has {groups * words} words, but {len(payload)} were given")
    _, route = next(journey(ring, source, message["dies"]))
    empty = Packet(route, message["descriptor"], message["frame"], message["row"])
    runs = [tuple(payload[group * words : (group + 1) * words]) for group in range(groups)]
    packets = [
        replace(empty, group=group, offset=offset, payload=run[offset : offset + PACKET_WORDS])
        for group, run in enumerate(runs)
        for offset in range(0, words, PACKET_WORDS)
    ] or [empty]
    packets[-1] = replace(packets[-1], signal=SIGNAL.pack(**message["signal"]))
    return packets
