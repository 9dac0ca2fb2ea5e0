"""The state that operator translators share, and their registry."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from quadring.onnx_import.curve import IDENTITY, Curve
from quadring.onnx_import.dense import (
    is_affordable,
    listing_weights,
    spreading_weights,
    spreading_window,
)
from quadring.onnx_import.graph import (
    AnyOperation,
    FeatureMap,
    FloatOperation,
    Grid,
    Kind,
    Part,
    Parts,
    Window,
)
from quadring.onnx_import.limits import MAX_CHANNELS, MAX_SIDE
from quadring.onnx_import.macs import HOST_SHARE_OF_MACS, macs_of
from quadring.onnx_import.sampling import read_patches, read_sampling, shifting_steps
from quadring.onnx_import.source import WEIGHTED, Node, SourceGraph
from quadring.onnx_import.views import View, covering_parts

NO_SUCH_OPERATOR = "the hardware has no such operator"
_BETTER_ON_HOST = "it would cost the dies many passes, and lies where the host can run it"


class Unsupported(Exception):
    """The dies cannot run a node. The message says why, as a clause."""

    def __init__(self, reason: str, culprit: Node | None = None) -> None:
        super().__init__(reason)
        self.culprit = culprit  # if an earlier node is the real cause


Translate = Callable[["Translation", Node], View | Sequence[View]]


@dataclass(frozen=True)
class Translator:
    """How one ONNX operator becomes operations and views."""

    translate: Translate
    attributes: frozenset[str]  # those that it honours; a node with any other is refused
    summary: str  # for the table of operators
    elementwise: bool


TRANSLATORS: dict[str, Translator] = {}
REFUSALS: dict[str, str] = {}  # for operators where there is more to say than that the dies lack it


def translates(
    operators: str, summary: str, attributes: str = "", *, elementwise: bool = False
) -> Callable[[Translate], Translate]:
    """Registers a translator. `operators` and `attributes` are names with spaces between."""

    def register(translate: Translate) -> Translate:
        translator = Translator(translate, frozenset(attributes.split()), summary, elementwise)
        TRANSLATORS.update(dict.fromkeys(operators.split(), translator))
        return translate

    return register


def require(condition: object, reason: str) -> None:
    """Raises `Unsupported` with `reason`, which is a clause, unless `condition` holds.

    Example:
        ```python
        size = 5
        require(size % 2 == 1, "its size is even")
        ```
    """
    if not condition:
        raise Unsupported(reason)


def check_size(channels: int, size: tuple[int, int]) -> None:
    require(min(channels, *size) > 0, "its output is empty")
    require(max(size) <= MAX_SIDE, f"a feature map has at most {MAX_SIDE} rows and columns")
    require(channels <= MAX_CHANNELS, f"a feature map has at most {MAX_CHANNELS} channels")


class Translation:
    """The views and operations made so far, starting from the view of the dies' input."""

    def __init__(self, source: SourceGraph, entry: str, view: View, host_ops: bool = True) -> None:
        self.source = source
        self._host_ops = host_ops
        self.views = {entry: view}
        self.operations: list[AnyOperation] = []
        self.drawn: dict[FeatureMap, tuple[np.ndarray, Parts]] = {}  # a constant, plus these parts
        self._stored: dict[tuple[Part, Curve, Grid | None], FeatureMap] = {}

    def add(self, node: Node) -> None:
        """Gives the node's outputs their views, or raises `Unsupported`."""
        translator = TRANSLATORS.get(node.op)
        if translator is None:
            raise Unsupported(REFUSALS.get(node.op, NO_SUCH_OPERATOR))
        for attribute in node.attributes:
            require(attribute in translator.attributes, f"attribute {attribute} is not supported")
        made = translator.translate(self, node)
        views = [made] if isinstance(made, View) else made
        for name in node.proto.output[len(views) :]:
            used = self.source.consumers.get(name) or name in self.source.outputs
            require(not used, f"the dies do not compute its output {name}")
        for view in views:
            check_size(view.channels, view.size)
        for name, view in zip(node.proto.output, views, strict=False):
            # Constants may have been folded from the inferred shape, so the two must agree.
            stated = self.source.shapes.get(name, view.shape)
            require(view.shape == stated, f"its output may be {list(stated)} or {list(view.shape)}")
        for name, view in zip(node.proto.output, views, strict=False):
            self.views[name] = view
            # Later curves start from a value that is stored anyway, so that its own can fuse.
            if name and not self._stays_elementwise(name):
                self.stored(name)

    def require_between_layers(self, node: Node) -> None:
        """For an operator that costs the dies many passes. At either end, the host runs it."""
        source = self.source
        at = source.nodes.index(node)
        earlier, later = source.nodes[:at], source.nodes[at + 1 :]
        made = {source.input, *(name for each in earlier for name in each.outputs)}
        bypassed = not made.isdisjoint((*source.outputs, *(x for y in later for x in y.reads)))
        needs = source.leading_to(name for x in later if x.op in WEIGHTED for name in x.reads)
        is_first = not (bypassed or any(each.op in WEIGHTED for each in earlier))
        require(not self._host_ops or (node in needs and not is_first), _BETTER_ON_HOST)

    def require_before_much_work(self, node: Node) -> None:
        """As `require_between_layers`, but the host also takes it with a few MACs after it."""
        self.require_between_layers(node)
        require(not self._host_ops or self.precedes_much_work(node), _BETTER_ON_HOST)

    def precedes_much_work(self, node: Node) -> bool:
        later = sum(self._macs[each] for each in self.source.following(node))
        return later > HOST_SHARE_OF_MACS * sum(self._macs.values())

    @cached_property
    def _macs(self) -> dict[Node, int]:
        source = self.source
        return {node: macs_of(source, node, source.shapes) or 0 for node in source.nodes}

    def _stays_elementwise(self, name: str) -> bool:
        translators = [TRANSLATORS.get(node.op) for node in self.source.consumers[name]]
        return name not in self.source.outputs and all(t and t.elementwise for t in translators)

    def view(self, name: str) -> View:
        require(name in self.views, f"it needs {name} to be a feature map, not a constant")
        return self.views[name]

    def stored(self, name: str) -> View:
        """The value's view with no curve left to apply."""
        view = self.view(name)
        if view.curve is not IDENTITY or view.grid:
            view = self.views[name] = self.store(self.source.producers[name], view)
        return view

    def store(self, node: Node, view: View) -> View:
        """Applies the view's curve and grid map by map, so that each can fuse with its producer."""
        covers = covering_parts(view.parts)
        parts = []
        for part in view.parts:
            if view.curve is IDENTITY and view.grid in (None, part.map.grid):
                parts.append(part)
                continue
            cover = covers[part.map]
            key = cover, view.curve, view.grid
            if key not in self._stored:
                self._stored[key] = self.emit(
                    node, Kind.SUM, (cover,), grid=view.grid, activation=view.curve
                ).map
            parts.append(replace(part, map=self._stored[key], first=part.first - cover.first))
        return View(tuple(parts), view.shape, view.order)

    def sampled(self, name: str) -> View:
        """As `stored`, but a regular grid of pixels, or just one, becomes a map of its own."""
        view = self.stored(name)
        if view.order is not None and self._made_on_dies(name):
            view = self.views[name] = self.sample(self.source.producers[name], view)
        return view

    def sample(self, node: Node, view: View) -> View:
        if sampling := read_sampling(view):
            return View.of(self._pick(node, *sampling, size=(view.shape[2], view.shape[3])))
        if view.order is None or view.size == (1, 1):
            return view
        if len(view.shape) > 1 and (patches := read_patches(view)):
            merged = View.of(self._pick(node, *patches[0], size=patches[1]))
            return merged.rearranged(merged.places().transpose(0, 2, 3, 1).reshape(view.shape))
        channels, pixels = np.divmod(view.order, math.prod(view.size))
        if np.any(pixels != pixels.flat[0]):
            return view
        pixel = self.shifted(node, view.parts, divmod(int(pixels.flat[0]), view.size[1]), (1, 1))
        return View.of(pixel).rearranged(np.asarray(channels))

    def shifted(
        self,
        node: Node,
        parts: Parts,
        offset: tuple[int, int],
        size: tuple[int, int],
        residual: Parts = (),
    ) -> Part:
        """The map of this size that starts at that row and column, with zeros beyond the edges.

        Depthwise layers move it, since they let each channel keep a scale of its own.
        """
        channels = sum(part.channels for part in parts)
        for window, (down, across) in shifting_steps(offset):
            weights = np.zeros((channels, 1, *window.kernel))
            weights[:, :, -1, -1] = 1
            added = () if down or across else residual
            moved = self.emit(
                node,
                Kind.DEPTHWISE,
                parts,
                size=(size[0] + down, size[1] + across),
                role="shifted",
                window=window,
                weights=weights,
                bias=np.zeros(channels),
                residual=added,
                selects=not added and all(part.map.grid for part in parts),
                density=0,
            )
            parts = (moved,)
        return parts[0]

    def feature_map(self, name: str) -> View:
        """The stored view of a value that must be `[1, channels, height, width]`."""
        view = self.sampled(name)
        if not view.is_feature_map and self._made_on_dies(name):
            view = self.views[name] = self.gather(self.source.producers[name], view)
        if view.is_feature_map:
            return view
        culprit = None
        while (
            name in self.views and not self.views[name].is_feature_map and self._made_on_dies(name)
        ):
            culprit = self.source.producers[name]
            name = self.source.variables(culprit)[0]
        if culprit is None:
            raise Unsupported(f"its input has shape {list(view.shape)}, not [1, C, H, W]")
        raise Unsupported(
            "the dies move whole channels only, or regular grids of their pixels", culprit
        )

    def gather(self, node: Node, view: View) -> View:
        """The view as a feature map, if its pixels lie on a regular grid or are few."""
        view = self.sample(node, view)
        return (
            view if view.is_feature_map or not self._may_spread(view) else self._spread(node, view)
        )

    def _may_spread(self, view: View) -> bool:
        """Before the first layer, the host rearranges at no cost to the dies."""
        layers = (each for each in self.operations if isinstance(each, FloatOperation))
        if not any(each.weights is not None and each.density for each in layers):
            return False
        if len(view.shape) != 4 or view.shape[0] != 1:
            return False
        _, channels, height, width = view.shape
        listed = view.channels if view.size == (1, 1) else math.prod(view.shape)
        return is_affordable(channels, listed, spreading_window((height, width))) and (
            view.size == (1, 1) or is_affordable(listed, view.channels, Window(view.size))
        )

    def _spread(self, node: Node, view: View) -> View:
        if view.size != (1, 1):
            weights = listing_weights(view)
            pixel = self._pick(node, view.parts, weights, Window(view.size), (1, 1), "listed")
            view = View((pixel,), view.shape)
        size = view.shape[2], view.shape[3]
        weights = spreading_weights(view)
        return View.of(self._pick(node, view.parts, weights, spreading_window(size), size))

    def _pick(
        self,
        node: Node,
        inputs: Parts,
        weights: np.ndarray,
        window: Window,
        size: tuple[int, int],
        role: str = "",
    ) -> Part:
        """A convolution in which each output is one of the inputs."""
        fields = {"weights": weights, "bias": np.zeros(len(weights)), "selects": True, "density": 0}
        return self.emit(
            node, Kind.CONV, inputs, size=size, grid=None, role=role, window=window, **fields
        )

    def in_either_layout(self, name: str) -> tuple[View, list[int]]:
        """The feature map behind an NCHW or NHWC value, and its axis for each of the value's."""
        view = self.stored(name)
        if len(view.shape) == 4 and not view.is_feature_map:
            planar = view.transposed((0, 3, 1, 2))
            if planar.is_feature_map:
                return planar, [0, 2, 3, 1]
        return self.feature_map(name), [0, 1, 2, 3]

    def _made_on_dies(self, name: str) -> bool:
        return name != next(iter(self.views))

    def constant(self, name: str) -> np.ndarray:
        """The array of a value that must be constant."""
        require(name in self.source.constants, f"it needs {name} to be a constant")
        return self.source.constants[name]

    def argument(self, node: Node, index: int, attribute: str, default: Any = None) -> Any:
        """A parameter that older opsets give as an attribute, and newer ones as an input."""
        if node.input(index):
            return self.constant(node.input(index)).tolist()
        return node.attributes.get(attribute, default)

    def emit(
        self,
        node: Node,
        kind: Kind,
        inputs: Parts,
        *,
        size: tuple[int, int] | None = None,
        grid: Grid | None = None,
        role: str = "",
        **fields: Any,
    ) -> Part:
        """Appends an operation, and returns its output.

        Args:
            node: The ONNX node that it is part of.
            kind: How it combines its inputs.
            inputs: The parts of stored maps that it reads.
            size: The output's rows and columns, if they are not the input's.
            grid: The output's scale and zero point, if the file fixes them.
            role: A name for a map that is only a step towards the node's output.
            **fields: Such as `weights`, `bias`, `activation`, `window`, or `other` for a product.
        """
        dense = kind is Kind.CONV
        channels = len(fields["weights"]) if dense else sum(part.channels for part in inputs)
        size = size or inputs[0].size
        check_size(channels, size)
        output = FeatureMap(f"{node.output}:{role}" if role else node.output, channels, *size, grid)
        self.operations.append(FloatOperation(node, kind, inputs, output, **fields))
        return Part.whole(output)
