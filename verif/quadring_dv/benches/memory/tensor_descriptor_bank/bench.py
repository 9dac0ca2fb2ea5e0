"""Each client, in its turn and in bounded time, learns where the model says that a row lies."""

from dataclasses import replace
from typing import NamedTuple

from cocotb.triggers import gather

from quadring.bundle.rings import Descriptor
from quadring.spec.machine import DESCRIPTOR_BITS, FRAME_BITS
from quadring.spec.memory import CURSOR, LOOKUP
from quadring.spec.ram_access import Ram
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Fsm,
    pack_lanes,
    reset_under_traffic,
    to_signed,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.lookup_server import cursor_of
from quadring_dv.benches._shared.ram_loading import EveryEdge, load_during_reset
from quadring_dv.benches._shared.ring_bands import MOST_ROWS, packed_descriptor, random_ring

FURTHEST_STEP, FASTEST, SLOWEST, REFUSAL = 7, 6, 26, 3
NUMBERS = 1 << DESCRIPTOR_BITS
ARCS = {
    "Idle": ["Read"],
    "Read": ["Check"],
    "Check": ["Step", "Answer"],
    "Step": ["Reduce"],
    "Reduce": ["Locate"],
    "Locate": ["Answer"],
    "Answer": ["Idle"],
}
BENCH = Bench(
    configs=[Config(Descriptors=12, Clients=3), Config(Descriptors=NUMBERS, Clients=1)],
    fsms=[Fsm("state_q", ARCS)],
    probes=ram_checks.PROBES,
)


class Lookup(NamedTuple):
    descriptor: int
    frame: int
    """Counted from reset, so it does not wrap."""
    row: int
    group: int = 0

    def packed(self) -> int:
        return LOOKUP.pack(**self._asdict() | {"frame": self.frame % (1 << FRAME_BITS)})


def describes_a_ring(ring: Descriptor) -> bool:
    return bool(ring.valid and ring.row_words and ring.groups and ring.frame_step < ring.ring_rows)


