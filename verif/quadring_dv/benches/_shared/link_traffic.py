"""Random messages and packets for the link's benches, and the agents that send and watch them."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from random import Random
from typing import Any

from pyuvm import uvm_component

from quadring.spec.link import Packet, Route, packets_of, seal_header, seal_trailer
from quadring.spec.machine import ADDRESS_BITS, DIE_BITS, GROUP_BITS, MAX_DIES, WORD_BITS
from quadring.spec.packet import (
    CREDIT_BITS,
    HEADER,
    PACKET_WORDS,
    SEQUENCE_BITS,
    TRAILER,
    VCS,
    FlitKind,
)
from quadring.spec.uop import MESSAGE, SIGNAL
from quadring_dv import (
    Beat,
    CheckError,
    ClockDomain,
    Clocked,
    Env,
    StreamMonitor,
    StreamSource,
    Transactor,
    check,
    random_words,
)

HIGHEST_ROW = 4000
"""Leaves rows below a packet for a tensor that holds it."""
LENGTHS = {"none": 0, "one": 1, "some": range(2, PACKET_WORDS), "full": PACKET_WORDS}

# Order holds only within one source's bands or its grants, so a counter's low bits name the flow.
_GRANT_FLOW = MAX_DIES
_FLOW_BITS = DIE_BITS + 1


def flow_of(counter: int) -> int:
    return counter % (1 << _FLOW_BITS)


def credit_code(freed: int) -> int:
    """What a receiver reports after it has freed that many slots."""
    count = freed % (1 << CREDIT_BITS)
    return count ^ count >> 1


def destination_masks(ring: int, source: int) -> list[int]:
    return [dies for dies in range(1, 1 << ring) if not dies >> source & 1]


def random_signal(rng: Random, flow: int) -> dict[str, int]:
    signal = SIGNAL.unpack(rng.getrandbits(SIGNAL.width))
    signal["counter"] += flow - flow_of(signal["counter"])
    return signal | {"enable": int(rng.random() < 0.75)}


def random_length(rng: Random) -> int:
    return rng.choice((0, 1, 1, 2, 3, 5, 8, rng.randrange(PACKET_WORDS), PACKET_WORDS))


def random_packet(rng: Random, route: Route, length: int | None = None) -> Packet:
    """A packet that some tensor could hold."""
    length = random_length(rng) if length is None else length
    fields = HEADER.unpack(rng.getrandbits(HEADER.width))
    return Packet(
        route,
        descriptor=fields["descriptor"],
        frame=fields["frame"],
        row=rng.randint(0, HIGHEST_ROW),
        group=rng.randrange((1 << GROUP_BITS) - 1),
        offset=rng.choice((0, rng.randrange(200), rng.randrange((1 << ADDRESS_BITS) - length))),
        signal=SIGNAL.pack(**random_signal(rng, route.source)),
        payload=tuple(random_words(rng, length, WORD_BITS)),
    )


def carried(packet: Packet) -> Beat:
    """What a `PacketAssembler` reports for a packet, whatever its number and epoch."""
    header = HEADER.unpack(replace(packet, epoch=0, sequence_number=0).header) | {"crc": 0}
    return Beat(header=header, payload=list(packet.payload), payload_crc=packet.payload_crc)


def flow_on_wire(packet: Beat) -> int:
    header = packet.header
    return header["route"]["source"] if header["length"] else flow_of(header["signal"]["counter"])


class Sender(uvm_component):
    """Drives a die's `send`, `payload` and `grant` streams, and reports the packets to expect."""

    def __init__(
        self,
        name: str,
        parent: Any,
        expect: Callable[[list[Packet]], object] = lambda packets: None,
        *,
        has_grants: bool = True,
        clock: ClockDomain | None = None,
        lane: int | None = None,
    ) -> None:
        super().__init__(name, parent)
        self.rng: Random = parent.rng
        self.ring: int = parent.parameter("Dies")
        self.die = lane or 0
        self._expect = expect
        layouts = {"message": MESSAGE}
        self.sends = StreamSource("send", self, clock=clock, lane=lane, layouts=layouts)
        self.payload = StreamSource("payload", self, clock=clock, lane=lane)
        if has_grants:
            self.grants = StreamSource("grant", self, clock=clock, lane=lane, layouts=layouts)
        self.messages = Transactor("messages", self, self._perform)

    async def _perform(self, message: Beat) -> None:
        if message.is_grant:
            self.grant(dies=message.dies)
            await self.grants.driver.sent()
        else:
            self.band(dies=message.dies, groups=message.groups, words=message.words)
            await self.sends.driver.sent()

    def band(self, **fields: int) -> None:
        """Queues a random band, or one with the given fields."""
        rng = self.rng
        words = rng.choice((1, 2, 7, rng.randint(1, 150), PACKET_WORDS, PACKET_WORDS + 1))
        shape = {"groups": rng.choice((1, 1, 2, 3)), "words": words}
        message = self._message(self.die) | shape | fields
        self.send(message, random_words(rng, message["groups"] * message["words"], WORD_BITS))

    def send(self, message: dict[str, Any], payload: list[int]) -> None:
        self._expect(packets_of(message, payload, ring=self.ring, source=self.die))
        self.sends.queue([message])
        self.payload.queue(payload)

    def grant(self, **fields: int) -> None:
        """Queues a random grant. The fields that a grant has no use for hold junk."""
        message = self._message(_GRANT_FLOW + self.die) | fields
        used = {name: message[name] for name in ("dies", "frame", "signal")}
        self._expect(packets_of(used, [], ring=self.ring, source=self.die))
        self.grants.queue([message])

    def _message(self, flow: int) -> dict[str, Any]:
        rng = self.rng
        return MESSAGE.unpack(rng.getrandbits(MESSAGE.width)) | {
            "dies": rng.choice(destination_masks(self.ring, self.die)),
            "row": rng.randint(0, HIGHEST_ROW),
            "signal": random_signal(rng, flow),
        }


