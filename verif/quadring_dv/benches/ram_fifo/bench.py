"""Words leave in order, two cycles after they enter at the soonest, and Depth + 1 of them fit."""

from quadring_dv import Bench, BenchTest, Config, random_words
from quadring_dv.benches.stream_fifo.bench import FifoEnv

BENCH = Bench(configs=[Config(Width=8, Depth=2), Config(Width=72, Depth=16)])


class RamFifoEnv(FifoEnv):
    def on_reset(self) -> None:
        super().on_reset()
        self.at_output = False

    def check_level(self) -> None:
        pins = self.pins
        self.check(pins.level_o, self.level, "level_o")
        self.check(pins.in_ready_o, self.level < self.depth, "in_ready_o")
        self.check(pins.out_valid_o, self.at_output, "out_valid_o")
        self.cover.sample(level=self.level, offer=pins.in_valid_i, ready=pins.out_ready_i)
        if self.reader.monitor.fired or not self.at_output:
            self.at_output = self.level > 0
            self.level -= self.at_output
        self.level += self.writer.monitor.fired


class RamFifoTest(BenchTest[RamFifoEnv]):
    def words(self, count: int) -> list[int]:
        return random_words(self.rng, count, self.parameter("Width"))


class StallsAndResets(RamFifoTest):
    """Both sides stall at random, and resets empty the FIFO under that traffic."""

    async def stimulus(self) -> None:
        for _ in range(6):
            self.env.writer.queue(self.words(60))
            await self.clock.cycles(self.rng.randint(1, 60))
            await self.reset()
        await self.env.writer.send(self.words(600))


class FullThenBackToBack(RamFifoTest):
    """A stalled reader lets Depth + 1 words in. Without stalls, one word passes every cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        with self.env.reader.stalled():
            await self.env.writer.send(self.words(self.env.depth + 1))
            await self.clock.cycles(2)
        await self.drain()
        start = self.clock.cycle
        await self.env.writer.send(self.words(100))
        self.check(self.clock.cycle - start, 100, "cycles for 100 words")
