"""Four streams and the sideband change clocks, and the port adds and checks their parity."""

from typing import Any

from quadring.spec.frames import DIE_COMMAND, DIE_REPORT, FaultCause
from quadring.spec.hub import DIE_NEWS
from quadring.spec.machine import WORD_BITS
from quadring.spec.registers import HOST_REQUEST, HOST_RESPONSE
from quadring.spec.wires import DRAIN_CYCLES, RETRY_CYCLES
from quadring_dv import (
    Bench,
    BenchTest,
    ClockDomain,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    random_words,
)
from quadring_dv.benches._shared.promises import within
from quadring_dv.benches._shared.subsystem_ports import under_icarus

BENCH = Bench(top="host_port_rig", configs=under_icarus())
TO_THE_DIE = {"request": HOST_REQUEST.width, "tensor": WORD_BITS}
WIDTHS = TO_THE_DIE | {"response": HOST_RESPONSE.width, "result": WORD_BITS + 1}
CROSSING_CYCLES = 40


def with_parity(word: int, name: str) -> int:
    return word.bit_count() % 2 << WIDTHS[name] | word


class PortEnv(Env):
    def build_phase(self) -> None:
        host = ClockDomain("clk_i", self)
        die = ClockDomain("die_clk_i", self, reset="rst_ni", period_ns=self.rng.uniform(7, 14))
        self.sources: dict[str, StreamSource] = {}
        self.sinks: dict[str, StreamSink] = {}
        self.boards = {name: Scoreboard(name, self) for name in WIDTHS}
        for name, board in self.boards.items():
            start, end = (host, die) if name in TO_THE_DIE else (die, host)
            self.sources[name] = StreamSource(f"{name}_in", self, clock=start)
            self.sinks[name] = StreamSink(f"{name}_out", self, clock=end, may_retract=True)
            self.sinks[name].observe(board.actual)


class PortTest(BenchTest[PortEnv]):
    timeout_cycles = 4000
    epoch = 0

    async def command(self, **fields: int) -> None:
        self.pins.command_i = word = DIE_COMMAND.pack(epoch=self.epoch, **fields)
        cycles = DRAIN_CYCLES + CROSSING_CYCLES
        await within(self.clock, cycles, lambda: self.pins.command_o == word, "the command")

    async def flush(self) -> None:
        self.epoch += 1
        await self.command(go=0)
        await self.clock.cycles(CROSSING_CYCLES)
        await self.command(go=1)

    def send(self, name: str, count: int, *, arrives: bool = True) -> None:
        bare = random_words(self.rng, count, WIDTHS[name])
        guarded = [with_parity(word, name) for word in bare]
        sent, expected = (guarded, bare) if name in TO_THE_DIE else (bare, guarded)
        self.env.sources[name].queue(sent)
        self.env.boards[name].expect_all(expected if arrives else [])

    async def check_news(self, what: str, **fields: Any) -> None:
        await self.clock.cycles(CROSSING_CYCLES)
        self.check(
            DIE_NEWS.unpack(self.pins.news_o), DIE_NEWS.unpack(DIE_NEWS.pack(**fields)), what
        )


class Crossings(PortTest):
    """With each sink stalled until its buffers are full, nothing is lost."""

    async def stimulus(self) -> None:
        await self.flush()
        for name, sink in self.env.sinks.items():
            with sink.stalled():
                self.send(name, 150 if name == "result" else 30)
                self.full_speed()
                await self.clock.cycles(170 if name == "result" else 50)
        await self.drain()
        self.pins.report_i, self.pins.irq_i = (report := self.rng.getrandbits(DIE_REPORT.width)), 1
        await self.command(go=1, admit=1, camera_limit=5)
        await self.check_news("the news", report=report, irq=1)


class Flush(PortTest):
    """A flush drops the words of both streams, and no access."""

    async def stimulus(self) -> None:
        sinks = self.env.sinks
        await self.flush()
        self.full_speed()
        with sinks["tensor"].stalled(), sinks["result"].stalled(), sinks["request"].stalled():
            self.send("tensor", 12, arrives=False)
            self.send("result", 134, arrives=False)
            self.send("request", 12)
            await self.clock.until(lambda: not any(s.unsent for s in self.env.sources.values()))
            await self.flush()
        for name in WIDTHS:
            self.send(name, 2)


class Trouble(PortTest):
    """Bad parity refuses an access, and stops the tensor with `LOST_DATA`. Retries are counted."""

    async def stimulus(self) -> None:
        env = self.env
        await self.flush()
        env.sources["request"].queue([with_parity(6, "request") ^ 1])
        env.boards["request"].expect((1 << HOST_REQUEST.width) - 1)
        for retries, name in enumerate(("response", "result"), 1):
            self.pins.mute_i = 1
            self.send(name, 1)
            await self.clock.cycles(RETRY_CYCLES - 10)
            self.pins.mute_i = 0
            await self.drain()
            await self.check_news(f"the news after a lost {name}", retries=retries)
        env.sources["tensor"].queue([with_parity(6, "tensor") ^ 1])
        self.send("tensor", 1, arrives=False)
        await self.check_news("a bad word", retries=2, report={"cause": FaultCause.LOST_DATA})
        self.pins.report_i = own = DIE_REPORT.pack(cause=FaultCause.BAD_UOP)
        await self.check_news("the die's own fault, which comes first", retries=2, report=own)
        self.pins.report_i = 0
        await self.flush()
        await self.check_news("the news after a flush", retries=2)
