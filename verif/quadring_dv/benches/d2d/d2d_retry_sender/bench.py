"""A model receiver gets every flit once and in order, whatever is lost on the way there or back."""

from quadring.spec.packet import CREDIT_BITS, EPOCH_BITS, FLIT, VCS
from quadring.spec.wires import ACK, MAX_FLIGHT
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Scoreboard,
    StreamSource,
    random_words,
    runs_from,
)
from quadring_dv.benches._shared.promises import throughout
from quadring_dv.benches._shared.retry_peers import NUMBERS, FarReceiver, Way, numbered

BENCH = Bench(configs=[Config(Window=8, Patience=16, Tries=2), Config()])
EPOCHS = 1 << EPOCH_BITS


class SenderEnv(Env):
    def build_phase(self) -> None:
        self.window, self.patience = self.parameter("Window"), self.parameter("Patience")
        self.source, self.flits = StreamSource("flit", self), Scoreboard("flits", self)
        self.source.observe(self.flits.expect)
        self.there, self.back = Way(self.rng), Way(self.rng)
        self.strangers = 0.0
        """The chance of an acknowledgement that must be ignored, in a cycle without a real one."""
        self.cover = Covergroup("sender", self, full=BOOL, retried=BOOL, overtaken=BOOL)
        self.cover.cross("full", "retried")
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.pins.epoch_i = self.epoch = self.rng.randrange(EPOCHS)
        self.far = FarReceiver(self.flits.actual, self.epoch)
        self.stored: list[int] = []
        self.acked = self.acked_before = self.credits = self.progressed = self.in_a_row = 0
        self.sent: list[tuple[int, int]] = []
        """The cycle and the count of each flit that left."""
        self.retries: list[int] = []
        self.deaths: list[int] = []
        self.real_ack = False
        self.pins.ack_valid_i = 0

    def backlog(self) -> str | None:
        return "flits are not acknowledged" if self.acked < len(self.stored) else None

    def follow(self) -> None:
        pins, held = self.pins, len(self.stored) - self.acked
        self.check(pins.flit_ready_o, held < self.window, "flit_ready_o")
        self.check(pins.status_o, self.credits, "status_o")
        self.cover.sample(full=held == self.window, retried=pins.retried_o)
        self.check_retry()
        word = pins.numbered_o if pins.numbered_valid_o else None
        if word is not None:
            self.check_word(word)
        if self.source.monitor.fired:
            self.stored.append(pins.flit_i)
        self.acked_before = self.acked
        if self.real_ack:
            ack = ACK.unpack(pins.ack_i)
            self.acked += (ack["taken"] - self.acked) % NUMBERS
            self.credits = ack["credits"]
        self.far.credits = self.rng.getrandbits(VCS * CREDIT_BITS)
        self.answer(self.back.step(self.far.step(self.there.step(word))))

    def check_retry(self) -> None:
        """None comes early, and the link dies only of retries in a row."""
        pins, now = self.pins, self.clock.cycle
        if self.acked != self.acked_before:
            self.progressed, self.in_a_row = now, 0
        if pins.retried_o:
            self.check(now - self.progressed >= self.patience, True, "patience before a retry")
            self.retries.append(now)
            self.in_a_row += 1
        is_dead = pins.retried_o and self.in_a_row % self.parameter("Tries") == 0
        self.check(pins.dead_o, is_dead, "dead_o")
        self.deaths += [now] * pins.dead_o

    def check_word(self, word: int) -> None:
        """It is a flit that was held a cycle ago, under its own number."""
        oldest = self.acked_before
        count = oldest + ((word >> FLIT.width) - oldest) % NUMBERS
        self.check(count < len(self.stored), True, f"flit {count} is held")
        self.check(word, numbered(self.stored[count], count, self.epoch), "numbered_o")
        self.cover.sample(overtaken=bool(self.sent) and count > self.sent[-1][1] + 1)
        self.sent.append((self.clock.cycle, count))

    def answer(self, ack: int | None) -> None:
        self.real_ack = ack is not None and ACK.unpack(ack)["epoch"] == self.epoch
        is_stranger = ack is None and self.rng.random() < self.strangers
        self.pins.ack_valid_i = ack is not None or is_stranger
        self.pins.ack_i = self.stranger(is_stranger) if ack is None else ack

    def stranger(self, is_valid: bool) -> int:
        """Plausible if it is not valid. Otherwise stale, of flits to come, or of another epoch."""
        rng, epoch, taken = self.rng, self.epoch, len(self.stored)
        if is_valid and rng.getrandbits(1):
            epoch ^= 1 << rng.randrange(EPOCH_BITS)
        elif is_valid:
            taken = rng.choice([self.acked - rng.randint(1, 8), taken + rng.randint(1, 8)])
        return ACK.pack(taken=taken % NUMBERS, credits=rng.getrandbits(8), epoch=epoch)


