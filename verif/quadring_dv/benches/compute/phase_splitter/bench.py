"""The smaller jobs write each word of a band once: by plane, by phase, and in raster order."""

from itertools import product

import numpy as np

from quadring.spec.compute import MOST_PHASE_SHIFT
from quadring.spec.machine import GROUP_BITS, ROW_BITS
from quadring.spec.memory import DMA_JOB
from quadring_dv import (
    BOOL,
    Beat,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    reset_under_traffic,
)
from quadring_dv.benches._shared.dma_jobs import walk
from quadring_dv.benches._shared.ring_bands import SRAM_WORDS

BENCH = Bench()
RUN = 1 << GROUP_BITS - 1


class SplitterEnv(Env):
    def build_phase(self) -> None:
        self.sink = StreamSink("out", self, layouts={"job": DMA_JOB})
        self.addresses = Scoreboard("addresses", self)
        self.sink.observe(self.follow)
        self.cover = Covergroup(
            "band",
            self,
            shift=range(MOST_PHASE_SHIFT + 1),
            wide=BOOL,
            wraps=BOOL,
            phase_width={"short": range(1, RUN), "a run": RUN, "longer": lambda n: n > RUN},
        )
        self.cover.cross("wide", "wraps")

    def on_reset(self) -> None:
        self.pins.job_valid_i = 0

    def follow(self, job: Beat) -> None:
        self.check(job.planes > 0, True, "a job has a plane")
        for address in walk(job):
            self.addresses.actual(address)


class SplitterTest(BenchTest[SplitterEnv]):
    async def split(self, shift: int, wide: bool, size: tuple[int, int], planes: int) -> None:
        """`size` is that of one phase."""
        rng, pins, side = self.rng, self.pins, 1 << shift
        rows, row_words = size[0] * side, size[1] * side << wide
        spare = rng.choice([0, 1, 3, rng.randrange(SRAM_WORDS // planes // row_words - rows)])
        ring_rows = rows + spare
        first = ring_rows - rng.randint(1, min(ring_rows, 2 * rows))
        base = rng.randint(0, SRAM_WORDS - planes * ring_rows * row_words)
        ring = base + np.arange(planes * ring_rows * row_words).reshape(
            planes, ring_rows, -1, 1 + wide
        )
        band = np.roll(ring, -first, axis=1)[:, :rows]
        for plane, y, x in np.ndindex(planes, side, side):
            self.env.addresses.expect_all(band[plane, y::side, x::side].ravel().tolist())
        wraps = first + rows > ring_rows
        self.env.cover.sample(shift=shift, wide=wide, wraps=wraps, phase_width=size[1])

        job = {"base": base, "plane_words": ring_rows * row_words, "offset": first * row_words}
        job |= {"words": rows * row_words, "burst": rows * row_words, "planes": planes}
        pins.job_i, pins.job_valid_i = DMA_JOB.pack(**job), 1
        pins.job_shift_i, pins.job_wide_i, pins.job_row_words_i = shift, wide, row_words
        await self.clock.until(lambda: pins.job_ready_o)
        pins.job_i, pins.job_valid_i = rng.getrandbits(DMA_JOB.width), 0
        pins.job_shift_i, pins.job_wide_i = rng.randint(0, MOST_PHASE_SHIFT), not wide
        await self.clock.cycles(1)
        self.check(pins.busy_o, int(shift > 0), "busy_o after a job")


class EveryShift(SplitterTest):
    """Bands of every shift and of both widths follow one another, wherever they lie in a ring."""

    async def stimulus(self) -> None:
        rng = self.rng
        for shift, wide, _ in product(range(3), (False, True), range(5)):
            await self.split(shift, wide, (rng.randint(1, 3), rng.randint(1, 4)), rng.randint(1, 3))
        for shift in range(3, MOST_PHASE_SHIFT + 1):
            await self.split(shift, shift % 2 == 0, (1, 2), 1)


class LongRows(SplitterTest):
    """A row with more pixels than a job has planes takes several jobs."""

    async def stimulus(self) -> None:
        for width, wide in (RUN, False), (RUN + 1, False), ((1 << ROW_BITS - 1) - 1, True):
            await self.split(1, wide, (2 if width == RUN + 1 else 1, width), 1)


class ResetUnderTraffic(SplitterTest):
    """The rest of a band that a reset cuts short is dropped."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=20)

    async def traffic(self) -> None:
        await self.split(1, False, (2, 2), 2)
        await self.drain()
