"""Trailers get crcmod's CRC-16 over header and trailer, and only those with it are intact."""

from collections.abc import Iterable

from quadring.spec.link import seal_trailer
from quadring.spec.machine import WORD_BITS
from quadring.vectors import load_cases
from quadring_dv import BOOL, BenchTest, Covergroup, Env, random_word


class CodecEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("trailer", self, intact=BOOL, replaced=BOOL)
        self.cover.cross("intact", "replaced")

    def connect_phase(self) -> None:
        self.clock.each_cycle(self.step)

    def on_reset(self) -> None:
        self.flits: tuple[int, int] | None = None

    def step(self) -> None:
        pins = self.pins
        if self.flits is not None:
            header, trailer = self.flits
            sealed = seal_trailer(header, trailer)
            self.check(pins.trailer_o, sealed, "trailer_o")
            self.check(pins.intact_o, sealed == trailer, "intact_o")
            self.cover.sample(intact=sealed == trailer, replaced=pins.valid_i)
        if pins.valid_i:
            self.flits = pins.header_i, pins.trailer_i


class CodecTest(BenchTest[CodecEnv]):
    async def send(self, pairs: Iterable[tuple[int, int]]) -> None:
        pins = self.pins
        for header, trailer in pairs:
            pins.valid_i, pins.header_i, pins.trailer_i = 1, header, trailer
            await self.clock.cycles(1)
            pins.valid_i = 0
            pins.header_i, pins.trailer_i = self.pair(sealed=False)
            await self.clock.cycles(self.rng.choice((0, 0, 1, 3)))
        await self.clock.cycles(1)

    def pair(self, *, sealed: bool) -> tuple[int, int]:
        header, trailer = random_word(self.rng, WORD_BITS), random_word(self.rng, WORD_BITS)
        return header, seal_trailer(header, trailer) if sealed else trailer


class RandomTrailers(CodecTest):
    """Sealed and unsealed trailers arrive with and without gaps."""

    async def stimulus(self) -> None:
        await self.send(self.pair(sealed=self.rng.random() < 0.5) for _ in range(300))


class EverySingleError(CodecTest):
    """No flipped bit of either flit goes unnoticed."""

    async def stimulus(self) -> None:
        header, trailer = self.pair(sealed=True)
        for bit in range(WORD_BITS):
            for damaged in (header ^ 1 << bit, trailer), (header, trailer ^ 1 << bit):
                await self.send([damaged])
                self.check(self.pins.intact_o, 0, f"intact_o with bit {bit} flipped")


class GoldenTrailers(CodecTest):
    """The stored trailers are intact."""

    async def stimulus(self) -> None:
        for case in load_cases("packets"):
            for flits in case["packets"]:
                await self.send([(int(flits[0], 16), int(flits[-1], 16))])
                self.check(self.pins.intact_o, 1, case["name"])
