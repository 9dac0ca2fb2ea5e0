"""The environment and tests that the three CRC benches share."""

import crcmod

from quadring.spec.crc import Crc, crc32c
from quadring.vectors import load_cases
from quadring_dv import BOOL, BenchTest, Covergroup, Env, random_word


class CrcEnv(Env):
    """Checks `crc_o` in every cycle against crcmod's CRC of the message so far."""

    def build_phase(self) -> None:
        self.word_bytes = len(self.dut.data_i) // 8
        self.crc: Crc = crc32c
        if hasattr(self.dut, "Polynomial"):
            top = 1 << self.parameter("Width")
            polynomial, initial = (
                self.parameter("Polynomial") % top,
                self.parameter("Initial") % top,
            )
            self.crc = crcmod.mkCrcFun(top | polynomial, initial, self.parameter("Reflected") != 0)
        so_far = {"none": 0, "one": 1, "more": lambda words: words > 1}
        self.cover = Covergroup("crc", self, words=so_far, clear=BOOL, valid=BOOL)
        self.cover.cross("words", "clear", "valid")

    def connect_phase(self) -> None:
        self.clock.each_cycle(self.step)

    def on_reset(self) -> None:
        self.message = b""

    def step(self) -> None:
        pins = self.pins
        self.check(pins.crc_o, self.crc(self.message), "crc_o")
        words = len(self.message) // self.word_bytes
        self.cover.sample(words=words, clear=pins.clear_i, valid=pins.valid_i)
        if pins.clear_i:
            self.message = b""
        if pins.valid_i:
            self.message += pins.data_i.to_bytes(self.word_bytes, "little")


class CrcTest(BenchTest[CrcEnv]):
    async def drive(self, *, clear: bool = False, valid: bool = False, data: int = 0) -> None:
        self.pins.clear_i, self.pins.valid_i, self.pins.data_i = clear, valid, data
        await self.clock.cycles(1)


class RandomMessages(CrcTest):
    """Messages of any length follow each other with and without gaps, and across resets."""

    async def stimulus(self) -> None:
        rng = self.rng
        for _ in range(3):
            for _ in range(200):
                data = random_word(rng, 8 * self.env.word_bytes)
                await self.drive(clear=rng.random() < 0.25, valid=rng.random() < 0.6, data=data)
            await self.reset()


class GoldenCrc32c(CrcTest):
    """Every stored message that fills whole words gives its stored CRC."""

    async def stimulus(self) -> None:
        size = self.env.word_bytes
        for case in load_cases("crc"):
            message = bytes.fromhex(case["bytes"])
            if len(message) % size == 0:
                await self.drive(clear=True)
                for start in range(0, len(message), size):
                    word = int.from_bytes(message[start : start + size], "little")
                    await self.drive(valid=True, data=word)
                await self.drive()
                self.check(self.pins.crc_o, int(case["crc32c"], 16), case["name"])
