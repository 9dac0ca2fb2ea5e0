"""An intact word comes out two cycles after it was on the wires, and nothing else ever does."""

from collections import deque

from quadring.spec.wires import ACK, NUMBERED, on_wires
from quadring_dv import Bench, BenchTest, Config, Covergroup, Env

BENCH = Bench(configs=[Config(Width=ACK.width), Config(Width=NUMBERED.width)])
LATENCY = 2
FLIPS = {"none": 0, "one": 1, "few": range(2, 6), "many": lambda count: count > 5}


class CheckerEnv(Env):
    def build_phase(self) -> None:
        self.width = self.parameter("Width")
        self.cover = Covergroup("wires", self, flips=FLIPS)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.on_the_way: deque[int | None] = deque([None] * LATENCY)

    def follow(self) -> None:
        pins = self.pins
        word = pins.wires_i % (1 << self.width)
        self.on_the_way.append(word if pins.wires_i == on_wires(word, self.width) else None)
        came = pins.word_data_o if pins.word_valid_o else None
        self.check(came, self.on_the_way.popleft(), "the word")


class CheckerTest(BenchTest[CheckerEnv]):
    async def send(self, flips: int = 0) -> None:
        width = self.env.width
        self.pins.wires_i = on_wires(self.rng.getrandbits(width), width) ^ flips
        self.env.cover.sample(flips=flips.bit_count())
        await self.clock.cycles(1)


class EveryWire(CheckerTest):
    """A flip of any one wire drops that word, and leaves its neighbours alone."""

    async def stimulus(self) -> None:
        for wire in range(self.env.width + 33):
            await self.send(1 << wire)
            await self.send()


class NoiseAndResets(CheckerTest):
    """So do many flips. A reset drops the words on their way, and takes none."""

    async def stimulus(self) -> None:
        rng, wires = self.rng, range(self.env.width + 33)
        for _ in range(4):
            for count in rng.choices([0, 0, 2, 3, 5, 20], k=60):
                await self.send(sum(1 << wire for wire in rng.sample(wires, count)))
            self.pins.wires_i = 0xFFFF_FFFF << self.env.width  # as an idle driver leaves them
            await self.clock.cycles(3)
            await self.send()
            await self.send()
            await self.reset(1)
