"""Messages are cut into the model's packets, and each is whole before it is offered."""

from collections import deque

from quadring.spec.link import Packet
from quadring.spec.packet import PACKET_WORDS, STORED_PACKET
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.link_traffic import LENGTHS, MessageCutter, Sender, carried

BENCH = Bench(configs=[Config(Dies=2), Config(Dies=4)], probes=ram_checks.PROBES)


class PacketizerEnv(Env):
    def build_phase(self) -> None:
        self.sender = sender = Sender("sender", self, has_grants=False)
        MessageCutter(self, sender.sends.monitor, sender.payload.monitor, self.expect)
        place = {"first": 0, "later": lambda number: number > 0}
        self.cover = Covergroup("packet", self, length=LENGTHS, group=place, offset=place)
        self.cover.cross("group", "offset")
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.whole: deque[Packet] = deque()
        self.slot = 0
        self.word_due: int | None = None

    def backlog(self) -> str | None:
        return (
            f"{self.message_prefix}{len(self.whole)} packets have not left" if self.whole else None
        )

    def expect(self, packet: Packet) -> None:
        self.whole.append(packet)
        self.cover.sample(length=len(packet.payload), group=packet.group, offset=packet.offset)

    def follow(self) -> None:
        pins = self.pins
        if self.word_due is not None:
            self.check(pins.read_data_o, self.word_due, "the word that was read")
        if not pins.packet_valid_o:
            return
        self.check(bool(self.whole), True, "the packet on offer is whole")
        if pins.read_i:
            payload, index = self.whole[0].payload, pins.read_index_i
            self.word_due = payload[index] if index < len(payload) else None
        if pins.packet_ready_i:
            expected = Beat(carried(self.whole.popleft()), slot=self.slot)
            del expected["payload"]
            self.check(STORED_PACKET.unpack(pins.packet_o), expected, "packet_o")
            self.slot ^= 1

    async def collect(self) -> None:
        """Reads each packet backwards, so that one offered early shows a stale word."""
        pins = self.pins
        while True:
            await self.clock.until(lambda: pins.packet_valid_o)
            for index in reversed(range(STORED_PACKET.unpack(pins.packet_o)["header"]["length"])):
                pins.read_i, pins.read_index_i = 1, index
                await self.clock.cycles(1)
                pins.read_i = 0
                await self.clock.cycles(1)
            pins.packet_ready_i = 1
            await self.clock.cycles(1)
            pins.packet_ready_i = 0


class RandomBands(BenchTest[PacketizerEnv]):
    """Bands of every shape leave every die, and a reset drops the one in hand."""

    async def stimulus(self) -> None:
        sender = self.env.sender
        for die in range(sender.ring):
            self.pins.die_id_i = sender.die = die
            collector = self.start(self.env.collect())
            await self.lone_packet()
            for _ in range(4):
                sender.band()
            sender.band(groups=0)
            sender.band(words=0)
            sender.band(groups=2, words=PACKET_WORDS + 1)
            await self.drain()
            collector.cancel()
            sender.band(groups=3, words=20)
            await self.clock.cycles(self.rng.randint(5, 100))
            await self.reset()
            sender.band(groups=1, words=1)
            await self.clock.until(lambda: not sender.payload.unsent)
            await self.reset()  # as the packet closes
        await self.fill_both_slots()

    async def lone_packet(self) -> None:
        """No packet follows it, and a ready with nothing on offer frees no slot."""
        self.env.sender.band(groups=1, words=1)
        await self.drain()
        self.pins.packet_ready_i = 1
        await self.clock.cycles(1)
        self.pins.packet_ready_i = 0
        self.check(self.pins.packet_valid_o, 0, "packet_valid_o with both slots empty")

    async def fill_both_slots(self) -> None:
        """With no reader, two packets enter at a word a cycle, and the third waits."""
        self.full_speed()
        taken = transfer_cycles(self.env.sender.payload)
        self.env.sender.band(groups=1, words=3 * PACKET_WORDS)
        await self.clock.cycles(2 * PACKET_WORDS + 10)
        self.check(taken, runs_from(taken[0], [2 * PACKET_WORDS]), "cycles of the words")
        await self.reset()


class DamagedRams(RandomBands):
    """Each RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("u_packetizer")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, super().stimulus, rams)
