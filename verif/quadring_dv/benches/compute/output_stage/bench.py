"""The reference's sums go in, and its results must land in the destination's ring."""

from itertools import product

from quadring.spec.compute import OUTPUT_JOB, PARAMETER_JOB
from quadring.spec.machine import SRAM_READ_LATENCY, TABLE_SEGMENTS
from quadring.spec.memory import DMA_JOB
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
    pack_lanes,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.band_writes import BandWrites
from quadring_dv.benches._shared.compute_bands import Band
from quadring_dv.benches._shared.random_layers import Shape, transposed
from quadring_dv.benches._shared.sram_workspace import Workspace
from quadring_dv.benches._shared.write_permit import forbid_every_write

BENCH = Bench(probes=ram_checks.PROBES)
MODES = list(product(BOOL.values(), repeat=3))
PREFETCH_CYCLES = TABLE_SEGMENTS + 60  # enough for a table and a group


class OutputEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        memory = Memory("memory", self)
        memory.words = self.space.words
        for port in ("parameter", "residual"):
            ReadPort(port, self, memory, latency=SRAM_READ_LATENCY)
        self.writes = BandWrites("writes", self, memory)
        self.prefetches = StreamSource("prefetch", self, layouts={"job": PARAMETER_JOB})
        layouts = {"job": OUTPUT_JOB, "residual": DMA_JOB, "destination": DMA_JOB}
        self.bands = StreamSource("band", self, layouts=layouts)
        self.sums = StreamSource("sums", self)
        self.cover = Covergroup("modes", self, table=BOOL, residual=BOOL, wide=BOOL)
        self.cover.cross("table", "residual", "wide")

    def queue(
        self,
        table: bool,
        residual: bool,
        wide: bool,
        size: tuple[int, int] | None,
        channels: int | None = None,
    ) -> Band:
        shape = Shape(Opcode.CONV, None, size, channels, table=table, residual=residual, wide=wide)
        self.cover.sample(table=table, residual=residual, wide=wide)
        return self.queue_band(Band(self.space, shape))

    def queue_band(self, band: Band) -> Band:
        self.writes.expect_band(band)
        self.prefetches.queue([band.parameter_job()])
        jobs = {"job": band.output_job(), "destination": band.dma_job(band.destination)}
        self.bands.queue([jobs | {"residual": band.dma_job(band.residual or band.destination)}])
        self.sums.queue(pack_lanes(sums, 32) for sums in band.sums())
        return band


class EveryMode(BenchTest[OutputEnv]):
    """Tables, residuals and 16-bit results in every combination, with stalls on every port."""

    async def stimulus(self) -> None:
        for table, residual, wide in self.rng.sample(MODES * 2, 2 * len(MODES)):
            self.env.queue(table, residual, wide, size=None)


class OneVectorACycle(BenchTest[OutputEnv]):
    """Parameters wait for their band. A group then costs a cycle a pixel and eleven more."""

    async def stimulus(self) -> None:
        self.full_speed()
        with self.env.bands.stalled():
            band = self.env.queue(table=True, residual=True, wide=False, size=(6, 16), channels=32)
            await self.clock.cycles(PREFETCH_CYCLES)
        await self.clock.until(lambda: self.pins.sums_ready_o)
        start = self.clock.cycle
        await self.clock.until(lambda: self.pins.done_o)
        budget = band.output.groups * (band.pixels + 11)
        self.check(self.clock.cycle - start <= budget, True, "full rate")


class Phases(BenchTest[OutputEnv]):
    """Sums that come phase by phase land between one another, with one pulse for the band."""

    async def stimulus(self) -> None:
        for wide in BOOL.values():
            self.env.queue_band(Band(self.env.space, transposed(self.rng, wide=wide, table=False)))
            self.env.queue(table=False, residual=True, wide=wide, size=None)


class ResetUnderTraffic(BenchTest[OutputEnv]):
    """A band that a reset cuts short leaves nothing behind."""

    async def stimulus(self) -> None:
        for wide in BOOL.values():
            self.env.queue(table=False, residual=True, wide=wide, size=(6, 8))
            await self.clock.until(lambda: self.pins.write_gnt_i)
            await self.reset()
            self.env.queue(table=True, residual=True, wide=wide, size=None)
            await self.drain()


class Forbidden(BenchTest[OutputEnv]):
    """A write outside the permitted range is refused."""

    async def stimulus(self) -> None:
        writes = self.env.writes
        await forbid_every_write(self, writes.permit, writes.port, self.traffic)

    async def traffic(self) -> None:
        self.env.queue(table=False, residual=False, wide=False, size=(1, 2))


class RamsAnswer(BenchTest[OutputEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("output_stage"))
