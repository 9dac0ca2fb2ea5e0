"""Reads return the last word written, one cycle later, and hold it."""

from quadring_dv import BOOL, Bench, BenchTest, Config, Covergroup, Env, random_word

BENCH = Bench(configs=[Config(Width=128, Depth=12), Config(Width=5, Depth=1)])


class RamEnv(Env):
    def build_phase(self) -> None:
        self.words: dict[int, int] = {}
        self.last_read: int | None = None
        self.cover = Covergroup("ram", self, read=BOOL, write=BOOL, same_word=BOOL)
        self.cover.cross("read", "write", "same_word")
        self.clock.each_cycle(self.follow)

    def follow(self) -> None:
        pins = self.pins
        if self.last_read is not None:
            self.check(pins.read_data_o, self.last_read, "read_data_o")
        if pins.read_i:
            self.last_read = self.words[pins.read_addr_i]
        if pins.write_i:
            self.words[pins.write_addr_i] = pins.write_data_i
        same_word = pins.read_addr_i == pins.write_addr_i
        self.cover.sample(read=pins.read_i, write=pins.write_i, same_word=same_word)


class RamTest(BenchTest[RamEnv]):
    async def access(self, *, write: int | None = None, read: int | None = None) -> None:
        """One cycle. An idle port gets a random address, which it must ignore."""
        pins, depth = self.pins, self.parameter("Depth")
        pins.write_i, pins.read_i = write is not None, read is not None
        pins.write_addr_i = self.rng.randrange(depth) if write is None else write
        pins.read_addr_i = self.rng.randrange(depth) if read is None else read
        pins.write_data_i = random_word(self.rng, self.parameter("Width"))
        await self.clock.cycles(1)

    async def fill(self) -> range:
        addresses = range(self.parameter("Depth"))
        for address in addresses:
            await self.access(write=address)
        return addresses


class RandomAccesses(RamTest):
    """Both ports are used, or left idle, at random."""

    async def stimulus(self) -> None:
        addresses = await self.fill()
        choices = [*addresses, *[None] * len(addresses)]
        for _ in range(600):
            await self.access(write=self.rng.choice(choices), read=self.rng.choice(choices))


class ReadWhileWriting(RamTest):
    """A read of the word being written gives its old contents, and the next read the new."""

    async def stimulus(self) -> None:
        for address in await self.fill():
            await self.access(write=address, read=address)
            await self.access(read=address)
