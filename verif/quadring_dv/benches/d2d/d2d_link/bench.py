"""A ring of links on unrelated clocks: every band and grant reaches just its destinations."""

from functools import partial

from quadring.spec.frames import CAUSE_BITS, FaultCause
from quadring.spec.link import Packet, journey
from quadring.spec.machine import MAX_DIES
from quadring.spec.packet import EPOCH_BITS, LINK_STATUS, PACKET_WORDS
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    ClockDomain,
    Config,
    Covergroup,
    Env,
    Scoreboard,
    WatchedClock,
    find_signal,
    unpack_lanes,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.link_destination import Destination
from quadring_dv.benches._shared.link_traffic import (
    Sender,
    destination_masks,
)
from quadring_dv.benches._shared.promises import within
from quadring_dv.benches._shared.sequences.link import CrossTraffic

from .link_env import LinkEnv

LINKS = [f"gen_die[{die}].u_link" for die in range(MAX_DIES)]
TRAINERS = [f"{link}.u_trainer" for link in LINKS]
"""A clear shows in their resets too."""
BENCH = Bench(
    top="link_ring",
    configs=[Config(Dies=2), Config(Dies=4)],
    probes=[*LINKS, *TRAINERS, *ram_checks.PROBES],
)


class RingEnv(Env):
    """Follows each message from end to end, while a `LinkEnv` checks each hop."""

    def build_phase(self) -> None:
        self.ring = self.parameter("Dies")
        self.clocks = [ClockDomain(f"clk{die}_i", self) for die in range(self.ring)]
        self.senders: list[Sender] = []
        self.destinations: list[Destination] = []
        self.errors = Scoreboard("errors", self, key=lambda error: error.die)
        self.misfit: str | None = None
        """How the tensors of the bands now queued fail to suit them."""
        for die, clock in enumerate(self.clocks):
            self.senders.append(Sender(f"sender{die}", self, self.expect, clock=clock, lane=die))
            self.destinations.append(
                Destination(f"destination{die}", self, clock, lane=die, by_flow=True)
            )
            LinkEnv.watching(LINKS[die], self, clock=WatchedClock(TRAINERS[die], self))
            clock.each_cycle(partial(self.watch_errors, die))
        dies = range(self.ring)
        self.cover = Covergroup(
            "traffic", self, source=dies, destination=dies, kind=["band", "grant"], copies=dies[1:]
        )
        self.cover.cross("source", "destination", "kind", illegal=lambda s, d, _: s == d)
        self.cover.cross("source", "copies")

    def watch_errors(self, die: int) -> None:
        if self.pins.error_o >> die & 1:
            causes = unpack_lanes(self.pins.error_cause_o, self.ring, CAUSE_BITS)
            self.errors.actual(Beat(die=die, cause=causes[die]))

    def expect(self, packets: list[Packet]) -> None:
        source, dies = packets[0].route.source, packets[0].route.dies
        kind = "band" if packets[0].payload else "grant"
        for die, _ in journey(self.ring, source, dies):
            if dies >> die & 1:
                refusals = self.destinations[die].expect(packets, self.misfit)
                self.errors.expect_all([Beat(die=die, cause=FaultCause.PACKET_REFUSED)] * refusals)
                self.cover.sample(
                    source=source, destination=die, kind=kind, copies=dies.bit_count()
                )


class RingTest(BenchTest[RingEnv]):
    timeout_cycles = 20_000

    def configure(self) -> None:
        for clock in self.env.clocks:
            clock.period_ns = self.rng.uniform(8, 12)

    async def check_at_rest(self, trained: int = 0) -> None:
        await self.drain()
        await self.clock.cycles(100)
        statuses = unpack_lanes(self.pins.status_o, self.env.ring, LINK_STATUS.width)
        self.check(statuses, [LINK_STATUS.pack(trained=trained)] * self.env.ring, "status_o")

    def all_to_all(self, **shape: int) -> None:
        for sender in self.env.senders:
            masks = destination_masks(sender.ring, sender.die)
            for dies in self.rng.sample(masks, len(masks)):
                sender.band(dies=dies, **shape)
                sender.grant(dies=dies)


class AllToAll(RingTest):
    """Every die sends to every set of others, with stalls. A refused band is still forwarded."""

    async def stimulus(self) -> None:
        self.all_to_all(groups=2, words=self.rng.randint(2, 9))
        for sender in self.env.senders:
            sender.band()
        self.env.misfit = "owner"
        for sender in self.env.senders:
            sender.band(dies=destination_masks(sender.ring, sender.die)[-1], groups=1, words=2)


class ConstrainedTraffic(RingTest):
    """Sequences on every die send at once, against bursts of stalls."""

    async def stimulus(self) -> None:
        await CrossTraffic.run(self.env)
        await self.check_at_rest()


class FourToOne(RingTest):
    """Neighbours' clocks are about 4:1 and 1:4."""

    def configure(self) -> None:
        for clock, period in zip(self.env.clocks, (5, 20, 5.1, 19.3), strict=False):
            clock.period_ns = period

    async def stimulus(self) -> None:
        self.all_to_all(groups=1, words=self.rng.randint(9, 14))


