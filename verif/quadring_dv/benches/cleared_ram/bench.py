"""Every reset leaves zeros after Depth cycles, whatever was written before or meanwhile."""

from quadring_dv import BOOL, Bench, BenchTest, Config, Covergroup, Env

BENCH = Bench(configs=[Config(Width=40, Depth=12), Config(Width=3, Depth=2)])


class RamEnv(Env):
    def build_phase(self) -> None:
        self.depth = self.parameter("Depth")
        self.cover = Covergroup("ram", self, ready=BOOL, write=BOOL, word=["cleared", "written"])
        self.cover.cross("ready", "write")
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.age = 0
        self.words: dict[int, int] = {}
        self.last_read: int | None = None

    def follow(self) -> None:
        pins, ready = self.pins, self.age >= self.depth
        self.age += 1
        self.check(pins.ready_o, ready, "ready_o")
        self.cover.sample(ready=ready, write=pins.write_i)
        if self.last_read is not None:
            self.check(pins.read_data_o, self.last_read, "read_data_o")
        if ready and pins.read_i:
            self.last_read = self.words.get(pins.read_addr_i, 0)
            self.cover.sample(word="written" if pins.read_addr_i in self.words else "cleared")
        if ready and pins.write_i:
            self.words[pins.write_addr_i] = pins.write_data_i


class AccessesBetweenResets(BenchTest[RamEnv]):
    """Random accesses run through the clearing too, and some resets cut it short."""

    async def stimulus(self) -> None:
        pins, rng, depth = self.pins, self.rng, self.env.depth
        for _ in range(30):
            for _ in range(rng.randint(1, 8 * depth)):
                pins.write_i, pins.read_i = rng.random() < 0.4, rng.random() < 0.8
                pins.write_addr_i, pins.read_addr_i = rng.randrange(depth), rng.randrange(depth)
                pins.write_data_i = rng.getrandbits(self.parameter("Width"))
                await self.clock.cycles(1)
            await self.reset()
