"""Each word is on the wires in the next cycle, with the CRC that the reference model gives."""

from quadring.spec.wires import ACK, NUMBERED, on_wires
from quadring_dv import Bench, BenchTest, Config, Env

BENCH = Bench(configs=[Config(Width=ACK.width), Config(Width=NUMBERED.width)])


class DriverEnv(Env):
    def build_phase(self) -> None:
        self.width = self.parameter("Width")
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
        self.is_new = bool(self.pins.word_valid_i)
        if self.is_new:
            self.last = self.pins.word_data_i


class WordsAndResets(BenchTest[DriverEnv]):
    """Words come back to back and with gaps, in which the word's wires stay still."""

    async def stimulus(self) -> None:
        for _ in range(4):
            for is_valid in [*self.rng.choices([0, 1], k=50), 1]:
                self.pins.word_valid_i = is_valid
                self.pins.word_data_i = self.rng.getrandbits(self.env.width)
                await self.clock.cycles(1)
            await self.reset()  # with a word on offer, which must not reach the wires
