"""Each output compares its count with the UOPs issued, in the cycle after either changes."""

from quadring.spec.oasm import Csr
from quadring.timing.sequencer import COUNTS
from quadring_dv import BOOL, Bench, BenchTest, Covergroup, Env, reset_under_traffic, to_signed

BENCH = Bench()
LEAD_LIMIT = 1 << 15


class CounterEnv(Env):
    def build_phase(self) -> None:
        leads = {"behind": lambda n: n < 0, "level": 0, "one ahead": 1, "ahead": lambda n: n > 1}
        self.cover = Covergroup("add", self, count=COUNTS, lead=leads, with_issue=BOOL)
        self.cover.cross("count", "lead", "with_issue")
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.counts, self.issued = dict.fromkeys(COUNTS, 0), 0
        self.missed = False
        if not self.is_passive:
            self.pins.add_valid_i = self.pins.issued_i = 0

    def follow(self) -> None:
        pins, counts = self.pins, self.counts
        self.check(pins.loaded_o, counts[Csr.LOAD] > self.issued, "loaded_o")
        self.check(pins.played_o, counts[Csr.PLAY] > self.issued, "played_o")
        self.check(pins.awaited_o, counts[Csr.AWAIT] <= self.issued, "awaited_o")
        self.check(pins.deadline_miss_o, self.missed, "deadline_miss_o")
        self.issued += pins.issued_i
        self.missed = False
        if pins.add_valid_i:
            count = Csr(Csr.LOAD + pins.add_index_i)
            lead = to_signed(counts[count] + pins.add_amount_i - self.issued, 16)
            counts[count] = self.issued + lead
            self.missed = count == Csr.DUE and lead > 0
            self.cover.sample(count=count, lead=lead, with_issue=pins.issued_i)


class AddsAndResets(BenchTest[CounterEnv]):
    """Counts hover around the UOPs issued, and now and then leap far from them."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        env, pins, rng = self.env, self.pins, self.rng
        for _ in range(1200):
            count, reach = rng.choice(COUNTS), rng.choice([2, 2, 2, LEAD_LIMIT - 200])
            amount = env.issued + rng.randint(-reach, reach) - env.counts[count]
            pins.add_index_i, pins.add_amount_i = count - Csr.LOAD, amount & 0xFFFF
            pins.add_valid_i, pins.issued_i = rng.getrandbits(1), rng.getrandbits(1)
            await self.clock.cycles(1)
        pins.add_valid_i = pins.issued_i = 0
