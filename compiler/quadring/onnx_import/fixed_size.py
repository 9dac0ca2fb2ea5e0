"""Decides whether a model whose file fixes an input size may take another.

The graph is folded twice: at the file's size, and at a multiple of it. An axis whose length differs
between the two *grows* with the input. A constant that is tied to the size then clashes with a
shape. Each node that reads a growing axis must also be one that treats every length alike.
"""

import math
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from quadring.errors import QuadringError
from quadring.onnx_import.shapes import ShapeClash
from quadring.onnx_import.source import WEIGHTED, Node, Shape, SourceGraph
from quadring.onnx_import.translation import TRANSLATORS

_WINDOWS = ("Conv", "MaxPool", "AveragePool", "LpPool")
_POOLING = ("GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax", "ReduceMin")
_ALONG_AXIS = ("Split", "Gather", "Concat", "Softmax", "LogSoftmax", "ArgMax", "ArgMin", "TopK")
_RESHAPING = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
# With the elementwise operators, these are right at any size at which their shapes agree.
_ANY_SIZE = (
    *("BatchNormalization", "InstanceNormalization", "GroupNormalization", "LRN"),
    *("ConvTranspose", "Gemm", "MatMul", "Resize", "Upsample", "Transpose", "Expand"),
    *("SpaceToDepth", "DepthToSpace", "Floor", "Ceil", "Round", "Equal", "Not", "And", "Or"),
)


