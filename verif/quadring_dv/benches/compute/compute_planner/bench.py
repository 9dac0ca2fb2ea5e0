"""A UOP and its descriptors become the jobs that the other benches feed to the engine's parts."""

from contextlib import nullcontext
from dataclasses import replace
from itertools import cycle, product

from quadring.quantize.graph import Window
from quadring.spec.compute import OUTPUT_JOB, PARAMETER_JOB, READ_JOB, SEGMENT, WEIGHT_JOB
from quadring.spec.machine import ACCUMULATORS, LINE_WORDS, MAX_SEGMENTS
from quadring.spec.memory import DMA_JOB
from quadring.spec.norm import NORM
from quadring.spec.uop import ARRAY_OPCODES, COMPUTE_OPCODES, PHASED_OPCODES, Opcode
from quadring_dv import BOOL, Bench, BenchTest, Covergroup, Env, Fsm, reset_under_traffic
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.compute_bands import Band, mixed_bands
from quadring_dv.benches._shared.lookup_server import LookupServer
from quadring_dv.benches._shared.random_layers import TALL, Shape, normalizing
from quadring_dv.benches._shared.sram_workspace import Workspace

ARCS = {
    "Idle": ["Destination"],
    "Destination": ["Residual", "Upsampling"],
    "Residual": ["Upsampling"],
    "Upsampling": ["Source", "Parameters"],
    "Source": ["Upsampling", "Parameters"],
    "Parameters": ["Weights"],
    "Weights": ["Planned"],
    "Planned": ["Idle"],
}
BENCH = Bench(fsms=[Fsm("state_q", ARCS)])


class PlannerEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        LookupServer("bank", self, self.space.descriptors.__getitem__)
        self.segments = CheckedSink("segment", self, layouts={"data": SEGMENT})
        self.weights = CheckedSink("weight", self, layouts={"job": WEIGHT_JOB})
        self.parameters = CheckedSink("parameter", self, layouts={"job": PARAMETER_JOB})
        self.cover = Covergroup(
            "uop",
            self,
            opcode={opcode.name: opcode for opcode in COMPUTE_OPCODES},
            residual=BOOL,
            segments={"one": 1, "some": range(2, MAX_SEGMENTS), "most": MAX_SEGMENTS},
        )
        self.clock.each_cycle(self.count_lookups)

    def on_reset(self) -> None:
        self.pins.head_valid_i = self.pins.issue_i = 0
        self.lookups = 0

    def count_lookups(self) -> None:
        self.lookups += self.pins.lookup_done_i


class PlannerTest(BenchTest[PlannerEnv]):
    async def plan(self, band: Band) -> None:
        env, pins = self.env, self.pins
        env.cover.sample(
            opcode=band.opcode, residual=bool(band.residual), segments=len(band.sources)
        )
        env.segments.expect_all({"index": i, "data": s} for i, s in enumerate(band.segments()))
        env.parameters.expect(band.parameter_job())
        if band.opcode in ARRAY_OPCODES:
            env.weights.expect_all([band.weight_job()] * band.rounds)

        pins.head_uop_i, pins.head_frame_i, pins.head_valid_i = band.uop(), band.frame, 1
        env.lookups = 0
        # A pool has no weight job, so it must not wait for room for one.
        with env.weights.sink.stalled() if band.opcode == Opcode.MAX else nullcontext():
            await self.clock.until(lambda: pins.planned_o)
        most = 1 + bool(band.residual) + sum(2 if s.upsample else 1 for s in band.sources)
        self.check(env.lookups <= most, True, "only an upsampled tensor is looked up twice")
        await self.clock.cycles(self.rng.randrange(3))
        pins.issue_i = 1
        await self.clock.cycles(1)
        self.check(pins.planned_o, 1, "planned_o until issue")
        self.check(READ_JOB.unpack(pins.read_job_o), band.read_job(), "read job")
        self.check(OUTPUT_JOB.unpack(pins.output_job_o), band.output_job(), "output job")
        destination = DMA_JOB.unpack(pins.destination_job_o)
        self.check(destination, band.dma_job(band.destination), "destination")
        if normalizer := band.layer.normalizer:
            self.check(NORM.unpack(pins.norm_o), normalizer.fields, "norm_o")
        if band.residual:
            self.check(DMA_JOB.unpack(pins.residual_job_o), band.dma_job(band.residual), "residual")
        pins.issue_i = pins.head_valid_i = 0
        await self.clock.cycles(self.rng.randint(1, 3))


