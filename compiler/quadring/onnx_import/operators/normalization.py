"""InstanceNorm and GroupNorm.

Channels differ too much in size for their squares to share 8 bits. So each group is first scaled
by its mean deviation, roughly, which leaves a variance near 1. That variance is then measured and
divided out, and with it goes any error of the first scaling.
"""

import math
from dataclasses import replace

import numpy as np

from quadring.onnx_import.curve import Curve
from quadring.onnx_import.graph import BROADCAST, Kind, Part, Parts
from quadring.onnx_import.operators.arithmetic import scale_channels
from quadring.onnx_import.operators.pooling import mix_channels, reduce_window
from quadring.onnx_import.source import NORMALIZATIONS, Node
from quadring.onnx_import.translation import Translation, require, translates
from quadring.onnx_import.views import View

_COMMON_SQUARES = 8.0  # the larger ones are rare, and get a table and a scale of their own
_LEAST_DEVIATION = 1 / 16  # of the mean of all groups, so that a flat one needs no huge gain
_TINY = 1e-12


# `stash_type` asks for float32 or better within, and 8 bits are the dies' own choice anyway.
@translates(
    " ".join(NORMALIZATIONS),
    "about a dozen layers, which need whole frames. A group must be whole channels",
    "epsilon num_groups stash_type",
)
def normalize(translation: Translation, node: Node) -> View:
    translation.require_between_layers(node)
    view = translation.sampled(node.input(0))
    if view.order is not None:
        view = translation.feature_map(node.input(0))
    require(len(view.shape) > 2 and view.shape[0] == 1, "a frame is a batch of 1")
    groups = node.attributes.get("num_groups", view.shape[1])
    scale, offset = (translation.constant(node.input(at)).astype(np.float64) for at in (1, 2))
    require(
        groups > 0 and view.channels % groups == view.channels % scale.size == 0,
        "its groups are not whole channels of a map",
    )
    require(scale.shape == offset.shape, "its scale and its bias differ in shape")
    layers = _Layers(translation, node, groups)
    normal = layers.normalized(view.parts, node.attributes.get("epsilon", 1e-5))
    gain, bias = (each.repeat(view.channels // scale.size) for each in (scale, offset))
    return scale_channels(translation, node, replace(view, parts=(normal,)), gain, bias)


class _Layers:
    def __init__(self, translation: Translation, node: Node, groups: int) -> None:
        self._translation, self._node, self._groups = translation, node, groups

    def normalized(self, parts: Parts, epsilon: float) -> Part:
        emit, node = self._translation.emit, self._node
        shift = self._table(self._by_group(self._mean(parts)), Curve(np.negative), "shift")
        size, spread = parts[0].size, (replace(shift, upsample=BROADCAST),)
        centred = emit(node, Kind.SUM, spread, size=size, role="centred", residual=parts)

        deviation = self._mean((self._table(centred, Curve(np.abs), "deviations"),))
        floored = self._with_floor(self._by_group(deviation))
        gain = self._table(
            floored, Curve(lambda x: 1 / (np.abs(x) + math.sqrt(epsilon) + _TINY)), "gain"
        )
        rough = self._scaled(centred, gain, "rough")

        variance = self._table(gain, Curve(lambda x: epsilon * x * x), "epsilon")
        for squares in (
            Curve(lambda x: np.maximum(x * x - _COMMON_SQUARES, 0)),
            Curve(lambda x: np.minimum(x * x, _COMMON_SQUARES)),
        ):
            mean = self._mean((self._table(rough, squares, "squares"),))
            variance = emit(node, Kind.SUM, (mean,), role="variance", residual=(variance,))
        inverse_root = Curve(lambda x: np.maximum(x, _TINY) ** -0.5)
        correction = self._table(self._by_group(variance), inverse_root, "correction")
        return self._scaled(rough, correction, "normal")

    def _table(self, part: Part, curve: Curve, role: str) -> Part:
        return self._translation.emit(self._node, Kind.SUM, (part,), role=role, activation=curve)

    def _mean(self, parts: Parts) -> Part:
        return reduce_window(self._translation, self._node, View.of(*parts), parts[0].size)

    def _by_group(self, pixel: Part) -> Part:
        """Each channel gets the mean of its group."""
        members = pixel.channels // self._groups
        if members == 1:
            return pixel
        matrix = np.kron(np.eye(self._groups), np.full((members, members), 1 / members))
        return mix_channels(self._translation, self._node, (pixel,), matrix)

    def _with_floor(self, pixel: Part) -> Part:
        translation, node, count = self._translation, self._node, pixel.channels
        mean = mix_channels(translation, node, (pixel,), np.full((1, count), 1 / count))
        floor = mix_channels(translation, node, (mean,), np.full((count, 1), _LEAST_DEVIATION))
        return translation.emit(node, Kind.SUM, (floor,), role="floored", residual=(pixel,))

    def _scaled(self, part: Part, gain: Part, role: str) -> Part:
        other = (replace(gain, upsample=BROADCAST),)
        return self._translation.emit(self._node, Kind.PRODUCT, (part,), role=role, other=other)
