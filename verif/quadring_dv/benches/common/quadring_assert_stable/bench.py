"""An assertion fails in just the cycles that break it, and never in or before a reset."""

from quadring_dv import BOOL, Bench, BenchTest, Config, Covergroup, Env, find_signal

BENCH = Bench(
    configs=[Config(Width=2)],
    probes=["u_check.fails", "u_check.was_reset_q"],
    allowed_errors=["the assumption of .* is broken"],
)


class AssertEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("cycle", self, applies=BOOL, changed=BOOL)
        self.cover.cross("applies", "changed")


class RandomValues(BenchTest[AssertEnv]):
    """Values change or hold, with the assumption on or off."""

    async def stimulus(self) -> None:
        pins, fails, before = self.pins, find_signal("u_check.fails"), 0
        for _ in range(100):
            applies, value = self.rng.getrandbits(1), self.rng.randrange(4)
            pins.when_i, pins.value_i = applies, value
            await self.clock.cycles(1)
            self.check(fails.read(), applies and value != before, "the assertion fails")
            self.env.cover.sample(applies=applies, changed=value != before)
            before = value

        resetting = self.start(self.reset(6))
        for value in range(4):
            pins.when_i, pins.value_i = 1, value
            await self.clock.cycles(1)
            self.check(fails.read(), 0, "the assertion fails in reset")
        await resetting

        find_signal("u_check.was_reset_q").write(0)
        for value in range(3):
            pins.value_i = value
            await self.clock.cycles(1)
            self.check(fails.read(), 0, "the assertion fails before any reset")
