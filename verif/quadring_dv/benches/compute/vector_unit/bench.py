"""Taps of real layers go in, and the reference's maxima, sums and products must come out."""

import numpy as np

from quadring.quantize.graph import Window
from quadring.spec.arithmetic import mean_factor
from quadring.spec.compute import BEAT_TAG, MEAN_FRACTION_BITS, MEAN_MAX_TAPS
from quadring.spec.machine import LANES
from quadring.spec.uop import VECTOR_OPCODES, Opcode
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    StreamSink,
    StreamSource,
    pack_lanes,
    reset_under_traffic,
)
from quadring_dv.benches._shared.compute_bands import Band, mixed_bands, with_junk
from quadring_dv.benches._shared.random_layers import Shape
from quadring_dv.benches._shared.sram_workspace import Workspace
from quadring_dv.benches._shared.sum_scoreboard import SumScoreboard

BENCH = Bench()


def near_ties() -> tuple[int, int]:
    """The tap counts whose reciprocals most narrowly round down, and up."""
    fractions = {n: (1 << MEAN_FRACTION_BITS) % n / n for n in range(1, MEAN_MAX_TAPS + 1)}
    down = max((fraction, n) for n, fraction in fractions.items() if fraction < 0.5)
    up = min((fraction, n) for n, fraction in fractions.items() if fraction >= 0.5)
    return down[1], up[1]


class VectorEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        self.beats = StreamSource("beat", self, layouts={"tag": BEAT_TAG})
        self.sums = SumScoreboard("sums", self, StreamSink("result", self))
        opcodes = {opcode.name: opcode for opcode in VECTOR_OPCODES}
        self.cover = Covergroup("tap", self, opcode=opcodes, padding=BOOL)
        self.cover.cross("opcode", "padding", ignore=lambda o, p: (o, p) == ("PRODUCT", "yes"))
        self.beats.observe(
            lambda beat: self.cover.sample(opcode=beat.tag.opcode, padding=bool(beat.tag.padding))
        )


class VectorTest(BenchTest[VectorEnv]):
    def queue(self, band: Band) -> None:
        self.env.sums.expect_sums(band.sums())
        self.env.beats.queue(with_junk(self.rng, beat) for beat in band.beats())

    def queue_extremes(self, opcode: Opcode, taps: int, scale: int) -> None:
        """Every tap is as far from the zero point as can be: above it, or below it."""
        zero_point, stored = self.rng.choice([(-128, 127), (127, -128)])
        self.env.sums.expect_sums([[(stored - zero_point) * taps * scale] * LANES])
        tag = {"opcode": opcode, "zero_point": zero_point}
        word = pack_lanes([stored] * LANES, 8)
        self.env.beats.queue(
            {
                "data": word,
                "upper": word,
                "tag": tag
                | {
                    "first_tile": tap == 0,
                    "last_tile": tap + 2 >= taps,
                    "has_upper": tap + 1 < taps,
                },
            }
            for tap in range(0, taps, 2)
        )


class RandomLayers(VectorTest):
    """Pools, copies and products follow one another, with and without gaps."""

    async def stimulus(self) -> None:
        for band in mixed_bands(self.env.space, 48, VECTOR_OPCODES):
            self.queue(band)


class HeldFactor(VectorTest):
    """A factor that comes with a group's first pixel serves all its pixels."""

    async def stimulus(self) -> None:
        for broadcast in True, False, True:
            shape = Shape(Opcode.PRODUCT, size=(2, 3), channels=40, broadcast=broadcast)
            self.queue(Band(self.env.space, shape))


class LargeWindows(VectorTest):
    """Padded pools meet many tap counts, and the longest sums do not overflow."""

    async def stimulus(self) -> None:
        self.full_speed()
        for opcode in (Opcode.MAX, Opcode.MEAN):
            shape = Shape(opcode, Window((5, 7), pad=(4, 6)), (5, 7), LANES)
            self.queue(Band(self.env.space, shape))
        for taps in (MEAN_MAX_TAPS, *near_ties(), *self.rng.sample(range(36, MEAN_MAX_TAPS), 4)):
            self.queue_extremes(Opcode.MEAN, taps, int(mean_factor(np.array(taps))))
        self.queue_extremes(Opcode.SUM, 2000, 1)


class ResetUnderTraffic(VectorTest):
    """Neither half a pixel nor a result in flight outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=30)

    async def traffic(self) -> None:
        for band in mixed_bands(self.env.space, 2, VECTOR_OPCODES):
            self.queue(band)
        await self.drain()
