"""A lookup that a correct program could make raises no alarm, and a spoilt one raises its own."""

from dataclasses import dataclass

from quadring.spec.machine import ADDRESS_BITS, DESCRIPTOR_BITS, ROW_BITS
from quadring.spec.memory import CURSOR, LOOKUP
from quadring.spec.uop import COMPUTE_BODY, COMPUTE_OPCODES, CORE_QUEUES, UOP, Opcode, Queue
from quadring_dv import BenchTest, Covergroup, Env, Scoreboard, pack_lanes

TALLEST = (1 << ROW_BITS) - 1
BOUNDED = (*COMPUTE_OPCODES, Opcode.INPUT, Opcode.OUTPUT, Opcode.SEND)
"""The opcodes that look up their band's tensor before they issue."""


@dataclass
class Lookup:
    """An engine's question about the tensor of the UOP at the head of its queue, and the answer."""

    queue: Queue
    opcode: Opcode
    band: range
    height: int
    base: int
    constant_words: int
    in_use: bool = True
    is_for_the_band: bool = True  # or else for an operand of a compute UOP
    is_at_the_head: bool = True  # or else the UOP has issued, and the queue shows stale bits
    is_answered: bool = True


class CheckerEnv(Env):
    def build_phase(self) -> None:
        self.alarms = Scoreboard("alarms", self)
        self.cover = Covergroup("overrun", self, queue=CORE_QUEUES, opcode=BOUNDED)
        self.clock.each_cycle(self.listen)

    def listen(self) -> None:
        for alarm in "bad_descriptor_o", "bad_band_o":
            if getattr(self.pins, alarm):
                self.alarms.actual((alarm, self.clock.cycle))


class CheckerTest(BenchTest[CheckerEnv]):
    def legal(self, opcodes: tuple[Opcode, ...] = BOUNDED) -> Lookup:
        """Often the band ends with its tensor, and the ring starts right after the constants."""
        rng = self.rng
        height, base = rng.randint(1, TALLEST), rng.getrandbits(ADDRESS_BITS)
        stop = rng.choice([height, rng.randint(1, height)])
        constants = rng.choice([0, base, rng.randint(0, base)])
        band = range(rng.randrange(stop), stop)
        return Lookup(
            rng.choice(list(CORE_QUEUES)), rng.choice(opcodes), band, height, base, constants
        )

    def overrun(self, opcodes: tuple[Opcode, ...] = BOUNDED) -> Lookup:
        """The band ends one row too late, or so late that a narrow sum would wrap."""
        lookup = self.legal(opcodes)
        first = self.rng.randint(1, lookup.height)
        lookup.band = range(first, self.rng.choice([lookup.height + 1, first + TALLEST]))
        return lookup

    async def ask(self, lookup: Lookup, alarm: str | None = None) -> None:
        """Takes one cycle. Whatever the lookup does not state is noise."""
        rng, pins, queue = self.rng, self.pins, lookup.queue
        uops = [UOP.unpack(rng.getrandbits(UOP.width)) for _ in CORE_QUEUES]
        requests = [LOOKUP.unpack(rng.getrandbits(LOOKUP.width)) for _ in CORE_QUEUES]
        uops[queue].update(opcode=lookup.opcode, row=lookup.band.start, rows=len(lookup.band))
        if lookup.opcode in COMPUTE_OPCODES or rng.random() < 0.5:
            other = 0 if lookup.is_for_the_band else 1 << rng.randrange(DESCRIPTOR_BITS)
            destination = COMPUTE_BODY.unpack(uops[queue]["body"])["destination"]
            requests[queue]["descriptor"] = destination ^ other
        cursor = CURSOR.unpack(rng.getrandbits(CURSOR.width))
        cursor["shape"]["height"] = lookup.height
        cursor.update(valid=1, base=lookup.base)

        pins.constant_words_i = lookup.constant_words
        pins.cursor_i = CURSOR.pack(**cursor) if lookup.in_use else 0
        pins.done_i = lookup.is_answered << queue
        others = rng.getrandbits(len(CORE_QUEUES)) & ~(1 << queue)
        pins.head_valid_i = others | lookup.is_at_the_head << queue
        pins.head_uops_i = pack_lanes((UOP.pack(**each) for each in uops), UOP.width)
        pins.requests_i = pack_lanes((LOOKUP.pack(**each) for each in requests), LOOKUP.width)
        await self.clock.cycles(1)
        pins.done_i = 0
        if alarm:
            self.env.alarms.expect((alarm, self.clock.cycle + 1))


class NoFalseAlarm(CheckerTest):
    """Bands may touch their bounds, and only the tensor that is written or moved bounds them."""

    async def stimulus(self) -> None:
        unbounded = tuple(opcode for opcode in Opcode if opcode not in BOUNDED)
        for _ in range(60):
            operand = self.overrun(COMPUTE_OPCODES)
            issued, unanswered = self.overrun(), self.overrun()
            operand.is_for_the_band = issued.is_at_the_head = unanswered.is_answered = False
            unanswered.in_use = self.rng.random() < 0.5
            for lookup in self.legal(), self.overrun(unbounded), operand, issued, unanswered:
                await self.ask(lookup)
        await self.ask(self.overrun(), "bad_band_o")  # so the silence was not deafness


class NearTheBounds(CheckerTest):
    """Each way to spoil a lookup raises its alarm for one cycle, for every opcode and queue."""

    async def stimulus(self) -> None:
        for round_ in range(120):
            overrun, unused, among_constants = self.overrun(), self.legal(), self.legal()
            unused.in_use = False
            among_constants.constant_words = words = self.rng.randrange(1, 1 << ADDRESS_BITS)
            among_constants.base = self.rng.choice([words - 1, self.rng.randrange(words)])
            self.env.cover.sample(queue=overrun.queue, opcode=overrun.opcode)
            await self.ask(overrun, "bad_band_o")
            await self.ask(unused, "bad_descriptor_o")
            await self.ask(among_constants, "bad_descriptor_o")
            if round_ % 20 == 0:
                await self.drain()
                await self.reset()
