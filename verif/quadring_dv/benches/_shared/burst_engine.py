"""What the benches of the fetch and spill engines share: bursts in, addresses out, and aborts."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from quadring.spec.external import BURST
from quadring.spec.machine import SRAM_READ_LATENCY, WORD_BYTES
from quadring_dv import Beat, BenchTest, Env, Scoreboard, StreamSink, StreamSource
from quadring_dv.benches._shared.external_jobs import random_burst
from quadring_dv.benches._shared.promises import throughout, within

ERRORS = (0b01, 0b10, 0b11)  # EXOKAY is wrong too, since no access is exclusive


@dataclass
class OpenBurst:
    sram: int
    words: int
    ends_uop: bool
    is_live: bool = True  # not once an abort or an error has come
    beats: int = 0


class BurstEnv(Env):
    """A subclass follows the data, closes each burst of `open`, and says when `done_o` is due."""

    def watch(self, address_channel: str) -> None:
        self.source = StreamSource("in", self, may_retract=True)
        self.address_sink = StreamSink(address_channel, self)
        self._addresses = Scoreboard("addresses", self)
        self.source.observe(self._take_burst)
        self.address_sink.observe(self._addresses.actual)

    def on_reset(self) -> None:
        self.open: deque[OpenBurst] = deque()
        self.done_cycles: deque[int] = deque()
        self.has_failed = False
        self.pins.abort_i = 0

    def backlog(self) -> str | None:
        return f"{len(self.open)} bursts are open" if self.open else None

    def _take_burst(self, packed: int) -> None:
        burst = Beat(BURST.unpack(packed))
        is_clean = all(each.is_live for each in self.open) and not self.pins.abort_i
        self.check(is_clean, True, "a burst starts only with no abort and none to drain")
        self.open.append(OpenBurst(burst.sram, burst.length + 1, burst.last))
        self._addresses.expect({"addr": burst.external * WORD_BYTES, "len": burst.length})

    def kill_open_bursts(self) -> None:
        for burst in self.open:
            burst.is_live = False

    def check_flags(self) -> None:
        is_due = bool(self.done_cycles) and self.done_cycles[0] == self.clock.cycle
        self.check(self.pins.done_o, is_due, "done_o")
        if is_due:
            self.done_cycles.popleft()
        if not self.has_failed:
            self.check(self.pins.error_o, 0, "error_o")
        if self.pins.abort_i:
            self.has_failed = False
            self.kill_open_bursts()


EnvT = TypeVar("EnvT", bound=BurstEnv)


class BurstTest(BenchTest[EnvT]):
    timeout_cycles = 30_000

    def queue(self, count: int, words: int | None = None) -> None:
        self.env.source.queue([random_burst(self.rng, words) for _ in range(count)])

    async def traffic(self) -> None:
        self.queue(40)
        await self.drain()
        await within(self.clock, 4, lambda: not self.pins.busy_o, "idle")
        self.check(self.pins.waits_o, 0, "waits_o while idle")

    async def abort(self) -> None:
        self.pins.abort_i = 1
        await self.clock.cycles(SRAM_READ_LATENCY + self.rng.choice([1, 1, 30]))
        self.pins.abort_i = 0

    async def abort_at_any_moment(self, fail_the_last: Callable[[], None]) -> None:
        """The last abort finds a burst whose address is stalled, and that burst then fails."""
        for _ in range(40):
            self.queue(6)
            await self.clock.cycles(self.rng.randint(1, 50))
            await self.abort()
        await self.drain()
        with self.env.address_sink.stalled():
            self.queue(1)
            await self.clock.until(lambda: self.env.open)
            await self.abort()
            fail_the_last()
        await self.traffic()

    async def halts_until_aborted(self) -> None:
        """After an error. The bursts that were open end without the abort's help."""
        await self.clock.until(lambda: self.pins.error_o)
        self.queue(2)
        await self.clock.until(lambda: not self.env.open)
        await within(self.clock, 4, lambda: not self.pins.busy_o, "idle after the error")
        await throughout(self.clock, 10, lambda: self.pins.error_o > self.pins.in_ready_o, "halted")
        await self.abort()
        await self.drain()
