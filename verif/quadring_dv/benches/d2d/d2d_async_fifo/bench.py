"""Words cross in order at any clock ratio, and a reset of either side only ever drops them."""

import math
from collections import deque
from itertools import product
from typing import ClassVar

from cocotb.simtime import get_sim_time

from quadring_dv import (
    Bench,
    BenchTest,
    ClockDomain,
    Config,
    Covergroup,
    Env,
    StreamSink,
    StreamSource,
)

BENCH = Bench(configs=[Config(Width=16, Depth=2), Config(Width=40, Depth=8)])

SIDES, CAUSES = ["write", "read"], ["reset", "clear"]
NOTICE_CYCLES = 2.1
"""How long one side may carry on after the other was reset: a synchronizer's two stages."""
FLUSH_CYCLES = 20


class FifoEnv(Env):
    def build_phase(self) -> None:
        self.capacity = self.parameter("Depth") + 1
        self.write_clock = ClockDomain("write_clk_i", self)
        self.read_clock = ClockDomain("read_clk_i", self)
        self.writer = StreamSource("write", self, clock=self.write_clock, fields=["data"])
        self.reader = StreamSink(
            "read", self, clock=self.read_clock, fields=["data"], may_retract=True
        )
        levels = {"empty": 0, "partial": range(1, self.capacity), "full": self.capacity}
        self.cover = Covergroup("fifo", self, faster=SIDES, level=levels, reset=SIDES, by=CAUSES)
        self.cover.cross("faster", "level")
        self.cover.cross("faster", "reset", "by")
        self.cover.illegal("level", lambda level: level > self.capacity)

    def connect_phase(self) -> None:
        self.writer.observe(self.written)
        self.reader.observe(self.read)

    def on_reset(self) -> None:
        self.owed: deque[int] = deque()
        self.doomed: deque[int] = deque()
        """Words that a one-sided reset has caught."""
        self.reset_at = float("-inf")

    @property
    def faster(self) -> str:
        return "write" if self.write_clock.period_ns < self.read_clock.period_ns else "read"

    def note_reset(self, side: str, by: str = "reset") -> None:
        self.cover.sample(faster=self.faster, reset=side, by=by)
        self.doomed, self.owed, self.reset_at = self.owed, deque(), get_sim_time("ns")

    def unaware(self, clock: ClockDomain) -> bool:
        return get_sim_time("ns") - self.reset_at <= NOTICE_CYCLES * clock.period_ns

    def written(self, word: int) -> None:
        (self.doomed if self.unaware(self.write_clock) else self.owed).append(word)
        self.cover.sample(faster=self.faster, level=len(self.owed))

    def read(self, word: int) -> None:
        words = self.doomed if self.unaware(self.read_clock) else self.owed
        self.check(word, words.popleft() if words else None, "read_data_o")
        self.cover.sample(faster=self.faster, level=len(self.owed))

    def backlog(self) -> str | None:
        return f"{len(self.owed)} words never arrived" if self.owed else None


class FifoTest(BenchTest[FifoEnv]):
    ratios: ClassVar[tuple[float, float]]
    """The range of the read period, in write periods."""

    def configure(self) -> None:
        self.env.read_clock.period_ns = 10 * self.rng.uniform(*self.ratios)
        self.slower = max(self.env.write_clock, self.env.read_clock, key=lambda c: c.period_ns)

    def words(self, count: int) -> list[int]:
        return [self.rng.getrandbits(self.parameter("Width")) for _ in range(count)]

    async def clear(self, side: str, cycles: int) -> None:
        """It acts on its first edge, where a reset acts at once."""
        clock = getattr(self.env, f"{side}_clock")
        await clock.cycles(1)
        setattr(self.pins, f"clear_{side}_i", 1)
        await clock.cycles(1)
        self.env.note_reset(side, "clear")
        await clock.cycles(cycles)
        setattr(self.pins, f"clear_{side}_i", 0)


class _Traffic(FifoTest):
    async def stimulus(self) -> None:
        env = self.env
        await env.writer.send(self.words(200))
        await self.drain()
        with env.reader.stalled():
            await env.writer.send(self.words(env.capacity))
            env.writer.queue(self.words(2))
            await self.slower.cycles(10)
            self.check(env.writer.unsent, 2, "words that a full FIFO refused")
        for side, by in 4 * list(product(SIDES, CAUSES)):
            env.writer.queue(self.words(30))
            await self.slower.cycles(self.rng.randint(1, 30))
            cycles = self.rng.choice((0, 0, 3, 30))
            if by == "clear":
                await self.clear(side, cycles)
            else:
                env.note_reset(side)
                await getattr(env, f"{side}_clock").reset(cycles)
            env.writer.queue(self.words(5))
            await self.slower.cycles(FLUSH_CYCLES)


class FastWriter(_Traffic):
    """Stalls, a full FIFO, and one side's resets and clears. The reader is much slower."""

    ratios = (3, 4)


class FastReader(_Traffic):
    """The same with a reader up to four times faster."""

    ratios = (0.25, 0.33)


class DriftingClocks(_Traffic):
    """The same with clocks so close that their edges slide through every phase."""

    ratios = (0.97, 1.03)


class ShortResetsInARow(FifoTest):
    """A reset far shorter than a read cycle is not missed, even just after another has ended."""

    ratios = (9, 11)

    async def stimulus(self) -> None:
        env = self.env
        self.full_speed()
        for _ in range(2):
            await env.write_clock.reset(0)
            await env.writer.send(self.words(1))
            await env.write_clock.cycles(self.rng.randint(8, 11))  # the reader sees the pointer
            env.note_reset("write")
            await env.write_clock.reset(0)
            await self.slower.cycles(FLUSH_CYCLES)
        await env.writer.send(self.words(2))


class ResetDuringAFlush(FifoTest):
    """A second reset of one cycle is safe at every point of the first one's flush."""

    ratios = (0.25, 4)
    timeout_cycles = 200_000

    async def stimulus(self) -> None:
        env = self.env
        self.full_speed()
        for side, own in zip(SIDES, (env.write_clock, env.read_clock), strict=True):
            for gap in range(1, math.ceil(14 * self.slower.period_ns / own.period_ns)):
                await own.reset(0)
                await own.cycles(gap)
                env.note_reset(side)
                await own.reset(0)
                await env.writer.send(self.words(3))
                await self.drain()
                await self.slower.cycles(4)


class ResetDuringASlowFlush(ResetDuringAFlush):
    """The same, where the reader's clock is so slow that it can miss the writer's request."""

    ratios = (7, 9)


class BackToBack(FifoTest):
    """Eight words of depth keep up with the slower clock, and a lone word takes 3 or 4 cycles."""

    ratios = (0.9, 1.1)

    async def stimulus(self) -> None:
        self.full_speed()
        await self.env.writer.send(self.words(20))
        start = self.slower.cycle
        await self.env.writer.send(self.words(200))
        if self.parameter("Depth") >= 8:
            self.check(self.slower.cycle - start <= 200 + self.env.capacity, True, "full rate")
        await self.drain()
        await self.env.writer.send(self.words(1))
        written_at = get_sim_time("ns")
        await self.env.read_clock.until(lambda: not self.env.owed)
        cycles = (get_sim_time("ns") - written_at) / self.env.read_clock.period_ns
        self.check(2.99 < cycles < 4.01, True, f"whether {cycles:.2f} read cycles is on time")