class BankEnv(Env):
    def build_phase(self) -> None:
        self.entries, self.clients = self.parameter("Descriptors"), self.parameter("Clients")
        # In a large bank, tests keep to both ends of each half.
        ends = [n for n in range(self.entries) if not 9 <= n % (NUMBERS // 2) < NUMBERS // 2 - 2]
        self.used = ends if self.entries > NUMBERS // 2 else list(range(self.entries))
        self.active: dict[int, Descriptor] = {}
        self.shadow: dict[int, Descriptor] = {}
        self.banks, self.is_swap_pending = (self.active, self.shadow), False
        self.cover = Covergroup(
            "lookup",
            self,
            entry=["valid", "invalid", "absent"],
            waiting=range(1, self.clients + 1),
            step={"back": range(-FURTHEST_STEP, 0), "none": 0, "on": range(1, FURTHEST_STEP + 1)},
            frame_wraps=BOOL,
            laps={"none": 0, "one": 1, "many": range(2, 2048), "most": lambda laps: laps >= 2048},
            cycles={"fastest": FASTEST, "between": range(FASTEST + 1, SLOWEST), "slowest": SLOWEST},
        )
        self.cover.cross("step", "frame_wraps", ignore=lambda *bins: bins == ("none", "yes"))
        EveryEdge(self.clock, self.follow_loads)
        self.clock.each_cycle(self.follow)

    def follow_loads(self) -> None:
        pins = self.pins
        if pins.load_valid_i:
            self.shadow[pins.load_index_i] = Descriptor.decode(pins.load_descriptor_i)
        if not pins.swap_rst_ni:
            (self.active, self.shadow), self.is_swap_pending = self.banks, False
        elif self.is_swap_pending and pins.quiescent_i:
            self.active, self.shadow, self.is_swap_pending = self.shadow, self.active, False
        elif pins.swap_i:
            self.is_swap_pending = True

    def on_reset(self) -> None:
        self.age, self.client = 0, self.clients - 1
        self.turn_start: int | None = None
        self.frames: dict[int, int] = {}
        self.waiting: dict[int, Lookup] = {}
        """What the test's clients ask for."""
        self.drive()

    def drive(self) -> None:
        if self.is_passive:
            return
        requests = [
            self.waiting[c].packed() if c in self.waiting else self.rng.getrandbits(LOOKUP.width)
            for c in range(self.clients)
        ]
        self.pins.lookup_valid_i = sum(1 << client for client in self.waiting)
        self.pins.lookup_request_i = pack_lanes(requests, LOOKUP.width)

    async def look_up(self, client: int, lookup: Lookup) -> None:
        self.waiting[client] = lookup
        self.drive()
        await self.clock.until(lambda: client not in self.waiting)

    def follow(self) -> None:
        ready, done = self.age >= self.entries, self.pins.lookup_done_o
        self.check(self.pins.ready_o, ready, "ready_o")
        if self.turn_start is None:
            self.check(done, 0, "lookup_done_o between turns")
            if ready and (valid := self.pins.lookup_valid_i):
                asking = [client for client in range(self.clients) if valid >> client & 1]
                self.client = min(asking, key=lambda c: (c - self.client - 1) % self.clients)
                self.turn_start = self.age
                self.cover.sample(waiting=len(asking))
        elif done or self.age == self.turn_start + SLOWEST:
            self.check(done, 1 << self.client, "lookup_done_o")
            request = self.signal("lookup_request_i", self.client, self.clients).read()
            self.check_answer(Lookup(**LOOKUP.unpack(request)), self.age - self.turn_start)
            self.waiting.pop(self.client, None)
            self.turn_start = None
            self.drive()
        self.age += 1

    def check_answer(self, lookup: Lookup, cycles: int) -> None:
        index, frame, row, group = lookup
        if index >= self.entries or not describes_a_ring(self.active[index]):
            self.check((self.pins.cursor_o, cycles), (0, REFUSAL), "the refusal and its cycles")
            self.cover.sample(entry="invalid" if index < self.entries else "absent")
            return
        ring, before = self.active[index], self.frames.get(index, 0)
        frame = before + to_signed(frame - before, FRAME_BITS)
        self.check(CURSOR.unpack(self.pins.cursor_o), cursor_of(ring, frame, row, group), "cursor")
        self.check(cycles >= FASTEST, True, f"an answer after {cycles} cycles is in range")
        self.frames[index] = frame
        wraps = frame >> FRAME_BITS != before >> FRAME_BITS
        self.cover.sample(entry="valid", step=frame - before, frame_wraps=wraps, cycles=cycles)
        self.cover.sample(laps=row // ring.ring_rows)


class BankTest(BenchTest[BankEnv]):
    async def load(self, rings: list[Descriptor]) -> None:
        self.pins.swap_rst_ni = 1
        await self.clock.cycles(1)
        self.pins.swap_rst_ni = 0
        await self.clock.cycles(1)
        self.pins.swap_rst_ni = 1
        await load_during_reset(
            self, "load_descriptor_i", [packed_descriptor(ring) for ring in rings]
        )
        await self.ask_for_swap()
        await self.allow_swap()

    async def ask_for_swap(self) -> None:
        self.pins.swap_i = 1
        await self.clock.cycles(1)
        self.pins.swap_i = 0

    async def allow_swap(self) -> None:
        self.pins.quiescent_i = 1
        await self.clock.cycles(1)
        self.check(self.pins.swap_pending_o, 1, "swap_pending_o until the die is quiescent")
        await self.clock.cycles(self.rng.randint(1, 4))
        self.check(self.pins.swap_pending_o, 0, "swap_pending_o after the swap")
        self.pins.quiescent_i = 0

    async def look_up_all(self) -> None:
        for index in self.env.used:
            row = self.rng.randrange(self.env.active[index].height)
            await self.env.look_up(0, Lookup(index, 0, row))


class RowsFarBeyondTheRing(BankTest):
    """The remainder is right for the first and last rows of the highest frames, in any ring."""

    async def stimulus(self) -> None:
        depths = (1, 2, 3, 5, 7, 64, 100, 1365, 2047, 2049, MOST_ROWS - 1, MOST_ROWS)
        await self.load([random_ring(self.rng, ring_rows=d, height=MOST_ROWS) for d in depths])
        for index, depth in enumerate(depths):
            rows = (0, MOST_ROWS - 2, MOST_ROWS - 1, depth - 1, min(depth, MOST_ROWS - 1), 2048)
            for frame, row in zip((0, 7, 14, 21, 14, 13), rows, strict=True):
                await self.env.look_up(0, Lookup(index, frame, row))


class CompetingClients(BankTest):
    """Clients roam over frames and entries. A reset rewinds the rings and keeps the entries."""

    async def stimulus(self) -> None:
        rng = self.rng
        sizes = [
            (rng.randint(1, 1 << bits), rng.randint(1, 1 << 9 - bits) // 2 + 1)
            for bits in range(10)
        ]
        rings = [random_ring(rng, width=8 * width - 1, groups=groups) for width, groups in sizes]
        bank = [replace(random_ring(rng), valid=0) for _ in range(self.env.entries)]
        for index, ring in zip(rng.sample(self.env.used, len(rings)), rings, strict=True):
            bank[index] = ring
        await self.load(bank)
        await reset_under_traffic(self, self.traffic, longest=150)

    async def traffic(self) -> None:
        await gather(*(self.roam(client) for client in range(self.env.clients)))

    async def roam(self, client: int) -> None:
        env, rng = self.env, self.rng
        for _ in range(70):
            await self.clock.cycles(rng.choice([0, 0, 1, 40]))
            index = rng.choice(env.used)
            if env.entries < NUMBERS and rng.random() < 0.1:
                index = rng.randrange(env.entries, NUMBERS)
            ring = env.active[index % env.entries]
            near = [other.frame for other in env.waiting.values() if other.descriptor == index]
            near.append(env.frames.get(index, 0))
            frame = rng.randint(max(max(near) - FURTHEST_STEP, 0), min(near) + FURTHEST_STEP)
            place = rng.randrange(ring.height), rng.randrange(ring.groups)
            await env.look_up(client, Lookup(index, frame, *place))


class ShadowBank(BankTest):
    """Loads change no answer until a swap, which waits for quiescence and outlives a reset."""

    async def stimulus(self) -> None:
        pins = self.pins
        banks = [[random_ring(self.rng) for _ in range(self.env.entries)] for _ in range(2)]
        await self.load(banks[0])
        lookups = self.start(self.look_up_all())
        for index, ring in enumerate(banks[1]):
            pins.load_valid_i, pins.load_index_i, pins.load_descriptor_i = (
                1,
                index,
                packed_descriptor(ring),
            )
            await self.clock.cycles(1)
        pins.load_valid_i = 0
        await lookups
        for _ in range(3):
            await self.ask_for_swap()
            await self.look_up_all()
            await self.reset()
            await self.allow_swap()
            await self.look_up_all()

        # Only the bank's own reset forgets a swap. It makes the bank of the second load active.
        for _ in range(2):
            await self.ask_for_swap()
            pins.swap_rst_ni = 0
            await self.clock.cycles(1)
            self.check(pins.swap_pending_o, 0, "swap_pending_o in its reset")
            pins.swap_rst_ni = 1
            await self.look_up_all()
            await self.ask_for_swap()
            await self.allow_swap()


class MalformedEntries(BankTest):
    """An entry with an empty ring, or a step that laps it, or past the last, is not in use."""

    async def stimulus(self) -> None:
        rings = [random_ring(self.rng) for _ in range(self.env.entries)]
        # The entries that share their low bits with the absent ones below stay in use.
        rings[5] = replace(rings[5], ring_rows=0, frame_step=0)
        rings[6] = replace(rings[6], frame_step=rings[6].ring_rows)
        rings[7] = replace(rings[7], row_words=0)
        rings[8] = replace(rings[8], groups=0)
        await self.load(rings)
        await self.look_up_all()
        entries = self.env.entries
        for absent in entries, 1 << entries.bit_length() | 4, NUMBERS // 2, NUMBERS - 1:
            if entries <= absent < NUMBERS:
                await self.env.look_up(0, Lookup(absent, 0, 0))


class BanksReadBack(BankTest):
    """After any swap, the host finds the active bank at the even entries, the shadow at the odd."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        await self.load([random_ring(self.rng)])
        pins.load_valid_i, pins.load_index_i = 1, 0
        pins.load_descriptor_i = packed_descriptor(random_ring(self.rng))
        await self.clock.cycles(1)
        pins.load_valid_i = 0
        for _ in range(2):
            for entry, bank in enumerate((env.active, env.shadow)):
                found = await ram_checks.ask(self, ram=Ram.DESCRIPTOR, entry=entry)
                self.check(found["data"], packed_descriptor(bank[0]) % (1 << 32), f"entry {entry}")
            await self.ask_for_swap()
            await self.allow_swap()


class DamagedRams(CompetingClients):
    """Each RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("u_descriptors")
        self.pins.swap_rst_ni = 0  # so that the host finds each entry at its own address
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, super().stimulus, rams)
