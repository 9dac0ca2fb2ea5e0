"""Wires: each end sees what the other drives."""

from quadring.spec.packet import CREDIT_BITS, FLIT, VCS
from quadring_dv import BenchTest, ClockDomain, Env

WIRES = {
    ("near_valid_i", "far_valid_o"): 1,
    ("near_flit_i", "far_flit_o"): FLIT.width,
    ("far_ready_i", "near_ready_o"): 1,
    ("far_credits_i", "near_credits_o"): VCS * CREDIT_BITS,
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
