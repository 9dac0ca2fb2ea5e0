"""Both ports read the latest write to their entry, wherever the window is."""

from quadring.spec.oasm import GLOBAL_REGISTERS, TCS_WORDS
from quadring.timing.instructions import ONES
from quadring_dv import Bench, BenchTest, Covergroup, Env, pack_lanes, unpack_lanes
from quadring_dv.benches._shared import ram_checks

BENCH = Bench(probes=ram_checks.PROBES)
REGISTERS = (0, 1, 2, GLOBAL_REGISTERS - 1, GLOBAL_REGISTERS, GLOBAL_REGISTERS + 1, 0xFF)
WINDOWS = (0, 1, ONES, -GLOBAL_REGISTERS & ONES, TCS_WORDS - 0x100, TCS_WORDS - 0xFF, 1 << 31)
CARRYING_WINDOWS = [ONES ^ 1 << bit for bit in range(TCS_WORDS.bit_length() - 1, 32)]
READS = ["constant", "outside", "being written", "just written", "stored", "cleared"]


def entry_of(register: int, window: int) -> int:
    return register if register < GLOBAL_REGISTERS else (register + window) & ONES


class RegisterEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("read", self, port=[0, 1], entry=READS)
        self.cover.cross("port", "entry")


class Accesses(BenchTest[RegisterEnv]):
    """Random reads and writes, twice, with a reset between that clears the entries."""

    async def stimulus(self) -> None:
        self.pins.read_i = 1
        for _ in range(2):
            await self.clock.cycles(TCS_WORDS - 2)
            self.check(self.pins.ready_o, 0, "ready_o while it clears")
            await self.clock.until(lambda: self.pins.ready_o)
            self.check(self.pins.read_data_o, 0, "the entry that was written last, after a reset")
            await self.traffic()
            await self.far_windows()
            await self.write_and_watch(2)
            await self.reset()

    async def far_windows(self) -> None:
        """A carry out of the window's low bits is cancelled only if every high bit is set."""
        self.pins.write_register_i, self.pins.read_register_i = 0xFF, 0xFFFF
        for window in CARRYING_WINDOWS:
            self.pins.window_i = window
            await self.clock.cycles(2)
            self.check([self.pins.write_outside_o, self.pins.read_outside_o], [1, 0b11], "outside")

    async def write_and_watch(self, register: int) -> None:
        pins = self.pins
        pins.write_register_i, pins.read_register_i = register, pack_lanes([register] * 2, 8)
        for write in 0, 1, 0:
            pins.write_i, pins.write_data_i = write, ONES
            await self.clock.cycles(1)

    async def traffic(self) -> None:
        pins, rng = self.pins, self.rng
        values = {0: 0, 1: ONES}
        sources: list[int] = []
        target, last_written = TCS_WORDS, None
        for _ in range(900):
            window, *named = rng.choice(WINDOWS), *rng.choices(REGISTERS, k=3)
            write, data = target < TCS_WORDS and rng.random() < 0.6, rng.getrandbits(32)
            pins.window_i, pins.write_register_i = window, named[0]
            pins.read_register_i = pack_lanes(named[1:], 8)
            pins.write_i, pins.write_data_i = write, data
            await self.clock.cycles(1)

            if write and target > 1:
                values[target] = data
            for port, read in enumerate(sources):
                self.check(pins.write_outside_o, target >= TCS_WORDS, "write_outside_o")
                self.check(pins.read_outside_o >> port & 1, read >= TCS_WORDS, "read_outside_o")
                if read < TCS_WORDS:
                    actual = unpack_lanes(pins.read_data_o, 2, 32)[port]
                    self.check(actual, values.get(read, 0), f"port {port}")
                cases = [
                    read < 2,
                    read >= TCS_WORDS,
                    write and read == target,
                    read == last_written,
                    read in values,
                    True,
                ]
                self.env.cover.sample(port=port, entry=READS[cases.index(True)])
            last_written = target if write else None
            target, *sources = (entry_of(register, window) for register in named)
        pins.write_i = 0


class RamsAnswer(BenchTest[RegisterEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("register_file"))
