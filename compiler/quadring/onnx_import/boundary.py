"""Decides which nodes the dies run, and which the host runs before and after them."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from quadring.errors import QuadringError
from quadring.kernels.protocol import Match
from quadring.kernels.registry import find_kernels
from quadring.onnx_import.graph import FeatureMap, FloatGraph, Grid, Part, Result
from quadring.onnx_import.limits import MAX_CHANNELS, MAX_SIDE
from quadring.onnx_import.macs import HOST_SHARE_OF_MACS, macs_of
from quadring.onnx_import.operators.qdq import read_grid
from quadring.onnx_import.source import FLOAT_TYPES, WEIGHTED, Node, Shape, SourceGraph
from quadring.onnx_import.translation import Translation, Unsupported, check_size, require
from quadring.onnx_import.views import View

_REARRANGING = ("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
_MOVING = (*_REARRANGING, "Concat", "Split", "Slice", "Gather", "Identity")


@dataclass(frozen=True)
class Obstacle:
    """A node that the dies cannot run, and why."""

    node: Node
    reason: str
    in_kernel: bool = False  # it has a kernel's outline, but not its arithmetic or its sizes


@dataclass(frozen=True)
class Placement:
    """`before` computes `entry` from the model's input; `after` finishes the graph's results."""

    before: dict[Node, Obstacle]  # with what keeps each on the host
    entry: str
    graph: FloatGraph
    after: dict[Node, Obstacle]
    views: dict[str, View]  # of each ONNX value that the dies compute


class Refusal(QuadringError):
    """The work cannot be divided. The dies came nearest when they began at node `start`."""

    def __init__(
        self,
        message: str,
        start: int = 0,
        obstacle: Obstacle | None = None,
        layers_follow: bool = False,
    ) -> None:
        super().__init__(message)
        self.start, self.layers_follow = start, layers_follow
        self.obstacle = obstacle  # None if the input is at fault


class _Blocked(Exception):
    """With this entry, an obstacle keeps the dies from doing their share."""

    def __init__(self, obstacle: Obstacle, layers_follow: bool) -> None:
        self.obstacle = obstacle
        self.layers_follow = layers_follow


def divide_work(source: SourceGraph, host_ops: bool = True) -> Placement:
    """Enters the dies at the earliest value from which they can run every layer.

    Without `host_ops`, the dies also take what the host would run more cheaply.
    """
    failures: dict[_Blocked, int] = {}
    for start, entry in _entries(source):
        try:
            return _place_from(source, start, entry, [each.obstacle for each in failures], host_ops)
        except _Blocked as blocked:
            failures[blocked] = start
    if not failures:
        raise Refusal(
            f"input {source.input} of shape {list(source.shapes[source.input])} never becomes a "
            "float tensor [1, C, H, W] or [1, C] within the hardware's limits: "
            f"C up to {MAX_CHANNELS}, H and W up to {MAX_SIDE}."
        )
    worst = max(failures, key=lambda each: (each.layers_follow, each.obstacle.node.position))
    others = "layers after it can" if worst.layers_follow else "nothing else is left to run there"
    node, reason = worst.obstacle.node, worst.obstacle.reason
    message = f"{node} cannot run on the accelerator ({reason}), and {others}."
    raise Refusal(message, failures[worst], worst.obstacle, worst.layers_follow)


def _entries(source: SourceGraph) -> Iterator[tuple[int, str]]:
    """Values that every path from the input passes before any weights, with the next node."""
    last_read = {name: at for at, node in enumerate(source.nodes) for name in node.reads}
    last_read.update(dict.fromkeys(source.outputs, len(source.nodes)))
    live = [source.input]
    for at, node in enumerate(source.nodes):
        if len(live) == 1 and source.types.get(live[0]) in FLOAT_TYPES:
            with suppress(Unsupported):
                _entry_view(source, live[0])
                yield at, live[0]
        if node.op in WEIGHTED:
            return
        live = [name for name in (*live, *node.outputs) if last_read.get(name, -1) > at]


def _entry_view(source: SourceGraph, entry: str) -> View:
    shape = source.shapes.get(entry, ())
    if _holds_tokens(source, shape):
        _, tokens, channels = shape
        check_size(channels, (tokens, 1))
        column = View.of(
            Part.whole(FeatureMap(entry, channels, tokens, 1, _grid_before(source, entry)))
        )
        return View(column.parts, shape, column.places()[..., 0].swapaxes(1, 2))
    is_sequence = len(shape) == 3 and (*shape, 1) in source.shapes.values()  # see lines.py
    if not (len(shape) in (2, 4) or is_sequence) or shape[0] != 1:
        raise Unsupported("the dies take one NCHW frame, one sequence or one row")
    channels, height, width = (*shape[1:], 1, 1)[:3]
    check_size(channels, (height, width))
    entry_map = FeatureMap(entry, channels, height, width, _grid_before(source, entry))
    return View((Part.whole(entry_map),), shape)


def _holds_tokens(source: SourceGraph, shape: Shape) -> bool:
    """It is `[1, tokens, channels]`, and the first layer multiplies rows of tokens or of heads."""
    first = next((node for node in source.nodes if node.op in WEIGHTED), None)
    if len(shape) != 3 or shape[0] != 1 or first is None or first.op.startswith("Conv"):
        return False
    rows = source.shapes.get(first.input(0))
    return rows is not None and shape[-1] % rows[-1] == 0


def _grid_before(source: SourceGraph, name: str) -> Grid | None:
    """The grid of a value that the host dequantises and then at most rearranges."""
    node = source.producers.get(name)
    if node and node.op in _REARRANGING:
        return _grid_before(source, node.input(0))
    with suppress(Unsupported):
        return read_grid(source, node) if node and node.op == "DequantizeLinear" else None
    return None


def translate(
    translation: Translation,
    nodes: Sequence[Node],
    kernels: Mapping[Node, Match],
    host: dict[Node, Obstacle],
) -> Iterator[tuple[Node, ...]]:
    """Yields each node, or each kernel's nodes, once it is translated or has joined `host`."""
    source = translation.source
    tables = {match.output for match in kernels.values() if match.ends_graph}
    for node in nodes:
        if match := kernels.get(node):
            if node is match.nodes[-1]:
                _place_kernel(translation, match, host)
                yield match.nodes
            continue
        if not _follows_host(source, node, host):
            try:
                require(tables.isdisjoint(node.reads), "only the host reads a table of detections")
                _check_operands(source, node)
                translation.add(node)
            except Unsupported as error:
                host[node] = Obstacle(error.culprit or node, str(error))
        yield (node,)


