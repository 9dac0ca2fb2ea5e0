"""The output has whole pulses of the clock, and only those that were enabled."""

from cocotb.triggers import Timer

from quadring_dv import BOOL, BenchTest, ClockDomain, Covergroup, Env


class GateEnv(Env):
    def build_phase(self) -> None:
        ClockDomain("clk_i", self)
        self.cover = Covergroup("pulse", self, enabled=BOOL, enable_while_high=BOOL)
        self.cover.cross("enabled", "enable_while_high")


class RestlessEnable(BenchTest[GateEnv]):
    """The enable changes in both phases, and only its level at the rising edge counts."""

    async def settle(self, enable: int) -> int:
        self.pins.enable_i = enable
        await Timer(1, "ns")
        return self.pins.clk_o

    async def stimulus(self) -> None:
        for _ in range(100):
            early, enabled, late = (self.rng.getrandbits(1) for _ in range(3))
            await self.dut.clk_i.falling_edge
            levels = [await self.settle(early), await self.settle(enabled)]
            await self.dut.clk_i.rising_edge
            levels += [await self.settle(enabled), await self.settle(late)]
            self.check(levels, [0, 0, enabled, enabled], "clk_o through the cycle")
            self.env.cover.sample(enabled=enabled, enable_while_high=late)
