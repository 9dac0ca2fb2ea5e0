"""Each word lands at the next address of the open job, and `done_o` follows the last."""

from collections import deque
from itertools import takewhile

from quadring.spec.machine import WORD_BITS
from quadring.spec.memory import DMA_JOB
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    StreamSource,
    random_words,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared.dma_jobs import walk
from quadring_dv.benches._shared.dma_writes import DmaWrites
from quadring_dv.benches._shared.ring_bands import DmaBands, RingBand

BENCH = Bench()
SPARE_WORDS = 3

MISALIGNMENTS = {
    "offset beyond the ring": lambda job: {"offset": job["plane_words"]},
    "no planes": lambda job: {"planes": 0},
    "no burst": lambda job: {"burst": 0},
    "no words": lambda job: {"words": 0},
    "burst beyond the words": lambda job: {"burst": job["words"] + 1},
}


class WriterEnv(Env):
    def build_phase(self) -> None:
        self.bands = DmaBands("bands", self)
        self.jobs = StreamSource("job", self, layouts={"job": DMA_JOB})
        self.source = StreamSource("in", self)
        self.writes = DmaWrites("writes", self)
        self.jobs.observe(self.take_job)
        self.source.observe(self.take_word)
        self.cover = Covergroup(
            "stop",
            self,
            range=["fits exactly", "below", "above"],
            misaligned=MISALIGNMENTS.keys(),
        )

    def on_reset(self) -> None:
        self.addresses: deque[int] = deque()
        # In a larger design, a refusal is the fault of whoever made the job.
        self.writes.permit.may_refuse = self.is_passive

    def take_job(self, job: Beat) -> None:
        self.check(len(self.addresses), 0, "words that the job before left unwritten")
        self.addresses += walk(job) if job.burst and job.plane_words else []

    def take_word(self, word: int) -> None:
        self.check(bool(self.addresses), True, "a job is open for the word")
        self.writes.expect_word(self.addresses.popleft(), word, ends_job=not self.addresses)

    async def write(self, band: RingBand, job_delay: int = 0) -> None:
        self.source.queue(random_words(self.rng, len(band.addresses()), WORD_BITS))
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


class GuardTest(BenchTest[WriterEnv]):
    async def cut_short(self, job: dict[str, int], written: list[int], refused: bool) -> None:
        """Only `written` may be, even if the permit then opens, and the job never ends."""
        env = self.env
        env.writes.permit.may_refuse = refused
        env.source.queue(random_words(self.rng, len(written) + SPARE_WORDS, WORD_BITS))
        await env.jobs.send([job])
        await self.clock.until(lambda: env.source.unsent <= SPARE_WORDS)
        await self.clock.cycles(6)
        await self.stays_stopped(refused)

    async def stays_stopped(self, refused: bool) -> None:
        self.env.writes.permit.set()
        await self.clock.cycles(30)
        self.check([self.pins.refused_o, self.pins.job_ready_o], [refused, 0], "refused, and ready")
        self.check(self.env.source.unsent, SPARE_WORDS, "words that were not taken")
        await self.reset()


class OutOfRange(GuardTest):
    """A job may fill the permitted range to the word, and stops before the first word outside."""

    async def stimulus(self) -> None:
        env = self.env
        for band in env.bands.draw(self.rng, 12):
            addresses = band.addresses()
            first, limit = min(addresses), max(addresses) + 1
            env.cover.sample(range="fits exactly")
            env.writes.permit.set(first=first, limit=limit)
            await env.write(band)
            await self.drain()
            for side, low, high in ("below", first + 1, limit), ("above", first, limit - 1):
                env.cover.sample(range=side)
                env.writes.permit.set(first=low, limit=high)
                inside = list(takewhile(range(low, high).__contains__, addresses))
                await self.cut_short(band.job(), inside, refused=True)


class Misaligned(GuardTest):
    """A job that does not fit its own ring writes nothing."""

    async def stimulus(self) -> None:
        for name, spoil in MISALIGNMENTS.items():
            # The bad job waits behind a good one, which it must not harm.
            await self.env.write(self.env.bands.draw(self.rng, 1)[0])
            self.env.cover.sample(misaligned=name)
            for band in self.env.bands.draw(self.rng, 3):
                await self.cut_short(band.job() | spoil(band.job()), [], refused=True)


class Aborted(GuardTest):
    """From the cycle of an abort, an open job writes nothing, ever again."""

    async def stimulus(self) -> None:
        env = self.env
        for _ in range(6):
            (band,) = env.bands.draw(self.rng, 1)
            written = band.addresses()[: self.rng.randrange(len(band.addresses()))]
            words = random_words(self.rng, len(written), WORD_BITS)
            await env.jobs.send([band.job()])
            await env.source.send(words)
            env.writes.permit.set(aborted=1)
            env.source.queue([0] * SPARE_WORDS)
            await self.clock.cycles(4)
            await self.stays_stopped(refused=False)
