"""A packet that fits its tensor is written and then signalled; any other is only refused."""

from dataclasses import replace

from quadring.spec.frames import SLOT_OWNER
from quadring.spec.link import Route
from quadring.spec.machine import MAX_DIES
from quadring.spec.memory import DMA_JOB
from quadring.spec.packet import EPOCH_BITS, HEADER, PACKET_WORDS, SLOT_BITS
from quadring_dv import (
    BOOL,
    Beat,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
)
from quadring_dv.benches._shared.link_destination import MISFITS, Destination, committer_fsms
from quadring_dv.benches._shared.link_traffic import LENGTHS, random_length, random_packet

BENCH = Bench(top="committer_with_buffer", fsms=committer_fsms("u_committer."))


class CommitterEnv(Env):
    def build_phase(self) -> None:
        self.packets = StreamSource("packet", self)
        self.destination = Destination("destination", self, self.clock)
        self.refused = StreamSink("refused", self)
        self.refusals = Scoreboard("refusals", self)
        self.slots = Scoreboard("slots", self)
        self.cover = Covergroup("commit", self, length=LENGTHS, signal=BOOL, misfit=MISFITS)
        self.cover.cross("length", "signal")

    def connect_phase(self) -> None:
        self.refused.observe(lambda _: self.refusals.actual("refused"))
        self.clock.each_cycle(self.watch_slots)
        self.clock.each_cycle(self.watch_pace)
        self.clock.each_cycle(self.watch_lookups)

    def on_reset(self) -> None:
        self.words_due = 0
        self.lookup_due = self.packet_seen = False

    def watch_lookups(self) -> None:
        """A payload is looked up once, as soon as it is offered, even during another's write."""
        pins = self.pins
        self.check(pins.lookup_valid_o, self.lookup_due, "lookup_valid_o")
        if pins.packet_valid_i and not self.packet_seen:
            self.lookup_due = HEADER.unpack(pins.packet_header_i)["length"] > 0
        elif pins.lookup_done_i:
            self.lookup_due = False
        self.packet_seen = bool(pins.packet_valid_i) and not self.packets.monitor.fired

    def watch_pace(self) -> None:
        """From the cycle after its job is taken, a packet's next word is always on offer."""
        self.check(self.pins.write_valid_o, self.words_due > 0, "write_valid_o")
        self.words_due -= self.destination.words.monitor.fired
        if self.destination.jobs.monitor.fired:
            self.words_due = DMA_JOB.unpack(self.pins.write_job_o)["words"]

    def watch_slots(self) -> None:
        if self.pins.done_o:
            self.slots.actual(Beat(slot=self.pins.done_slot_o, owner=self.pins.done_owner_o))
            self.check(self.pins.write_valid_o, 0, "write_valid_o as the slot is freed")

    def offer(self, misfit: str | None = None) -> None:
        rng = self.rng
        slot, length = rng.getrandbits(SLOT_BITS), random_length(rng)
        packet = random_packet(rng, Route(rng.randrange(MAX_DIES), 0, 0, 0), length)
        payload = tuple(slot * PACKET_WORDS + i for i in range(length))
        packet = replace(packet, payload=payload, epoch=rng.getrandbits(EPOCH_BITS))
        if self.destination.expect([packet], misfit):
            self.refusals.expect("refused")
            self.cover.sample(misfit=misfit)
        else:
            self.cover.sample(length=length, signal=packet.sync_update() is not None)
        self.slots.expect(
            Beat(slot=slot, owner=SLOT_OWNER.pack(frame=packet.frame, epoch=packet.epoch))
        )
        self.packets.queue([Beat(header=packet.header, slot=slot)])


class FitsAndMisfits(BenchTest[CommitterEnv]):
    """Tensors fit exactly, loosely, or fail one check by the smallest margin."""

    async def stimulus(self) -> None:
        for _ in range(200):
            self.env.offer(self.rng.choice(MISFITS) if self.rng.random() < 0.4 else None)


class ResetUnderTraffic(BenchTest[CommitterEnv]):
    """A reset drops the packets in hand, in whatever state."""

    async def stimulus(self) -> None:
        for _ in range(10):
            await self.reset()
            for _ in range(5):
                self.env.offer()
            await self.clock.cycles(self.rng.randint(1, 100))