class Saturation(RingTest):
    """Every slot of the ring fills with packets that go the whole way, and it still drains."""

    async def stimulus(self) -> None:
        self.full_speed()
        for destination in self.env.destinations:
            destination.lookup_cycles = [5]
        for sender in self.env.senders:
            sender.band(dies=1 << (sender.die - 1) % sender.ring, groups=30, words=4)
            sender.band(dies=destination_masks(sender.ring, sender.die)[-1], groups=10, words=4)
        await self.check_at_rest()


class Throughput(RingTest):
    """A broadcast arrives at over 0.9 words a cycle, even with the slowest lookups."""

    def configure(self) -> None:
        for die, clock in enumerate(self.env.clocks):
            clock.period_ns = 10 - die / 100

    async def stimulus(self) -> None:
        self.full_speed()
        for destination in self.env.destinations:
            destination.lookup_cycles, destination.done_cycles = [60], [2]
        last, words = self.env.destinations[-1].words, 12 * PACKET_WORDS
        everyone = destination_masks(self.env.ring, 0)[-1]
        self.env.senders[0].band(dies=everyone, groups=1, words=PACKET_WORDS + words)
        await last.receive(PACKET_WORDS)
        start = self.clock.cycle
        await last.receive(words)
        rate = words / (self.clock.cycle - start)
        self.logger.info(f"{rate:.3f} words a cycle")
        self.check(rate >= 0.9, True, f"whether {rate:.3f} words a cycle is enough")


class StopAndRestart(RingTest):
    """Dies stop and restart one after another, without an error or a stray packet."""

    async def stimulus(self) -> None:
        clocks = self.env.clocks
        for _ in range(2):
            for sender in self.env.senders:
                sender.band(groups=3, words=3)
                sender.grant()
            await self.drain()
            await self.clock.cycles(200)
            for clock in self.rng.sample(clocks, len(clocks)):
                clock.assert_reset()
                await self.clock.cycles(40)
            for clock in self.rng.sample(clocks, len(clocks)):
                await clock.release_reset()
                await self.clock.cycles(40)
        self.all_to_all(groups=1, words=1)


class Training(RingTest):
    """Each die probes the next, and reports trained only once both of its neighbours answer."""

    async def stimulus(self) -> None:
        env = self.env
        await self.check_at_rest()
        for clock in env.clocks:
            clock.assert_reset()
        self.pins.train_i = 1
        await self.clock.cycles(4)
        late = env.clocks[1]
        for clock in env.clocks:
            if clock is not late:
                await clock.release_reset()
        await self.clock.cycles(120)
        statuses = unpack_lanes(self.pins.status_o, env.ring, LINK_STATUS.width)
        trained = [LINK_STATUS.unpack(status)["trained"] for status in statuses]
        self.check(trained, [0, 0, 0, 1][: env.ring], "trained, while die 1 is in reset")
        await late.release_reset()
        await self.check_at_rest(trained=1)
        self.all_to_all(groups=1, words=2)
        await self.check_at_rest(trained=1)


class ClearedAtRest(RingTest):
    """A clear forgets the training and the sequence numbers, as a reset does."""

    async def stimulus(self) -> None:
        self.all_to_all(groups=1, words=2)
        await self.check_at_rest()
        self.pins.clear_i = self.pins.train_i = 1
        await self.clock.cycles(12)
        self.pins.clear_i = 0
        await self.check_at_rest(trained=1)
        self.all_to_all(groups=1, words=2)
        await self.check_at_rest(trained=1)


class ClearEmptiesTheCrossing(RingTest):
    """A clear flushes the clock crossing, which takes no flit meanwhile."""

    async def stimulus(self) -> None:
        ready = find_signal(f"{LINKS[0]}.previous_ready_o").read
        await within(self.clock, 100, ready, "room for a flit")
        self.pins.clear_i = 1
        await within(self.clock, 20, lambda: not ready(), "the crossing's flush")
        await self.clock.cycles(12)
        self.pins.clear_i = 0
        await within(self.clock, 100, ready, "room again")


class ResetUnderTraffic(RingTest):
    """A flush in mid-packet starts a new epoch, and nothing of the old one arrives in it."""

    async def stimulus(self) -> None:
        for epoch in (1 << EPOCH_BITS) - 1, 0, self.rng.randrange(1, 1 << EPOCH_BITS):
            for sender in self.env.senders:
                sender.band(groups=3, words=9)
                sender.grant()
            await self.clock.cycles(self.rng.randint(40, 90))
            await self.reset()
            self.pins.epoch_i = epoch
        for sender in self.env.senders:
            sender.band(groups=1, words=3)
        await self.check_at_rest()


class RamsAnswer(RingTest):
    """A link's RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("u_link")
        await ram_checks.ask_every_ram(self, {n: f"{LINKS[0]}.{path}" for n, path in rams.items()})
