"""Each event arrives once with its own value, from a sender that waits until it is heard."""

from quadring.spec.wires import COPIES
from quadring_dv import Bench, BenchTest, Config, Covergroup, Env, Scoreboard, pack_lanes
from quadring_dv.benches._shared.promises import throughout, within

WIDTH = 20
BENCH = Bench(configs=[Config(Width=WIDTH)])


class EventEnv(Env):
    def build_phase(self) -> None:
        self.events = Scoreboard("events", self)
        self.cover = Covergroup("sender", self, rest={"none": 0, "some": range(1, 9)})
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.pins.toggles_i = 0

    def follow(self) -> None:
        if self.pins.event_o:
            self.events.actual(self.pins.value_o)


class EventTest(BenchTest[EventEnv]):
    def drive(self, toggle: int, value: int, flips: int = 0) -> None:
        self.pins.toggles_i = pack_lanes([toggle] * COPIES, 1) ^ flips >> COPIES * WIDTH
        self.pins.values_i = pack_lanes([value] * COPIES, WIDTH) ^ flips % (1 << COPIES * WIDTH)


class EventsAndResets(EventTest):
    """Events come as fast as they may, or with rests in which the value's wires carry junk."""

    async def send(self, toggle: int) -> None:
        env, pins = self.env, self.pins
        self.drive(toggle, value := self.rng.getrandbits(WIDTH))
        env.events.expect(value)
        seen = []
        for _ in range(6):
            await self.clock.cycles(1)
            seen.append((pins.event_o, pins.heard_o == toggle))
        self.check(seen, [(n == 3, n == 5) for n in range(6)], "event_o and heard_o, by cycle")
        env.cover.sample(rest=(rest := self.rng.choice([0, 1, 8])))
        self.drive(toggle, self.rng.getrandbits(WIDTH))
        await throughout(self.clock, rest, lambda: pins.value_o == value, "value_o holds")

    async def stimulus(self) -> None:
        for count in 21, 9:
            for number in range(1, count + 1):
                await self.send(number % 2)
            await self.reset()
            await throughout(self.clock, 4, lambda: not self.pins.heard_o, "heard_o after a reset")


class EveryWireFlips(EventTest):
    """A wire that is wrong before, during and after an event neither makes one nor spoils it."""

    async def stimulus(self) -> None:
        toggle = value = 0
        for wire in range(COPIES * (WIDTH + 1)):
            self.drive(toggle, value, 1 << wire)
            await self.clock.cycles(4)
            toggle, value = 1 - toggle, self.rng.getrandbits(WIDTH)
            self.drive(toggle, value, 1 << wire)
            await self.clock.cycles(5)
            self.env.events.expect(value)
            self.drive(toggle, value)
            await within(self.clock, 6, lambda: self.pins.heard_o == toggle, "heard_o")  # noqa: B023
