"""The words of each band leave in the order of its walk, and the last is marked."""

from collections import deque

from quadring.spec.machine import SRAM_READ_LATENCY
from quadring.spec.memory import DMA_JOB
from quadring_dv import (
    Beat,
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
from quadring_dv.benches._shared.dma_jobs import walk
from quadring_dv.benches._shared.ring_bands import DmaBands, RingBand

BENCH = Bench()


class ReaderEnv(Env):
    def build_phase(self) -> None:
        self.bands = DmaBands("bands", self)
        self.jobs = StreamSource("job", self, layouts={"job": DMA_JOB})
        port = ReadPort("sram", self, Memory("memory", self), latency=SRAM_READ_LATENCY)
        self.sink = StreamSink("out", self)
        self.reads, self.words = Scoreboard("reads", self), Scoreboard("words", self)
        self.jobs.observe(self.take_job)
        port.observe(self.reads.actual)
        port.observe_answers(self.take_answer)
        self.sink.observe(self.words.actual)

    def on_reset(self) -> None:
        self.marks: deque[bool] = deque()  # for each word yet to be read, whether it is a last

    def backlog(self) -> str | None:
        return (
            f"{self.message_prefix}{len(self.marks)} words are still to be read"
            if self.marks
            else None
        )

    def take_job(self, job: Beat) -> None:
        addresses = walk(job)
        self.reads.expect_all({"addr": address} for address in addresses)
        self.marks += [False] * (len(addresses) - 1) + [True]

    def take_answer(self, read: Beat) -> None:
        self.words.expect({"data": read.rdata, "last": self.marks.popleft()})

    async def read(self, band: RingBand) -> None:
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
