"""Each anchor's logits and corners reach the spare slot, and only then is the anchor offered."""

from quadring.spec.kernels import TAIL_BODY, slot_words
from quadring.spec.memory import CURSOR
from quadring_dv import Beat, Bench, BenchTest, Env, Fsm, StreamSink
from quadring_dv.benches.dma_jobs import DmaJobs
from quadring_dv.benches.lookup_server import cursor_of
from quadring_dv.benches.sram_workspace import Workspace
from quadring_dv.benches.stress import transfer_cycles
from quadring_dv.benches.tail_frames import (
    SHAPES,
    TailBand,
    TailCoverage,
    TailFrame,
    TailShape,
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


class StreamEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        self.events = DmaJobs("events", self, self.space.words)
        self.anchors = StreamSink("anchor", self)
        self.anchors.observe(self.ranked)
        self.spares: list[int] = []
        self.cover = TailCoverage("frame", self)

    def ranked(self, anchor: Beat) -> None:
        self.events.actual(anchor)
        self.pins.spare_i = self.spares.pop(0)


class RandomBands(BenchTest[StreamEnv]):
    """Bands come through stalls. Without any, an anchor takes its logits' words and four cycles."""

    async def stimulus(self) -> None:
        env = self.env
        for shape in SHAPES:
            frame = TailFrame(env.space, shape)
            env.cover.sample_frame(frame)
            for band in frame.collects:
                await self.collect(frame, band)
        self.full_speed()
        frame = TailFrame(env.space, TailShape("random", 80, 5, 5, levels=((2, 3),)))
        offers = transfer_cycles(env.anchors)
        await self.collect(frame, frame.collects[0])
        self.check(offers[-1] - offers[0], 5 * (slot_words(80) - 1 + 4), "cycles for five anchors")

    async def collect(self, frame: TailFrame, band: TailBand) -> None:
        env, pins = self.env, self.pins
        spares = [self.rng.randint(0, frame.shape.keep) for _ in band.anchors]
        for anchor, spare in zip(band.anchors, spares, strict=True):
            words = zip(frame.slot_addresses(spare), anchor.slot(), strict=True)
            header, *logits = ({"addr": address, "wdata": word} for address, word in words)
            offer = {"number": anchor.number, "best": anchor.best & 0xFFFF}
            env.events.expect_all([*logits, header, offer])
        env.events.expect({"done": 1})
        pins.spare_i, *env.spares = *spares, 0
        pins.classes_i, pins.boxes_i = (
            CURSOR.pack(**cursor_of(ring, frame.frame, band.rows.start)) for ring in band.rings
        )
        pins.body_i = TAIL_BODY.pack(**band.body)
        pins.row_i, pins.rows_i, pins.start_i = band.rows.start, len(band.rows), 1
        await self.clock.cycles(1)
        pins.start_i = 0
        await self.clock.until(lambda: pins.done_o)
