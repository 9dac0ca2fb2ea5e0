"""Wires: the far end sees what the near end drives."""

from quadring_dv import Bench, BenchTest, ClockDomain, Config, Env

BENCH = Bench(configs=[Config(Width=70)])


class WiresEnv(Env):
    def build_phase(self) -> None:
        ClockDomain("clk_i", self)


class RandomLevels(BenchTest[WiresEnv]):
    """Every bit crosses in the same cycle."""

    async def stimulus(self) -> None:
        for _ in range(50):
            self.pins.near_i = levels = self.rng.getrandbits(self.parameter("Width"))
            await self.clock.cycles(1)
            self.check(self.pins.far_o, levels, "far_o")
