"""The `guided` ranges: fine steps where rounding moves the results, and room elsewhere."""

from collections.abc import Mapping

import numpy as np

from quadring.onnx_import.graph import FeatureMap
from quadring.quantize.inputs import Floats
from quadring.quantize.requantize import Reals
from quadring.quantize.statistics import Statistics

REACH = 3.0  # times a channel's norm; about five standard deviations of a normal distribution
SPARE_COST = 3.0  # times a typical channel's rounding error, which any channel may spend on room
MOST_ROOM = 1.5  # times the extreme that calibration saw in the tensor
OWN_ROOM = 1.25  # times the extreme that it saw in the channel, unless room is cheap
LEAST_COST = 0.25  # of its tensor's median, for a channel whose readers calibration left idle

_POWER = 8  # of the norm, which lies near the extremes but does not hang on one value
_BAND_VALUES = 1 << 15  # so that the temporaries stay in the processor's cache


class Sensitivity:
    """How much a map's rounding moves the results, and how large its values are where it does.

    A frame counts by the root of its squared gradients, so that no crowded scene decides alone.
    """

    def __init__(self, channels: int) -> None:
        self._squares = np.zeros(channels)
        self._powers = np.zeros((2, channels))  # of the values below zero, and of those above
        self._weight = 0.0
        self._frames = 0

    def add(self, values: Floats, gradient: Floats) -> None:
        """Takes in one frame's `[height, width, channels]` values, and the gradient at them."""
        channels = values.shape[2]
        gradient = gradient.reshape(-1, channels)
        by_pixel = np.einsum("pc,pc->p", gradient, gradient).astype(np.float64)
        weight = float(np.sqrt(by_pixel.sum()))
        self._frames += 1
        if not 0 < weight < np.inf:
            return
        self._weight += weight
        self._squares += np.einsum("pc,pc->c", gradient, gradient) / weight
        values, rows = values.reshape(-1, channels), max(1, _BAND_VALUES // channels)
        for first in range(0, len(values), rows):
            band = values[first : first + rows]
            for powers, side in zip(self._powers, (np.minimum, np.maximum), strict=True):
                raised = side(band, 0).astype(np.float64)
                for _ in range(_POWER.bit_length() - 1):
                    raised *= raised
                powers += by_pixel[first : first + rows] @ raised / weight

    @property
    def reaches_results(self) -> bool:
        return self._weight > 0

    @property
    def costs(self) -> Reals:
        """For each channel, the results' squared error per squared error in its values."""
        costs = self._squares * self._weight / self._frames**2
        return costs + LEAST_COST * np.median(costs[costs > 0])

    @property
    def norms(self) -> Reals:
        """`[2, channels]`: below zero and above, over the pixels by their squared gradients."""
        return np.asarray((self._powers / self._weight) ** (1 / _POWER))


def guided_reaches(
    sensitivities: Mapping[FeatureMap, Sensitivity], statistics: Mapping[FeatureMap, Statistics]
) -> dict[FeatureMap, Reals]:
    """`[2, channels]` for each map that moves the results: how far to reach below and above zero.

    Deep channels answer to rare things, which calibration may never show. Their rounding costs
    little, so they get room; the few channels of the first layers do not.
    """
    known = {made: each for made, each in sensitivities.items() if each.reaches_results}
    if not known:
        return {}
    needs = {}
    for made, each in known.items():
        own = np.maximum([-statistics[made].lows, statistics[made].highs], 0)
        needs[made] = np.minimum(REACH * each.norms, OWN_ROOM * own)
    errors = [each.costs * needs[made].sum(axis=0) ** 2 for made, each in known.items()]
    allowance = SPARE_COST * np.median([each.mean() for each in errors])
    reaches = {}
    for made, each in known.items():
        seen = np.abs(statistics[made].extremes())[:, None]
        spare = np.sqrt(allowance / each.costs) * seen / (seen.sum() or 1)
        reaches[made] = np.minimum((needs[made] ** 4 + spare**4) ** 0.25, MOST_ROOM * seen)
    return reaches
