"""Good packets are delivered and forwarded in order; damaged ones only return their credits."""

from collections import deque
from dataclasses import replace
from itertools import zip_longest

from quadring.spec.frames import FaultCause
from quadring.spec.link import Packet, journey
from quadring.spec.packet import (
    CREDIT_BITS,
    EPOCH_BITS,
    FLIT,
    PACKET_WORDS,
    STORED_PACKET,
    VC_SLOTS,
    VCS,
)
from quadring_dv import (
    BOOL,
    Beat,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Scoreboard,
    StreamSource,
    find_signal,
    unpack_lanes,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.link_destination import MISFITS, Destination, committer_fsms
from quadring_dv.benches._shared.link_traffic import (
    LENGTHS,
    carried,
    credit_code,
    destination_masks,
    random_packet,
)

from .damage import CAUSES, DAMAGE

FORWARDS = {"Dies": 4}
BENCH = Bench(
    configs=[Config(Dies=2), Config(Dies=4)],
    fsms=committer_fsms("u_committer."),
    probes=ram_checks.PROBES,
)


class RxEnv(Env):
    def build_phase(self) -> None:
        self.link = StreamSource("flit", self)
        self.destination = Destination("destination", self, self.clock)
        self.forwards = Scoreboard("forwards", self, key=lambda packet: packet.vc)
        self.errors = Scoreboard("errors", self, key=lambda cause: cause)
        self.acceptances = Scoreboard("acceptances", self)
        self.heads = [find_signal("forward_packet_o", vc, VCS) for vc in range(VCS)]
        self.cover = Covergroup(
            "packet",
            self,
            vc=range(VCS),
            deliver=BOOL,
            forward=BOOL,
            length=LENGTHS,
            damage=DAMAGE.keys(),
        )
        self.cover.cross("vc", "deliver", "forward", ignore=lambda _, *uses: uses == ("no", "no"))
        self.cover.cross("vc", "damage")

    def connect_phase(self) -> None:
        self.clock.each_cycle(self.watch)
        self.clock.each_cycle(self.forward)

    def on_reset(self) -> None:
        self.spent, self.freed, self.numbers = [0] * VCS, [0] * VCS, [0] * VCS
        self.packet: Beat | None = None
        self.addresses: deque[int] = deque()
        self.word_due = False
        self.pins.forward_read_i = self.pins.forward_ready_i = 0

    def backlog(self) -> str | None:
        return (
            None if self.freed == self.spent else f"{self.freed} of {self.spent} credits are back"
        )

    def watch(self) -> None:
        if self.pins.error_o:
            self.errors.actual(FaultCause(self.pins.error_cause_o))
        if self.pins.accepted_o:
            self.acceptances.actual("accepted")
        if self.freed == self.spent:
            self.check(self.pins.slots_held_o, 0, "slots_held_o with every credit back")
        for vc, code in enumerate(unpack_lanes(self.pins.credits_o, VCS, CREDIT_BITS)):
            if code != credit_code(self.freed[vc]):
                self.freed[vc] = min(self.freed[vc] + 1, self.spent[vc])
                self.check(code, credit_code(self.freed[vc]), f"credits_o[{vc}]")

    def forward(self) -> None:
        """Plays the transmitter: it picks a waiting packet, reads its words, and then takes it."""
        pins, packet = self.pins, self.packet
        if packet and self.word_due:
            packet.payload.append(pins.forward_data_o)
        self.word_due, pins.forward_read_i = pins.forward_read_i, 0
        if packet is None:
            vc = self.rng.randrange(VCS)
            if pins.forward_valid_o >> vc & 1:
                self.packet = packet = Beat(
                    STORED_PACKET.unpack(self.heads[vc].read()), vc=vc, payload=[]
                )
                first = packet.slot * PACKET_WORDS
                self.addresses.extend(range(first, first + packet.header["length"]))
        elif self.addresses:
            if self.rng.random() < 0.8:
                pins.forward_read_i, pins.forward_address_i = 1, self.addresses.popleft()
        elif pins.forward_ready_i:
            packet.header.update(epoch=0, sequence_number=0, crc=0)
            self.forwards.actual(packet)
            self.packet, pins.forward_ready_i = None, 0
        else:
            pins.forward_ready_i = 1 << packet.vc


class RxTest(BenchTest[RxEnv]):
    timeout_cycles = 20_000

    async def become(self, die: int) -> None:
        await self.reset()
        self.pins.die_id_i = self.die = die
        self.pins.epoch_i = self.epoch = self.rng.getrandbits(EPOCH_BITS)
        ring = self.parameter("Dies")
        self.onward = {}
        """Each route that can arrive here, and the one with which it leaves."""
        for source in range(ring):
            for dies in destination_masks(ring, source):
                stops = list(journey(ring, source, dies))
                for (stop, route), after in zip_longest(stops, stops[1:]):
                    if stop == die:
                        self.onward[route] = after and after[1]

    def packet(self, length: int | None = None) -> Packet:
        """The packet that the receiver expects next."""
        route = self.rng.choice(list(self.onward))
        packet = random_packet(self.rng, route, length)
        return replace(packet, epoch=self.epoch, sequence_number=self.env.numbers[route.vc])

    async def transmit(self, flits: list[dict[str, int]]) -> None:
        env, vc = self.env, flits[0]["vc"]
        if env.spent[vc] - env.freed[vc] == VC_SLOTS:
            await self.clock.until(lambda: env.spent[vc] - env.freed[vc] < VC_SLOTS)
        env.spent[vc] += 1
        await env.link.send(FLIT.pack(**flit) for flit in flits)

    async def good(self, packet: Packet, misfit: str | None = None) -> None:
        env, vc = self.env, packet.route.vc
        deliver, onward = packet.route.dies >> self.die & 1, self.onward[packet.route]
        env.cover.sample(vc=vc, deliver=deliver, forward=bool(onward), length=len(packet.payload))
        if deliver:
            refusals = env.destination.expect([packet], misfit)
            env.errors.expect_all([FaultCause.PACKET_REFUSED] * refusals)
        if onward:
            env.forwards.expect(Beat(carried(replace(packet, route=onward)), vc=vc))
        env.numbers[vc] += 1
        env.acceptances.expect("accepted")
        await self.transmit(packet.flits())


class RandomTraffic(RxTest):
    """Every route reaches every die, some with no tensor to go to, and resets come in between."""

    async def stimulus(self) -> None:
        for die in range(self.parameter("Dies")):
            await self.become(die)
            for _ in range(25):
                await self.good(self.packet(), self.rng.choice((*MISFITS, *[None] * 20)))
            await self.drain()
            await self.good(self.packet())


class DamagedPackets(RxTest):
    """Each kind of damage drops just that packet, and another can then take its number."""

    async def stimulus(self) -> None:
        for die in 0, self.parameter("Dies") - 1:
            await self.become(die)
            for name, damage in DAMAGE.items():
                packet = self.packet(self.rng.randint(2, 5))
                self.env.cover.sample(vc=packet.route.vc, damage=name)
                self.env.errors.expect(CAUSES[name])
                await self.transmit(damage(packet, self.rng))
                await self.good(self.packet())
            await self.drain()


class EveryErrorIsCounted(RxTest):
    """Drops and refusals that fall in the same cycle each get their own pulse."""

    async def stimulus(self) -> None:
        await self.become(0)
        self.full_speed()
        self.env.destination.lookup_cycles = range(5, 9)
        for _ in range(30):
            await self.good(self.packet(1), "owner")
            await self.clock.cycles(self.rng.randint(8, 12))
            self.env.errors.expect_all([FaultCause.FRAMING] * 3)
            for _ in range(3):
                await self.transmit(self.packet(0).flits()[1:])
            await self.drain()


class SenderOverruns(RxTest):
    """A packet sent without a credit is dropped, and those in the slots come to no harm."""

    async def stimulus(self) -> None:
        env = self.env
        await self.become(0)
        self.onward = {route: onward for route, onward in self.onward.items() if route.dies & 1}
        with env.destination.jobs.stalled():
            for _ in range(VC_SLOTS):
                await self.good(self.packet(3))
            env.errors.expect_all([FaultCause.NO_SLOT, FaultCause.FRAMING] * 2)
            trailer = self.packet(0).flits()[1:]
            for flits in trailer, self.packet(3).flits(), self.packet(0).flits(), trailer:
                await env.link.send(FLIT.pack(**flit) for flit in flits)
            self.check(self.pins.slots_held_o.bit_count(), VC_SLOTS, "slots held")
        await self.drain()
        env.errors.expect(FaultCause.FRAMING)
        await self.transmit(trailer)  # this one finds a slot, so its credit must come back
        await self.good(self.packet())


class DamagedRams(RandomTraffic):
    """Each RAM answers the host, and reports a damaged word and no other."""

    only_with = FORWARDS
    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("u_rx")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, super().stimulus, rams)
