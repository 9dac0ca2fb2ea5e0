"""The output is the input as it was sampled two edges earlier."""

from collections import deque

from cocotb.triggers import Timer

from quadring_dv import Bench, BenchTest, Config, Covergroup, Env

BENCH = Bench(configs=[Config(Width=1), Config(Width=5)])


class SynchronizerEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("bit0", self, last_three=[f"{n:03b}" for n in range(8)])
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.stages = deque([0, 0])

    def follow(self) -> None:
        self.stages.append(self.pins.async_i)
        self.cover.sample(last_three="".join(str(stage & 1) for stage in self.stages))
        self.check(self.pins.sync_o, self.stages.popleft(), "sync_o")


class UnrelatedClock(BenchTest[SynchronizerEnv]):
    """One bit changes at a time, at moments that have nothing to do with the clock."""

    async def stimulus(self) -> None:
        value = 0
        # Even steps from an odd start never land on an edge, where simulators may differ.
        await Timer(1, "ps")
        for _ in range(400):
            await Timer(2 * self.rng.randint(500, 15_000), "ps")
            value ^= 1 << self.rng.randrange(self.parameter("Width"))
            self.pins.async_i = value


class ResetClearsBothStages(BenchTest[SynchronizerEnv]):
    """Reset clears the output without a clock edge, and no old value comes out after it."""

    async def stimulus(self) -> None:
        self.pins.async_i = -1
        await self.clock.cycles(4)
        resetting = self.start(self.reset())
        await Timer(1, "ns")
        self.check(self.pins.sync_o, 0, "sync_o in reset")
        await resetting
