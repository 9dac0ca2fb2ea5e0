"""Max pools, which cost a cycle a tap, with fewer taps.

A pool is *separated* into one down and one across. It is *cascaded* if it reads an earlier pool of
the same map: each of that one's values stands for a whole square, so a few dilated taps suffice.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from quadring.lower.rewrites.helpers import Chain, along, helper_layer, mixed, size_of
from quadring.quantize.graph import BROADCAST, Kind, Layer, Segment, Window

Span = tuple[int, int]  # the pixels before the middle one, and after it


@dataclass(frozen=True)
class _Pooled:
    """The maximum of `root` over these spans, down and across, around each of its pixels."""

    root: Segment
    spans: tuple[Span, Span] = ((0, 0), (0, 0))


class Pools:
    """Is shown the layers in order, and remembers the pools that later ones may read."""

    def __init__(self) -> None:
        self._stored: dict[Segment, _Pooled] = {}

    def chains(self, layer: Layer) -> Iterator[Chain]:
        if layer.kind is not Kind.MAX or layer.inputs[0].upsample == BROADCAST:
            return
        yield from _separated(layer)
        if not (wanted := self._pooled_by(layer)):
            return
        # A pool that is read already stays so, or it might be left without a reader.
        for source in layer.inputs if layer.inputs[0] in self._stored else self._stored:
            stored = self._stored[source]
            if stored.root == wanted.root and (window := _window_between(stored, wanted)):
                cascaded = replace(layer, inputs=(source,), window=window)
                yield (cascaded,)
                yield from _separated(cascaded)
        if _keeps_codes(layer):
            self._stored[Segment.whole(layer.output)] = wanted

    def _pooled_by(self, layer: Layer) -> _Pooled | None:
        (source,), window = layer.inputs, layer.window
        dense = window.stride == window.dilation == (1, 1)
        centred = all(pad < taps for pad, taps in zip(window.pad, window.kernel, strict=True))
        if not (dense and centred and size_of(source) == size_of(Segment.whole(layer.output))):
            return None
        earlier = self._stored.get(source, _Pooled(source))
        down, across = (
            (before + pad, after + taps - 1 - pad)
            for (before, after), pad, taps in zip(
                earlier.spans, window.pad, window.kernel, strict=True
            )
        )
        return _Pooled(earlier.root, (down, across))


def _separated(layer: Layer) -> Iterator[Chain]:
    (source,), window = layer.inputs, layer.window
    if min(window.kernel) == 1:
        return
    for axis, role in enumerate(("down", "across")):
        size = mixed(axis, (layer.output.height, layer.output.width), size_of(source))
        first = helper_layer(layer, role, Kind.MAX, source, along(axis, window), size)
        rest = replace(layer, inputs=(Segment.whole(first.output),), window=along(1 - axis, window))
        yield first, rest


def _keeps_codes(layer: Layer) -> bool:
    (source,), output = layer.inputs, layer.output
    zero_point = source.tensor.zero_point[source.first : source.first + source.channels]
    if layer.residual or output.bits != 8 or not np.array_equal(zero_point, output.zero_point):
        return False
    codes = np.arange(-128, 128)[:, None]
    return bool(np.all(layer.requantizer(codes - zero_point) == codes))


def _window_between(stored: _Pooled, wanted: _Pooled) -> Window | None:
    axes = [_fewest_taps(*spans) for spans in zip(stored.spans, wanted.spans, strict=True)]
    if axes[0] is None or axes[1] is None:
        return None
    kernel, dilation, pad = zip(axes[0], axes[1], strict=True)
    return Window(kernel, dilation=dilation, pad=pad)


def _fewest_taps(stored: Span, wanted: Span) -> tuple[int, int, int] | None:
    """The kernel, dilation and padding along one axis."""
    before, after = wanted[0] - stored[0], wanted[1] - stored[1]
    if min(before, after) < 0:
        return None
    reach = before + after
    for step in range(min(reach, sum(stored) + 1), 0, -1):
        # A tap in the padding is ignored, so the next one inside must reach the map's edge.
        covers_edges = (not before or step <= stored[0] + 1) and (
            not after or step <= stored[1] + 1
        )
        if before % step == after % step == 0 and covers_edges:
            return reach // step + 1, step, before
    return 1, 1, 0
