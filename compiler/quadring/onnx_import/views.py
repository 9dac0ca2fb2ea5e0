"""ONNX values as views of stored feature maps, so that moving data about costs nothing."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from quadring.onnx_import.curve import IDENTITY, Curve
from quadring.onnx_import.graph import FeatureMap, Grid, Part, Parts
from quadring.onnx_import.source import Shape


@dataclass(frozen=True, eq=False)
class View:
    """`curve` of the `[channels, height, width]` block that `parts` make, laid out as `shape`.

    `order` gives each element's place in the block; without it the block is only reshaped.
    """

    parts: Parts
    shape: Shape
    order: np.ndarray | None = None
    curve: Curve = IDENTITY
    grid: Grid | None = None  # rounds the curve's values

    @classmethod
    def of(cls, *parts: Part) -> View:
        return cls(parts, (1, sum(part.channels for part in parts), *parts[0].size))

    @property
    def channels(self) -> int:
        return sum(part.channels for part in self.parts)

    @property
    def size(self) -> tuple[int, int]:
        return self.parts[0].size

    @property
    def is_feature_map(self) -> bool:
        return self.order is None and self.shape == (1, self.channels, *self.size)

    @property
    def rounded_curve(self) -> Curve:
        return self.curve.then(Curve(self.grid.round)) if self.grid else self.curve

    def places(self) -> np.ndarray:
        """Each element's place in the block."""
        if self.order is not None:
            return self.order
        return np.arange(math.prod(self.shape), dtype=np.int32).reshape(self.shape)

    def lines_up_with(self, other: View) -> bool:
        """The same element of both blocks lands in the same place."""
        if (self.shape, self.channels, self.size) != (other.shape, other.channels, other.size):
            return False
        return self.order is other.order or np.array_equal(self.places(), other.places())

    def rearranged(self, places: np.ndarray) -> View:
        """The view of these places. Where they are whole channels, it needs no `order`."""
        pixels = math.prod(self.size)
        if places.size % pixels == 0:
            planes = places.reshape(-1, pixels)
            channels = planes[:, 0] // pixels
            if np.array_equal(planes, channels[:, None] * pixels + np.arange(pixels)):
                parts = select_channels(self.parts, channels.tolist())
                return replace(self, parts=parts, shape=places.shape, order=None)
        return replace(self, shape=places.shape, order=places)


def select_channels(parts: Parts, channels: Iterable[int]) -> Parts:
    """Those channels of the concatenated parts, in as few parts as possible."""
    singles = [
        Part(part.map, part.first + offset, 1, part.upsample)
        for part in parts
        for offset in range(part.channels)
    ]
    runs: list[Part] = []
    for single in (singles[channel] for channel in channels):
        if runs and single == replace(runs[-1], first=runs[-1].span.stop, channels=1):
            runs[-1] = replace(runs[-1], channels=runs[-1].channels + 1)
        else:
            runs.append(single)
    return tuple(runs)


def covering_parts(parts: Parts) -> dict[FeatureMap, Part]:
    """For each map, the shortest run of its channels that holds all that `parts` use."""
    covers = {}
    for feature_map in dict.fromkeys(part.map for part in parts):
        spans = [part.span for part in parts if part.map is feature_map]
        first = min(span.start for span in spans)
        covers[feature_map] = Part(feature_map, first, max(span.stop for span in spans) - first)
    return covers
