"""Messages are cut into the model's packets, and each is whole before it is offered."""

from quadring.spec.link import Packet
from quadring.spec.packet import PACKET_WORDS, STORED_PACKET
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Scoreboard,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared.link_traffic import LENGTHS, Sender, carried

BENCH = Bench(configs=[Config(Dies=2), Config(Dies=4)])


class PacketizerEnv(Env):
    def build_phase(self) -> None:
        self.sender = Sender("sender", self, self.expect)
        self.packets = Scoreboard("packets", self)
        place = {"first": 0, "later": lambda number: number > 0}
        self.cover = Covergroup("packet", self, length=LENGTHS, group=place, offset=place)
        self.cover.cross("group", "offset")

    def on_reset(self) -> None:
        self.next_slot = 0

    def expect(self, packets: list[Packet]) -> None:
        for packet in packets:
            self.packets.expect(Beat(carried(packet), slot=self.next_slot))
            self.next_slot ^= 1
            self.cover.sample(length=len(packet.payload), group=packet.group, offset=packet.offset)

    async def collect(self) -> None:
        """Reads each packet backwards, so that one offered early shows a stale word."""
        pins = self.pins
        while True:
            await self.clock.until(lambda: pins.packet_valid_o)
            packet = Beat(STORED_PACKET.unpack(pins.packet_o), payload=[])
            for index in reversed(range(packet.header["length"])):
                pins.read_i, pins.read_index_i = 1, index
                await self.clock.cycles(1)
                pins.read_i = 0
                await self.clock.cycles(1)
                packet.payload.insert(0, pins.read_data_o)
            pins.packet_ready_i = 1
            await self.clock.cycles(1)
            pins.packet_ready_i = 0
            self.packets.actual(packet)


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
