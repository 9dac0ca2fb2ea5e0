"""The bench plays the compute engine: it takes jobs and tiles, returns sums and reports writes."""

from quadring.spec.kernels import Pass
from quadring.spec.machine import SRAM_READ_LATENCY
from quadring_dv import (
    Bench,
    BenchTest,
    Env,
    Memory,
    ReadPort,
    Scoreboard,
    StreamSource,
    reset_under_traffic,
)
from quadring_dv.benches._shared.attention_bands import SHAPES, AttentionBand, AttentionCoverage
from quadring_dv.benches._shared.attention_passes import (
    EngineJobs,
    HeadPass,
    as_vectors,
    passes_of,
    softmax_vectors,
)
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.lookup_server import LookupServer
from quadring_dv.benches._shared.sram_workspace import Workspace

BENCH = Bench()


class KernelEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        memory = Memory("memory", self)
        memory.words = self.space.words
        ReadPort("sram", self, memory, latency=SRAM_READ_LATENCY)
        LookupServer("bank", self, self.space.descriptors.__getitem__)
        self.starts = StreamSource("start", self)
        self.jobs = EngineJobs("jobs", self)
        self.words = CheckedSink("word", self)
        self.sums = StreamSource("in", self)
        self.results = CheckedSink("out", self)
        self.endings = Scoreboard("endings", self)
        self.cover = AttentionCoverage("band", self)
        self.clock.each_cycle(self.play_engine)

    def on_reset(self) -> None:
        self.unissued: list[HeadPass] = []
        self.unwritten: list[int] = []  # the count of results at which each pass is complete
        self.pins.written_i = 0

    def queue(self, band: AttentionBand, passes: int | None = None) -> None:
        self.cover.sample_band(band)
        steps = passes_of(band)[:passes]
        for step in steps:
            self.jobs.expect_prefetches(step)
            self.words.expect_all(step.tile_words())
            self.unissued.append(step)
        self.endings.expect_all("written" for step in steps if step.kind != Pass.MAXIMUM)
        self.endings.expect("done")
        self.starts.queue([{"uop": band.uop(), "frame": band.frame}])

    def play_engine(self) -> None:
        pins = self.pins
        if pins.done_o:
            self.check(pins.finishing_o, 1, "finishing_o with done_o")
            self.endings.actual("done")
        if pins.issue_o:
            self.issue(self.unissued.pop(0))
        if pins.written_i:
            self.unwritten.pop(0)
            self.endings.actual("written")
        complete = bool(self.unwritten) and self.unwritten[0] <= self.results.matched
        pins.written_i = complete and self.rng.random() < 0.1
        pins.engine_ready_i = self.rng.random() < 0.4

    def issue(self, step: HeadPass) -> None:
        pins, writes, sums = self.pins, step.kind != Pass.MAXIMUM, step.sums()
        self.check([pins.engine_ready_i, pins.finishing_o], [1, 0], "ready and finishing at issue")
        self.check(pins.writes_o, writes, "writes_o")
        self.jobs.check_issue(step)
        if step.mix:
            self.check(self.unwritten, [], "passes unwritten when MIX starts")
        self.sums.queue(as_vectors(sums))
        self.results.expect_all(softmax_vectors(step.kind, sums, step.band.tokens))
        if writes:
            self.unwritten.append(self.results.matched + self.results.pending)


class BandAfterBand(BenchTest[KernelEnv]):
    """Small bands with stalls everywhere, then one of two blocks at full speed."""

    async def stimulus(self) -> None:
        for shape in SHAPES[:-1]:
            self.env.queue(AttentionBand(self.env.space, shape))
        await self.drain()
        self.full_speed()
        self.env.queue(AttentionBand(self.env.space, SHAPES[-1]))


class Aborts(BenchTest[KernelEnv]):
    """An abort with the start, or during the first pass, ends the UOP after its EXPONENT."""

    async def stimulus(self) -> None:
        env = self.env
        self.full_speed()
        for delay in 0, 2, 0, 2:
            await self.clock.cycles(1)
            env.queue(AttentionBand(env.space, SHAPES[0]), passes=2)
            await self.clock.cycles(delay)
            self.pins.abort_i = 1
            await self.clock.cycles(1)
            self.pins.abort_i = 0
            await self.drain()


class ResetUnderTraffic(BenchTest[KernelEnv]):
    """No pass outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=200)

    async def traffic(self) -> None:
        self.env.queue(AttentionBand(self.env.space, SHAPES[0]))
        await self.drain()
