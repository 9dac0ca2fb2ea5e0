"""A credit is offered exactly while the receiver is known to have a free slot."""

from collections import deque

from quadring_dv import BOOL, Bench, BenchTest, Config, Covergroup, Env
from quadring_dv.benches._shared.link_traffic import credit_code

BENCH = Bench(configs=[Config(Slots=1), Config(Slots=4), Config(Slots=15)])

SYNCHRONIZER_CYCLES = 2


class CreditEnv(Env):
    def build_phase(self) -> None:
        self.slots = self.parameter("Slots")
        in_use = {"none": 0, "some": range(1, self.slots), "all": self.slots}
        returned = {"none": 0, "one": 1, "several": range(2, self.slots + 1)}
        self.cover = Covergroup("credits", self, in_use=in_use, returned=returned, spend=BOOL)
        self.cover.cross("returned", "spend")


class SpendAndReturn(BenchTest[CreditEnv]):
    """Credits come back singly, or several at once as from a faster clock, across resets."""

    async def stimulus(self) -> None:
        for spend_rate, return_rate in (0.9, 0.02), (0.5, 0.5), (0.2, 0.9), (1.0, 0.2):
            await self.traffic(spend_rate, return_rate)
            self.pins.spend_i = self.pins.freed_gray_i = 0
            await self.reset()

    async def traffic(self, spend_rate: float, return_rate: float) -> None:
        rng, pins, slots = self.rng, self.pins, self.env.slots
        spent = freed = 0
        seen = deque([0] * (SYNCHRONIZER_CYCLES + 1))
        for _ in range(300):
            available, owed = spent - seen.popleft() < slots, spent - seen[0]
            returned = rng.randint(0, spent - freed) if rng.random() < return_rate else 0
            spend = available and rng.random() < spend_rate
            self.env.cover.sample(in_use=spent - freed, returned=returned, spend=spend)
            spent, freed = spent + spend, freed + returned
            seen.append(freed)
            pins.spend_i, pins.freed_gray_i = spend, credit_code(freed)
            await self.clock.cycles(1)
            self.check(pins.available_o, available, "available_o")
            self.check(pins.owed_o, owed, "owed_o")