def _place_from(
    source: SourceGraph, start: int, entry: str, met: Sequence[Obstacle], host_ops: bool
) -> Placement:
    """`met` has what blocked the earlier entries."""
    view = _entry_view(source, entry)
    entry_map = view.parts[0].map
    translation = Translation(source, entry, view, host_ops)
    nodes, kernels = source.nodes[start:], find_kernels(source)
    tables = {match.output for match in kernels.values() if match.ends_graph}
    host: dict[Node, Obstacle] = {}
    deque(translate(translation, nodes, kernels, host), maxlen=0)
    _check_share(source, host)

    # The dies hand over real values in whole channels; whatever makes anything else follows.
    # But no layer may follow, so the host picks its tokens from their map.
    any_order = tables | _made_as_tokens(translation, nodes) | {entry}
    while awkward := [
        name
        for name in _handed_over(source, nodes, entry, host)
        if (name not in any_order and translation.sampled(name).order is not None)
        or source.types.get(name) not in FLOAT_TYPES
    ]:
        for producer in (source.producers[name] for name in awkward):
            obstacle = Obstacle(producer, "the dies can return only whole channels of real values")
            together = kernels[producer].nodes if producer in kernels else (producer,)
            host.update(dict.fromkeys(together, obstacle))
        for node in nodes:
            _follows_host(source, node, host)
    _blame_first_causes(source, nodes, host)
    _check_share(source, host)
    if len(host) == len(nodes):
        raise _Blocked(host[nodes[0]], layers_follow=False)

    results = tuple(
        _result(translation, name, is_table=name in tables)
        for name in _handed_over(source, nodes, entry, host)
    )
    graph = FloatGraph(entry_map, tuple(translation.operations), results)
    after = {node: host[node] for node in nodes if node in host}
    made = {entry, *(name for node in nodes if node not in host for name in node.outputs)}
    kept = {name: each for name, each in translation.views.items() if name in made} | {entry: view}
    before = _before_dies(source.nodes[:start], met)
    return Placement(before, entry, graph.without_dead_operations(), after, kept)


def _made_as_tokens(translation: Translation, nodes: Sequence[Node]) -> set[str]:
    """The values that have not been whole channels since a layer made them."""
    found: set[str] = set()
    for node in nodes:
        if node.op in WEIGHTED or not found.isdisjoint(node.reads):
            views = {name: translation.views.get(name) for name in node.outputs}
            found.update(name for name, view in views.items() if view and view.order is not None)
    return found


