"""Wires: each end sees what the other drives."""

from quadring.spec.wires import FORWARD, RETURN
from quadring_dv import BenchTest, ClockDomain, Env

WIRES = {
    ("near_forward_i", "far_forward_o"): FORWARD.width,
    ("far_return_i", "near_return_o"): RETURN.width,
}


class ChannelEnv(Env):
    def build_phase(self) -> None:
        ClockDomain("near_clk_i", self)


class RandomLevels(BenchTest[ChannelEnv]):
    """Every bit crosses in the same cycle."""

    async def stimulus(self) -> None:
        for _ in range(50):
            levels = {ends: self.rng.getrandbits(width) for ends, width in WIRES.items()}
            for (source, _), level in levels.items():
                setattr(self.pins, source, level)
            await self.clock.cycles(1)
            for (_, sink), level in levels.items():
                self.check(getattr(self.pins, sink), level, sink)
