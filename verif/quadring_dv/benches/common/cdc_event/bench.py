"""Each event arrives once with its own value, from a sender that waits until it is heard."""

from quadring_dv import Bench, BenchTest, Config, Covergroup, Env, Scoreboard
from quadring_dv.benches._shared.promises import throughout

BENCH = Bench(configs=[Config(Width=20)])


class EventEnv(Env):
    def build_phase(self) -> None:
        self.events = Scoreboard("events", self)
        self.cover = Covergroup("sender", self, rest={"none": 0, "some": range(1, 9)})
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.pins.toggle_i = 0

    def follow(self) -> None:
        if self.pins.event_o:
            self.events.actual(self.pins.value_o)


class EventsAndResets(BenchTest[EventEnv]):
    """Events come as fast as they may, or with rests in which the value's wires carry junk."""

    async def send(self, toggle: int) -> None:
        env, pins = self.env, self.pins
        pins.toggle_i, pins.value_i = toggle, (value := self.rng.getrandbits(20))
        env.events.expect(value)
        seen = []
        for _ in range(6):
            await self.clock.cycles(1)
            seen.append((pins.event_o, pins.heard_o == toggle))
        self.check(seen, [(n == 3, n == 5) for n in range(6)], "event_o and heard_o, by cycle")
        env.cover.sample(rest=(rest := self.rng.choice([0, 1, 8])))
        pins.value_i = self.rng.getrandbits(20)
        await throughout(self.clock, rest, lambda: pins.value_o == value, "value_o holds")

    async def stimulus(self) -> None:
        for count in 21, 9:
            for number in range(1, count + 1):
                await self.send(number % 2)
            await self.reset()
            await throughout(self.clock, 4, lambda: not self.pins.heard_o, "heard_o after a reset")