class EveryOpcode(PlannerTest):
    """Random bands of every opcode."""

    async def stimulus(self) -> None:
        for band in mixed_bands(self.env.space, 35):
            await self.plan(band)


class ManySegmentsAndBlocks(PlannerTest):
    """Eight segments, some upsampled, and bands on either side of a whole number of blocks.
    Others begin far down, where each segment has a first row of its own."""

    async def stimulus(self) -> None:
        for size in ((8, 8), (8, 16), (5, 13), (9, 7), (24, 40)):
            await self.plan(
                Band(self.env.space, Shape(Opcode.CONV, Window(), size, 5, MAX_SEGMENTS))
            )
        lower = Shape(Opcode.CONV, Window(), (24, 8), 5, MAX_SEGMENTS, last_rows=3)
        for shape in lower, lower, TALL, Shape(Opcode.DEPTHWISE_WINDOW, size=(7, 12)):
            await self.plan(Band(self.env.space, shape))


class DepthwiseBlocks(PlannerTest):
    """Rows on either side of each width at which blocks or tiles change their size."""

    async def stimulus(self) -> None:
        cases = [
            (Window((2, 1)), (ACCUMULATORS // width + 1, width + more))
            for width in (1 << shift for shift in range(ACCUMULATORS.bit_length()))
            for more in (0, 1)
        ]
        cases += [(Window(kernel), (2, 5)) for kernel in ((3, 2), (2, 3))]
        for stride, more in product((1, 2), (0, 1)):
            cases.append((Window((3, 3), (1, stride)), (2, (LINE_WORDS - 3) // stride + 1 + more)))
        for window, size in cases:
            await self.plan(Band(self.env.space, Shape(Opcode.DEPTHWISE_WINDOW, window, size, 1)))


class HeldFactor(PlannerTest):
    """Only a product holds a broadcast, and only if its first pixel is not padding."""

    async def stimulus(self) -> None:
        for broadcast, pad in product((False, True), ((0, 0), (1, 0), (0, 1))):
            shape = Shape(Opcode.PRODUCT, Window(pad=pad), (2, 2), broadcast=broadcast)
            await self.plan(Band(self.env.space, shape))


class Phases(PlannerTest):
    """A destination's `upsample` divides the band into phases, for the opcodes that have them."""

    async def stimulus(self) -> None:
        sizes = (2, (16, 16)), (2, (10, 26)), (4, (20, 52)), (8, (8, 16)), (16, (16, 16))
        for opcode, (spacing, size) in zip(cycle(PHASED_OPCODES[::-1]), sizes):
            shape = Shape(opcode, Window(spacing=spacing), size, 1, 1, 1, residual=False)
            await self.plan(Band(self.env.space, shape))
        for band in mixed_bands(self.env.space, 2, (Opcode.DEPTHWISE_WINDOW, Opcode.SUM)):
            self.env.space.descriptors[band.body["destination"]] = replace(
                band.destination, upsample=1
            )
            await self.plan(band)


class Norms(PlannerTest):
    """A band that is normalised has a window of one pixel, and two weight jobs."""

    async def stimulus(self) -> None:
        for _ in range(6):
            await self.plan(Band(self.env.space, normalizing()))
            await self.plan(Band(self.env.space, Shape(Opcode.DEPTHWISE)))


class ResetUnderTraffic(PlannerTest):
    """A plan that a reset cuts short, in any state, is forgotten."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        for band in mixed_bands(self.env.space, 2):
            await self.plan(band)
