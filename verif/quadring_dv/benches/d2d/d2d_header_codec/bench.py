"""Headers get crcmod's CRC-8, and only those that came with it are intact."""

from collections.abc import Iterable

from quadring.spec.link import seal_header
from quadring.spec.machine import WORD_BITS
from quadring.vectors import load_cases
from quadring_dv import BOOL, BenchTest, Covergroup, Env, random_words


class CodecEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("header", self, intact=BOOL, replaced=BOOL)
        self.cover.cross("intact", "replaced")

    def connect_phase(self) -> None:
        self.clock.each_cycle(self.step)

    def on_reset(self) -> None:
        self.header: int | None = None

    def step(self) -> None:
        pins = self.pins
        if self.header is not None:
            sealed = seal_header(self.header)
            self.check(pins.header_o, sealed, "header_o")
            self.check(pins.intact_o, sealed == self.header, "intact_o")
            self.cover.sample(intact=sealed == self.header, replaced=pins.valid_i)
        if pins.valid_i:
            self.header = pins.header_i


class CodecTest(BenchTest[CodecEnv]):
    async def send(self, headers: Iterable[int]) -> None:
        for header in headers:
            self.pins.valid_i, self.pins.header_i = 1, header
            await self.clock.cycles(1)
            self.pins.valid_i, self.pins.header_i = 0, self.rng.getrandbits(WORD_BITS)
            await self.clock.cycles(self.rng.choice((0, 0, 1, 3)))
        await self.clock.cycles(1)


class RandomHeaders(CodecTest):
    """Sealed and unsealed headers arrive with and without gaps."""

    async def stimulus(self) -> None:
        words = random_words(self.rng, 300, WORD_BITS)
        await self.send(self.rng.choice((word, seal_header(word))) for word in words)


class EverySingleError(CodecTest):
    """No flipped bit goes unnoticed."""

    async def stimulus(self) -> None:
        header = seal_header(self.rng.getrandbits(WORD_BITS))
        for bit in range(WORD_BITS):
            await self.send([header ^ 1 << bit])
            self.check(self.pins.intact_o, 0, f"intact_o with bit {bit} flipped")


class GoldenHeaders(CodecTest):
    """The stored headers are intact."""

    async def stimulus(self) -> None:
        for case in load_cases("packets"):
            for flits in case["packets"]:
                await self.send([int(flits[0], 16)])
                self.check(self.pins.intact_o, 1, case["name"])
