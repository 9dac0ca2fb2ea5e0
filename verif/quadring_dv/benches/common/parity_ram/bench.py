"""A checked read reports any flipped bit, and the host reads back whatever is stored."""

from collections import deque

from quadring.spec.machine import ADDRESS_BITS
from quadring.spec.ram_access import RAM_BITS, RAM_REQUEST, RAM_RESPONSE, Ram
from quadring_dv import BOOL, Bench, BenchTest, Config, Covergroup, Env, random_word

BENCH = Bench(
    configs=[Config(Width=70, Depth=11, Id=int(Ram.OASM)), Config(Width=32, Depth=2, Id=4)],
    probes=["u_ram.words"],
)


class RamEnv(Env):
    def build_phase(self) -> None:
        self.width, self.depth, self.id = map(self.parameter, ("Width", "Depth", "Id"))
        self.host_words = -(-self.width // 32)
        self.words: dict[int, int] = {}
        self.damaged: set[int] = set()
        self.last_read: int | None = None
        self.responses: deque[int | None] = deque([None, None])
        self.cover = Covergroup("read", self, damaged=BOOL, checked=BOOL, found=BOOL)
        self.cover.cross("damaged", "checked")
        self.clock.each_cycle(self.follow)

    def follow(self) -> None:
        pins = self.pins
        if (due := self.responses.popleft()) is not None:
            self.check(pins.ram_o, due, "ram_o")
        if self.last_read is not None:
            self.check(pins.read_data_o, self.last_read, "read_data_o")
        self.responses.append(self.answer_host() or self.read())
        if pins.write_i:
            self.words[pins.write_addr_i] = pins.write_data_i
            self.damaged.discard(pins.write_addr_i)

    def answer_host(self) -> int:
        request = RAM_REQUEST.unpack(self.pins.ram_i)
        entry, ram, word = request["pointer"].values()
        found = request["valid"] and ram == self.id and entry < self.depth
        found = found and word < self.host_words
        self.cover.sample(found=found)
        if not found:
            return 0
        self.last_read = self.words[entry]
        data = self.words[entry] >> 32 * word & 0xFFFF_FFFF
        return RAM_RESPONSE.pack(data=data, found=1, last=word == self.host_words - 1)

    def read(self) -> int:
        pins = self.pins
        if not pins.read_i:
            return 0
        self.last_read, damaged = self.words[pins.read_addr_i], pins.read_addr_i in self.damaged
        self.cover.sample(damaged=damaged, checked=pins.check_i)
        loss = "lost_bundle" if self.id <= Ram.OASM else "lost_data"
        return RAM_RESPONSE.pack(**{loss: damaged and pins.check_i})


class RamTest(BenchTest[RamEnv]):
    async def access(self, write: int | None = None, read: int | None = None) -> None:
        pins, depth = self.pins, self.env.depth
        pins.write_i, pins.read_i = write is not None, read is not None
        pins.write_addr_i = self.rng.randrange(depth) if write is None else write
        pins.read_addr_i = self.rng.randrange(depth) if read is None else read
        pins.write_data_i = random_word(self.rng, self.env.width)
        pins.check_i = self.rng.random() < 0.7
        await self.clock.cycles(1)

    async def fill(self) -> None:
        for address in range(self.env.depth):
            await self.access(write=address)
        await self.access()

    async def flip(self, address: int, bit: int) -> None:
        """The bit above the word is its parity."""
        env = self.env
        await self.access()
        stored = self.dut.u_ram.words[address]
        stored.value = int(stored.value) ^ 1 << bit
        env.words[address] ^= (1 << bit) % (1 << env.width)
        env.damaged ^= {address}
        await self.access()


class EveryBitFlips(RamTest):
    """Each stored bit flips in turn, among reads and writes, and a write mends its word."""

    async def stimulus(self) -> None:
        await self.fill()
        rng, addresses = self.rng, [*range(self.env.depth), None]
        for bit in range(self.env.width + 1):
            await self.flip(address := rng.randrange(self.env.depth), bit)
            for _ in range(4):
                await self.access(read=address)
            for _ in range(4):
                await self.access(write=rng.choice(addresses), read=rng.choice(addresses))


class ReadBack(RamTest):
    """Only a request for one of its own words is answered, and that outranks the other reader."""

    async def stimulus(self) -> None:
        await self.fill()
        env, rng = self.env, self.rng
        await self.flip(1, 0)
        for _ in range(300):
            far = 1 << rng.randrange(ADDRESS_BITS)
            pointer = {
                "entry": rng.choice([*range(env.depth + 1), far]),
                "ram": env.id ^ (rng.random() < 0.2) << rng.randrange(RAM_BITS),
                "word": rng.choice([*range(env.host_words + 1), 0, 8]),
            }
            for valid in 1, 0, 0:
                self.pins.ram_i = RAM_REQUEST.pack(pointer=pointer, valid=valid)
                await self.access(read=rng.choice([1, None]))
