"""Maps a convolution's input channels onto whole stored groups, so that no view needs a copy."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from quadring.errors import QuadringError
from quadring.lower.operation import GroupView, Stored
from quadring.quantize.graph import BROADCAST, Layer, Segment, Tensor
from quadring.spec.machine import LANES, MAX_SEGMENTS


@dataclass
class _Source:
    tensor: Tensor
    upsample: int
    positions: dict[int, int]  # for each stored channel, its place among the layer's inputs

    @property
    def groups(self) -> range:
        return range(min(self.positions) // LANES, max(self.positions) // LANES + 1)

    def accepts(self, other: "_Source", bridge_gaps: bool) -> bool:
        touching = other.groups.start <= self.groups.stop and self.groups.start <= other.groups.stop
        return (
            (other.tensor, other.upsample) == (self.tensor, self.upsample)
            # A channel that is read twice needs two weights.
            and self.positions.keys().isdisjoint(other.positions)
            and (touching or bridge_gaps)
        )


def _merge(segments: tuple[Segment, ...], bridge_gaps: bool) -> list[_Source]:
    sources: list[_Source] = []
    position = 0
    for segment in segments:
        positions = {segment.first + i: position + i for i in range(segment.channels)}
        position += segment.channels
        new = _Source(segment.tensor, segment.upsample, positions)
        host = next((source for source in sources if source.accepts(new, bridge_gaps)), None)
        if host:
            host.positions |= positions
        else:
            sources.append(new)
    return sources


def gather(
    layer: Layer, stored: Mapping[Tensor, Stored]
) -> tuple[tuple[GroupView, ...], NDArray[np.int8]]:
    """The views that a `CONV` reads, and its weights `[out, lanes of those views, kh, kw]`."""
    assert layer.weights is not None
    sources = _merge(layer.inputs, bridge_gaps=False)
    if len(sources) > MAX_SEGMENTS:
        sources = _merge(layer.inputs, bridge_gaps=True)
    if len(sources) > MAX_SEGMENTS:
        raise QuadringError(
            f"Layer {layer.name} reads {len(sources)} concatenated tensors, and the hardware "
            f"takes {MAX_SEGMENTS}. Split the Concat, or cut the graph before it with --outputs."
        )
    # The first source gives the input its size, which a broadcast one cannot.
    sources.sort(key=lambda source: source.upsample == BROADCAST)
    unused: int = layer.weights.shape[1]
    lanes = [
        source.positions.get(channel, unused)
        for source in sources
        for channel in range(source.groups.start * LANES, source.groups.stop * LANES)
    ]
    views = tuple(
        GroupView(stored[s.tensor], s.groups.start, len(s.groups), s.upsample) for s in sources
    )
    return views, np.pad(layer.weights, [(0, 0), (0, 1), (0, 0), (0, 0)]).take(lanes, axis=1)
