"""Both ports read the latest write to their entry, wherever the window is."""

from quadring.spec.oasm import GLOBAL_REGISTERS, TCS_WORDS
from quadring.timing.instructions import ONES
from quadring_dv import Bench, BenchTest, Covergroup, Env, pack_lanes, unpack_lanes

BENCH = Bench()
REGISTERS = (0, 1, 2, GLOBAL_REGISTERS - 1, GLOBAL_REGISTERS, GLOBAL_REGISTERS + 1, 0xFF)
WINDOWS = (0, 1, ONES, -GLOBAL_REGISTERS & ONES, TCS_WORDS - 0x100, TCS_WORDS - 0xFF, 1 << 31)
READS = ["constant", "outside", "just written", "stored", "cleared"]


def entry_of(register: int, window: int) -> int:
    return register if register < GLOBAL_REGISTERS else (register + window) & ONES


class RegisterEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("read", self, port=[0, 1], entry=READS)
        self.cover.cross("port", "entry")


class Accesses(BenchTest[RegisterEnv]):
    """Random reads and writes, twice, with a reset between that clears the entries."""

    async def stimulus(self) -> None:
        for _ in range(2):
            await self.clock.cycles(TCS_WORDS - 2)
            self.check(self.pins.ready_o, 0, "ready_o while it clears")
            await self.clock.until(lambda: self.pins.ready_o)
            await self.traffic()
            await self.reset()

    async def traffic(self) -> None:
        pins, rng = self.pins, self.rng
        written: dict[int, int] = {}
        expected: list[int | None] = []
        for _ in range(600):
            window, target, *sources = rng.choice(WINDOWS), *rng.choices(REGISTERS, k=3)
            entry, data = entry_of(target, window), rng.getrandbits(32)
            write = entry < TCS_WORDS and rng.random() < 0.6
            pins.window_i, pins.read_register_i = window, pack_lanes(sources, 8)
            pins.write_i, pins.write_register_i, pins.write_data_i = write, target, data
            await self.clock.cycles(1)
            self.check(pins.write_outside_o, entry >= TCS_WORDS, "write_outside_o")
            for port, value in enumerate(expected):
                self.check(pins.read_outside_o >> port & 1, value is None, "read_outside_o")
                if value is not None:
                    self.check(unpack_lanes(pins.read_data_o, 2, 32)[port], value, f"port {port}")

            if write:
                written[entry] = data
            expected = []
            for port, read in enumerate(entry_of(source, window) for source in sources):
                values = written | {0: 0, 1: ONES}
                expected.append(values.get(read, 0) if read < TCS_WORDS else None)
                cases = [
                    read < 2,
                    read >= TCS_WORDS,
                    write and read == entry,
                    read in written,
                    True,
                ]
                self.env.cover.sample(port=port, entry=READS[cases.index(True)])
        pins.write_i = 0
