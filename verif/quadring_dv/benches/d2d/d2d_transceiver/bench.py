"""Each half keeps to its own clock, reset and epoch, when its wires are looped to the other."""

from quadring.spec.wires import ACK_CYCLES, RETRY_CYCLES, RETRY_LIMIT
from quadring_dv import (
    Bench,
    BenchTest,
    ClockDomain,
    Config,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    random_words,
)
from quadring_dv.benches._shared.promises import throughout, within

BITS, WINDOW, EPOCH = 8, 4, 9
BENCH = Bench(configs=[Config(Window=WINDOW, only="icarus")])


class LoopEnv(Env):
    """The two clocks differ only in their resets, since both ends of a stream share one."""

    def build_phase(self) -> None:
        self.sending = ClockDomain("out_clk_i", self, reset="out_rst_ni")
        self.receiving = ClockDomain("in_clk_i", self, reset="in_rst_ni")
        self.source = StreamSource("out", self, clock=self.sending, fields=["flit"])
        self.sink = StreamSink("in", self, clock=self.receiving, fields=["flit"], may_retract=True)
        self.flits = Scoreboard("flits", self)
        self.source.observe(self.flits.expect)
        self.sink.observe(self.flits.actual)
        self.noise, self.retries = 0.0, 0
        self.sending.each_cycle(self.carry)

    def on_reset(self) -> None:
        self.pins.out_epoch_i = self.pins.in_epoch_i = EPOCH
        self.pins.arrived_i = self.pins.sent_acks_i = 0

    def carry(self) -> None:
        self.retries += self.pins.retried_o
        for near, far in ("sent_o", "arrived_i"), ("arrived_acks_o", "sent_acks_i"):
            wires = self.signal(near)
            word = wires.read() if wires.bits()[0] == "1" else 0
            flip = (self.rng.random() < self.noise) << self.rng.randrange(wires.width)
            self.signal(far).write(word ^ flip)


class LoopTest(BenchTest[LoopEnv]):
    timeout_cycles = 10_000

    def queue(self, count: int) -> None:
        self.env.source.queue(random_words(self.rng, count, BITS))


class Noise(LoopTest):
    """Flits and the status cross whole, whichever wires flip."""

    async def stimulus(self) -> None:
        pins = self.pins
        self.env.noise = 0.05
        for status in 0b0101, 0b1010:
            self.queue(100)
            pins.in_status_i = status
            await within(self.clock, 3 * ACK_CYCLES, lambda: pins.out_status_o == status, "status")  # noqa: B023
            await self.drain()
        self.check(self.env.retries > 0, True, "retries")


class Window(LoopTest):
    """A stalled receiver holds the sender to its window, with no retry. A reset takes no flit."""

    async def stimulus(self) -> None:
        env = self.env
        with env.sink.stalled():
            self.queue(WINDOW + 3)
            await self.clock.cycles(2 * RETRY_CYCLES)
            self.check([env.source.unsent, env.retries], [3, 0], "flits that wait, and retries")
        await self.drain()
        await self.clock.cycles(20)
        self.pins.out_rst_ni = 0
        await throughout(self.clock, 3, lambda: not self.pins.out_ready_o, "no room in reset")


class OtherEpoch(LoopTest):
    """A receiver in another epoch takes nothing, so the sender gives up. A reset starts afresh."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        self.queue(2)
        await self.drain()
        await self.clock.cycles(20)
        pins.in_epoch_i = EPOCH + 1
        await env.source.send([1])
        env.flits.clear()
        await within(self.clock, RETRY_CYCLES * (RETRY_LIMIT + 1), lambda: pins.dead_o, "death")
        self.check(env.retries, RETRY_LIMIT, "retries")
        await self.reset()
        self.queue(2)
