"""Each word lands at the next address of the open job, and `done_o` follows the last."""

from quadring.spec.machine import WORD_BITS
from quadring.spec.memory import DMA_JOB
from quadring_dv import Bench, BenchTest, Env, StreamSource, random_words
from quadring_dv.benches.dma_writes import DmaWrites
from quadring_dv.benches.ring_bands import DmaBands, RingBand
from quadring_dv.benches.stress import reset_under_traffic, runs_from, transfer_cycles

BENCH = Bench()


class WriterEnv(Env):
    def build_phase(self) -> None:
        self.bands = DmaBands("bands", self)
        self.writes = DmaWrites("writes", self)
        self.jobs = StreamSource("job", self, layouts={"job": DMA_JOB})
        self.source = StreamSource("in", self)

    async def write(self, band: RingBand, job_delay: int = 0) -> None:
        addresses = band.addresses()
        words = random_words(self.rng, len(addresses), WORD_BITS)
        self.writes.expect_job(addresses, words)
        self.source.queue(words)
        await self.clock.cycles(job_delay)
        await self.jobs.send([band.job()])


class BackToBack(BenchTest[WriterEnv]):
    """One word is written each cycle, and one cycle is lost between jobs."""

    async def stimulus(self) -> None:
        self.full_speed()
        written, bands = transfer_cycles(self.env.writes.port), self.env.bands.draw(self.rng, 20)
        for band in bands:
            await self.env.write(band)
        await self.drain()
        lengths = [len(band.addresses()) for band in bands]
        self.check(written, runs_from(written[0], lengths, gap=1), "cycles of the writes")


class StallsAndResets(BenchTest[WriterEnv]):
    """Words come before or after their job, and the SRAM stalls. A reset drops the open job."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        for _ in range(40):
            (band,) = self.env.bands.draw(self.rng, 1)
            await self.env.write(band, job_delay=self.rng.choice([0, 0, 40]))
