"""The walker lists the words under each tile of a depthwise band, and marks where windows end."""

from dataclasses import replace
from itertools import product
from typing import Any

from quadring.quantize.graph import Window
from quadring.spec.compute import BEAT_TAG, READ_JOB
from quadring.spec.machine import ACCUMULATORS, LINE_WORDS, ROW_BITS
from quadring.spec.uop import Opcode
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    reset_under_traffic,
)
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.compute_bands import Band
from quadring_dv.benches._shared.random_layers import Shape
from quadring_dv.benches._shared.sram_workspace import Workspace

BENCH = Bench()
START_CYCLES = 3


class WalkerEnv(Env):
    def build_phase(self) -> None:
        self.taps = CheckedSink("tap", self, layouts={"tag": BEAT_TAG})
        self.cover = Covergroup(
            "walk",
            self,
            nine_taps=BOOL,
            down=[1, 2],
            across=[1, 2],
            blocks={"one": 0, "of rows": 1, "within rows": 2},
        )
        self.cover.cross("nine_taps", "down", "across")

    def on_reset(self) -> None:
        self.pins.job_valid_i = 0


class WalkerTest(BenchTest[WalkerEnv]):
    async def walk(self, window: Window | None, size: tuple[int, int] | None, **more: Any) -> int:
        """Returns the cycles in which no word was taken."""
        shape = replace(Shape(Opcode.DEPTHWISE_WINDOW, window, size, channels=1), **more)
        band = Band(Workspace(self.rng), shape)
        taps, tiling = band.taps(), band.operation.tiling
        for tap in taps:
            self.env.taps.expect(
                tap.place | {"group": tap.group, "tag": tap.tag | {"zero_point": 0}}
            )
        rows, columns = tiling.block(len(band.rows))
        self.env.cover.sample(
            nine_taps=tiling.nine_taps,
            down=tiling.stride[0],
            across=tiling.stride[1],
            blocks=2 if tiling.width > columns else int(len(band.rows) > rows),
        )
        self.pins.job_i, self.pins.job_valid_i = READ_JOB.pack(**band.read_job()), 1
        await self.clock.until(lambda: self.pins.job_ready_o)
        start = self.clock.cycle
        # A job that is offered during the walk must not disturb it.
        self.pins.job_i = self.rng.getrandbits(READ_JOB.width)
        await self.clock.cycles(START_CYCLES)
        self.pins.job_valid_i = 0
        await self.clock.until(lambda: self.pins.job_ready_o)
        self.check(self.env.taps.pending, 0, "words still to come when it is ready again")
        return self.clock.cycle - start - len(taps)


class RandomWindows(WalkerTest):
    """Nine taps and other kernels, at each pair of strides, under backpressure."""

    async def stimulus(self) -> None:
        for kernel, stride in product(((3, 3), (5, 5)), product((1, 2), repeat=2)):
            await self.walk(Window(kernel, (stride[0], stride[1]), pad=(1, 2)), (2, 3))
        for above in range(4):
            await self.walk(Window((3, 3), (2, 1), pad=(above, 1)), (3, 2))
        for _ in range(12):
            await self.walk(None, None, channels=self.rng.choice([1, 20]))


class LongKernels(WalkerTest):
    """Kernels of one tap, and of several runs of even and of odd taps, also deep in the padding."""

    async def stimulus(self) -> None:
        self.full_speed()
        for kernel, stride in product(((1, 1), (2, 6), (7, 11), (14, 2)), (1, 2)):
            for pad in (0, 0), (kernel[0] + 1, kernel[1] + 1):
                await self.walk(Window(kernel, (stride, stride), pad=pad), (2, 2))
        for kernel in (255, 1), (1, 255):
            await self.walk(Window(kernel, (2, 2), pad=(63, 63)), (1, 1))


class Blocks(WalkerTest):
    """Bands of several blocks, rows of several blocks and high row numbers, at a word per cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        for window, size, channels in (
            (Window((2, 2), (2, 1), pad=(1, 1)), (9, 33), 1),
            (Window((1, 2), pad=(0, 1)), (4, 65), 17),
            (Window((1, 1), (1, 2)), (2, 2 * ACCUMULATORS + 3), 1),
            (Window((2, 1)), (1, ACCUMULATORS), 1),
            (Window((4, 1), pad=(3, 0)), (1, ACCUMULATORS + 4), 1),
            (Window((3, 3), pad=(2, 1)), (1, LINE_WORDS - 2), 1),
        ):
            idle = await self.walk(window, size, channels=channels)
            self.check(idle, START_CYCLES, "cycles without a word")
        await self.walk(Window((4, 1)), (3 << ROW_BITS - 2, 1), last_rows=3)


class ResetUnderTraffic(WalkerTest):
    """A walk that a reset cuts short is forgotten."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=40)

    async def traffic(self) -> None:
        await self.walk(Window((7, 2)), (1, 2))
