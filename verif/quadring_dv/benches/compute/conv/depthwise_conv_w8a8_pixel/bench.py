"""The windows that leave are numpy's sliding windows over the same image, padded with zeros."""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quadring.spec.compute import LINE_TAG
from quadring.spec.machine import TILE_COLUMNS, TILE_ROWS
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    random_words,
    reset_under_traffic,
    unpack_lanes,
)
from quadring_dv.benches._shared import ram_checks

BENCH = Bench(
    probes=ram_checks.PROBES,
    configs=[Config(Width=9, Depth=16), Config(Width=144, Depth=512, only="verilator")],
)
TAPS = TILE_ROWS * TILE_COLUMNS


class WindowEnv(Env):
    def build_phase(self) -> None:
        self.source = StreamSource("in", self, layouts={"line": LINE_TAG})
        self.sink = StreamSink("out", self)
        self.windows = Scoreboard("windows", self)
        width = self.parameter("Width")
        self.sink.observe(lambda taps: self.windows.actual(unpack_lanes(taps, TAPS, width)))
        self.cover = Covergroup(
            "image",
            self,
            rows=range(1, TILE_ROWS + 1),
            columns=range(1, TILE_COLUMNS + 1),
            narrow=BOOL,
            width={"least": 2, "most": self.parameter("Depth")},
        )
        self.cover.cross("rows", "columns")


class WindowTest(BenchTest[WindowEnv]):
    async def send_image(
        self, size: tuple[int, int], rows: int, columns: int, narrow: bool, paired: bool = False
    ) -> None:
        """Most of its words end a window of `rows` and `columns`."""
        words = random_words(self.rng, size[0] * size[1], self.parameter("Width"))
        padded = np.zeros((size[0] + rows - 1, size[1] + columns - 1), object)
        padded[rows - 1 :, columns - 1 :] = np.array(words, object).reshape(size)
        windows, beats = sliding_window_view(padded, (rows, columns)), []
        for word, (y, x) in zip(words, np.ndindex(size), strict=True):
            if paired and y % 2 == 0:
                continue
            line = {
                "paired": paired,
                "start": x == 0,
                "partial": self.rng.random() < 0.2,
                "narrow": narrow,
            }
            seen = {"rows": min(y + 1, rows), "columns": min(x + 1, columns)}
            beats.append(
                {
                    "data": word,
                    "upper": words[(y - 1) * size[1] + x],
                    "first": (y, x) == (paired, 0),
                    "line": line | seen,
                }
            )
            if not line["partial"]:
                taps = np.zeros(TAPS, object)
                taps.reshape(-1, 3 if narrow else TILE_COLUMNS)[:rows, :columns] = np.flip(
                    windows[y, x]
                )
                self.env.windows.expect(taps.tolist())
        self.env.cover.sample(rows=rows, columns=columns, narrow=narrow, width=size[1])
        await self.env.source.send(beats)


class EveryWindow(WindowTest):
    """Images of any size follow one another with no gap but the source's own."""

    async def stimulus(self) -> None:
        def size() -> tuple[int, int]:
            return self.rng.randint(4, 6), self.rng.randint(5, 10)

        for rows, columns in product(range(1, TILE_ROWS + 1), range(1, TILE_COLUMNS + 1)):
            await self.send_image(size(), rows, columns, narrow=False)
        for paired in False, True, False:
            await self.send_image(size(), 3, 3, narrow=True, paired=paired)


class NarrowestAndWidest(WindowTest):
    """Rows of two words, and rows that fill the line buffer, at full rate."""

    async def stimulus(self) -> None:
        self.full_speed()
        for width in (2, self.parameter("Depth"), 2):
            await self.send_image((4, width), TILE_ROWS, TILE_COLUMNS, narrow=False)


class ResetUnderTraffic(WindowTest):
    """No window in flight outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        await self.send_image((8, 5), 3, 3, narrow=True)


class RamsAnswer(WindowTest):
    """Its RAM can be read back, and reports damage, but not in the junk above a first row."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("depthwise")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, lambda: self.send_image((4, 5), 3, 3, True), rams)
