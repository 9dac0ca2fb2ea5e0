"""Every operation gives the result that the sequencer's model gives."""

from itertools import product

from quadring.spec.oasm import Alu
from quadring.timing.instructions import ONES
from quadring.timing.sequencer import OPERATIONS
from quadring_dv import BOOL, Bench, BenchTest, Covergroup, Env

BENCH = Bench()
CORNERS = (0, 1, 31, 32, 0x7FFFFFFF, 0x80000000, ONES)
CODES = [*(Alu[name] for name in OPERATIONS), Alu.MULDIV]


class AluEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("alu", self, operation=CODES, a_negative=BOOL, b_negative=BOOL)
        self.cover.cross("operation", "a_negative", "b_negative")


class Operations(BenchTest[AluEnv]):
    """Every pair of corner values, and random ones. Multiplying and dividing give 0."""

    async def stimulus(self) -> None:
        pins, rng = self.pins, self.rng
        pairs = [*product(CORNERS, CORNERS)]
        pairs += [(rng.getrandbits(32), rng.getrandbits(32)) for _ in range(60)]
        for code, (a, b) in product(CODES, pairs):
            pins.operation_i, pins.a_i, pins.b_i = code, a, b
            await self.clock.cycles(1)
            expected = 0 if code == Alu.MULDIV else OPERATIONS[code.name](a, b) & ONES
            self.check(pins.result_o, expected, f"{code.name} of {a:#x} and {b:#x}")
            self.env.cover.sample(operation=code, a_negative=a >> 31, b_negative=b >> 31)
