"""Every route at every die: those on a real journey move on, and all others go nowhere."""

from dataclasses import asdict
from itertools import product, zip_longest

from quadring.spec.link import Route, journey
from quadring.spec.packet import ROUTE
from quadring_dv import BOOL, Bench, BenchTest, Config, Covergroup, Env
from quadring_dv.benches._shared.link_traffic import destination_masks

BENCH = Bench(configs=[Config(Dies=2), Config(Dies=4)])


class RouterEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup(
            "route", self, deliver=BOOL, forward=BOOL, vcs=["0 to 0", "0 to 1", "1 to 1"]
        )
        self.cover.cross("deliver", "forward")
        self.cover.illegal("vcs", "1 to 0")


class EveryRoute(BenchTest[RouterEnv]):
    """The inputs are few enough to try them all."""

    async def stimulus(self) -> None:
        ring, pins = self.parameter("Dies"), self.pins
        onward: dict[tuple[int, Route], Route | None] = {}
        for source in range(ring):
            for dies in destination_masks(ring, source):
                stops = list(journey(ring, source, dies))
                onward.update(zip_longest(stops, (route for _, route in stops[1:])))
        inputs = list(product(range(ring), range(1 << ROUTE.width)))
        self.rng.shuffle(inputs)
        for die, word in inputs:
            pins.die_id_i, pins.route_i = die, word
            await self.clock.cycles(1)
            route = Route(**ROUTE.unpack(word))
            deliver = (die, route) in onward and route.dies >> die & 1
            next_route = onward.get((die, route))
            self.check(pins.deliver_o, deliver, f"deliver_o at die {die} for {route}")
            self.check(pins.forward_o, bool(next_route), f"forward_o at die {die} for {route}")
            self.env.cover.sample(deliver=deliver, forward=bool(next_route))
            if next_route:
                self.check(ROUTE.unpack(pins.route_o), asdict(next_route), "route_o")
                self.env.cover.sample(vcs=f"{route.vc} to {next_route.vc}")
