"""UOPs in, SRAM writes out: each frame's results equal `select`."""

from typing import Any

from quadring.spec.machine import SRAM_READ_LATENCY
from quadring.spec.uop import UOP
from quadring_dv import Bench, BenchTest, Env, Fsm, Memory, ReadPort
from quadring_dv.benches._shared.band_writes import BandWrites
from quadring_dv.benches._shared.lookup_server import LookupServer
from quadring_dv.benches._shared.sram_workspace import Workspace
from quadring_dv.benches._shared.tail_frames import (
    SHAPES,
    TailBand,
    TailCoverage,
    TailFrame,
    TailShape,
)
from quadring_dv.benches._shared.write_permit import forbid_every_write

ARCS = {
    "Idle": ["FindFirst"],
    "FindFirst": ["FindBoxes", "Start"],
    "FindBoxes": ["Start"],
    "Start": ["Run"],
    "Run": ["Idle"],
}
BENCH = Bench(fsms=[Fsm("state_q", ARCS)])


class ResultWrites(BandWrites):
    """A COLLECT may use its replay store as it likes. Every other write must be expected."""

    store = range(0)

    def actual(self, item: Any) -> None:
        if item.get("addr", -1) not in self.store:
            super().actual(item)


class TailEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        memory = Memory("memory", self)
        memory.words = self.space.words
        ReadPort("read", self, memory, latency=SRAM_READ_LATENCY)
        self.writes = ResultWrites("writes", self, memory)
        self.bank = LookupServer("bank", self, self.space.descriptors.__getitem__)
        self.cover = TailCoverage("frame", self)
        self.clock.each_cycle(self.count_lookups)

    def on_reset(self) -> None:
        self.pins.issue_valid_i = 0
        self.tensors_to_find = 0

    def count_lookups(self) -> None:
        if self.pins.lookup_done_i:
            self.check(self.tensors_to_find > 0, True, "one lookup for each tensor")
            self.tensors_to_find -= 1


class TailTest(BenchTest[TailEnv]):
    async def run_frame(self, shape: TailShape) -> None:
        env, frame = self.env, TailFrame(self.env.space, shape)
        env.cover.sample_frame(frame)
        store = range(frame.slot_addresses(0).start, frame.slot_addresses(shape.keep).stop)
        for band in frame.collects:
            env.writes.expect({"done": 1})
            await self.issue(band, frame.frame, store)
        env.writes.expect_band(frame)
        await self.issue(frame.merge, frame.frame, store=range(0))

    async def issue(self, band: TailBand, frame: int, store: range) -> None:
        pins = self.pins
        pins.head_uop_i, pins.head_frame_i, pins.issue_valid_i = band.uop(), frame, 1
        await self.clock.until(lambda: pins.issue_ready_o)
        self.env.writes.store, self.env.tensors_to_find = store, len(band.rings)
        pins.head_uop_i, pins.issue_valid_i = self.rng.getrandbits(UOP.width), 0
        await self.clock.cycles(self.rng.choice([1, 1, 30]))


class FrameAfterFrame(TailTest):
    """Ties, rising scores, short frames and ragged classes, with both ports stalling."""

    async def stimulus(self) -> None:
        for shape in self.rng.sample(SHAPES, len(SHAPES)):
            await self.run_frame(shape)


class ResetInMidFrame(TailTest):
    """At full speed, anchors from before a reset do not reach the next frame's results."""

    async def stimulus(self) -> None:
        self.full_speed()
        for shape in SHAPES[:3]:
            interrupted = self.start(self.run_frame(TailShape("rising", 4, keep=5, results=5)))
            await self.clock.cycles(self.rng.randint(60, 500))
            interrupted.cancel()
            await self.reset()
            await self.run_frame(shape)
            await self.drain()


class Forbidden(TailTest):
    """A write outside the permitted range is refused."""

    async def stimulus(self) -> None:
        writes = self.env.writes
        await forbid_every_write(self, writes.permit, writes.port, self.traffic)

    async def traffic(self) -> None:
        await self.run_frame(SHAPES[0])


class MergeWaitsForTheHeap(TailTest):
    """After the quickest lookup, a MERGE finds the last anchor still sinking."""

    async def stimulus(self) -> None:
        self.full_speed()
        self.env.bank.delays = range(1, 2)
        await self.run_frame(TailShape("rising", 3, keep=200, results=4, levels=((2, 3),)))
