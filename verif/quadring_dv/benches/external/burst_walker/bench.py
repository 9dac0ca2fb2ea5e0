"""A job's words come out in order, in the fewest bursts, up to the first that is out of bounds."""

from itertools import groupby, takewhile

from quadring.spec.external import BURST, BURST_BOUNDS, BURST_WORDS, PAGE_WORDS
from quadring.spec.machine import ADDRESS_BITS, EXTERNAL_ADDRESS_BITS
from quadring.spec.uop import EXTERNAL_BODY
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    reset_under_traffic,
    transfer_cycles,
)
from quadring_dv.benches._shared.external_jobs import Job, random_job, runs_of, words_of

BENCH = Bench()
SRAM, BUS = range(1 << ADDRESS_BITS), range(1 << EXTERNAL_ADDRESS_BITS)
WIDEST = {"sram_first": 0, "sram_limit": SRAM.stop, "external_first": 0, "external_limit": BUS[-1]}
BOUNDS = [*WIDEST, "base_page"]


def bursts_of(job: Job) -> list[Beat]:
    """Words stay together while both addresses rise in step within one block."""
    bursts = []
    for run in runs_of(job):
        for _, group in groupby(run, lambda pair: (pair[1] - pair[0], pair[1] // BURST_WORDS)):
            (sram, external), *rest = group
            bursts.append(Beat(sram=sram, external=external, length=len(rest), last=0))
    bursts[-1]["last"] = 1
    return bursts


class WalkerEnv(Env):
    def build_phase(self) -> None:
        self.jobs = StreamSource("job", self, layouts={"job": EXTERNAL_BODY})
        self.sink = StreamSink("out", self, layouts={"burst": BURST})
        self.bursts = Scoreboard("bursts", self)
        self.jobs.observe(self.take_job)
        self.sink.observe(self.bursts.actual)
        self.cover = Covergroup("walk", self, length=range(BURST_WORDS), broken=BOUNDS)
        self.clock.each_cycle(self.check_flags)

    def on_reset(self) -> None:
        self.refusal = (False, False)
        self.set_bounds()

    def set_bounds(self, **bounds: int) -> None:
        self.bounds = Beat(WIDEST | {"base_page": 0} | bounds)
        self.pins.bounds_i = BURST_BOUNDS.pack(**self.bounds)

    def faults(self, burst: Beat) -> tuple[bool, bool]:
        bounds = self.bounds
        limit = min(bounds.external_limit, BUS.stop - bounds.base_page * PAGE_WORDS)
        return (
            not bounds.sram_first <= burst.sram < bounds.sram_limit - burst.length,
            not bounds.external_first <= burst.external < limit - burst.length,
        )

    def take_job(self, job: Beat) -> None:
        bursts = bursts_of(job)
        good = list(takewhile(lambda burst: not any(self.faults(burst)), bursts))
        for burst in good:
            self.cover.sample(length=burst.length)
            self.bursts.expect(
                {**burst, "external": burst.external + self.bounds.base_page * PAGE_WORDS}
            )
        if len(good) < len(bursts):
            self.refusal = self.faults(bursts[len(good)])

    def check_flags(self) -> None:
        if not any(self.refusal):
            self.check([self.pins.bad_sram_o, self.pins.bad_external_o], [0, 0], "no refusal")


class RandomJobs(BenchTest[WalkerEnv]):
    """At any base, with stalls and resets."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        for _ in range(6):
            page = self.rng.randrange(len(BUS) // PAGE_WORDS - 8)
            self.env.set_bounds(base_page=page)
            external = BUS[: -page * PAGE_WORDS - 1]
            await self.env.jobs.send([random_job(self.rng, SRAM, external) for _ in range(12)])
            await self.drain()


class LargeFields(BenchTest[WalkerEnv]):
    """Long runs, many planes and long strides, at a burst in every third cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        small = {"base": 3, "plane_words": 1, "offset": 0, "words": 1, "planes": 1, "address": 9}
        for large in (
            {"plane_words": 250_000, "offset": 249_000, "words": 4100, "stride": 0},
            {"planes": 511, "plane_words": 500, "offset": 499, "stride": 0x7FFFF},
            {"planes": 16, "plane_words": 16_000, "stride": 0xFFFFFF},
            {"plane_words": 5, "offset": 2, "words": 40, "stride": 0},  # laps its ring
        ):
            cycles = transfer_cycles(self.env.sink)
            await self.env.jobs.send([small | large])
            await self.drain()
            self.check(cycles, list(range(cycles[0], cycles[-1] + 1, 3)), "the bursts' cycles")


class OutOfBounds(BenchTest[WalkerEnv]):
    """A job may fill its bounds to the word. One word less stops it, until a reset."""

    async def refused(self, job: Job, **bounds: int) -> None:
        env = self.env
        env.set_bounds(**bounds)
        await env.jobs.send([job])
        await self.drain()
        await self.clock.cycles(4)
        env.set_bounds()
        await self.clock.cycles(4)
        self.check(any(env.refusal), True, "the job leaves its bounds")
        flags = [self.pins.bad_sram_o, self.pins.bad_external_o, self.pins.job_ready_o]
        self.check(flags, [*env.refusal, 0], "the refusals, and ready")
        await self.reset()

    async def stimulus(self) -> None:
        env = self.env
        for _ in range(8):
            job = random_job(self.rng, SRAM, range(PAGE_WORDS, len(BUS) // 2))
            sram, external = zip(*words_of(job), strict=True)
            tight = {"sram_first": min(sram), "sram_limit": max(sram) + 1}
            tight |= {"external_first": min(external), "external_limit": max(external) + 1}
            tight["base_page"] = (BUS[-1] - max(external)) // PAGE_WORDS
            env.set_bounds(**tight)
            await env.jobs.send([job])
            await self.drain()
            for name in BOUNDS:
                env.cover.sample(broken=name)
                step = -1 if name.endswith("limit") else 1
                await self.refused(job, **tight | {name: tight[name] + step})
        # Steps that would wrap round a memory's end, and back into it.
        one = {"base": 0, "plane_words": 1, "offset": 0, "words": 1, "planes": 2, "address": 0}
        await self.refused(one | {"base": 200_000, "plane_words": 100_000, "stride": 1})
        await self.refused(one | {"base": 200_000, "plane_words": 200_000, "offset": 100_000})
        await self.refused(one | {"address": BUS[-2], "stride": 100})
