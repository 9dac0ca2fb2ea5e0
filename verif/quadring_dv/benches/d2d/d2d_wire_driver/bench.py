"""Each word is on the wires in the next cycle, with the CRC that the reference model gives."""

from quadring.spec.wires import ACK, NUMBERED, on_wires
from quadring_dv import (
    Bench,
    BenchTest,
    Config,
    Env,
    StreamSource,
    random_words,
    reset_under_traffic,
)

BENCH = Bench(configs=[Config(Width=ACK.width), Config(Width=NUMBERED.width)])


class DriverEnv(Env):
    def build_phase(self) -> None:
        self.width = self.parameter("Width")
        self.words = StreamSource("word", self)
        self.clock.each_cycle(self.check_wires)

    def on_reset(self) -> None:
        self.last: int | None = None
        self.is_new = False

    def check_wires(self) -> None:
        valid = self.dut.wires_o.value[self.width + 32]
        self.check(int(valid), self.is_new, "the valid wire")
        if self.last is not None:
            wires, expected = self.pins.wires_o, on_wires(self.last, self.width)
            compared = 1 << self.width + (32 if self.is_new else 0)
            self.check(wires % compared, expected % compared, "the wires")
        self.is_new = self.words.monitor.fired
        if self.is_new:
            self.last = self.pins.word_data_i


class WordsAndResets(BenchTest[DriverEnv]):
    """Words come back to back and with gaps, in which the word's wires stay still."""

    async def traffic(self) -> None:
        await self.env.words.send(random_words(self.rng, 100, self.env.width))

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)
        self.env.words.rate = 1.0
        self.pins.word_valid_i = 1
        await self.reset()
