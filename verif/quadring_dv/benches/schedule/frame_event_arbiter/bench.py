"""Every event comes out once, a cycle after it is taken, and no source waits for long."""

from quadring_dv import (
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
)

BENCH = Bench(configs=[Config(Sources=2, Width=3), Config(Sources=6, Width=8)])


class ArbiterEnv(Env):
    def build_phase(self) -> None:
        count = self.parameter("Sources")
        self.sources = [StreamSource("in", self, lane=lane) for lane in range(count)]
        self.events = Scoreboard("events", self)
        StreamSink("out", self).observe(lambda event: self.events.actual((event, self.clock.cycle)))
        for source in self.sources:
            source.observe(lambda event: self.events.expect((event, self.clock.cycle + 1)))
        self.cover = Covergroup("sources", self, at_once={"one": 1, "all": count})
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.waits = [0] * len(self.sources)

    def follow(self) -> None:
        offers, taken = self.pins.in_valid_i, self.pins.in_ready_o
        self.check(taken.bit_count(), bool(offers), "sources served in a cycle")
        self.waits = [
            wait + 1 if (offers & ~taken) >> lane & 1 else 0 for lane, wait in enumerate(self.waits)
        ]
        self.check(max(self.waits) < len(self.sources), True, "every source has its turn in time")
        self.cover.sample(at_once=offers.bit_count())


class ArbiterTest(BenchTest[ArbiterEnv]):
    async def traffic(self) -> None:
        for source in self.env.sources:
            source.queue(random_words(self.rng, 40, self.parameter("Width")))
        await self.drain()


class AllAtOnce(ArbiterTest):
    """Every source fires in every cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        await self.traffic()


class StallsAndResets(ArbiterTest):
    """Sources fire at random, and a reset drops the event on its way."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)