class SenderTest(BenchTest[SenderEnv]):
    def queue(self, count: int) -> None:
        self.env.source.queue(random_words(self.rng, count, FLIT.width))


class FullRate(SenderTest):
    """Over perfect wires of the longest flight, a flit leaves in every cycle and none twice."""

    async def stimulus(self) -> None:
        env = self.env
        env.there.flight = env.back.flight = MAX_FLIGHT if env.window > 8 else 1
        self.full_speed()
        await self.clock.cycles(MAX_FLIGHT + 4)
        self.queue(300)
        await self.clock.until(lambda: bool(env.stored))
        start = self.clock.cycle
        await self.drain()
        await self.clock.cycles(2 * env.patience)
        self.check(env.sent, [*zip(runs_from(start + 2, [300]), range(300), strict=True)], "flits")
        self.check(env.retries, [], "retries")


class Losses(SenderTest):
    """Flits and acknowledgements are lost, singly and in spells, among others to be ignored."""

    async def stimulus(self) -> None:
        env, rng = self.env, self.rng
        env.there.flight = env.back.flight = rng.randint(0, env.window // 4)
        env.strangers = 0.5
        for there, back in (0.01, 0.0), (0.0, 0.9), (0.02, 0.5):
            env.there.loss, env.back.loss = there, back
            self.queue(150)
            await self.drain()
        env.there.loss = 0.0
        for spell in range(env.patience - 4, env.patience + 28, 1 + env.patience // 16):
            self.queue(rng.choice([2, env.window + 2]))
            env.back.loss = 1.0
            await self.clock.cycles(spell)
            env.back.loss = 0.0
            await self.drain()


class StalledReceiver(SenderTest):
    """Nothing is sent again while the receiver says that it is stalled, however long that is."""

    async def stimulus(self) -> None:
        env = self.env
        env.there.loss, env.far.stalled = 1.0, True
        self.queue(3)
        await self.clock.cycles(3 * env.patience)
        self.check([len(env.sent), env.retries], [3, []], "flits that left, and retries")
        env.there.loss, env.far.stalled = 0.0, False


class Silence(SenderTest):
    """Nothing leaves before the receiver is heard. Then retries keep time, and the link dies."""

    async def stimulus(self) -> None:
        env, tries = self.env, self.parameter("Tries")
        self.full_speed()
        for is_last in False, True:
            env.back.loss, env.strangers = 1.0, 0.3
            await self.reset()
            self.queue(env.window + 1)
            await throughout(self.clock, 2 * env.patience, lambda: not env.sent, "no flit leaves")
            env.there.loss, env.back.loss = 1.0, 0.0
            await self.clock.until(lambda: len(env.retries) == tries + 1)
            first = env.sent[0][0] + env.patience
            self.check(env.retries[0], first, "the first retry")
            self.check(env.retries[-1] - first, tries * (env.patience + 1), "the retries' time")
            self.check(env.deaths, [env.retries[tries - 1]], "cycles of dead_o")
            starts = [cycle - 1 for cycle, count in env.sent if count == 0]
            self.check(starts[1 : tries + 1], env.retries[:tries], "replays of the oldest flit")
            env.there.loss = 0.0 if is_last else 1.0
