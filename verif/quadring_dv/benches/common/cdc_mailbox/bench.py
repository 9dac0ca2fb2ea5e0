"""The reader sees only whole values that were written, in order, and soon sees the last."""

from collections import deque

from quadring_dv import Bench, BenchTest, ClockDomain, Config, Covergroup, Env

BENCH = Bench(configs=[Config(Width=1), Config(Width=24)], search=["../../../models/jitter"])

SETTLE_CYCLES = 8  # of each clock


class MailboxEnv(Env):
    def build_phase(self) -> None:
        self.write_clock = ClockDomain("write_clk_i", self)
        self.read_clock = ClockDomain("read_clk_i", self)
        self.cover = Covergroup("copy", self, missed={"none": 0, "some": range(1, 1000)})
        self.write_clock.each_cycle(lambda: self.written.append(self.pins.write_value_i))
        self.write_clock.each_cycle(self.watch_crossing)
        self.read_clock.each_cycle(self.follow)
        self.read_clock.each_cycle(self.watch_copy)

    def on_reset(self) -> None:
        self.pins.write_value_i = 0
        self.written = deque([0])
        self.letter = self.sent = self.copy = self.taken = 0
        self.on_its_way = False

    def watch_crossing(self) -> None:
        """A simulation never tears a word, so the rule that prevents it is checked inside."""
        pins = self.pins
        changed = pins.letter_q != self.letter
        self.check(changed and self.on_its_way, False, "a letter changed before it was taken")
        self.check(pins.sent_q != self.sent, changed, "a toggle for each new letter")
        self.letter, self.sent = pins.letter_q, pins.sent_q
        waiting = pins.sent_q != pins.taken_q
        self.check(waiting and not (changed or self.on_its_way), False, "a toggle with no letter")
        self.on_its_way = waiting

    def watch_copy(self) -> None:
        """The reader's half of that rule: it looks at the letter only as it takes it."""
        copy, taken = self.pins.read_value_o, self.pins.taken_q
        self.check(copy != self.copy, taken != self.taken, "a new copy just as a letter is taken")
        self.copy, self.taken = copy, taken

    def follow(self) -> None:
        value, passed = self.pins.read_value_o, set()
        self.check(value in self.written, True, f"{value:#x} was written, and no later one seen")
        while self.written[0] != value:
            passed.add(self.written.popleft())
        if passed:
            self.cover.sample(missed=len(passed) - 1)


class _Bursts(BenchTest[MailboxEnv]):
    async def bursts(self) -> None:
        env = self.env
        for _ in range(30):
            for _ in range(self.rng.choice([1, 1, 2, 9])):
                self.pins.write_value_i = value = self.rng.getrandbits(self.parameter("Width"))
                await env.write_clock.cycles(self.rng.choice([1, 1, 2, 5]))
            await env.read_clock.cycles(SETTLE_CYCLES)
            await env.write_clock.cycles(SETTLE_CYCLES)
            self.check(self.pins.read_value_o, value, "the last value")

    async def stimulus(self) -> None:
        for _ in range(3):
            await self.bursts()
            await self.reset()


class FastWriter(_Bursts):
    """The writer's clock is about four times the reader's."""

    def configure(self) -> None:
        self.env.read_clock.period_ns = 39.3


class FastReader(_Bursts):
    """The reader's clock is about four times the writer's."""

    def configure(self) -> None:
        self.env.write_clock.period_ns = 39.3
