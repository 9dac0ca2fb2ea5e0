"""Words leave in order, and the level and the flags are right in every cycle."""

from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    RandomBeats,
    Scoreboard,
    StreamSink,
    StreamSource,
    random_words,
)

BENCH = Bench(configs=[Config(Width=8, Depth=2), Config(Width=72, Depth=8)])


class FifoEnv(Env):
    def build_phase(self) -> None:
        self.depth = self.parameter("Depth")
        self.writer = StreamSource("in", self)
        self.reader = StreamSink("out", self)
        self.words = Scoreboard("words", self)
        levels = {"empty": 0, "partial": range(1, self.depth), "full": self.depth}
        self.cover = Covergroup("fifo", self, level=levels, offer=BOOL, ready=BOOL)
        self.cover.cross("level", "offer", "ready")

    def connect_phase(self) -> None:
        self.writer.observe(self.words.expect)
        self.reader.observe(self.words.actual)
        self.clock.each_cycle(self.check_level)

    def on_reset(self) -> None:
        self.level = 0

    def check_level(self) -> None:
        pins = self.pins
        self.check(pins.level_o, self.level, "level_o")
        self.check(pins.in_ready_o, self.level < self.depth, "in_ready_o")
        self.check(pins.out_valid_o, self.level > 0, "out_valid_o")
        self.cover.sample(level=self.level, offer=pins.in_valid_i, ready=pins.out_ready_i)
        self.level += self.writer.monitor.fired - self.reader.monitor.fired


class FifoTest(BenchTest[FifoEnv]):
    def words(self, count: int) -> list[int]:
        return random_words(self.rng, count, self.parameter("Width"))


class RandomStalls(FifoTest):
    """Both sides idle and stall at random."""

    async def stimulus(self) -> None:
        await RandomBeats.run(self.env.writer, count=500)


class BackToBack(FifoTest):
    """With no stalls, one word passes every cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        start = self.clock.cycle
        await self.env.writer.send(self.words(100))
        self.check(self.clock.cycle - start, 100, "cycles for 100 words")


class FullThenDrain(FifoTest):
    """A stalled reader fills the FIFO, and nothing is lost when it resumes."""

    async def stimulus(self) -> None:
        with self.env.reader.stalled():
            await self.env.writer.send(self.words(self.env.depth))
            await self.clock.cycles(2)
            self.env.writer.queue(self.words(3))
            await self.clock.cycles(20)


class ResetUnderTraffic(FifoTest):
    """A reset empties the FIFO, whatever it holds."""

    async def stimulus(self) -> None:
        for _ in range(8):
            self.env.writer.queue(self.words(40))
            await self.clock.cycles(self.rng.randint(1, 40))
            await self.reset()
        await self.env.writer.send(self.words(20))
