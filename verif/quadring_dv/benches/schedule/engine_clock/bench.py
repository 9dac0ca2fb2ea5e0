"""The clock stops just `Linger` cycles after an engine's last work, and no UOP passes meanwhile."""

from quadring_dv import Bench, BenchTest, Config, Covergroup, Env

BENCH = Bench(configs=[Config(Linger=4), Config()])
WORK = ["planning", "offered", "open", "accesses"]
MOST_OPEN = 7


class ClockEnv(Env):
    def build_phase(self) -> None:
        self.linger, self.pulses, self.enabled = self.parameter("Linger"), 0, 0
        self.cover = Covergroup("clock", self, woken_by=WORK[:2], kept_by=WORK)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.idle = self.open = 0
        self.pins.done_i = self.pins.accesses_i = 0

    @property
    def is_gated(self) -> bool:
        return bool(self.idle > self.linger)

    def follow(self) -> None:
        pins, awake = self.pins, not self.is_gated
        outputs = [pins.gated_o, pins.ready_o, pins.issue_valid_o]
        self.check(outputs, [not awake, pins.issue_ready_i & awake, pins.offered_i & awake], "pins")
        causes = pins.shown_i > pins.issue_ready_i, pins.offered_i, self.open, pins.accesses_i
        work = [name for name, holds in zip(WORK, causes, strict=True) if holds]
        if len(work) == 1:
            self.cover.sample(**{"kept_by" if awake else "woken_by": work[0]})
        self.enabled += awake
        self.open += (pins.offered_i & pins.issue_ready_i & awake) - pins.done_i
        self.idle = 0 if work else self.idle + 1


class SpellsOfWork(BenchTest[ClockEnv]):
    """Each kind of work comes alone, with rests of about `Linger`, and a reset wakes the clock."""

    async def count_pulses(self) -> None:
        while True:
            await self.dut.clk_o.rising_edge
            self.env.pulses += 1

    async def step(self, cycles: int = 1, **inputs: int) -> None:
        for name in "shown", "offered", "issue_ready", "done", "accesses":
            setattr(self.pins, f"{name}_i", inputs.get(name, 0))
        await self.clock.cycles(cycles)

    async def spell(self) -> None:
        env, rng = self.env, self.rng
        await self.step(rng.choice([1, env.linger + 3]), shown=1)
        await self.step(env.linger + rng.randint(-1, 3), shown=1, issue_ready=1)
        await self.step(rng.choice([0, 2]), offered=1)
        await self.step(rng.choice([2, MOST_OPEN]), offered=1, issue_ready=1)
        while env.open:
            await self.step(rng.choice([0, env.linger + 2]))
            await self.step(done=1)
        await self.step(rng.choice([0, env.linger + 2]), accesses=1)
        await self.step(env.linger + rng.randint(-1, 3))

    async def stimulus(self) -> None:
        env = self.env
        self.start(self.count_pulses())
        await self.dut.clk_i.falling_edge
        env.pulses = env.enabled = 0
        for _ in range(16):
            await self.spell()
        await self.step(env.linger + 3)
        self.check(env.pulses, env.enabled, "pulses of clk_o")
        for offers in 0, 3:
            await self.step(offers, offered=1, issue_ready=1)
            await self.step()
            before = env.pulses
            await self.reset(2)
            self.check(env.pulses - before >= 2, True, "the clock runs in reset")
            await self.step(env.linger + 3)
