from pyuvm import uvm_sequence

from quadring_dv import (
    Bench,
    BenchTest,
    ClockDomain,
    Env,
    Scoreboard,
    StreamItem,
    StreamSink,
    StreamSource,
)

BENCH = Bench(top="hdl_clock_fifo_tb", system=True, probes=["u_fifo.level_o"])


class FifoEnv(Env):
    def build_phase(self):
        ClockDomain("clk", self, in_hdl=True)
        self.slow = ClockDomain("slow_clk_i", self, period_ns=14)
        self.writer = StreamSource("in", self)
        self.reader = StreamSink("out", self)
        self.words = Scoreboard("words", self)
        self.reader.observe(self.words.actual)


class BurstsBetweenNaps(BenchTest[FifoEnv]):
    async def stimulus(self):
        for _ in range(20):
            words = list(self.rng.randbytes(self.rng.randint(1, 30)))
            self.env.words.expect_all(words)
            await self.env.writer.send(words)
            await self.env.slow.cycles(self.rng.randint(1, 100))


class CyclesAreCounted(BenchTest[FifoEnv]):
    async def stimulus(self):
        self.check(int(self.dut.u_fifo.level_o.value), 0, "probed level")
        self.check(self.simulator in self.simulators, True, "simulator's name")
        self.check(self.clock.period_ns, 7, "measured period")
        await self.env.slow.cycles(1)
        for count in (1, 2, 3, 4, 100, 1000, 1):
            before = self.pins.slow_count_o
            await self.env.slow.cycles(count)
            self.check(self.pins.slow_count_o - before, count, "edges")


class Counting(uvm_sequence):
    async def body(self):
        for value in range(50):
            item = StreamItem(value=value)
            await self.start_item(item)
            await self.finish_item(item)


class SequenceRunsBackToBack(BenchTest[FifoEnv]):
    async def stimulus(self):
        self.full_speed()
        self.env.words.expect_all(range(50))
        await self.clock.cycles(1)
        start = self.clock.cycle
        await Counting("counting").start(self.env.writer.sequencer)
        self.check(self.clock.cycle - start, 50, "cycles")
        self.check(await self.env.reader.receive(50), list(range(50)), "received")
