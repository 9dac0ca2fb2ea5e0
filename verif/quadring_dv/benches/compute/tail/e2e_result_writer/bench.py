"""Ranked pairs and their replay slots become the rows that `select` gives."""

import numpy as np

from quadring.spec.kernels import CANDIDATE, MAX_CLASSES
from quadring.spec.memory import CURSOR
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Fsm,
    StreamSource,
    reset_under_traffic,
)
from quadring_dv.benches._shared.dma_jobs import DmaJobs
from quadring_dv.benches._shared.lookup_server import cursor_of
from quadring_dv.benches._shared.sram_workspace import Workspace
from quadring_dv.benches._shared.tail_frames import (
    COLLECT_ONLY,
    LARGE,
    LOWEST,
    SHAPES,
    DmaJobRules,
    TailCoverage,
    TailFrame,
    TailShape,
    with_junk,
)

STATES = ["Next", "AskBox", "AskPiece", "Box", "Piece", "Open", "Row", "Padding"]
ARCS = {state: [STATES[(index + 1) % len(STATES)]] for index, state in enumerate(STATES)}
BENCH = Bench(fsms=[Fsm("state_q", ARCS)])


class WriterEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        self.writes = DmaJobs("writes", self, self.space.words)
        DmaJobRules("rules", self)
        self.pairs = StreamSource("pair", self, layouts={"data": CANDIDATE})
        self.frames = TailCoverage("frame", self)
        self.cover = Covergroup("ring", self, wraps=BOOL)

    def rank(self, frame: TailFrame) -> list[dict[str, int]]:
        """Puts the survivors in random slots, and returns the pairs, the best first."""
        shape, pairs = frame.shape, []
        survivors = sorted(frame.anchors, key=lambda anchor: -anchor.best)[: shape.keep]
        slots = self.rng.sample(range(shape.keep + 1), len(survivors))
        for anchor, slot in zip(survivors, slots, strict=True):
            self.space.words |= zip(frame.slot_addresses(slot), anchor.slot(), strict=True)
            pairs += [
                {"standing": 1, "slot": slot, "logit": logit, "inverted_class": MAX_CLASSES - index}
                for index, logit in enumerate((anchor.logits - LOWEST).tolist())
            ]
        pairs.sort(key=lambda pair: -pair["logit"])
        return [*pairs, *[{"standing": 0}] * shape.results][: shape.results]

    def on_reset(self) -> None:
        self.pins.start_i = 0


class WriterTest(BenchTest[WriterEnv]):
    async def merge(self, shape: TailShape) -> None:
        env, pins = self.env, self.pins
        frame = TailFrame(env.space, shape)
        (ring,), rows = frame.merge.rings, frame.merge.rows
        env.frames.sample_frame(frame)
        env.cover.sample(wraps=bool((np.diff(ring.slots(frame.frame, rows)) < 0).any()))
        env.writes.expect_all([*frame.writes(), {"done": 1}])
        pins.last_row_i = CURSOR.pack(**cursor_of(ring, frame.frame, rows[-1]))
        pins.body_i, pins.rows_i = with_junk(self.rng, frame.merge.body, COLLECT_ONLY), len(rows)
        pins.start_i = 1
        await self.clock.cycles(1)
        pins.start_i = 0
        env.pairs.queue(reversed(env.rank(frame)))
        await self.clock.until(lambda: pins.done_o)


class RandomFrames(WriterTest):
    """Full results and short ones, in rings that may wrap, with stalls on every stream."""

    async def stimulus(self) -> None:
        for shape in (*SHAPES, *SHAPES, *LARGE):
            await self.merge(shape)


class ResetUnderTraffic(WriterTest):
    """A row that a reset cuts short, in any state, is forgotten."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        await self.merge(SHAPES[3])