def _result(translation: Translation, name: str, is_table: bool) -> Result:
    view = translation.stored(name) if is_table else translation.sampled(name)
    if is_table or view.order is None:
        return Result(name, view.shape, view.parts, channels_last=is_table)
    return Result(f"{name}:map", View.of(*view.parts).shape, view.parts, holds=name)


def _before_dies(nodes: Sequence[Node], met: Sequence[Obstacle]) -> dict[Node, Obstacle]:
    if not nodes:
        return {}
    unfit = Obstacle(nodes[-1], "the dies start from a float tensor [1, C, H, W] or [1, C]")
    return dict.fromkeys(nodes, next((each for each in reversed(met) if each.node in nodes), unfit))


def _place_kernel(translation: Translation, match: Match, host: dict[Node, Obstacle]) -> None:
    """A kernel's nodes stay together, on the dies or on the host, unless they may run singly."""
    source = translation.source
    producers = (source.producers.get(name) for node in match.nodes for name in node.reads)
    obstacle = next((host[producer] for producer in producers if producer in host), None)
    if obstacle is None:
        try:
            translation.views[match.output] = match.translate(translation)
            return
        except Unsupported as error:
            blamed = match.blamed or match.nodes[0]
            reason = f"it does not fit the {match.title} kernel: {error}"
            obstacle = Obstacle(blamed, reason, in_kernel=True)
        if match.may_run_singly:
            deque(translate(translation, match.nodes, {}, host), maxlen=0)
            host.update({node: obstacle for node in match.nodes if node in host})
            return
    host.update(dict.fromkeys(match.nodes, obstacle))


def _check_operands(source: SourceGraph, node: Node) -> None:
    """Integer values on the dies are quantised codes, which can only be moved or dequantised."""
    variables = source.variables(node)
    if not variables:
        raise Unsupported("it does not read the input")
    numbers = [name for name in variables if node.op != "Where" or name != node.input(0)]
    real = all(source.types.get(name) in FLOAT_TYPES for name in numbers)
    if not real and node.op not in (*_MOVING, "DequantizeLinear", "MaxPool"):
        raise Unsupported("it computes on integers; quantise the model in QDQ form")


def _follows_host(source: SourceGraph, node: Node, host: dict[Node, Obstacle]) -> bool:
    """Moves the node to the host if it reads what the host computes."""
    for name in source.variables(node):
        producer = source.producers.get(name)
        if producer is not None and producer in host:
            host.setdefault(node, host[producer])
    return node in host


def _blame_first_causes(
    source: SourceGraph, nodes: tuple[Node, ...], host: dict[Node, Obstacle]
) -> None:
    """A rearrangement is undone from its end, but it is the first step that users should cut."""
    for node in nodes:
        producers = (source.producers.get(name) for name in source.variables(node))
        earlier = next((producer for producer in producers if producer in host), None)
        if earlier and node.op in _MOVING and host[node].node is node:
            host[node] = host[earlier]


def _handed_over(
    source: SourceGraph, nodes: tuple[Node, ...], entry: str, host: dict[Node, Obstacle]
) -> list[str]:
    on_dies = {entry, *(name for node in nodes if node not in host for name in node.outputs)}
    read = [name for node in nodes if node in host for name in node.reads]
    return [name for name in dict.fromkeys((*source.outputs, *read)) if name in on_dies]


def _check_share(source: SourceGraph, host: dict[Node, Obstacle]) -> None:
    stranded = [node for node in host if host[node].node is not node]
    if layers := too_much_for_host(source, stranded):
        raise _Blocked(host[layers[0]], layers_follow=True)


def too_much_for_host(source: SourceGraph, nodes: Iterable[Node]) -> list[Node]:
    """The layers among these nodes, if they have more than the host's share of the MACs."""
    layers = {node: macs for node in nodes if (macs := _weighted_macs(source, node))}
    total = sum(filter(math.isfinite, (_weighted_macs(source, node) for node in source.nodes)))
    return list(layers) if sum(layers.values()) > HOST_SHARE_OF_MACS * total else []


def _weighted_macs(source: SourceGraph, node: Node) -> float:
    """Multiplications by constant weights; infinite where a size is unknown."""
    if node.op not in WEIGHTED or node.input(1) not in source.constants:
        return 0
    macs = macs_of(source, node, source.shapes)
    return math.inf if macs is None else macs
