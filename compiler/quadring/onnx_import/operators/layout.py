"""Operators that only move values, and so become views."""

import math
from dataclasses import replace

import numpy as np

from quadring.onnx_import.source import FLOAT_TYPES, Node
from quadring.onnx_import.translation import Translation, require, translates
from quadring.onnx_import.views import View

AS_VIEW = "a view, where the next layer is a Gemm or gets whole channels or regular grids of pixels"


# The attributes of Dropout matter only in training, and those of Cast only to 8-bit floats.
@translates(
    "Identity Dropout Cast",
    "no work; Cast only between float types",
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


@translates("Expand", "before an Add, Sub or Mul that would repeat the values anyway")
def expand(translation: Translation, node: Node) -> View:
    source = translation.source
    shape = source.shapes.get(node.output)

    def repeats(reader: Node) -> bool:
        others = [translation.views.get(name) for name in reader.reads if name != node.output]
        shapes = [other.shape for other in others if other]
        return reader.op in ("Add", "Sub", "Mul") and shapes == [shape]

    needless = node.output not in source.outputs and all(
        map(repeats, source.consumers[node.output])
    )
    require(needless, "the dies repeat values only within an Add, Sub or Mul")
    return translation.stored(node.input(0))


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


@translates("SpaceToDepth", AS_VIEW, "blocksize")
def space_to_depth(translation: Translation, node: Node) -> View:
    view, block = translation.stored(node.input(0)), node.attributes["blocksize"]
    _, channels, height, width = view.shape
    require(block > 0 and height % block == width % block == 0, "its blocks do not tile its input")
    squares = view.places().reshape(channels, height // block, block, width // block, block)
    planes = squares.transpose(2, 4, 0, 1, 3)
    return view.rearranged(planes.reshape(1, -1, height // block, width // block))


@translates("Concat", "a view, of maps of one size", "axis")
def concatenate(translation: Translation, node: Node) -> View:
    views = [translation.stored(name) for name in node.proto.input]
    if len({view.size for view in views}) > 1:
        views = [translation.sampled(name) for name in node.proto.input]
    require(len({view.size for view in views}) == 1, "it joins feature maps of different sizes")
    starts = np.cumsum([0] + [view.channels * math.prod(view.size) for view in views[:-1]])
    places = [view.places() + int(start) for view, start in zip(views, starts, strict=True)]
    block = View.of(*(part for view in views for part in view.parts))
    return block.rearranged(np.concatenate(places, node.attributes["axis"]))


# Nearest sampling has no use for the attributes of the other modes and of cropping.
@translates(
    "Resize Upsample",
    "a view: nearest, by the same power of two both ways, in modes that repeat each pixel",
    "mode scales axes coordinate_transformation_mode nearest_mode keep_aspect_ratio_policy "
    "antialias cubic_coeff_a exclude_outside extrapolation_value",
)
def resize(translation: Translation, node: Node) -> View:
    mode = node.attributes.get("mode", "nearest")
    require(mode == "nearest", f"its mode is {mode}, and the dies have only nearest")
    view, layout = translation.in_either_layout(node.input(0))
    stated = translation.source.shapes.get(node.output)
    shape = tuple(stated[layout.index(axis)] for axis in range(4)) if stated else ()
    shift = max(0, (shape[-1] // view.shape[-1]).bit_length() - 1) if shape else 0
    factor = 1 << shift
    legacy = node.op == "Upsample" or translation.source.opsets[""] < 11
    scales = translation.argument(node, 1 if legacy else 2, "scales") or []
    require(
        shape == (*view.shape[:2], view.size[0] << shift, view.size[1] << shift)
        and all(scale in (1, factor) for scale in scales),
        "it must enlarge rows and columns by the same power of two",
    )
    for length in () if legacy else view.size:
        picked = _nearest_pixels(node, length, factor)
        require(
            np.array_equal(picked, np.arange(length).repeat(factor)),
            "its coordinate_transformation_mode and nearest_mode do not repeat pixels evenly",
        )
    enlarged = View.of(*(replace(part, upsample=part.upsample + shift) for part in view.parts))
    return enlarged if layout[1] == 1 else enlarged.transposed(layout)


def _nearest_pixels(node: Node, length: int, factor: int) -> np.ndarray:
    """The input pixel that each output pixel copies, along one axis."""
    output = np.arange(length * factor)
    coordinates = {
        "asymmetric": output / factor,
        "half_pixel": (output + 0.5) / factor - 0.5,
        "half_pixel_symmetric": (output + 0.5) / factor - 0.5,
        "pytorch_half_pixel": (output + 0.5) / factor - 0.5,
        "tf_half_pixel_for_nn": (output + 0.5) / factor,
        "align_corners": output * (length - 1) / max(len(output) - 1, 1),
    }
    mode = node.attributes.get("coordinate_transformation_mode", "half_pixel")
    require(mode in coordinates, f"its coordinate_transformation_mode is {mode}")
    rounded = {
        "floor": np.floor(coordinates[mode]),
        "ceil": np.ceil(coordinates[mode]),
        "round_prefer_floor": np.ceil(coordinates[mode] - 0.5),
        "round_prefer_ceil": np.floor(coordinates[mode] + 0.5),
    }
    rounding = node.attributes.get("nearest_mode", "round_prefer_floor")
    require(rounding in rounded, f"its nearest_mode is {rounding}")
    return np.clip(rounded[rounding], 0, length - 1)
