"""Each output compares its count with the UOPs issued, in the cycle after either changes."""

from quadring.spec.oasm import Csr
from quadring.timing.sequencer import COUNTS, TO_SCHEDULER
from quadring_dv import BOOL, Bench, BenchTest, Covergroup, Env, reset_under_traffic, to_signed

BENCH = Bench()
LEAD_LIMIT = 1 << 15


class CounterEnv(Env):
    def build_phase(self) -> None:
        leads = {"behind": lambda n: n < 0, "level": 0, "one ahead": 1, "ahead": lambda n: n > 1}
        self.cover = Covergroup("add", self, count=COUNTS, lead=leads, with_issue=BOOL)
        self.cover.cross("count", "lead", "with_issue")
        excess = {"fewer": lambda n: n < 0, "as many": 0, "one more": 1, "more": lambda n: n > 1}
        self.cover_pending = Covergroup("pending", self, excess=excess)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.counts, self.issued = dict.fromkeys(COUNTS, 0), dict.fromkeys(COUNTS, 0)
        self.missed, self.fetches_done = False, 0
        if not self.is_passive:
            self.pins.fetch_done_i = 0
            self.pins.add_valid_i = self.pins.issued_i = self.pins.fetch_issued_i = 0

    def follow(self) -> None:
        pins, counts, issued = self.pins, self.counts, self.issued
        ahead = {count: counts[count] > issued[count] for count in COUNTS}
        self.check(pins.loaded_o, ahead[Csr.LOAD], "loaded_o")
        self.check(pins.played_o, ahead[Csr.PLAY], "played_o")
        self.check(pins.awaited_o, not ahead[Csr.AWAIT], "awaited_o")
        self.check(pins.may_fetch_o, ahead[Csr.FETCH], "may_fetch_o")
        self.check(pins.deadline_miss_o, self.missed, "deadline_miss_o")
        issues = dict.fromkeys(COUNTS, pins.issued_i) | {Csr.FETCH: pins.fetch_issued_i}
        for count in COUNTS:
            issued[count] += issues[count]
        self.missed = False
        if pins.add_valid_i and TO_SCHEDULER[pins.add_index_i] == Csr.PENDING:
            excess = self.pending - to_signed(pins.add_amount_i, 16)
            self.missed = excess > 0
            self.cover_pending.sample(excess=excess)
        elif pins.add_valid_i:
            count = COUNTS[pins.add_index_i]
            lead = to_signed(counts[count] + pins.add_amount_i - issued[count], 16)
            counts[count] = issued[count] + lead
            self.missed = count == Csr.DUE and lead > 0
            self.cover.sample(count=count, lead=lead, with_issue=issues[count])
        self.fetches_done += pins.fetch_done_i

    @property
    def pending(self) -> int:
        return to_signed(self.counts[Csr.FETCH] - self.fetches_done, 16)


class AddsAndResets(BenchTest[CounterEnv]):
    """Counts hover around the UOPs issued, and now and then leap far from them."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        env, pins, rng = self.env, self.pins, self.rng
        for _ in range(1200):
            count, reach = rng.choice(COUNTS), rng.choice([2, 2, 2, LEAD_LIMIT - 200])
            amount = env.issued[count] + rng.randint(-reach, reach) - env.counts[count]
            pins.add_index_i, pins.add_amount_i = COUNTS.index(count), amount & 0xFFFF
            if rng.random() < 0.15:
                pins.add_index_i = TO_SCHEDULER.index(Csr.PENDING)
                pins.add_amount_i = env.pending + rng.randint(-reach, reach) & 0xFFFF
            pins.fetch_done_i = rng.getrandbits(1)
            pins.add_valid_i, pins.issued_i = rng.getrandbits(1), rng.getrandbits(1)
            pins.fetch_issued_i = rng.getrandbits(1)
            await self.clock.cycles(1)
        pins.add_valid_i = pins.issued_i = pins.fetch_issued_i = pins.fetch_done_i = 0
