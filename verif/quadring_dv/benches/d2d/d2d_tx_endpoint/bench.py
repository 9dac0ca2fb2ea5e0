"""Bands, grants and forwarded packets leave sealed, numbered, within their credits and in turn."""

from collections import deque
from dataclasses import replace

from quadring.spec.link import Packet, Route
from quadring.spec.machine import MAX_DIES
from quadring.spec.packet import (
    CREDIT_BITS,
    EPOCH_BITS,
    FLIT,
    HEADER,
    PACKET_WORDS,
    STORED_PACKET,
    VC_SLOTS,
    VCS,
    FlitKind,
)
from quadring.vectors import load_cases
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Fsm,
    Scoreboard,
    StreamSink,
    StreamSource,
    pack_lanes,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.link_traffic import (
    LENGTHS,
    PacketAssembler,
    Sender,
    carried,
    credit_code,
    flow_on_wire,
    random_packet,
)

ARCS = {
    "Idle": ["Header"],
    "Header": ["Payload", "Trailer"],
    "Payload": ["Trailer"],
    "Trailer": ["Header", "Idle"],
}
BENCH = Bench(
    configs=[Config(Dies=2), Config(Dies=4)], fsms=[Fsm("state_q", ARCS)], probes=ram_checks.PROBES
)

ONE_RING_SIZE = {"Dies": 4}
"""For the tests of pace and turns, which the size of the ring does not affect."""
SOURCES = ("band", "forward 0", "forward 1", "grant")


