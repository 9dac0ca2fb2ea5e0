"""A head's keys and values leave their rings as tiles, in the order that the array needs them."""

from quadring.spec.kernels import TILE_JOB, Pass
from quadring.spec.machine import LANES, SRAM_READ_LATENCY
from quadring_dv import (
    Bench,
    BenchTest,
    Env,
    Memory,
    ReadPort,
    StreamSource,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared.attention_bands import (
    SHAPES,
    AttentionBand,
    AttentionCoverage,
    AttentionShape,
)
from quadring_dv.benches._shared.attention_passes import HeadPass
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.sram_workspace import Workspace

BENCH = Bench()


class ReaderEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        memory = Memory("memory", self)
        memory.words = self.space.words
        ReadPort("sram", self, memory, latency=SRAM_READ_LATENCY)
        self.jobs = StreamSource("job", self, layouts={"job": TILE_JOB})
        self.words = CheckedSink("word", self)
        self.cover = AttentionCoverage("band", self)

    def queue(self, shape: AttentionShape, kind: Pass) -> None:
        band = AttentionBand(self.space, shape)
        step = HeadPass(band, self.rng.randrange(shape.heads), kind)
        self.cover.sample_band(band)
        self.words.expect_all(step.tile_words())
        self.jobs.queue([step.tile_job()])


class KeysAndValues(BenchTest[ReaderEnv]):
    """Small jobs come through stalls. With every loop running, one word leaves each cycle."""

    async def stimulus(self) -> None:
        env, kinds = self.env, (Pass.EXPONENT, Pass.MIX)
        for shape in SHAPES:
            for kind in [Pass.PRODUCT] if shape.product else kinds:
                env.queue(shape, kind)
        await self.drain()
        self.full_speed()
        shape = AttentionShape((6, 11), 6, key_groups=2, value_groups=2, wrapped=True)
        for kind in kinds:
            cycles = transfer_cycles(env.words.sink)
            env.queue(shape, kind)
            await self.drain()
            # Ones need no SRAM, so the latency of the first read shows after them.
            ones = 2 * 66 if kind == Pass.MIX else 0
            runs = [ones, len(cycles) - ones] if ones else [len(cycles)]
            self.check(cycles, runs_from(cycles[0], runs, SRAM_READ_LATENCY), "cycles of the words")


class ResetUnderTraffic(BenchTest[ReaderEnv]):
    """No word outlives a reset, nor does the place that the keys had reached."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)
        keys = SHAPES[2]
        self.env.words.sink.items.clear()
        self.env.queue(keys, Pass.EXPONENT)
        await self.env.words.sink.receive(keys.key_groups * LANES + 1)
        await self.reset()
        self.env.queue(keys, Pass.EXPONENT)

    async def traffic(self) -> None:
        for kind in Pass.MIX, Pass.EXPONENT:
            self.env.queue(SHAPES[1], kind)
        await self.drain()
