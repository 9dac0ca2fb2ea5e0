"""The bench plays the replay store, and the pairs that come out must be the rows of `select`."""

from collections import deque

import numpy as np

from quadring.spec.arithmetic import interpolate
from quadring.spec.kernels import CANDIDATE, MAX_CLASSES
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Env,
    Fsm,
    Scoreboard,
    StreamSink,
    StreamSource,
    reset_under_traffic,
    transfer_cycles,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.sram_workspace import Workspace
from quadring_dv.benches._shared.tail_frames import (
    LOWEST,
    SHAPES,
    TailCoverage,
    TailFrame,
    TailShape,
)

ARCS = {
    "Fresh": ["Collect", "Replay"],
    "Collect": ["Replay"],
    "Replay": ["Emit"],
    "Emit": ["Fresh"],
}
BENCH = Bench(fsms=[Fsm("state_q", ARCS)], probes=ram_checks.PROBES)
EMPTY_ROW = [0] * 6
LOGITS_A_WORD = 8


class TopKEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        self.anchors = StreamSource("anchor", self)
        self.anchors.observe(self.store)
        self.merges = StreamSource("merge", self)
        self.words = StreamSource("word", self)
        StreamSink("replay", self).observe(self.replay)
        StreamSink("result", self, layouts={"data": CANDIDATE}).observe(self.decode)
        self.rows = Scoreboard("rows", self)
        self.cover = TailCoverage("frame", self)
        self.arrivals: deque[TailFrame] = deque()  # the frame of each anchor that is on its way
        self.slots: dict[int, int] = {}

    def on_reset(self) -> None:
        self.arrivals.clear()

    def store(self, anchor: Beat) -> None:
        self.frame = self.arrivals.popleft()
        self.check(self.pins.spare_o <= anchor.keep, True, "the spare slot is in the store")
        self.slots[self.pins.spare_o] = anchor.number

    def replay(self, slot: int) -> None:
        *words, last = self.frame.anchors[self.slots[slot]].slot()
        self.words.queue([*({"data": word} for word in words), {"data": last, "last": 1}])

    def decode(self, pair: Beat) -> None:
        if pair.standing == 0:
            self.rows.actual(EMPTY_ROW)
            return
        corners = self.frame.anchors[self.slots[pair.slot]].corners
        score = interpolate(self.frame.table, np.array(pair.logit + LOWEST))
        self.rows.actual([*corners, score, MAX_CLASSES - pair.inverted_class])

    def expect_frame(self, shape: TailShape) -> list[dict[str, int]]:
        """Returns the anchors to send."""
        frame = TailFrame(self.space, shape)
        self.cover.sample_frame(frame)
        self.rows.expect_all(frame.results[::-1, 0])
        self.arrivals += [frame] * len(frame.anchors)
        return [
            {"number": anchor.number, "best": anchor.best & 0xFFFF, "keep": shape.keep}
            for band in frame.collects
            for anchor in band.anchors
        ]

    async def merge(self, shape: TailShape) -> None:
        await self.merges.send([{"results": shape.results, "classes": shape.classes}])

    async def rank(self, shape: TailShape) -> None:
        await self.anchors.send(self.expect_frame(shape))
        await self.merge(shape)


class FrameAfterFrame(BenchTest[TopKEnv]):
    """Ties, rising scores and short frames, each offered during the merge of the one before."""

    async def stimulus(self) -> None:
        for shape in self.rng.sample(SHAPES, len(SHAPES)):
            await self.env.rank(shape)
        # A merge with no anchors before it finds nothing of the last frame.
        self.env.rows.expect_all([EMPTY_ROW] * 3)
        await self.env.merges.send([{"results": 3, "classes": 5}])


class Pacing(BenchTest[TopKEnv]):
    """The heap waits for late anchors, an early merge for the anchors, and results for the last
    pair. Logits that lose pass at one a cycle."""

    async def stimulus(self) -> None:
        env = self.env
        self.full_speed()
        # Whatever lies on the idle port would outrank these.
        lowest = TailShape("lowest", 2, keep=3, results=6, levels=((2, 2),))
        for anchor in env.expect_frame(lowest):
            await env.anchors.send([anchor])
            await self.clock.cycles(1)
            await self.clock.until(lambda: self.pins.anchor_ready_o)
        await env.merge(lowest)

        # Every pair wins, so the heap is still busy when the last one arrives.
        rising = TailShape("rising", 16, keep=1, results=5, levels=((2, 2),))
        env.anchors.queue(env.expect_frame(rising))
        await env.merge(rising)
        await self.drain()

        taken = transfer_cycles(env.words)
        await env.rank(TailShape("tied", 32, keep=1, results=1, levels=((1, 1),)))
        await self.drain()
        self.check(np.diff(taken[-3:]), [LOGITS_A_WORD] * 2, "cycles between words of logits")


class DeepHeap(BenchTest[TopKEnv]):
    """Nine levels of heap in both stages, with many ties, at full speed."""

    async def stimulus(self) -> None:
        self.full_speed()
        await self.env.rank(TailShape("few", 2, keep=257, results=256, levels=((16, 16), (4, 8))))


class ResetUnderTraffic(BenchTest[TopKEnv]):
    """Anchors and pairs from before a reset do not reach the next results."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=400)

    async def traffic(self) -> None:
        await self.env.rank(SHAPES[1])


class RamsAnswer(BenchTest[TopKEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("ranking"))
