"""After each reset the RAM ignores writes for Depth cycles, and then reads as zeros."""

from quadring.spec.ram_access import RAM_REQUEST, RAM_RESPONSE, Ram
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    random_word,
    reset_under_traffic,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.promises import throughout
from quadring_dv.benches._shared.ram_backdoor import flip, word_of

BENCH = Bench(
    probes=ram_checks.PROBES, configs=[Config(Width=20, Depth=12), Config(Width=1, Depth=2)]
)


class RamEnv(Env):
    def build_phase(self) -> None:
        self.width, self.depth = self.parameter("Width"), self.parameter("Depth")
        self.cover = Covergroup("ram", self, ready=BOOL, write=BOOL, reads_written_word=BOOL)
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
            self.cover.sample(reads_written_word=pins.read_addr_i in self.words)
        if ready and pins.write_i:
            self.words[pins.write_addr_i] = pins.write_data_i


class RamTest(BenchTest[RamEnv]):
    async def access(self, write: bool, write_address: int, read: bool, read_address: int) -> None:
        pins = self.pins
        pins.write_i, pins.write_addr_i = write, write_address
        pins.read_i, pins.read_addr_i = read, read_address
        pins.write_data_i = random_word(self.rng, self.env.width)
        await self.clock.cycles(1)


class EveryWordIsCleared(RamTest):
    """A full RAM is reset, and written all through the sweep."""

    async def stimulus(self) -> None:
        for _ in range(2):
            for address in range(self.env.depth):
                await self.access(True, max(address - 1, 0), False, 0)
            for address in range(self.env.depth):
                await self.access(True, address, True, address)
            await self.reset()


class AccessesAndResets(RamTest):
    """Random accesses, with resets during and after the sweep."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=4 * self.env.depth)

    async def traffic(self) -> None:
        rng = self.rng
        for _ in range(200):
            write, read = rng.random() < 0.4, rng.random() < 0.6
            await self.access(
                write, rng.randrange(self.env.depth), read, rng.randrange(self.env.depth)
            )


class DamagedRam(AccessesAndResets):
    """It answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams: dict[int, str] = {Ram.PROFILE: "u_ram"}
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, self.traffic, rams)


class OldWords(RamTest):
    """A word can be read back while reset lasts, and is not checked until it has been swept."""

    async def stimulus(self) -> None:
        pins, last = self.pins, self.env.depth - 1
        await self.clock.until(lambda: pins.ready_o)
        for address in 0, last:
            pins.write_i, pins.write_addr_i, pins.write_data_i = 1, address, 1
            await self.clock.cycles(1)
        pins.write_i = 0
        resetting = self.start(self.reset(10))
        await self.clock.cycles(3)
        flip(word_of("u_ram.u_ram", last), 0)
        pins.ram_i = RAM_REQUEST.pack(pointer={"ram": Ram.PROFILE}, valid=1)
        await self.clock.cycles(3)
        self.check(pins.ram_o, RAM_RESPONSE.pack(found=1, last=1, data=1), "word 0, in reset")
        pins.ram_i, pins.read_i, pins.read_addr_i = 0, 1, last
        await resetting
        await throughout(self.clock, last + 4, lambda: not pins.ram_o, "no alarm")
