"""A descriptor out of use or among the constants, and a band past its tensor, are noticed."""

from quadring.spec.machine import ADDRESS_BITS, ROW_BITS
from quadring.spec.memory import CURSOR, LOOKUP
from quadring.spec.uop import COMPUTE_BODY, COMPUTE_OPCODES, UOP, Opcode, Queue
from quadring_dv import BOOL, BenchTest, Covergroup, Env, pack_lanes

TRANSFERS = (Opcode.INPUT, Opcode.OUTPUT, Opcode.SEND)


class CheckerEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("answer", self, bad_descriptor=BOOL, bad_band=BOOL, queue=Queue)
        self.cover.cross("queue", "bad_band")


class NearTheBounds(BenchTest[CheckerEnv]):
    """Bases and last rows fall just inside and just outside, for every opcode and queue."""

    def answer(self) -> list[bool]:
        """Drives one cycle, and returns its verdicts on the descriptor and the band."""
        rng, pins, queue = self.rng, self.pins, self.rng.choice(list(Queue))
        uops = [UOP.unpack(rng.getrandbits(UOP.width)) for _ in Queue]
        requests = [LOOKUP.unpack(rng.getrandbits(LOOKUP.width)) for _ in Queue]
        cursor, uop = CURSOR.unpack(rng.getrandbits(CURSOR.width)), uops[queue]
        destination = COMPUTE_BODY.unpack(uop["body"])["destination"]
        if rng.random() < 0.7:
            requests[queue]["descriptor"] = destination
        end = uop["row"] + uop["rows"]
        cursor["shape"]["height"] = max(end - rng.getrandbits(1), 0) % (1 << ROW_BITS)
        cursor["valid"] = rng.random() < 0.85
        constants = (cursor["base"] + rng.choice([0, 0, -1, 1])) % (1 << ADDRESS_BITS)
        done, shown = rng.random() < 0.85, rng.random() < 0.85

        pins.constant_words_i, pins.cursor_i = constants, CURSOR.pack(**cursor)
        pins.done_i = done << queue
        pins.head_valid_i = rng.getrandbits(len(Queue)) & ~(1 << queue) | shown << queue
        pins.head_uops_i = pack_lanes((UOP.pack(**each) for each in uops), UOP.width)
        pins.requests_i = pack_lanes((LOOKUP.pack(**each) for each in requests), LOOKUP.width)

        writes = uop["opcode"] in COMPUTE_OPCODES and requests[queue]["descriptor"] == destination
        bounded = done and shown and cursor["valid"] and (writes or uop["opcode"] in TRANSFERS)
        bad_descriptor = done and (not cursor["valid"] or cursor["base"] < constants)
        bad_band = bounded and end > cursor["shape"]["height"]
        self.env.cover.sample(bad_descriptor=bad_descriptor, bad_band=bad_band, queue=queue)
        return [bad_descriptor, bad_band]

    async def stimulus(self) -> None:
        for _ in range(12):
            verdicts = [False, False]
            for _ in range(60):
                following = self.answer()
                await self.clock.cycles(1)
                self.check([self.pins.bad_descriptor_o, self.pins.bad_band_o], verdicts, "verdicts")
                verdicts = following
            await self.reset()
