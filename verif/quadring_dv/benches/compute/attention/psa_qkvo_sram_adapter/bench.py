"""A pass and its descriptors become the jobs that the other benches feed to the kernel's parts."""

from contextlib import nullcontext

from quadring.spec.kernels import PASS_JOB, SOFTMAX_JOB, TILE_JOB, Pass
from quadring_dv import Bench, BenchTest, Env, Fsm, reset_under_traffic
from quadring_dv.benches._shared.attention_bands import (
    SHAPES,
    WIDE,
    AttentionBand,
    AttentionCoverage,
    AttentionShape,
)
from quadring_dv.benches._shared.attention_passes import EngineJobs, HeadPass, pass_jobs, passes_of
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.lookup_server import LookupServer
from quadring_dv.benches._shared.sram_workspace import Workspace

ARCS = {
    "Idle": ["Activations"],
    "Activations": ["Tiles"],
    "Tiles": ["Destination"],
    "Destination": ["Parameters"],
    "Parameters": ["Weights"],
    "Weights": ["Stream"],
    "Stream": ["Planned"],
    "Planned": ["Idle"],
}
BENCH = Bench(fsms=[Fsm("state_q", ARCS)])
LARGE = (AttentionShape((8, 8), 8), AttentionShape((17, 16), 16, heads=2))


class AdapterEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        LookupServer("bank", self, self.space.descriptors.__getitem__)
        self.jobs = EngineJobs("jobs", self)
        self.tiles = CheckedSink("tile", self, layouts={"job": TILE_JOB})
        self.cover = AttentionCoverage("band", self)

    def on_reset(self) -> None:
        self.pins.pass_valid_i = self.pins.issue_i = 0


class AdapterTest(BenchTest[AdapterEnv]):
    async def plan_band(self, shape: AttentionShape) -> None:
        band = AttentionBand(self.env.space, shape)
        self.env.cover.sample_band(band)
        jobs = pass_jobs(band.body, band.frame, band.rows)
        for job, step in zip(jobs, passes_of(band), strict=True):
            self.pins.pass_valid_i, self.pins.pass_job_i = 1, PASS_JOB.pack(**job)
            await self.plan(step)
        self.pins.pass_valid_i = 0
        await self.clock.cycles(self.rng.randint(1, 3))

    async def plan(self, step: HeadPass) -> None:
        env, pins = self.env, self.pins
        env.jobs.expect_prefetches(step)
        env.tiles.expect(step.tile_job())
        # MAXIMUM has no parameter job, so it must not wait for room for one.
        no_room = step.kind == Pass.MAXIMUM and step.head == 0
        with env.jobs.parameters.sink.stalled() if no_room else nullcontext():
            await self.clock.until(lambda: pins.planned_o)
        await self.clock.cycles(self.rng.randrange(3))
        pins.issue_i = 1
        await self.clock.cycles(1)
        self.check(pins.planned_o, 1, "planned_o until issue")
        env.jobs.check_issue(step)
        self.check(SOFTMAX_JOB.unpack(pins.softmax_job_o), step.softmax_job(), "softmax job")
        pins.issue_i = 0


class EveryPass(AdapterTest):
    """Bands from one query to the most, with slow lookups and stalls on every job."""

    async def stimulus(self) -> None:
        for shape in (*SHAPES, *LARGE, WIDE):
            await self.plan_band(shape)
        self.env.space.carry_into_the_top_bit()
        await self.plan_band(SHAPES[0])


class ResetUnderTraffic(AdapterTest):
    """A plan that a reset cuts short, in any state, is forgotten."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        await self.plan_band(SHAPES[0])