class MessageCutter(Clocked):
    """Reports each packet of the messages on `sends`, once `payload` has brought all its words."""

    def __init__(
        self,
        env: Env,
        sends: StreamMonitor,
        payload: StreamMonitor,
        report: Callable[[Packet], object],
    ) -> None:
        self._env, self._report = env, report
        self._unfilled: deque[Packet] = deque()
        self._words: list[int] = []
        sends.observe(self._cut)
        payload.observe(self._words.append)
        env.clock.attach(self)

    def on_reset(self) -> None:
        self._unfilled.clear()
        self._words.clear()

    def _cut(self, message: Beat) -> None:
        ring, source = self._env.parameter("Dies"), self._env.pins.die_id_i
        blank = [0] * (message.groups * message.words)
        self._unfilled += packets_of(message, blank, ring=ring, source=source)

    def sample(self) -> None:
        while self._unfilled and (length := len(self._unfilled[0].payload)) <= len(self._words):
            self._report(replace(self._unfilled.popleft(), payload=tuple(self._words[:length])))
            del self._words[:length]


class PacketAssembler(Clocked):
    """Gathers a link's flits into packets, checking their framing, seals, numbers and epoch."""

    def __init__(self, clock: ClockDomain, report: Callable[[Beat], object]) -> None:
        self.epoch = 0
        self._report = report
        self.on_reset()
        clock.attach(self)

    def on_reset(self) -> None:
        self.counts = [0] * VCS
        """Packets finished on each channel."""
        self._flits: list[Beat] = []

    def add(self, flit: Beat) -> None:
        self._flits.append(flit)
        if flit.kind != FlitKind.TRAILER:
            if len(self._flits) > 1 + PACKET_WORDS:
                raise CheckError(f"a packet has no trailer after {len(self._flits)} flits")
            return
        flits, self._flits = self._flits, []
        first, *payload, last = (flit.data for flit in flits)
        header, payload_crc = HEADER.unpack(first), TRAILER.unpack(last)["payload_crc"]
        vc = header["route"]["vc"]
        kinds = [FlitKind.HEADER, *[FlitKind.PAYLOAD] * header["length"], FlitKind.TRAILER]
        check(flits, [{"kind": kind, "vc": vc} for kind in kinds], "flits")
        check(first, seal_header(first), "the sealed header")
        check(last, seal_trailer(first, TRAILER.pack(payload_crc=payload_crc)), "the trailer")
        number = self.counts[vc] % (1 << SEQUENCE_BITS)
        check(header, {"epoch": self.epoch, "sequence_number": number}, "header")
        self.counts[vc] += 1
        header.update(epoch=0, sequence_number=0, crc=0)
        self._report(Beat(header=header, payload=payload, payload_crc=payload_crc))
