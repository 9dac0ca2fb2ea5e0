"""A die calls itself trained when both of its links have carried a packet, and never before."""

from quadring.spec.uop import MESSAGE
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
)
from quadring_dv.benches._shared.promises import throughout, within

BENCH = Bench(configs=[Config(Dies=2), Config(Dies=4)])


class TrainerEnv(Env):
    """Stands in for the next die, which owes a credit for each packet until the test returns it."""

    def build_phase(self) -> None:
        self.grants, self.link = StreamSource("grant", self), StreamSink("out", self)
        self.messages = Scoreboard("messages", self)

    def connect_phase(self) -> None:
        self.grants.observe(self.messages.expect)
        self.link.observe(self.messages.actual)
        self.link.observe(lambda _: setattr(self.pins, "credits_home_i", 0))


class TrainerTest(BenchTest[TrainerEnv]):
    async def start_epoch(self, *, train: bool) -> None:
        """The probe is an empty message for the next die, and no grant overtakes it."""
        dies = self.parameter("Dies")
        self.pins.die_id_i = die = self.rng.randrange(dies)
        self.pins.train_i, self.pins.credits_home_i = train, 1
        await self.reset()
        if train:
            self.env.messages.expect(MESSAGE.pack(dies=1 << (die + 1) % dies))
        self.env.grants.queue(random_words(self.rng, self.rng.choice([0, 3]), MESSAGE.width))

    async def hear_a_packet(self) -> None:
        self.pins.accepted_i = 1
        await self.clock.cycles(1)
        self.pins.accepted_i = 0

    async def stays_untrained(self, why: str) -> None:
        await throughout(self.clock, 6, lambda: not self.pins.trained_o, f"untrained while {why}")


class ManyTrainings(TrainerTest):
    """The previous die's packet comes before the probe leaves, before its credit, or last."""

    def configure(self) -> None:
        moments = ["before the probe", "before the credit", "last"]
        self.cover = Covergroup("training", self, heard=moments, grants_wait=BOOL)
        self.cover.cross("heard", "grants_wait")
        self.moments = moments

    async def stimulus(self) -> None:
        for heard in self.moments * 16:
            with self.env.link.stalled():
                await self.start_epoch(train=True)
                self.cover.sample(heard=heard, grants_wait=self.env.grants.unsent > 0)
                if heard == "before the probe":
                    await self.hear_a_packet()
                await self.stays_untrained("the probe has not left")
            await self.drain()
            if heard == "before the credit":
                await self.hear_a_packet()
            await self.stays_untrained("the next die owes a credit")
            self.pins.credits_home_i = 1
            if heard == "last":
                await self.stays_untrained("the previous die is silent")
                await self.hear_a_packet()
            await within(self.clock, 2, lambda: self.pins.trained_o, "trained")
            self.env.grants.queue(random_words(self.rng, 2, MESSAGE.width))
            await throughout(self.clock, 12, lambda: self.pins.trained_o, "trained until reset")
            await self.drain()


class WithoutTraining(TrainerTest):
    """With `train_i` low only the grants leave, and working links do not count as training."""

    async def stimulus(self) -> None:
        for _ in range(8):
            await self.start_epoch(train=False)
            await self.hear_a_packet()
            await self.drain()
            self.pins.credits_home_i = 1
            await self.stays_untrained("training is off")
