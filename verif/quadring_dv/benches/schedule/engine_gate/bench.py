"""The gate is open exactly while the engine is enabled and has rested since its last issue."""

from quadring.spec.oasm import GAP_BITS
from quadring_dv import BOOL, Bench, BenchTest, Covergroup, Env, reset_under_traffic

BENCH = Bench()


class GateEnv(Env):
    def build_phase(self) -> None:
        gaps = {"none": 0, "one": 1, "more": lambda gap: gap > 1}
        self.cover = Covergroup("gate", self, enabled=BOOL, rested=BOOL, gap=gaps)
        self.cover.cross("enabled", "rested")
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.rested_from = 0

    def follow(self) -> None:
        pins, rested = self.pins, self.clock.cycle >= self.rested_from
        self.check(pins.open_o, pins.enable_i and rested, "open_o")
        self.cover.sample(enabled=pins.enable_i, rested=rested)
        if pins.issue_i:
            self.rested_from = self.clock.cycle + 1 + pins.gap_i
            self.cover.sample(gap=pins.gap_i)


class IssuesAndResets(BenchTest[GateEnv]):
    """The gap changes during a rest, and resets cut rests short."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        pins, rng = self.pins, self.rng
        for _ in range(600):
            pins.enable_i, pins.issue_i = rng.random() < 0.8, rng.random() < 0.2
            pins.gap_i = rng.choice([0, 1, 2, 5, 1 << rng.randrange(GAP_BITS)])
            await self.clock.cycles(1)
