"""Squares of pixels fold into words as in the machine model, and other words pass unchanged."""

import numpy as np

from quadring.spec.input import fold_pixels
from quadring.spec.machine import FOLD_ENTRIES, FOLD_PAIRS, LANES, PIXEL_LANES
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    reset_under_traffic,
    transfer_cycles,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.ring_bands import as_words

BENCH = Bench(probes=ram_checks.PROBES)
GAP_CYCLES = 2


class PackerEnv(Env):
    def build_phase(self) -> None:
        self.source = StreamSource("in", self)
        self.words = Scoreboard("words", self)
        self.sink = StreamSink("out", self)
        self.sink.observe(self.words.actual)
        self.sink.observe(self.check_timing)
        pairs = {"one": 1, "some": range(2, FOLD_PAIRS), "most": FOLD_PAIRS}
        self.cover = Covergroup("rows", self, fold=BOOL, packed=BOOL, pairs=pairs)

    def check_timing(self, _: int) -> None:
        if not self.pins.packed_i:
            self.check(self.source.monitor.fired, True, "a pixel with the word")

    async def send_rows(self, fold: bool, pairs: int, rows: int, packed: bool = False) -> None:
        """Returns once their last word has left."""
        data = self.rng.randbytes(rows * 2 * pairs * (PIXEL_LANES if packed else LANES))
        pixels = np.frombuffer(data, np.int8).reshape(rows, 2 * pairs, -1)
        self.words.expect_all(as_words(fold_pixels(pixels).tobytes() if fold else data))
        self.cover.sample(fold=fold, packed=packed, pairs=pairs)
        self.pins.fold_i, self.pins.packed_i, self.pins.pairs_i = fold, packed, pairs
        await self.source.send(as_words(data))
        while packed and self.words.backlog():
            await self.clock.cycles(1)


class LongestRows(BenchTest[PackerEnv]):
    """The longest rows fold at one pixel a cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        start = self.clock.cycle
        await self.env.send_rows(True, FOLD_PAIRS, rows=2)
        self.check(self.clock.cycle - start, 4 * FOLD_PAIRS, "cycles for two rows")


class PackedRows(BenchTest[PackerEnv]):
    """Packed rows of any length enter at a beat a cycle, but for a short gap in each pair."""

    async def stimulus(self) -> None:
        self.full_speed()
        taken = transfer_cycles(self.env.source)
        for pairs, rows in (16, 12), (256, 6), (FOLD_PAIRS, 4):
            taken.clear()
            await self.env.send_rows(True, pairs, rows, packed=True)
            gaps = taken[-1] + 1 - taken[0] - len(taken)
            self.check(gaps <= GAP_CYCLES * rows // 2, True, f"{gaps} stalls in {rows} rows")


class FullOfPackedRows(BenchTest[PackerEnv]):
    """While no word can leave, it takes the longest upper row and half a lower one, and no more."""

    async def stimulus(self) -> None:
        env = self.env
        self.full_speed()
        taken = transfer_cycles(env.source)
        with env.sink.stalled():
            sending = self.start(env.send_rows(True, FOLD_PAIRS, rows=2, packed=True))
            await self.clock.cycles(FOLD_PAIRS)
            self.check(len(taken), FOLD_ENTRIES + 1, "beats in the RAM and on its output")
        await sending


class StallsAndResets(BenchTest[PackerEnv]):
    """The mode and the width change between pairs of rows. A reset may come inside a square."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        rng = self.rng
        for _ in range(30):
            fold = rng.random() < 0.7
            packed = fold and rng.random() < 0.5
            pairs, rows = rng.randint(1, 5) << packed, rng.randint(1, 3) << fold
            await self.env.send_rows(fold, pairs, rows, packed)


class DamagedRams(StallsAndResets):
    """Each RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("packer")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, super().stimulus, rams)
