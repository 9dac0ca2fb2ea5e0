"""Each pixel's tally becomes the scaling that the spec finds from the pixel's values."""

import numpy as np

from quadring.spec.arithmetic import Integers
from quadring.spec.machine import GROUP_BITS, LANES, groups_of
from quadring.spec.norm import NORM, NORM_SCALING, NORM_TALLY, PIECE_BITS
from quadring.spec.normalizer import Normalizer
from quadring_dv import (
    BOOL,
    BenchTest,
    Covergroup,
    Env,
    StreamSource,
    reset_under_traffic,
    transfer_cycles,
)
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.norm_bands import LARGEST_VALUE, random_normalizer, random_values

LATENCY = 11
MOST_CHANNELS = LANES * ((1 << GROUP_BITS) - 1)
SHIFTS = range(24)


class FactorEnv(Env):
    def build_phase(self) -> None:
        self.tallies = StreamSource("in", self, layouts={"data": NORM_TALLY})
        self.scalings = CheckedSink("out", self, layouts={"data": NORM_SCALING})
        self.cover = Covergroup("pixel", self, shift=SHIFTS, negative_mean=BOOL)


class FactorTest(BenchTest[FactorEnv]):
    async def scale(self, normalizer: Normalizer, values: Integers) -> None:
        self.pins.norm_i = NORM.pack(**normalizer.fields)
        self.pins.last_group_i = groups_of(normalizer.channels) - 1
        for mean, factor, shift in np.hstack(normalizer.scaling(values)).tolist():
            self.env.scalings.expect({"mean": mean, "factor": factor, "shift": shift})
            self.env.cover.sample(shift=shift, negative_mean=mean < 0)
        tallies = zip(values.sum(axis=1).tolist(), (values**2).sum(axis=1).tolist(), strict=True)
        self.env.tallies.queue({"sum": total, "squares": squares} for total, squares in tallies)
        await self.drain()
        await self.clock.cycles(1)


class RandomPixels(FactorTest):
    """Any number of channels, with the mean taken off or left in."""

    async def stimulus(self) -> None:
        for channels in (
            1,
            2,
            3,
            LANES,
            21,
            192,
            self.rng.randint(1, MOST_CHANNELS),
            MOST_CHANNELS,
        ):
            values = random_values(self.rng, 12, channels)
            await self.scale(random_normalizer(self.rng, channels), values)


class EveryPieceAndShift(FactorTest):
    """Each piece of the table is used, and totals lie on both sides of every power of two."""

    async def stimulus(self) -> None:
        self.full_speed()
        squares = np.arange(1 << PIECE_BITS - 2, 1 << PIECE_BITS) + self.rng.uniform(0.1, 0.9)
        await self.scale(Normalizer(1, 0, 0), np.sqrt(squares[:, None] * 2**21).astype(np.int64))
        for bits in range(2 * SHIFTS[-1]):
            await self.scale(Normalizer.nearest(1, False, 2**bits - 1), np.array([[0], [1]]))


class LargestTotals(FactorTest):
    """Nothing overflows with the most channels, all at their extremes, and the largest epsilon."""

    async def stimulus(self) -> None:
        values = np.full((3, MOST_CHANNELS), LARGEST_VALUE)
        values[1], values[2, ::2] = -LARGEST_VALUE, -LARGEST_VALUE
        for centres, epsilon in (True, 0), (True, np.inf), (False, np.inf):
            await self.scale(Normalizer.nearest(MOST_CHANNELS, centres, epsilon), values)


class FullSpeed(FactorTest):
    """Each pixel takes a fixed time."""

    async def stimulus(self) -> None:
        self.full_speed()
        entered, left = map(transfer_cycles, (self.env.tallies, self.env.scalings.sink))
        await self.scale(random_normalizer(self.rng, 5), random_values(self.rng, 20, 5))
        self.check(np.subtract(left, entered), [LATENCY] * 20, "cycles that each pixel took")


class ResetUnderTraffic(FactorTest):
    """No pixel outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=30)

    async def traffic(self) -> None:
        await self.scale(Normalizer.nearest(5, True, 3), random_values(self.rng, 12, 5))
