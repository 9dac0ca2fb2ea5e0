"""The bench plays the replay store, and the pairs that come out must be the rows of `select`."""

from collections import deque

import numpy as np

from quadring.spec.arithmetic import interpolate
from quadring.spec.kernels import CANDIDATE, MAX_CLASSES
from quadring_dv import Beat, Bench, BenchTest, Env, Fsm, Scoreboard, StreamSink, StreamSource
from quadring_dv.benches.sram_workspace import Workspace
from quadring_dv.benches.stress import reset_under_traffic
from quadring_dv.benches.tail_frames import LOWEST, SHAPES, TailCoverage, TailFrame, TailShape

ARCS = {
    "Fresh": ["Collect", "Replay"],
    "Collect": ["Replay"],
    "Replay": ["Emit"],
    "Emit": ["Fresh"],
}
BENCH = Bench(fsms=[Fsm("state_q", ARCS)])
EMPTY_ROW = [0] * 6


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

    async def rank(self, shape: TailShape) -> None:
        frame = TailFrame(self.space, shape)
        self.cover.sample_frame(frame)
        self.rows.expect_all(frame.results[::-1, 0])
        self.arrivals += [frame] * len(frame.anchors)
        await self.anchors.send(
            {"number": anchor.number, "best": anchor.best & 0xFFFF, "keep": shape.keep}
            for band in frame.collects
            for anchor in band.anchors
        )
        await self.merges.send([{"results": shape.results, "classes": shape.classes}])


class FrameAfterFrame(BenchTest[TopKEnv]):
    """Ties, rising scores and short frames, each offered during the merge of the one before."""

    async def stimulus(self) -> None:
        for shape in self.rng.sample(SHAPES, len(SHAPES)):
            await self.env.rank(shape)
        # A merge with no anchors before it finds nothing of the last frame.
        self.env.rows.expect_all([EMPTY_ROW] * 3)
        await self.env.merges.send([{"results": 3, "classes": 5}])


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
