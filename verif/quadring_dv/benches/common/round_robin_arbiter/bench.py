"""The grant goes to the first request after the one last served."""

from quadring_dv import BOOL, Bench, BenchTest, Config, Covergroup, Env, random_word

BENCH = Bench(configs=[Config(Requesters=1), Config(Requesters=5)])


class ArbiterEnv(Env):
    def build_phase(self) -> None:
        self.count = self.parameter("Requesters")
        self.cover = Covergroup(
            "arbiter", self, last=range(self.count), winner=range(self.count), accept=BOOL
        )
        self.cover.cross("last", "winner", "accept")
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.last = self.count - 1

    def follow(self) -> None:
        pins = self.pins
        order = [(self.last + 1 + step) % self.count for step in range(self.count)]
        winner = next((index for index in order if pins.request_i >> index & 1), None)
        self.check(pins.grant_o, 0 if winner is None else 1 << winner, "grant_o")
        self.cover.sample(last=self.last, winner=winner, accept=pins.accept_i)
        if pins.accept_i and winner is not None:
            self.last = winner


class ArbiterTest(BenchTest[ArbiterEnv]):
    async def random_requests(self, cycles: int) -> None:
        for _ in range(cycles):
            dense, mask = (random_word(self.rng, self.env.count) for _ in range(2))
            self.pins.request_i = self.rng.choice((dense, dense & mask))
            self.pins.accept_i = self.rng.random() < 0.6
            await self.clock.cycles(1)


class RandomRequests(ArbiterTest):
    """Dense and sparse requests, with grants accepted at random."""

    async def stimulus(self) -> None:
        await self.random_requests(3000)


class EveryoneInTurn(ArbiterTest):
    """After any reset, held requests are served in turn, starting from requester 0."""

    async def stimulus(self) -> None:
        for _ in range(6):
            await self.random_requests(10)
            await self.reset()
            self.pins.request_i, self.pins.accept_i = -1, 1
            for turn in range(2 * self.env.count):
                await self.clock.cycles(1)
                self.check(self.pins.grant_o, 1 << turn % self.env.count, "grant_o")
