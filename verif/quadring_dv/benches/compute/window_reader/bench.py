"""The reader finds each tap's word in its ring, through wraps, upsampling and stalls."""

from itertools import product

import numpy as np

from quadring.quantize.graph import Window
from quadring.spec.compute import BEAT_TAG, READ_JOB, SEGMENT
from quadring.spec.machine import MAX_SEGMENTS, SRAM_READ_LATENCY
from quadring.spec.uop import Opcode
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Memory,
    ReadPort,
    StreamSource,
    reset_under_traffic,
)
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.compute_bands import Band, mixed_bands
from quadring_dv.benches._shared.random_layers import TALL, Shape
from quadring_dv.benches._shared.sram_workspace import Workspace

BENCH = Bench()


class ReaderEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        self.memory = Memory("memory", self)
        self.memory.words = self.space.words
        self.port = ReadPort("sram", self, self.memory, latency=SRAM_READ_LATENCY)
        self.upper_port = ReadPort("upper", self, self.memory, latency=SRAM_READ_LATENCY)
        self.segments = StreamSource("segment", self, layouts={"data": SEGMENT})
        self.jobs = StreamSource("job", self)
        self.beats = CheckedSink("beat", self, layouts={"tag": BEAT_TAG})
        upsample = {"none": 0, "some": range(1, 4), "broadcast": 12}
        self.cover = Covergroup("sources", self, upsample=upsample, wraps=BOOL)


class ReaderTest(BenchTest[ReaderEnv]):
    async def read(self, band: Band) -> None:
        segments = list(band.segments())
        spans = band.operation.rows_read(band.rows)  # a residual's comes last
        for ring, (_, rows) in zip(band.sources, spans, strict=False):
            wraps = bool((np.diff(ring.slots(band.frame, rows)) < 0).any())
            self.env.cover.sample(upsample=ring.upsample, wraps=wraps)
        self.env.beats.expect_all(band.beats())
        await self.env.segments.send({"index": i, "data": s} for i, s in enumerate(segments))
        await self.env.jobs.send([READ_JOB.pack(**band.read_job())])

    async def read_all(self, bands: list[Band]) -> None:
        for band in bands:
            await self.read(band)
        await self.drain()
        words = sum(not tap.tag["padding"] for band in bands for tap in band.taps())
        self.check(self.env.port.count, words, "SRAM reads, of which padding takes none")
        uppers = sum(tap.tag["has_upper"] for band in bands for tap in band.taps())
        self.check(self.env.upper_port.count, uppers, "reads of the second port")


class EveryOpcode(ReaderTest):
    """Each job's segments are written while the job before it is still being read."""

    async def stimulus(self) -> None:
        await self.read_all([*mixed_bands(self.env.space, 42), Band(self.env.space, TALL)])


class Upsampled(ReaderTest):
    """Eight segments of different resolutions, under a padded kernel."""

    async def stimulus(self) -> None:
        shapes = [
            Shape(Opcode.CONV, window, size, 3, MAX_SEGMENTS, input_channels=16)
            for window, size in ((Window(), (8, 8)), (Window((1, 2), pad=(0, 1)), (4, 4)))
        ]
        await self.read_all([Band(self.env.space, shape) for shape in shapes])


class PairedRows(ReaderTest):
    """The word above comes too, at the top and bottom edges, and from upsampled rows."""

    async def stimulus(self) -> None:
        shapes = [
            Shape(opcode, Window((taps, 1), (stride, 1), pad=(above, 0)), (rows, 4), 1)
            for opcode, taps, stride in ((Opcode.MAX, 2, 2), (Opcode.SUM, 5, 1))
            for above, rows in product((0, 1), (2, 4, 4))
        ]
        await self.read_all([Band(self.env.space, shape) for shape in shapes])


class OneWordACycle(ReaderTest):
    """With nothing in its way, a band takes a cycle for each beat and ten more."""

    async def stimulus(self) -> None:
        self.full_speed()
        for opcode, window in (Opcode.CONV, None), (Opcode.MAX, Window((2, 2), (2, 2))):
            band = Band(self.env.space, Shape(opcode, window, (6, 16)))
            await self.read(band)
            start = self.clock.cycle
            await self.clock.until(lambda: not self.env.beats.pending)
            self.check(self.clock.cycle - start <= len(band.taps()) + 10, True, "full rate")


class ResetUnderTraffic(ReaderTest):
    """Neither the job nor its words in flight outlive a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=50)
        # The other walker is stopped in a later segment, and that must not choose this one's.
        await self.read(Band(self.env.space, Shape(Opcode.CONV, Window(), (1, 4), 1, MAX_SEGMENTS)))
        await self.clock.until(lambda: self.pins.beat_valid_o)
        await self.reset()
        await self.read(Band(self.env.space, Shape(Opcode.DEPTHWISE_WINDOW, size=(2, 2))))

    async def traffic(self) -> None:
        for band in mixed_bands(self.env.space, 2):
            await self.read(band)
        await self.drain()
