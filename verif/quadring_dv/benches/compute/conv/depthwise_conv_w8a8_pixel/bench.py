"""The windows that leave are numpy's sliding windows over the same image, on the stride's grid."""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quadring_dv import (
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

BENCH = Bench(configs=[Config(Width=9, Depth=16), Config(Width=144, Depth=512, only="verilator")])


class WindowEnv(Env):
    def build_phase(self) -> None:
        self.source = StreamSource("in", self)
        self.sink = StreamSink("out", self)
        self.windows = Scoreboard("windows", self)
        width = self.parameter("Width")
        self.sink.observe(lambda taps: self.windows.actual(unpack_lanes(taps, 9, width)))
        columns = {"fewest": 3, "most": self.parameter("Depth")}
        self.cover = Covergroup("image", self, down=[1, 2], across=[1, 2], columns=columns)
        self.cover.cross("down", "across")


class WindowTest(BenchTest[WindowEnv]):
    async def send_image(self, rows: int, columns: int, down: int, across: int) -> None:
        words = random_words(self.rng, rows * columns, self.parameter("Width"))
        windows = sliding_window_view(np.array(words, object).reshape(rows, columns), (3, 3))
        self.env.windows.expect_all(windows[::down, ::across].reshape(-1, 9)[:, ::-1].tolist())
        self.env.cover.sample(down=down, across=across, columns=columns)
        strides = {"skip_rows": down - 1, "skip_columns": across - 1}
        await self.env.source.send(
            {"data": word, "first": index == 0, "row_start": index % columns == 0, **strides}
            for index, word in enumerate(words)
        )


class EveryStride(WindowTest):
    """Images of any size follow one another with no gap but the source's own."""

    async def stimulus(self) -> None:
        for down, across, _ in product((1, 2), (1, 2), range(5)):
            await self.send_image(self.rng.randint(3, 8), self.rng.randint(3, 12), down, across)


class NarrowestAndWidest(WindowTest):
    """Rows of three words, and rows that fill the line buffer, at full rate."""

    async def stimulus(self) -> None:
        self.full_speed()
        for columns in (3, self.parameter("Depth"), 3):
            await self.send_image(4, columns, 1, 1)


class ResetUnderTraffic(WindowTest):
    """No window in flight outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        await self.send_image(8, 5, 1, 1)
