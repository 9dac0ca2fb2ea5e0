"""DepthToSpace, as a transposed convolution in which each phase picks one channel."""

import math

import numpy as np

from quadring.onnx_import.graph import Kind, Window
from quadring.onnx_import.limits import fits_phases
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, require, translates
from quadring.onnx_import.views import View, select_channels
from quadring.spec.machine import LANES, MAX_SEGMENTS, groups_of


@translates(
    "DepthToSpace",
    "layers that interleave pixels, if it lies between other layers and its block's side is a "
    "power of two",
    "blocksize mode",
)
def depth_to_space(translation: Translation, node: Node) -> View:
    translation.require_between_layers(node)
    view, side = translation.feature_map(node.input(0)), node.attributes["blocksize"]
    mode, phases = node.attributes.get("mode", "DCR"), side * side
    require(mode in ("DCR", "CRD"), f"its mode is {mode}")
    require(side > 0 and side.bit_count() == 1, "its block's side is not a power of two")
    require(view.channels % phases == 0, "its blocks do not divide its channels")
    channels = np.arange(view.channels)
    picked = channels.reshape(-1, phases) if mode == "CRD" else channels.reshape(phases, -1).T
    return interleave(translation, node, view, picked)


def interleave(translation: Translation, node: Node, view: View, picked: np.ndarray) -> View:
    """`picked` has the view's channel for each output channel and each pixel of a square block."""
    side = math.isqrt(picked.shape[1])
    # A layer reads all its inputs for each output group, so narrow layers are the cheapest.
    width = LANES * math.ceil(groups_of(len(picked)) / MAX_SEGMENTS)
    require(fits_phases(width, side), "its blocks are too large")
    made = []
    for first in range(0, len(picked), width):
        own = picked[first : first + width]
        picks = np.eye(own.size).reshape(len(own), side, side, -1)
        output = translation.emit(
            node,
            Kind.CONV,
            select_channels(view.parts, own.ravel().tolist()),
            size=(view.size[0] * side, view.size[1] * side),
            role=f"from{first}" if len(picked) > width else "",
            window=Window((side, side), pad=(side - 1, side - 1), spacing=side),
            weights=picks[:, ::-1, ::-1].transpose(0, 3, 1, 2),
            bias=np.zeros(len(own)),
            selects=True,
            density=0,
        )
        made.append(output)
    return View.of(*made)
