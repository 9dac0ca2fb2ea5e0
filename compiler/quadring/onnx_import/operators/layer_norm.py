"""LayerNorm, RMSNorm and L2 normalisation, which all work on the channels of each pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quadring.onnx_import.graph import Kind, Norm
from quadring.onnx_import.source import Node, broadcasts_to
from quadring.onnx_import.translation import Translation, require, translates
from quadring.onnx_import.views import View, select_channels
from quadring.spec.norm import MAX_NORM_PIXELS

MOST_HEADS = 16  # sets of a pixel's channels that are normalised apart, by a layer each
MOST_GUARD = 1e-4  # the dies move a guard under the root, which matters only if it is large

_OVER_CHANNELS = "a layer, if it [normalises each pixel](#normalisation)"


@dataclass(frozen=True, eq=False)
class Normalization:
    """`gain * norm(x) + bias` over `axes` of the ONNX value `x`. Both constants broadcast to it."""

    x: str
    axes: Sequence[int]
    norm: Norm
    gain: np.ndarray
    bias: np.ndarray


# `stash_type` asks for float32 or better within, and 8 bits are the dies' own choice anyway.
@translates(
    "LayerNormalization RMSNormalization",
    f"{_OVER_CHANNELS}, without the outputs of its statistics",
    "axis epsilon stash_type",
)
def layer_normalization(translation: Translation, node: Node) -> View:
    rank, axis = len(translation.view(node.input(0)).shape), node.attributes.get("axis", -1)
    require(-rank <= axis < rank, f"its input has no axis {axis}")
    gain = translation.constant(node.input(1))
    bias = translation.constant(node.input(2)) if node.input(2) else np.zeros(())
    norm = Norm(node.op == "LayerNormalization", node.attributes.get("epsilon", 1e-5))
    wanted = Normalization(node.input(0), range(axis % rank, rank), norm, gain, bias)
    return normalize_pixels(translation, node, wanted)


@translates("LpNormalization", f"{_OVER_CHANNELS} and `p` is 2", "axis p")
def lp_normalization(translation: Translation, node: Node) -> View:
    require(node.attributes.get("p", 2) == 2, "the dies divide only by the 2-norm")
    shape, axis = translation.view(node.input(0)).shape, node.attributes.get("axis", -1)
    require(-len(shape) <= axis < len(shape), f"its input has no axis {axis}")
    gain = np.array(shape[axis] ** -0.5)
    wanted = Normalization(node.input(0), [axis], Norm(False, 0.0), gain, np.zeros(()))
    return normalize_pixels(translation, node, wanted)


def normalize_pixels(
    translation: Translation, node: Node, wanted: Normalization, absorbed: tuple[Node, ...] = ()
) -> View:
    """Emits a `NORM` for each set of channels, which is usually the one of all."""
    view, norm = translation.sampled(wanted.x), wanted.norm
    require(0 <= norm.epsilon < np.inf, "its epsilon is negative or not finite")
    require(
        max(norm.floor, norm.offset) <= MOST_GUARD,
        f"it guards its divisor with more than {MOST_GUARD} outside the root",
    )
    last_axes = range(-len(wanted.axes), 0)
    moved = np.moveaxis(view.places(), wanted.axes, last_axes)
    count, area = math.prod(view.shape[axis] for axis in wanted.axes), math.prod(view.size)
    channels, pixels = np.divmod(moved.reshape(-1, count), area)
    require(np.all(pixels == pixels[:, :1]), "it normalises over more than one pixel's channels")
    require(view.size[1] <= MAX_NORM_PIXELS, f"its rows have more than {MAX_NORM_PIXELS} pixels")
    sets, examples, numbers = np.unique(channels, return_index=True, return_inverse=True, axis=0)
    numbers = numbers.ravel()
    require(len(sets) <= MOST_HEADS, f"it normalises more than {MOST_HEADS} sets of channels")

    def by_set(constant: np.ndarray) -> np.ndarray:
        fits = broadcasts_to(constant.shape, view.shape)
        require(fits, "its scale or its bias does not match its input")
        spread = np.broadcast_to(constant.astype(np.float64), view.shape)
        rows = np.moveaxis(spread, wanted.axes, last_axes).reshape(-1, count)
        require(np.isfinite(rows).all(), "its scale or its bias is not finite")
        same = np.array_equal(rows, rows[examples][numbers])
        require(same, "its scale or its bias varies from pixel to pixel")
        return rows[examples]

    gains, biases = by_set(wanted.gain), by_set(wanted.bias)
    orders = np.argsort(sets, axis=1)  # the stored order needs no copy
    outputs = [
        translation.emit(
            node,
            Kind.NORM,
            select_channels(view.parts, sets[at, order].tolist()),
            role=f"head{at}" if len(sets) > 1 else "",
            norm=norm,
            weights=gains[at, order].reshape(-1, 1, 1, 1),
            bias=biases[at, order],
            absorbed=absorbed,
            density=0,
        )
        for at, order in enumerate(orders)
    ]
    places = (numbers[:, None] * count + np.argsort(orders, axis=1)[numbers]) * area + pixels
    in_place = np.moveaxis(places.reshape(moved.shape), last_axes, wanted.axes)
    return View.of(*outputs).rearranged(np.ascontiguousarray(in_place))
