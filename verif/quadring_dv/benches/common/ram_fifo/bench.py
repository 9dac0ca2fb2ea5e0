"""Words leave in order, two cycles after they enter at the soonest, and Depth + 1 of them fit."""

from collections import deque

from quadring.spec.ram_access import Ram
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    random_words,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared import ram_checks

BENCH = Bench(
    probes=ram_checks.PROBES, configs=[Config(Width=40, Depth=4), Config(Width=7, Depth=2)]
)
LATENCY = 2


class FifoEnv(Env):
    def build_phase(self) -> None:
        self.depth = self.parameter("Depth")
        self.writer = StreamSource("in", self)
        self.reader = StreamSink("out", self)
        words = Scoreboard("words", self)
        self.writer.observe(words.expect)
        self.reader.observe(words.actual)
        held = {"none": 0, "some": range(1, self.depth + 1), "most": self.depth + 1}
        self.cover = Covergroup("fifo", self, held=held, offer=BOOL, ready=BOOL)
        self.cover.cross("held", "offer", "ready")
        self.clock.each_cycle(self.check_flags)

    def on_reset(self) -> None:
        self.push_cycles: deque[int] = deque()

    def check_flags(self) -> None:
        pins, held = self.pins, len(self.push_cycles)
        showing = held > 0 and self.clock.cycle >= self.push_cycles[0] + LATENCY
        self.check(pins.out_valid_o, showing, "out_valid_o")
        self.check(pins.level_o, held - showing, "level_o")
        self.check(pins.in_ready_o, held - showing < self.depth, "in_ready_o")
        self.cover.sample(held=held, offer=pins.in_valid_i, ready=pins.out_ready_i)
        if self.reader.monitor.fired:
            self.push_cycles.popleft()
        if self.writer.monitor.fired:
            self.push_cycles.append(self.clock.cycle)


class FifoTest(BenchTest[FifoEnv]):
    async def traffic(self, count: int = 600) -> None:
        await self.env.writer.send(random_words(self.rng, count, self.parameter("Width")))


class BackToBack(FifoTest):
    """With no stalls, one word passes every cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        popped, start = transfer_cycles(self.env.reader), self.clock.cycle + 1
        await self.traffic(50)
        await self.drain()
        self.check(popped, runs_from(start + LATENCY, [50]), "cycles of the pops")


class StallsAndResets(FifoTest):
    """Both sides stall at random, and a reset empties the FIFO, whatever it holds."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)


class DamagedRam(FifoTest):
    """It answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams: dict[int, str] = {Ram.SUMS: "u_ram"}
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, lambda: self.traffic(30), rams)
