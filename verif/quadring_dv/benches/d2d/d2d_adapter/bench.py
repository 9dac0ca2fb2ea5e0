"""Between model neighbours on other clocks, flits and credits cross noisy wires unharmed."""

from quadring.spec.layout import Layout
from quadring.spec.packet import CREDIT_BITS, EPOCH_BITS, FLIT, VCS
from quadring.spec.wires import (
    ACK,
    MAX_FLIGHT,
    NUMBERED,
    REPLAY_FLITS,
    RETRY_CYCLES,
    RETRY_LIMIT,
    on_wires,
)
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
from quadring_dv.benches._shared.retry_peers import FarReceiver, FarSender, Way

BENCH = Bench(search=["../../../models/jitter"])
CROSSING_CYCLES = 20


class AdapterEnv(Env):
    def build_phase(self) -> None:
        self.own = ClockDomain("clk_i", self)
        self.previous = ClockDomain("previous_clk_i", self, reset="rst_ni")
        self.source = StreamSource("out", self, clock=self.own, fields=["flit"])
        self.sink = StreamSink("in", self, clock=self.previous, fields=["flit"], may_retract=True)
        self.sent, self.received = Scoreboard("sent", self), Scoreboard("received", self)
        self.source.observe(self.sent.expect)
        self.sink.observe(self.received.actual)
        self.ways = [Way(self.rng) for _ in range(4)]
        self.noise = 0.0
        """The chance that a wire into the adapter flips in a cycle."""
        self.own.each_cycle(self.play_next_die)
        self.previous.each_cycle(self.play_previous_die)

    def on_reset(self) -> None:
        self.retries = self.deaths = 0
        self.new_epoch(0)

    def new_epoch(self, epoch: int) -> None:
        self.next_die = FarReceiver(self.sent.actual, epoch)
        self.previous_die = FarSender(REPLAY_FLITS, epoch)

    def backlog(self) -> str | None:
        return None if self.previous_die.is_done else "flits are not acknowledged"

    def take(self, port: str, word: Layout) -> int | None:
        if not getattr(self.dut, port).value[word.width + 32]:
            return None
        wires = getattr(self.pins, port)
        self.check(wires, on_wires(wires % (1 << word.width), word.width), port)
        return int(wires % (1 << word.width))

    def give(self, value: int | None, word: Layout) -> int:
        flips = self.rng.random() < self.noise
        wires = 0 if value is None else on_wires(value, word.width)
        return wires ^ flips << self.rng.randrange(word.width + 33)

    def play_next_die(self) -> None:
        there, back = self.ways[:2]
        ack = self.next_die.step(there.step(self.take("next_forward_o", NUMBERED)))
        self.pins.next_return_i = self.give(back.step(ack), ACK)
        self.retries += self.pins.retried_o
        self.deaths += self.pins.dead_o

    def play_previous_die(self) -> None:
        there, back = self.ways[2:]
        word = self.previous_die.step(back.step(self.take("previous_return_o", ACK)))
        self.pins.previous_forward_i = self.give(there.step(word), NUMBERED)


class AdapterTest(BenchTest[AdapterEnv]):
    def configure(self) -> None:
        env = self.env
        env.previous.period_ns = 10 * 4 ** self.rng.uniform(-1, 1)
        self.slower = max(env.own, env.previous, key=lambda clock: clock.period_ns)
        for way in env.ways:
            way.flight = self.flight()

    def flight(self) -> int:
        return self.rng.randint(0, MAX_FLIGHT)

    def queue(self, count: int) -> None:
        env = self.env
        env.source.queue(random_words(self.rng, count, FLIT.width))
        env.previous_die.queue(flits := random_words(self.rng, count, FLIT.width))
        env.received.expect_all(flits)

    async def credits_cross(self) -> None:
        env, pins, cycles = self.env, self.pins, 2 * MAX_FLIGHT + 3 * CROSSING_CYCLES
        pins.in_credits_i = ours = self.rng.getrandbits(VCS * CREDIT_BITS)
        env.next_die.credits = theirs = self.rng.getrandbits(VCS * CREDIT_BITS)

        def have_crossed() -> bool:
            return (env.previous_die.credits, pins.out_credits_o) == (ours, theirs)

        await within(self.slower, cycles, have_crossed, "the credits")


class LongestFlight(AdapterTest):
    """Perfect wires carry a flit in every cycle each way, with no retry."""

    def flight(self) -> int:
        return MAX_FLIGHT

    async def stimulus(self) -> None:
        env, count = self.env, 400
        self.full_speed()
        await self.credits_cross()
        start = self.slower.cycle
        self.queue(count)
        await self.drain()
        cycles = self.slower.cycle - start
        self.check(cycles < count + 2 * MAX_FLIGHT + CROSSING_CYCLES, True, f"{cycles} cycles")
        self.check([env.retries, env.previous_die.retries], [0, 0], "retries")
        self.check(self.pins.in_rst_no, 1, "in_rst_no")


class Noise(AdapterTest):
    """Flips and losses on all four sets of wires cost retries, and nothing else."""

    async def stimulus(self) -> None:
        env = self.env
        env.noise = 0.02
        for way in env.ways:
            way.loss = 0.02
        for _ in range(4):
            self.queue(130)
            await self.credits_cross()
            await self.drain()
        self.check([env.retries > 0, env.deaths], [True, 0], "retries, and deaths")


class Clears(AdapterTest):
    """Whatever is on the wires at a clear, of any length, is not taken for the new epoch's."""

    async def stimulus(self) -> None:
        env, pins, epoch = self.env, self.pins, 0
        for length in [1, 3, 40] * 6:
            self.queue(20)
            await self.slower.cycles(self.rng.randint(1, 3 * MAX_FLIGHT))
            epoch = (epoch + 1) % (1 << EPOCH_BITS)
            with env.source.stalled(), env.sink.stalled():
                await env.own.until(lambda: not pins.out_valid_i)
                await env.previous.cycles(2)
                await env.own.cycles(1)
                pins.clear_i, pins.epoch_i = 1, epoch
                env.source.clear()
                env.sent.clear()
                env.received.clear()
                env.new_epoch(epoch)
                await env.own.cycles(length)
                pins.clear_i = 0
                await self.slower.cycles(CROSSING_CYCLES)
        self.queue(20)


class DeadWires(AdapterTest):
    """The adapter gives up on wires that carry no flit, and is silent while it is cleared."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        env.ways[0].loss = 1.0
        self.queue(1)
        limit = RETRY_LIMIT * (RETRY_CYCLES + 1) + 2 * MAX_FLIGHT
        await within(env.own, limit, lambda: env.deaths, "dead_o")
        self.check(env.retries, RETRY_LIMIT, "retries")
        env.ways[0].loss = 0.0
        await self.drain()
        pins.clear_i, pins.epoch_i = 1, 1
        env.new_epoch(1)
        await self.slower.cycles(2 * MAX_FLIGHT + 2 * CROSSING_CYCLES)
        self.check(env.previous_die.credits, None, "what the previous die has heard")
