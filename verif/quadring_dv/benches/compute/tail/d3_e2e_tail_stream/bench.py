"""Each anchor's logits and corners reach the spare slot, and only then is the anchor offered."""

from dataclasses import replace

from quadring.spec.kernels import ANCHOR_BITS, slot_words
from quadring.spec.memory import CURSOR
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Env,
    Fsm,
    StreamSink,
    reset_under_traffic,
    transfer_cycles,
)
from quadring_dv.benches._shared.dma_jobs import DmaJobs
from quadring_dv.benches._shared.lookup_server import cursor_of
from quadring_dv.benches._shared.sram_workspace import Workspace
from quadring_dv.benches._shared.tail_frames import (
    LARGE,
    MERGE_ONLY,
    SHAPES,
    DmaJobRules,
    TailBand,
    TailCoverage,
    TailFrame,
    TailShape,
    with_junk,
)

ARCS = {
    "Idle": ["Open"],
    "Open": ["Logits"],
    "Logits": ["Box"],
    "Box": ["Header"],
    "Header": ["Offer"],
    "Offer": ["Open", "Idle"],
}
BENCH = Bench(fsms=[Fsm("state_q", ARCS)])
TALL = TailShape("random", 5, keep=4, results=4, levels=((4, 2),), wrapped=True)


class StreamEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        self.events = DmaJobs("events", self, self.space.words)
        DmaJobRules("rules", self)
        self.anchors = StreamSink("anchor", self)
        self.anchors.observe(self.ranked)
        self.spares: list[int] = []
        self.cover = TailCoverage("frame", self)

    def ranked(self, anchor: Beat) -> None:
        self.events.actual(anchor)
        self.pins.spare_i = self.spares.pop(0)

    def on_reset(self) -> None:
        self.pins.start_i = 0


class StreamTest(BenchTest[StreamEnv]):
    async def collect(self, frame: TailFrame, band: TailBand) -> None:
        env, pins = self.env, self.pins
        spares = [self.rng.randint(0, frame.shape.keep) for _ in band.anchors]
        first = self.rng.randint(0, (1 << ANCHOR_BITS) - len(spares))
        anchors = [replace(anchor, number=n) for n, anchor in enumerate(band.anchors, first)]
        for anchor, spare in zip(anchors, spares, strict=True):
            words = zip(frame.slot_addresses(spare), anchor.slot(), strict=True)
            header, *logits = ({"addr": address, "wdata": word} for address, word in words)
            offer = {"number": anchor.number, "best": anchor.best & 0xFFFF}
            env.events.expect_all([*logits, header, offer])
        env.events.expect({"done": 1})
        pins.spare_i, *env.spares = *spares, 0
        pins.classes_i, pins.boxes_i = (
            CURSOR.pack(**cursor_of(ring, frame.frame, band.rows.start)) for ring in band.rings
        )
        pins.body_i = with_junk(self.rng, band.body | {"first_anchor": first}, MERGE_ONLY)
        pins.row_i, pins.rows_i, pins.start_i = band.rows.start, len(band.rows), 1
        await self.clock.cycles(1)
        pins.start_i = 0
        await self.clock.until(lambda: pins.done_o)

    async def rest(self) -> None:
        for _ in range(3):
            await self.clock.cycles(1)
            jobs = [self.pins.read_valid_o, self.pins.write_valid_o]
            self.check(jobs, [0, 0], "jobs on offer between bands")


class RandomBands(StreamTest):
    """Bands come through stalls. Without any, an anchor takes its logits' words and four cycles."""

    async def stimulus(self) -> None:
        env = self.env
        for shape in (*SHAPES, TALL, *LARGE):
            frame = TailFrame(env.space, shape)
            env.cover.sample_frame(frame)
            for band in frame.collects:
                await self.collect(frame, band)
            await self.rest()
        self.full_speed()
        frame = TailFrame(env.space, TailShape("random", 80, 5, 5, levels=((2, 3),)))
        offers = transfer_cycles(env.anchors)
        await self.collect(frame, frame.collects[0])
        self.check(offers[-1] - offers[0], 5 * (slot_words(80) - 1 + 4), "cycles for five anchors")


class ResetUnderTraffic(StreamTest):
    """A band that a reset cuts short, in any state, is forgotten."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=40)

    async def traffic(self) -> None:
        frame = TailFrame(self.env.space, SHAPES[0])
        await self.collect(frame, frame.collects[0])
