"""Operators that only move values, and so become views."""

import math
from dataclasses import replace

import numpy as np

from quadring.onnx_import.graph import BROADCAST, Kind
from quadring.onnx_import.operators.joining import join_tokens, read_joined
from quadring.onnx_import.source import FLOAT_TYPES, Node
from quadring.onnx_import.translation import Translation, require, translates
from quadring.onnx_import.views import View, select_channels

AS_VIEW = (
    "a view if the next layer is a Gemm, or gets whole channels or regular grids of pixels. "
    "Any other order takes two layers, and needs a small map"
)


# The attributes of Dropout matter only in training, and those of Cast only to 8-bit floats.
@translates(
    "Identity Dropout Cast",
    "no work at all, but Cast must be between float types",
    "ratio seed to saturate round_mode",
    elementwise=True,
)
def unchanged(translation: Translation, node: Node) -> View:
    if node.op == "Cast":
        types = node.attributes["to"], translation.source.types.get(node.input(0))
        require(all(kind in FLOAT_TYPES for kind in types), "it casts to or from integers")
    require(not translation.argument(node, 2, "training_mode"), "it is in training mode")
    return translation.view(node.input(0))


# Shape inference has applied the attributes.
@translates("Reshape Flatten Squeeze Unsqueeze", AS_VIEW, "allowzero axis axes")
def reshape(translation: Translation, node: Node) -> View:
    view = translation.stored(node.input(0))
    shape = translation.source.shapes.get(node.output, (0,))
    require(
        math.prod(shape) == math.prod(view.shape),
        f"its output's shape is not fixed, or does not suit an input of {list(view.shape)}",
    )
    order = None if view.order is None else view.order.reshape(shape)
    return replace(view, shape=shape, order=order)


@translates("Transpose", AS_VIEW, "perm")
def transpose(translation: Translation, node: Node) -> View:
    return translation.stored(node.input(0)).transposed(node.attributes.get("perm"))


@translates("Expand", "a view that repeats channels, or a layer that fills a map from one pixel")
def expand(translation: Translation, node: Node) -> View:
    view = translation.stored(node.input(0))
    require(node.output in translation.source.shapes, "its output's shape is not fixed")
    places = np.broadcast_to(view.places(), translation.source.shapes[node.output])
    if view.size != (1, 1) or places.ndim != 4 or places.size == math.prod(view.shape):
        return view.rearranged(places)
    for layout in ((0, 1, 2, 3), (0, 3, 1, 2)):
        planes = places.transpose(layout)
        if len(planes) == 1 and np.all(planes == planes[:, :, :1, :1]):
            pixel = select_channels(view.parts, planes[0, :, 0, 0].tolist())
            repeated = tuple(replace(part, upsample=BROADCAST) for part in pixel)
            filled = translation.emit(node, Kind.SUM, repeated, size=planes.shape[2:])
            return View.of(filled).transposed(np.argsort(layout).tolist())
    return view.rearranged(places)


@translates("Gather", AS_VIEW, "axis")
def gather(translation: Translation, node: Node) -> View:
    view = translation.stored(node.input(0))
    indices, axis = translation.constant(node.input(1)), node.attributes.get("axis", 0)
    length = view.shape[axis]
    inside = indices.size and indices.min() >= -length and indices.max() < length
    require(inside, "its indices are out of range")
    return view.rearranged(np.asarray(view.places().take(indices, axis)))


@translates("Slice", AS_VIEW, "axes starts ends")
def slice_(translation: Translation, node: Node) -> View:
    view = translation.stored(node.input(0))
    starts, ends = translation.argument(node, 1, "starts"), translation.argument(node, 2, "ends")
    axes = translation.argument(node, 3, "axes", range(len(starts)))
    steps = translation.argument(node, 4, "steps", [1] * len(starts))
    index = [slice(None)] * len(view.shape)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        index[axis] = slice(max(start, -view.shape[axis]), end, step)
    places = view.places()[tuple(index)]
    require(places.size, "its output is empty")
    return view.rearranged(places)


@translates("Split", AS_VIEW, "axis split num_outputs")
def split(translation: Translation, node: Node) -> list[View]:
    view = translation.stored(node.input(0))
    axis, count = node.attributes.get("axis", 0), len(node.proto.output)
    lengths = translation.argument(node, 1, "split") or [-(-view.shape[axis] // count)] * count
    pieces = np.split(view.places(), np.cumsum(lengths[:-1], dtype=int), axis)
    require(all(piece.size for piece in pieces), "one of its outputs is empty")
    return [view.rearranged(piece) for piece in pieces]


@translates("SpaceToDepth", AS_VIEW, "blocksize mode")
def space_to_depth(translation: Translation, node: Node) -> View:
    view, block = translation.stored(node.input(0)), node.attributes["blocksize"]
    batch, channels, height, width = view.shape
    require(block > 0 and height % block == width % block == 0, "its blocks do not tile its input")
    mode = node.attributes.get("mode", "DCR")
    require(mode in ("DCR", "CRD"), f"its mode is {mode}")
    squares = view.places().reshape(batch, channels, height // block, block, width // block, block)
    planes = squares.transpose((0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4))
    return view.rearranged(planes.reshape(batch, -1, height // block, width // block))


@translates(
    "Concat",
    "a view, if the maps have one size. Tokens, computed or constant, are copied into one map",
    "axis",
)
def concatenate(translation: Translation, node: Node) -> View:
    if any(name in translation.source.constants for name in node.proto.input):
        return join_tokens(translation, node)
    views = [translation.stored(name) for name in node.proto.input]
    if all(view.parts == views[0].parts for view in views):  # such as the halves of a roll
        places = [view.places() for view in views]
        return views[0].rearranged(np.concatenate(places, node.attributes["axis"]))
    if len({view.size for view in views}) > 1:
        views = [translation.sampled(name) for name in node.proto.input]
    if len({view.size for view in views}) > 1 or _joins_sequences(translation, node, views):
        return join_tokens(translation, node)
    starts = np.cumsum([0] + [view.channels * math.prod(view.size) for view in views[:-1]])
    places = [view.places() + int(start) for view, start in zip(views, starts, strict=True)]
    block = View.of(*(part for view in views for part in view.parts))
    return block.rearranged(np.concatenate(places, node.attributes["axis"]))


def _joins_sequences(translation: Translation, node: Node, views: list[View]) -> bool:
    """No later layer could read these as a view, since their tokens lie in different channels."""
    if len(views[0].shape) != 3 or node.attributes["axis"] % 3 != 1 or views[0].size == (1, 1):
        return False
    return translation.precedes_much_work(node) and read_joined(translation, node) is not None
