"""Squares of pixels fold into words as in the machine model, and other words pass unchanged."""

import numpy as np

from quadring.run.model.machine import fold_pixels
from quadring.spec.machine import FOLD_PAIRS, LANES
from quadring.spec.ram_access import Ram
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
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.ring_bands import as_words

BENCH = Bench(probes=ram_checks.PROBES)


class PackerEnv(Env):
    def build_phase(self) -> None:
        self.source = StreamSource("in", self)
        self.words = Scoreboard("words", self)
        sink = StreamSink("out", self)
        sink.observe(self.words.actual)
        sink.observe(lambda _: self.check(self.source.monitor.fired, True, "a pixel with the word"))
        pairs = {"one": 1, "some": range(2, FOLD_PAIRS), "most": FOLD_PAIRS}
        self.cover = Covergroup("rows", self, fold=BOOL, pairs=pairs)

    async def send_rows(self, fold: bool, pairs: int, rows: int) -> None:
        data = self.rng.randbytes(rows * 2 * pairs * LANES)
        pixels = np.frombuffer(data, np.int8).reshape(rows, 2 * pairs, LANES)
        self.words.expect_all(as_words(fold_pixels(pixels).tobytes() if fold else data))
        self.cover.sample(fold=fold, pairs=pairs)
        self.pins.fold_i, self.pins.pairs_i = fold, pairs
        await self.source.send(as_words(data))


class LongestRows(BenchTest[PackerEnv]):
    """The longest rows fold at one pixel a cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        start = self.clock.cycle
        await self.env.send_rows(True, FOLD_PAIRS, rows=2)
        self.check(self.clock.cycle - start, 4 * FOLD_PAIRS, "cycles for two rows")


class StallsAndResets(BenchTest[PackerEnv]):
    """The mode and the width change between pairs of rows. A reset may come inside a square."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        rng = self.rng
        for _ in range(30):
            fold = rng.random() < 0.7
            await self.env.send_rows(fold, rng.randint(1, 5), rng.randint(1, 2) << fold)


class DamagedRams(StallsAndResets):
    """Each RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams: dict[int, str] = {Ram.INPUT_FOLD: "u_upper_row"}
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, super().stimulus, rams)