class TxEnv(Env):
    def build_phase(self) -> None:
        self.sender = Sender("sender", self, self.expect)
        self.forwards = [
            StreamSource("forward", self, lane=vc, fields=["packet"]) for vc in range(VCS)
        ]
        self.link = StreamSink("flit", self)
        self.assembler = PacketAssembler(self.clock, self.sent)
        self.packets = Scoreboard("packets", self, key=flow_on_wire)
        self.credit_rates = [0.1, 0.1]
        self.cover = Covergroup(
            "packet",
            self,
            source=SOURCES,
            vc=range(VCS),
            length=LENGTHS,
            slots_in_use=range(1, VC_SLOTS + 1),
        )
        self.cover.cross("source", "vc", ignore=lambda *bins: bins == ("forward 1", "0"))
        self.cover.cross("vc", "slots_in_use")
        self.cover.illegal("slots_in_use", VC_SLOTS + 1)

    def connect_phase(self) -> None:
        self.link.observe(self.take_flit)
        self.clock.each_cycle(self.serve)

    def on_reset(self) -> None:
        self.freed = [0] * VCS
        self.order: list[str] = []
        """The source of each packet that has left."""
        self.payloads: list[deque[dict[int, int]]] = [deque() for _ in range(VCS)]
        self.pins.credits_i = 0

    def expect(self, packets: list[Packet]) -> None:
        self.packets.expect_all(map(carried, packets))

    def forward(self, vc: int, length: int | None = None) -> None:
        """Queues a packet that arrived on `vc`. Its CRC is arbitrary, and must be kept."""
        rng, die = self.rng, self.sender.die
        # The source only tells the two queues' packets apart, so it need not be in the ring.
        source, next_vc = (die + 1 + vc) % MAX_DIES, int(vc or die == self.sender.ring - 1)
        route = Route(source, rng.getrandbits(MAX_DIES), rng.randrange(MAX_DIES), next_vc)
        packet = random_packet(rng, route, length)
        slot, crc = vc * VC_SLOTS + rng.randrange(VC_SLOTS), rng.getrandbits(32)
        self.payloads[vc].append(dict(enumerate(packet.payload, slot * PACKET_WORDS)))
        packet = replace(packet, epoch=rng.getrandbits(EPOCH_BITS), sequence_number=slot)
        self.packets.expect(Beat(carried(packet), payload_crc=crc))
        junk = HEADER.unpack(rng.getrandbits(HEADER.width))
        header = packet.header | HEADER.pack(reserved=junk["reserved"])
        stored = STORED_PACKET.pack(header=header, payload_crc=crc, slot=slot)
        self.forwards[vc].queue([stored])

    def serve(self) -> None:
        """Plays the forward buffer, which loses a payload once it is taken, and the receiver."""
        pins = self.pins
        if pins.forward_read_o:
            address = pins.forward_address_o
            pins.forward_data_i = self.payloads[address // PACKET_WORDS // VC_SLOTS][0][address]
        for vc in range(VCS):
            if self.forwards[vc].monitor.fired:
                self.payloads[vc].popleft()
            if (
                self.freed[vc] < self.assembler.counts[vc]
                and self.rng.random() < self.credit_rates[vc]
            ):
                self.freed[vc] += 1
                pins.credits_i = pack_lanes(map(credit_code, self.freed), CREDIT_BITS)

    def take_flit(self, word: int) -> None:
        flit = Beat(FLIT.unpack(word))
        if flit.kind == FlitKind.HEADER:
            in_use = self.assembler.counts[flit.vc] + 1 - self.freed[flit.vc]
            self.cover.sample(vc=flit.vc, slots_in_use=in_use)
        self.assembler.add(flit)

    def sent(self, packet: Beat) -> None:
        flow, header = flow_on_wire(packet), packet.header
        source = "grant" if flow >= MAX_DIES else SOURCES[(flow - self.sender.die) % MAX_DIES]
        self.cover.sample(source=source, vc=header["route"]["vc"], length=header["length"])
        self.order.append(source)
        self.packets.actual(packet)


class TxTest(BenchTest[TxEnv]):
    async def become(self, die: int, epoch: int = 0) -> None:
        await self.reset()
        self.pins.die_id_i = self.env.sender.die = die
        self.pins.epoch_i = self.env.assembler.epoch = epoch

    def others(self, count: int, length: int | None = None) -> None:
        for _ in range(count):
            self.env.sender.grant()
            for vc in range(VCS):
                self.env.forward(vc, length)


class RandomTraffic(TxTest):
    """All four sources compete on every die, with slow and fast credits, and resets in between."""

    async def stimulus(self) -> None:
        ring = self.env.sender.ring
        for die, credit_rate in enumerate((0.02, 0.3, 1.0, 0.03)[-ring:]):
            await self.become(die, self.rng.getrandbits(EPOCH_BITS))
            self.env.credit_rates = [credit_rate] * VCS
            self.others(8)
            for _ in range(3):
                self.env.sender.band()
            await self.drain()
            self.others(2)
            await self.clock.cycles(self.rng.randint(1, 30))


class BackToBack(TxTest):
    """A long band leaves at one flit a cycle."""

    only_with = ONE_RING_SIZE

    async def stimulus(self) -> None:
        self.full_speed()
        self.env.sender.band(groups=2, words=4 * PACKET_WORDS)
        await self.env.link.receive(1)
        start, flits = self.clock.cycle, 8 * (PACKET_WORDS + 2) - 1
        await self.env.link.receive(flits)
        self.check(self.clock.cycle - start, flits, "cycles")


class ScarceCreditsAreShared(TxTest):
    """Three sources take turns at VC0's rare credits, however busy VC1 is."""

    only_with = ONE_RING_SIZE

    async def stimulus(self) -> None:
        self.full_speed()
        self.env.credit_rates = [0.04, 1.0]
        self.others(10, length=1)
        self.env.sender.band(groups=10, words=1)
        for _ in range(250):
            self.env.forward(1, length=1)
        await self.drain()
        turns = [source for source in self.env.order if source != "forward 1"][3:-3]
        for first in range(len(turns) - 2):
            self.check(len(set(turns[first : first + 3])), 3, f"different sources in {turns}")


class NothingBlocksTheOthers(TxTest):
    """A stalled payload holds up no other source, and a channel without credit not the other."""

    only_with = ONE_RING_SIZE

    async def stimulus(self) -> None:
        env = self.env
        with env.link.stalled():  # a flit is offered without waiting for ready
            env.sender.grant()
            await self.clock.until(lambda: self.pins.flit_valid_o)
        env.sender.band(groups=1, words=PACKET_WORDS)
        await self.clock.until(lambda: env.sender.payload.unsent < PACKET_WORDS // 2)
        with env.sender.payload.stalled():
            self.others(3)
            await self.clock.until(lambda: env.packets.pending == 1)
        env.credit_rates = [0.0, 1.0]
        self.others(8, length=2)
        await self.clock.until(lambda: not env.forwards[1].unsent)
        env.credit_rates = [1.0, 1.0]


class GoldenPackets(TxTest):
    """The stored messages leave as the stored flits."""

    async def stimulus(self) -> None:
        env = self.env
        for case in load_cases("packets"):
            if case["ring"] == env.sender.ring:
                await self.become(case["source"])
                packets = [[int(flit, 16) for flit in flits] for flits in case["packets"]]
                env.sender.send(case["message"], [word for p in packets for word in p[1:-1]])
                for flits in packets:
                    words = await env.link.receive(len(flits))
                    self.check([FLIT.unpack(word)["data"] for word in words], flits, case["name"])


class ChannelsTakeTurns(TxTest):
    """With credits to spare, two busy channels alternate."""

    only_with = ONE_RING_SIZE

    async def stimulus(self) -> None:
        self.full_speed()
        self.env.credit_rates = [1.0] * VCS
        for vc in [*range(VCS)] * 8:
            self.env.forward(vc, length=6)
        await self.drain()
        self.check(self.env.order, ["forward 0", "forward 1"] * 8, "the order of the packets")


class RamsAnswer(BenchTest[TxEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("u_tx"))
