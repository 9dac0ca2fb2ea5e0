"""Linear Resize. Each axis is a matrix, `[output pixel, input pixel]`.

A reduction is a depthwise layer. An enlargement starts from repeated pixels, which are a view, and
smooths them. Each form is used only if its own matrices equal the wanted ones.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from quadring.onnx_import.graph import Kind, Part, Parts, Window
from quadring.onnx_import.limits import window_misfit
from quadring.onnx_import.operators.constant_map import draw_map, draw_profile
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, Unsupported, check_size, require
from quadring.onnx_import.views import View

_MOST_DIAGONALS = 3
_NEGLIGIBLE = 1e-6

_Taps = dict[int, float]  # a weight for each offset


def linear_matrix(coordinates: np.ndarray, length: int) -> np.ndarray:
    """Beyond its ends, the map repeats its edge."""
    inside = np.clip(coordinates, 0, length - 1)
    return np.maximum(0, 1 - np.abs(inside[:, None] - np.arange(length)))


def interpolate(
    translation: Translation, node: Node, view: View, matrices: Sequence[np.ndarray]
) -> View:
    try:
        return _by_whole_factors(translation, node, view, matrices)
    except Unsupported:
        if max(map(len, map(_diagonals, matrices))) > _MOST_DIAGONALS:
            raise
    for axis, matrix in enumerate(matrices):
        view = _by_diagonals(translation, node, view, axis, matrix)
    return view


def _diagonals(matrix: np.ndarray) -> list[int]:
    outputs, inputs = np.nonzero(matrix > _NEGLIGIBLE)
    return sorted({*(inputs - outputs).tolist()})


def _by_diagonals(
    translation: Translation, node: Node, view: View, axis: int, matrix: np.ndarray
) -> View:
    """For a size that hardly changes: a sum of shifted copies, each times a constant map."""
    if len(matrix) == matrix.shape[1] and _diagonals(matrix) == [0]:
        return view
    size = (view.size[0], len(matrix)) if axis else (len(matrix), view.size[1])
    total: Parts = ()
    for offset in _diagonals(matrix):
        shares = (matrix * np.eye(len(matrix), matrix.shape[1], offset)).sum(axis=1)
        planes = np.broadcast_to(np.expand_dims(shares, 1 - axis), (view.channels, *size))
        factors = draw_map(translation, node, view, planes)
        copy = translation.shifted(node, view.parts, (0, offset) if axis else (offset, 0), size)
        total = (translation.emit(node, Kind.PRODUCT, (copy,), other=(factors,), residual=total),)
    return View.of(*total)


def _by_whole_factors(
    translation: Translation, node: Node, view: View, matrices: Sequence[np.ndarray]
) -> View:
    if all(len(each) <= each.shape[1] for each in matrices):
        return View.of(_reduced(translation, node, view, matrices))
    down, across = axes = [_Enlargement.of(each) for each in matrices]
    require(
        all(len(each.wanted) > (each.length - 1) * each.factor for each in axes),
        "in linear mode it must enlarge by powers of two",
    )
    factor = max(down.factor, across.factor)
    check_size(view.channels, (view.size[0] * factor, view.size[1] * factor))
    shift = factor.bit_length() - 1
    repeated = tuple(replace(part, upsample=part.upsample + shift) for part in view.parts)
    # An axis that is enlarged less skips the surplus repeats.
    steps = _pair([factor // x.factor if len(x.wanted) > 1 else 1 for x in axes])
    for centred in (False, True):
        if all(_same(each.averaged(centred), each.wanted) for each in axes):
            return View.of(_averaged(translation, node, repeated, steps, axes, centred))
    size = len(down.wanted), len(across.wanted)
    result = _layer(translation, node, Kind.SUM, repeated, Window(stride=steps), size)
    for axis, each in enumerate(axes):
        result = _blended(translation, node, result, axis, each)
    return View.of(result)


class _Enlargement(NamedTuple):
    wanted: np.ndarray
    factor: int  # the least power of two that gives enough pixels

    @classmethod
    def of(cls, wanted: np.ndarray) -> "_Enlargement":
        return cls(wanted, 1 << ((len(wanted) - 1) // wanted.shape[1]).bit_length())

    @property
    def length(self) -> int:
        return int(self.wanted.shape[1])

    @property
    def repeats(self) -> np.ndarray:
        return np.eye(self.length).repeat(self.factor, axis=0)

    def second_taps(self, centred: bool) -> int:
        return 2 if centred and self.factor > 1 else 1

    def averaged(self, centred: bool) -> np.ndarray:
        """The mean of `factor` repeats, without those in the padding; then perhaps of two means."""
        taps, outputs = self.second_taps(centred), len(self.wanted)
        first = -(self.factor // 2) if centred else 0
        box = dict.fromkeys(range(first, first + self.factor), 1.0)
        sums = _filtered(self.repeats, box, outputs + taps - 1)
        means = sums / sums.sum(axis=1, keepdims=True)
        return _filtered(means, dict.fromkeys(range(taps), 1 / taps), outputs)

    def blends(self) -> list[tuple[_Taps, np.ndarray]]:
        """Differences between repeats, each with the share of it that every pixel adds."""
        outputs, factor = len(self.wanted), self.factor
        repeats, at = self.repeats[:outputs], np.arange(outputs)
        padded = np.pad(self.wanted, ((0, 0), (1, 1)))
        earlier, later = padded[at, at // factor], padded[at, at // factor + 2]
        half = max(1, factor // 2)
        for blends in (
            [({-half: 1.0, 0: -2.0, half: 1.0}, earlier + later)],
            [({-factor: 1.0, 0: -1.0}, earlier), ({0: -1.0, factor: 1.0}, later)],
        ):
            added = sum(
                share[:, None] * _filtered(repeats, taps, outputs) for taps, share in blends
            )
            if _same(repeats + added, self.wanted):
                return [each for each in blends if each[1].any()]
        raise Unsupported("in linear mode it must enlarge by powers of two")


def _filtered(matrix: np.ndarray, taps: _Taps, rows: int) -> np.ndarray:
    """A convolution along the output pixels, with zeros as padding."""
    reach = max(map(abs, taps))
    padded = np.pad(matrix, ((reach, reach + rows), (0, 0)))
    return np.sum([gain * padded[reach + at :][:rows] for at, gain in taps.items()], axis=0)


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return np.allclose(one, other, rtol=0, atol=_NEGLIGIBLE)


def _pair(values: Sequence[int]) -> tuple[int, int]:
    return values[0], values[1]


def _layer(
    translation: Translation,
    node: Node,
    kind: Kind,
    inputs: Parts,
    window: Window,
    size: tuple[int, int],
) -> Part:
    require(not window_misfit(window), window_misfit(window))
    return translation.emit(node, kind, inputs, size=size, window=window)


def _filter(
    translation: Translation,
    node: Node,
    inputs: Parts,
    kernel: np.ndarray,
    window: Window,
    size: tuple[int, int],
) -> Part:
    """One kernel for every channel."""
    window = replace(window, kernel=_pair(kernel.shape))
    require(not window_misfit(window), window_misfit(window))
    channels = sum(part.channels for part in inputs)
    weights, bias = np.tile(kernel, (channels, 1, 1, 1)), np.zeros(channels)
    return translation.emit(
        node,
        Kind.DEPTHWISE,
        inputs,
        size=size,
        window=window,
        weights=weights,
        bias=bias,
        density=0,
    )


def _reduced(
    translation: Translation, node: Node, view: View, matrices: Sequence[np.ndarray]
) -> Part:
    kernels, strides = [], []
    for wanted in matrices:
        outputs, length = wanted.shape
        kernel = np.trim_zeros(wanted[0], "b")
        stride = int(wanted[:2].argmax(axis=1)[-1] - wanted[0].argmax()) or 1
        slid = _filtered(np.eye(length), dict(enumerate(kernel)), outputs * stride)[::stride]
        require(_same(slid, wanted), "in linear mode it must reduce by whole numbers")
        kernels.append(kernel)
        strides.append(stride)
    size, window = _pair([len(each) for each in matrices]), Window(stride=_pair(strides))
    return _filter(translation, node, view.parts, np.outer(*kernels), window, size)


def _averaged(
    translation: Translation,
    node: Node,
    repeated: Parts,
    steps: tuple[int, int],
    axes: Sequence[_Enlargement],
    centred: bool,
) -> Part:
    """A mean leaves the padding out, which repeats the map's edge as ONNX does."""
    mean = partial(_layer, translation, node, Kind.MEAN)
    size, taps = _pair([len(x.wanted) for x in axes]), [x.second_taps(centred) for x in axes]
    height, width = (length + count - 1 for length, count in zip(size, taps, strict=True))
    down, across = (each.factor for each in axes)
    top, left = (each.factor // 2 if centred else 0 for each in axes)
    window = Window((down, across), steps, steps, (top * steps[0], left * steps[1]))
    if down * across > down + across:
        rows = replace(window, kernel=(down, 1), pad=(window.pad[0], 0))
        repeated = (mean(repeated, rows, (height, axes[1].length * across)),)
        window = Window((1, across), pad=(0, left))
    result = mean(repeated, window, (height, width))
    if taps == [1, 1]:
        return result
    kernel = np.zeros((3, 3))  # the fastest depthwise kernel
    kernel[: taps[0], : taps[1]] = 1 / np.prod(taps)
    return _filter(translation, node, (result,), kernel, Window(), size)


def _blended(
    translation: Translation, node: Node, repeats: Part, axis: int, enlargement: _Enlargement
) -> Part:
    """For weights that drift along the axis, as those of `align_corners` do."""
    result = repeats
    for taps, shares in enlargement.blends():
        first, second = sorted(taps)[:2]
        kernel = np.expand_dims([taps[at] for at in sorted(taps)], 1 - axis)
        dilation, pad = [1, 1], [0, 0]
        dilation[axis], pad[axis] = second - first, -first
        window = Window(dilation=_pair(dilation), pad=_pair(pad))
        difference = _filter(translation, node, (repeats,), kernel, window, repeats.size)
        share = draw_profile(translation, node, View.of(repeats), axis, shares)
        result = translation.emit(
            node, Kind.PRODUCT, (difference,), other=(share,), residual=(result,)
        )
    return result
