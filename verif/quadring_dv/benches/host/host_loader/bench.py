"""Words become entries of the right memory, up to its end, under crcmod's CRC."""

from quadring_dv import Bench, BenchTest, Config, Env, random_word
from quadring_dv.benches._shared.load_model import SMALL_MEMORIES, LoadModel

BENCH = Bench(configs=[Config(), Config(only=None, **SMALL_MEMORIES)])

BUSY_CYCLES = 3


class LoaderEnv(Env):
    def build_phase(self) -> None:
        self.model = LoadModel(self)

    def on_reset(self) -> None:
        self.model.point(0)


class RandomLoads(BenchTest[LoaderEnv]):
    """Loads start anywhere, stop in mid-entry or at the memory's end, and follow resets."""

    async def stimulus(self) -> None:
        rng, pins, model = self.rng, self.pins, self.env.model
        for _ in range(80):
            for _ in range(rng.randint(0, 24)):
                if model.in_range:
                    pins.word_i = word = random_word(rng, 32)
                    model.load(word)
                    await self.pulse("word_valid_i", BUSY_CYCLES)
            if rng.random() < 0.1:
                await self.reset()
            else:
                pins.pointer_i = pointer = model.random_pointer(rng)
                model.point(pointer)
                await self.pulse("pointer_valid_i", 0)

    async def pulse(self, name: str, busy_cycles: int) -> None:
        pins, model = self.pins, self.env.model
        setattr(pins, name, 1)
        await self.clock.cycles(1)
        setattr(pins, name, 0)
        pins.word_i = self.rng.getrandbits(32)
        for busy in [1] * busy_cycles + [0]:
            await self.clock.cycles(1)
            self.check(pins.busy_o, busy, "busy_o")
        self.check(pins.pointer_o, model.pointer, "pointer_o")
        self.check(pins.in_range_o, model.in_range, "in_range_o")
        self.check(pins.crc_o, model.crc, "crc_o")
