"""The words of each band leave in the order of its walk, and the last is marked."""

from quadring.spec.machine import SRAM_READ_LATENCY
from quadring.spec.memory import DMA_JOB
from quadring_dv import (
    Bench,
    BenchTest,
    Env,
    Memory,
    ReadPort,
    Scoreboard,
    StreamSink,
    StreamSource,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared.ring_bands import DmaBands, RingBand

BENCH = Bench()


class ReaderEnv(Env):
    def build_phase(self) -> None:
        self.bands = DmaBands("bands", self)
        self.memory = Memory("memory", self)
        ReadPort("sram", self, self.memory, latency=SRAM_READ_LATENCY)
        self.jobs = StreamSource("job", self, layouts={"job": DMA_JOB})
        self.sink = StreamSink("out", self)
        self.words = Scoreboard("words", self)
        self.sink.observe(self.words.actual)

    async def read(self, band: RingBand) -> None:
        *others, last = (self.memory[address] for address in band.addresses())
        self.words.expect_all({"data": word, "last": 0} for word in others)
        self.words.expect({"data": last, "last": 1})
        await self.jobs.send([band.job()])


class BackToBack(BenchTest[ReaderEnv]):
    """One word leaves each cycle, and jobs overlap so that only one cycle is lost between them."""

    async def stimulus(self) -> None:
        self.full_speed()
        left, bands = transfer_cycles(self.env.sink), self.env.bands.draw(self.rng, 20)
        for band in bands:
            await self.env.read(band)
        await self.drain()
        lengths = [len(band.addresses()) for band in bands]
        self.check(left, runs_from(left[0], lengths, gap=1), "cycles of the words")


class StallsAndResets(BenchTest[ReaderEnv]):
    """The SRAM and the consumer stall at random. No word outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        for _ in range(40):
            await self.env.read(*self.env.bands.draw(self.rng, 1))
