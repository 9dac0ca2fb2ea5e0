"""Folded squares become patches as in the machine model, and other words pass unchanged."""

from itertools import pairwise

import numpy as np

from quadring.spec.input import fold_pixels, gather_patches
from quadring.spec.machine import FOLD_PAIRS, PIXEL_LANES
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


class GathererEnv(Env):
    def build_phase(self) -> None:
        self.source = StreamSource("in", self)
        self.words = Scoreboard("words", self)
        self.sink = StreamSink("out", self)
        self.sink.observe(self.words.actual)
        squares = {"one": 1, "some": range(2, FOLD_PAIRS), "most": FOLD_PAIRS}
        self.cover = Covergroup("band", self, enable=BOOL, from_top=BOOL, squares=squares)


class GathererTest(BenchTest[GathererEnv]):
    def draw_picture(self, squares: int, rows: int) -> np.ndarray:
        data = self.rng.randbytes(4 * squares * rows * PIXEL_LANES)
        return np.frombuffer(data, np.int8).reshape(2 * rows, 2 * squares, PIXEL_LANES)

    async def send_band(self, picture: np.ndarray, rows: range, padding: int | None) -> None:
        """Some rows of squares, which are to pass unchanged if there is no `padding`."""
        env, pins, squares = self.env, self.pins, picture.shape[1] // 2
        folded = fold_pixels(picture)
        expected = folded if padding is None else gather_patches(picture, None, padding)
        pins.enable_i, pins.from_top_i = padding is not None, rows.start == 0
        pins.squares_i, pins.padding_i = squares, (padding or 0) & 0xFF
        env.cover.sample(enable=padding is not None, from_top=rows.start == 0, squares=squares)
        env.words.expect_all(as_words(expected[rows].tobytes()))
        await env.source.send(as_words(folded[rows].tobytes()))
        await self.drain()


class LongestRows(GathererTest):
    """The longest rows leave at a word a cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        left = transfer_cycles(self.env.sink)
        await self.send_band(self.draw_picture(FOLD_PAIRS, 2), range(2), -128)
        self.check(left[-1] + 1 - left[0], 4 * FOLD_PAIRS, "cycles for two rows")


class BandsOfPictures(GathererTest):
    """A picture comes in bands, with a reset before each, and plain words may come between them."""

    async def stimulus(self) -> None:
        rng = self.rng
        for squares in (1, 2, *(rng.randint(1, 9) for _ in range(10))):
            picture, padding = self.draw_picture(squares, 5), rng.randint(-128, 127)
            for start, stop in pairwise([0, *sorted(rng.sample(range(1, 5), 2)), 5]):
                await self.reset()
                await self.send_band(picture, range(start, stop), padding)
                if rng.random() < 0.3:
                    await self.reset()
                    await self.send_band(self.draw_picture(3, 1), range(1), None)


class Resets(GathererTest):
    """A reset inside a patch or a row leaves nothing behind."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        picture = self.draw_picture(self.rng.randint(2, 7), 30)
        await self.send_band(picture, range(30), self.rng.randint(-128, 127))


class DamagedRam(Resets):
    """Its RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("u_patches")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, self.traffic, rams)
