"""The output is low in reset, and for just `Cycles` more."""

from quadring_dv import Bench, BenchTest, Config

BENCH = Bench(configs=[Config(), Config(Cycles=1), Config(Cycles=4)])


class ResetsOfEveryLength(BenchTest):
    """Resets come after the stretch has ended, and within it."""

    async def stimulus(self) -> None:
        cycles = self.parameter("Cycles")
        for length, rest in (1, cycles + 70), (3, cycles // 2), (1, cycles), (2, cycles + 2):
            levels = []
            for level in [0] * length + [1] * rest:
                self.pins.rst_ni = level
                await self.clock.cycles(1)
                levels.append(self.pins.rst_no)
            expected = [cycle >= length + cycles for cycle in range(length + rest)]
            self.check(levels, expected, "rst_no, by cycle")
