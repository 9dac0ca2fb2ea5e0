"""A UOP at the head is looked up at once, and its job stays on the outputs until it issues."""

from quadring.spec.memory import DMA_JOB
from quadring_dv import Bench, BenchTest, Config, Env, reset_under_traffic
from quadring_dv.benches._shared.ring_bands import MOST_ROWS, RingBand, TransferUops, random_ring

BENCH = Bench(configs=[Config(PixelMajor=0), Config(PixelMajor=1)])


class PlannerEnv(Env):
    def build_phase(self) -> None:
        self.uops = TransferUops("bands", self)
        self.uops.bank.delays = range(1, 5)

    def on_reset(self) -> None:
        self.pins.head_valid_i = self.pins.issue_i = 0


class BandsAndResets(BenchTest[PlannerEnv]):
    """Bands of every size, with resets before and after their lookups."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        rng, pixel_major = self.rng, bool(self.parameter("PixelMajor"))
        for _ in range(60):
            width, groups = rng.choice([(4, 1), (4, 3), (4095, 2), (8, 511)])
            ring = random_ring(rng, width=rng.randint(1, width), groups=rng.randint(1, groups))
            await self.plan(RingBand.draw(rng, ring, pixel_major, MOST_ROWS))

    async def step(self, lookup: int, planned: int) -> None:
        await self.clock.cycles(1)
        self.check(self.pins.lookup_valid_o, lookup, "lookup_valid_o")
        self.check(self.pins.planned_o, planned, "planned_o")

    async def plan(self, band: RingBand) -> None:
        pins, rng = self.pins, self.rng
        for _ in range(rng.randrange(3)):
            await self.step(lookup=0, planned=0)
        pins.head_uop_i, _ = self.env.uops.uop_for(rng, band)
        pins.head_frame_i, pins.head_valid_i = band.frame, 1
        await self.step(lookup=1, planned=0)
        while not pins.lookup_done_i:
            await self.step(lookup=1, planned=0)
        for cycles_left in reversed(range(rng.randint(1, 4))):
            pins.issue_i = cycles_left == 0
            await self.step(lookup=0, planned=1)
            self.check(DMA_JOB.unpack(pins.job_o), band.job(), "job_o")
            self.check(pins.row_words_o, band.ring.row_words, "row_words_o")
        pins.head_valid_i = pins.issue_i = 0
