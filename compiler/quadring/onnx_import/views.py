"""ONNX values as views of stored feature maps, so that moving data about costs nothing."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from quadring.onnx_import.curve import IDENTITY, Curve
from quadring.onnx_import.graph import FeatureMap, Grid, Part, Parts
from quadring.onnx_import.source import Shape

_Channel = tuple[FeatureMap, int, int]  # a map, one of its channels, and the upsampling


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

    def transposed(self, axes: Sequence[int] | None) -> View:
        return self.rearranged(self.places().transpose(axes))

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
    singles = _singles(parts)
    return _runs(singles[channel] for channel in channels)


def joined(parts: Iterable[Part]) -> Parts:
    """The same channels, in as few parts as possible."""
    return _runs(_singles(tuple(parts)))


def follow(parts: Parts, moves: Mapping[FeatureMap, Parts]) -> Parts:
    """The same channels, where `moves` says which parts hold those of a map that is gone."""
    if all(part.map not in moves for part in parts):
        return parts
    places = {part.map: _singles(moves.get(part.map, (Part.whole(part.map),))) for part in parts}
    return _runs(
        (feature_map, channel, part.upsample)
        for part in parts
        for feature_map, channel, _ in places[part.map][part.span]
    )


def distinct_channels(parts: Parts, weights: np.ndarray) -> tuple[Parts, np.ndarray]:
    """The same convolution with each stored channel read once, and unused ones not at all."""
    singles, columns = _singles(parts), dict[_Channel, np.ndarray]()
    for index in np.flatnonzero(weights.any(axis=(0, 2, 3))).tolist() or [0]:
        columns[singles[index]] = columns.get(singles[index], 0) + weights[:, index]
    return _runs(columns), np.stack(list(columns.values()), axis=1)


def _singles(parts: Parts) -> list[_Channel]:
    return [(p.map, p.first + offset, p.upsample) for p in parts for offset in range(p.channels)]


def _runs(channels: Iterable[_Channel]) -> Parts:
    runs: list[Part] = []
    for _, run in groupby(enumerate(channels), lambda e: (e[1][0], e[1][1] - e[0], e[1][2])):
        (_, (feature_map, first, upsample)), *rest = run
        runs.append(Part(feature_map, first, 1 + len(rest), upsample))
    return tuple(runs)


def covering_parts(parts: Parts) -> dict[FeatureMap, Part]:
    """For each map, the shortest run of its channels that holds all that `parts` use."""
    covers = {}
    for feature_map in dict.fromkeys(part.map for part in parts):
        spans = [part.span for part in parts if part.map is feature_map]
        first = min(span.start for span in spans)
        covers[feature_map] = Part(feature_map, first, max(span.stop for span in spans) - first)
    return covers
