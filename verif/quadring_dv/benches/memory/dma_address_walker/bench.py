"""A job's addresses are those of its band in the model's ring, in either order."""

from quadring.spec.memory import DMA_JOB
from quadring_dv import (
    Bench,
    BenchTest,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared.ring_bands import DmaBands, RingBand, random_ring

BENCH = Bench()


class WalkerEnv(Env):
    def build_phase(self) -> None:
        self.bands = DmaBands("bands", self)
        self.jobs = StreamSource("job", self, layouts={"job": DMA_JOB})
        self.sink = StreamSink("out", self)
        self.addresses = Scoreboard("addresses", self)
        self.sink.observe(self.addresses.actual)

    def queue(self, band: RingBand) -> None:
        *others, last = band.addresses()
        self.addresses.expect_all({"address": address, "last": 0} for address in others)
        self.addresses.expect({"address": last, "last": 1})
        self.jobs.queue([band.job()])


class BackToBack(BenchTest[WalkerEnv]):
    """One address leaves each cycle, and the next job is taken in the cycle after the last."""

    async def stimulus(self) -> None:
        self.full_speed()
        env, rng = self.env, self.rng
        taken, listed = transfer_cycles(env.jobs), transfer_cycles(env.sink)
        bands = env.bands.draw(rng, 20)
        for width, groups in ((300, 1), (1, 300)):
            ring = random_ring(rng, width=width, groups=groups, wide=0)
            bands.append(RingBand.draw(rng, ring, pixel_major=False, most_rows=1))
        for band in bands:
            env.queue(band)
        await self.drain()
        lengths = [len(band.addresses()) for band in bands]
        self.check(listed, runs_from(taken[0] + 1, lengths, gap=1), "cycles of the addresses")


class StallsAndResets(BenchTest[WalkerEnv]):
    """Random jobs under backpressure. A reset drops the open one."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        for _ in range(50):
            self.env.queue(*self.env.bands.draw(self.rng, 1))
            await self.env.jobs.send([])
