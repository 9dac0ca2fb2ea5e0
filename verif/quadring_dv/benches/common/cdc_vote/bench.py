"""The levels follow the wires three cycles later, but only while all copies agree."""

from collections import deque

from quadring.spec.wires import COPIES
from quadring_dv import Bench, BenchTest, Config, Covergroup, Env, pack_lanes

WIDTH = 3
BENCH = Bench(configs=[Config(Width=WIDTH)])


class VoteEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("wires", self, flipped=[*range(COPIES * WIDTH), None])


class FlippingWires(BenchTest[VoteEnv]):
    """Levels change at random while single wires flip, and a reset clears them."""

    async def stimulus(self) -> None:
        rng, pins = self.rng, self.pins
        for _ in range(3):
            expected = deque([0, 0, 0])
            for _ in range(200):
                levels = rng.getrandbits(WIDTH)
                flipped = rng.choice([None, rng.randrange(COPIES * WIDTH)])
                self.env.cover.sample(flipped=flipped)
                flip = 0 if flipped is None else 1 << flipped
                pins.copies_i = pack_lanes([levels] * COPIES, WIDTH) ^ flip
                expected.append(expected[-1] if flip else levels)
                await self.clock.cycles(1)
                self.check(pins.levels_o, expected.popleft(), "levels_o")
            for wires in -1, 1:
                pins.copies_i = wires
                await self.clock.cycles(3)
            await self.reset()
