"""What calibration remembers of a tensor, in constant space, and the ranges that it suggests."""

from collections.abc import Callable

import numpy as np

from quadring.onnx_import.curve import Interval
from quadring.quantize.inputs import Floats

PERCENTILE = 99.99

_BINS = 4096
_CLIP_FRACTIONS = np.linspace(0.1, 1, 46)


class Statistics:
    """Each channel's extremes, and a histogram of the values that are not zero."""

    def __init__(self, channels: int) -> None:
        self.lows = np.full(channels, np.inf)
        self.highs = np.full(channels, -np.inf)
        self.before_activation: Interval = (np.inf, -np.inf)
        self._counts = np.zeros(_BINS, np.int64)
        self._limit = 0.0  # the bins span this both ways; a power of two, so that they can merge

    def add(self, before_activation: Floats, values: Floats) -> None:
        """Takes in one frame's finite `[height, width, channels]` values."""
        low, high = self.before_activation
        self.before_activation = (
            min(low, float(before_activation.min())),
            max(high, float(before_activation.max())),
        )
        # Whole rows first: numpy is slow to reduce onto a short last axis.
        self.lows = np.minimum(self.lows, values.min(axis=0).min(axis=0))
        self.highs = np.maximum(self.highs, values.max(axis=0).max(axis=0))

        self._widen(max(-self.lows.min(), self.highs.max(), 1e-30))
        bins = (values.ravel() * np.float32(_BINS / 2 / self._limit) + _BINS / 2).astype(np.intp)
        self._counts += np.bincount(np.minimum(bins, _BINS - 1, out=bins), minlength=_BINS)
        self._counts[_BINS // 2] -= np.count_nonzero(values == 0)

    def _widen(self, magnitude: float) -> None:
        self._limit = self._limit or 2.0 ** np.ceil(np.log2(magnitude))
        while self._limit < magnitude:
            self._counts = np.pad(self._counts.reshape(-1, 2).sum(axis=1), _BINS // 4)
            self._limit *= 2

    def extremes(self) -> Interval:
        """Every value seen, and zero."""
        return min(float(self.lows.min()), 0.0), max(float(self.highs.max()), 0.0)

    def percentile(self) -> Interval:
        """Leaves out the rarest values at each end."""
        edges = np.linspace(-self._limit, self._limit, _BINS + 1)
        tail = self._counts.sum() * (1 - PERCENTILE / 100)
        below = np.searchsorted(np.cumsum(self._counts), tail, side="right")
        above = np.searchsorted(np.cumsum(self._counts[::-1]), tail, side="right")
        low, high = self.extremes()
        return float(np.clip(edges[below], low, 0)), float(np.clip(edges[_BINS - above], 0, high))

    def least_squared_error(self) -> Interval:
        """Balances the error of clipping against that of rounding to 8 bits."""
        centres = (np.arange(_BINS) + 0.5 - _BINS / 2) * (2 * self._limit / _BINS)
        low, high = self.extremes()
        centres = np.clip(centres, low, high)
        lows, highs = low * _CLIP_FRACTIONS[:, None], high * _CLIP_FRACTIONS[:, None]
        clipped_low = np.maximum(lows - centres, 0) ** 2 @ self._counts
        clipped_high = np.maximum(centres - highs, 0) ** 2 @ self._counts
        rounded = ((highs.T - lows) / 255) ** 2 / 12 * self._counts.sum()
        error = clipped_low[:, None] + clipped_high + rounded
        row, column = np.unravel_index(np.argmin(error), error.shape)
        return float(lows[row, 0]), float(highs[column, 0])


# `choose_tensors` fits `balanced`, `roomy` and `guided` to each channel.
RANGE_METHODS: dict[str, Callable[[Statistics], Interval]] = {
    "balanced": Statistics.least_squared_error,
    "roomy": Statistics.extremes,
    "minmax": Statistics.extremes,
    "percentile": Statistics.percentile,
    "mse": Statistics.least_squared_error,
    "guided": Statistics.extremes,
}