def check_resizable(
    name: str,
    declared: Sequence[int | None],
    wanted: Shape,
    at_shape: Callable[[Shape], SourceGraph],
) -> None:
    """`declared` has None for an axis that the file leaves open."""
    own = tuple(fixed or size for fixed, size in zip(declared, wanted, strict=True))
    changed = [axis for axis in range(len(own)) if own[axis] != wanted[axis]]
    if not changed:
        return
    small = at_shape(own)
    # Apart, because frames must not meet one another, whereas pixels may.
    for _, group in groupby(changed, key=bool):
        axes = list(group)
        factor = max(2, *(-(-wanted[axis] // own[axis]) for axis in axes))
        larger = tuple(size * factor if axis in axes else size for axis, size in enumerate(own))
        try:
            tie = _Growth(small, at_shape(larger), [own[axis] for axis in axes]).first_tie()
        except ShapeClash as clash:
            tie = clash.node, "its operands' shapes agree only at that size"
        if tie:
            raise QuadringError(
                f"input {name} is fixed at {list(own)}, and {tie[0]} ties the model to that: "
                f"{tie[1]}.\nExport the model again for {','.join(map(str, wanted))}, "
                "or cut it before that node with --outputs."
            )


class _Growth:
    """One graph at two sizes. `sizes` are the input's lengths that differ, in the smaller."""

    def __init__(self, small: SourceGraph, large: SourceGraph, sizes: Sequence[int]) -> None:
        self.small, self.large, self.sizes = small, large, sizes
        self.of_batch = 0 in self.growing(small.input)
        self.last_layer = max((n.position for n in large.nodes if n.op in WEIGHTED), default=-1)

    def first_tie(self) -> tuple[Node, str] | None:
        return next(((node, why) for node in self.large.nodes if (why := self.tie(node))), None)

    def growing(self, name: str) -> set[int]:
        pairs = zip(self.small.shapes.get(name, ()), self.large.shapes.get(name, ()), strict=False)
        return {axis for axis, (before, after) in enumerate(pairs) if before != after}

    def tie(self, node: Node) -> str:
        """Why the node may be wrong at another size, or an empty string."""
        variables = self.large.variables(node)
        values = (*variables, node.output)
        if not all(name in self.small.shapes and name in self.large.shapes for name in values):
            return "its output's shape is not known beforehand"
        if self._converts_coordinates(node):
            return "it has that size among its constants"
        if node.op == "Resize" and node.input(3) and not self.growing(node.output):
            return "its output has a fixed size"
        if not any(map(self.growing, variables)):
            return ""
        if node.op in _RESHAPING:
            return self._reshape(node)
        if node.op in _POOLING:
            joins_frames = self.of_batch and not self.growing(node.output)
            return "it combines the frames of a batch" if joins_frames else ""
        if node.op in _ALONG_AXIS:
            return self._along_axis(node)
        if node.op in _WINDOWS:
            return self._window(node)
        if node.op == "Slice":
            return self._slice(node)
        if node.op == "Pad":
            pads = self.large.constants.get(node.input(1), node.attributes.get("pads", [-1]))
            return "it crops by a fixed amount" if np.min(pads) < 0 else ""
        translator = TRANSLATORS.get(node.op)
        if node.op not in _ANY_SIZE and not (translator and translator.elementwise):
            return "nothing shows that it means the same at every size"
        if len(self.growing(node.output)) < max(len(self.growing(name)) for name in variables):
            products = node.op == "MatMul" and len(variables) == 2 and not self.of_batch
            return "" if products else "its output has a fixed size"
        return ""

    def _converts_coordinates(self, node: Node) -> bool:
        """Decoders scale and clip boxes by the picture's size, which no shape gives away."""
        if self.of_batch or node.position < self.last_layer:
            return False
        if node.op not in ("Mul", "Div", "Clip", "Min"):
            return False
        marks = np.array([[size, size - 1, 1 / size] for size in self.sizes if size > 2]).ravel()
        return any(
            np.isclose(constant.astype(float).reshape(-1, 1), marks).any()
            for name in node.reads
            if (constant := self.large.constants.get(name)) is not None and constant.size <= 4
            if np.array_equal(constant, self.small.constants.get(name, ()))
        )

    def _reshape(self, node: Node) -> str:
        """Its output's fixed lengths must all be cut from its input's, not from growing ones."""

        def fixed_elements(name: str) -> list[int]:
            shape, growing = self.small.shapes[name], self.growing(name)
            fixed = [size for axis, size in enumerate(shape) if axis not in growing]
            ends = shape[: min(growing, default=0)], shape[max(growing, default=0) + 1 :]
            return [math.prod(sizes) for sizes in (*ends, fixed)]

        pairs = zip(fixed_elements(node.input(0)), fixed_elements(node.output), strict=True)
        cut_evenly = all(after and before % after == 0 for before, after in pairs)
        return "" if cut_evenly else "its target shape has fixed lengths"

    def _along_axis(self, node: Node) -> str:
        shape = self.large.shapes.get(node.input(0)) or self.large.shapes[node.output]
        normalizes = node.op.endswith("Softmax")
        flattens = normalizes and self.large.opsets[""] < 13
        default = 1 if flattens else -1 if normalizes or node.op == "TopK" else 0
        axis = node.attributes.get("axis", default) % len(shape)
        axes = set(range(axis, len(shape))) if flattens else {axis}
        operands = node.reads if node.op == "Concat" else node.reads[:1]
        if not any(axes & self.growing(name) for name in operands):
            return ""
        if self.of_batch:
            return "it combines the frames of a batch"
        joins = node.op == "Concat" and all(axis in self.growing(name) for name in operands)
        return "" if normalizes or joins else "it counts positions along an axis that would change"

    def _window(self, node: Node) -> str:
        growing = self.growing(node.input(0))
        if node.op == "Conv" and 1 in growing:
            return "its weights are for a fixed number of channels"
        before, after = (self.small.shapes[name] for name in (node.input(0), node.output))
        given = node.attributes
        padded = any(given.get("pads", ())) or "SAME" in given.get("auto_pad", "")
        covers = any(after[axis] == 1 < before[axis] for axis in growing if axis > 1)
        return "its window is the size of the whole map" if covers and not padded else ""

    def _slice(self, node: Node) -> str:
        """It may only take every n-th element of a growing axis, from one end to the other."""
        for source in (self.small, self.large):
            twin, shape = source.producers[node.output], source.shapes[node.input(0)]
            starts, ends, axes, steps = (
                source.constants.get(twin.input(at), twin.attributes.get(name, ()))
                for at, name in enumerate(("starts", "ends", "axes", "steps"), 1)
            )
            for at, (start, end) in enumerate(zip(starts, ends, strict=True)):
                axis = (axes[at] if len(axes) else at) % len(shape)
                step = steps[at] if len(steps) else 1
                whole = 0 <= start < step and end >= shape[axis]
                skips_frames = self.of_batch and step != 1
                if axis in self.growing(node.input(0)) and (skips_frames or not whole):
                    return "it has fixed bounds on an axis that would change"
        return ""
