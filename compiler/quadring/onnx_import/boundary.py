"""Decides which nodes the dies run, and which the host runs before and after them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from quadring.errors import QuadringError
from quadring.kernels.protocol import Match
from quadring.kernels.registry import find_kernels
from quadring.onnx_import.graph import FeatureMap, FloatGraph, Grid, Part, Result
from quadring.onnx_import.operators.qdq import read_grid
from quadring.onnx_import.source import FLOAT_TYPES, Node, SourceGraph
from quadring.onnx_import.translation import (
    MAX_CHANNELS,
    MAX_SIDE,
    Translation,
    Unsupported,
    check_size,
    require,
)
from quadring.onnx_import.views import View

# A detector's decoding may hold a token convolution, such as the expectation over box bins.
HOST_SHARE_OF_MACS = 0.01

_WEIGHTED = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_REARRANGING = ("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
_MOVING = (*_REARRANGING, "Concat", "Split", "Slice", "Gather", "Identity")


@dataclass(frozen=True)
class Obstacle:
    """A node that the dies cannot run, and why."""

    node: Node
    reason: str


@dataclass(frozen=True)
class Placement:
    """`before` computes `entry` from the model's input; `after` finishes the graph's results."""

    before: tuple[Node, ...]
    entry: str
    graph: FloatGraph
    after: dict[Node, Obstacle]  # with what keeps each on the host
    views: dict[str, View]  # of each ONNX value that the dies compute


class Refusal(QuadringError):
    """The model cannot be placed. `host` has the nodes from `start` on that the dies cannot run."""

    def __init__(self, message: str, start: int, host: dict[Node, Obstacle]) -> None:
        super().__init__(message)
        self.start = start
        self.host = host


class _Blocked(Exception):
    """With this entry, an obstacle keeps the dies from doing their share."""

    def __init__(self, host: dict[Node, Obstacle], node: Node, layers_follow: bool) -> None:
        self.host = host
        self.obstacle = host[node]
        self.layers_follow = layers_follow


def divide_work(source: SourceGraph, host_ops: bool) -> Placement:
    """Enters the dies at the earliest value from which they can run every layer."""
    failures = {}
    for start, entry in _entries(source):
        try:
            placement = _place_from(source, start, entry)
        except _Blocked as blocked:
            failures[blocked] = start
            continue
        if not host_ops:
            _refuse_host_nodes(source, placement)
        return placement
    if not failures:
        raise QuadringError(
            f"input {source.input} of shape {list(source.shapes[source.input])} never becomes a "
            "float tensor [1, C, H, W] or [1, C] within the hardware's limits: "
            f"C up to {MAX_CHANNELS}, H and W up to {MAX_SIDE}. "
            "Give another --input-shape, or see docs/operators.md."
        )
    worst = max(failures, key=lambda each: (each.layers_follow, each.obstacle.node.position))
    others = "layers after it can" if worst.layers_follow else "nothing else is left to run there"
    raise Refusal(_refusal(source, worst.obstacle, others), failures[worst], worst.host)


def _entries(source: SourceGraph) -> Iterator[tuple[int, str]]:
    """Values that every path from the input passes before any weights, with the next node."""
    last_read = {name: at for at, node in enumerate(source.nodes) for name in node.reads}
    last_read.update(dict.fromkeys(source.outputs, len(source.nodes)))
    live = [source.input]
    for at, node in enumerate(source.nodes):
        if len(live) == 1 and source.types.get(live[0]) in FLOAT_TYPES:
            with suppress(Unsupported):
                _entry_map(source, live[0])
                yield at, live[0]
        if node.op in _WEIGHTED:
            return
        live = [name for name in (*live, *node.outputs) if last_read.get(name, -1) > at]


def _entry_map(source: SourceGraph, entry: str) -> FeatureMap:
    shape = source.shapes.get(entry, ())
    if len(shape) not in (2, 4) or shape[0] != 1:
        raise Unsupported("the dies take one NCHW frame, or one row")
    channels, height, width = (*shape[1:], 1, 1)[:3]
    check_size(channels, (height, width))
    return FeatureMap(entry, channels, height, width, _grid_before(source, entry))


def _grid_before(source: SourceGraph, name: str) -> Grid | None:
    """The grid of a value that the host dequantises and then at most rearranges."""
    node = source.producers.get(name)
    if node and node.op in _REARRANGING:
        return _grid_before(source, node.input(0))
    with suppress(Unsupported):
        return read_grid(source, node) if node and node.op == "DequantizeLinear" else None
    return None


def _place_from(source: SourceGraph, start: int, entry: str) -> Placement:
    entry_map = _entry_map(source, entry)
    translation = Translation(source, entry, View((Part.whole(entry_map),), source.shapes[entry]))
    nodes = source.nodes[start:]
    host: dict[Node, Obstacle] = {}
    kernels = find_kernels(source)
    tables = {match.output for match in kernels.values() if match.ends_graph}
    for node in nodes:
        if match := kernels.get(node):
            if node is match.nodes[-1]:
                _place_kernel(translation, match, host)
        elif not _follows_host(source, node, host):
            try:
                require(tables.isdisjoint(node.reads), "only the host reads a table of detections")
                _check_operands(source, node)
                translation.add(node)
            except Unsupported as error:
                host[node] = Obstacle(error.culprit or node, str(error))
    _check_share(source, host)

    # The dies hand over real values in whole channels; whatever makes anything else follows.
    while awkward := [
        name
        for name in _handed_over(source, nodes, entry, host)
        if (name not in tables and translation.sampled(name).order is not None)
        or source.types.get(name) not in FLOAT_TYPES
    ]:
        for producer in (source.producers[name] for name in awkward):
            obstacle = Obstacle(producer, "the dies return whole channels of real values")
            together = kernels[producer].nodes if producer in kernels else (producer,)
            host.update(dict.fromkeys(together, obstacle))
        for node in nodes:
            _follows_host(source, node, host)
    _blame_first_causes(source, nodes, host)
    _check_share(source, host)
    if len(host) == len(nodes):
        raise _Blocked(host, nodes[0], layers_follow=False)

    views = {name: translation.stored(name) for name in _handed_over(source, nodes, entry, host)}
    results = tuple(
        Result(name, view.shape, view.parts, channels_last=name in tables)
        for name, view in views.items()
    )
    graph = FloatGraph(entry_map, tuple(translation.operations), results)
    after = {node: host[node] for node in nodes if node in host}
    made = {entry, *(name for node in nodes if node not in host for name in node.outputs)}
    kept = {name: view for name, view in translation.views.items() if name in made}
    return Placement(source.nodes[:start], entry, graph.without_dead_operations(), after, kept)


def _place_kernel(translation: Translation, match: Match, host: dict[Node, Obstacle]) -> None:
    """A kernel's nodes stay together, on the dies or on the host."""
    source = translation.source
    producers = (source.producers.get(name) for node in match.nodes for name in node.reads)
    obstacle = next((host[producer] for producer in producers if producer in host), None)
    if obstacle is None:
        try:
            translation.views[match.output] = match.translate(translation)
            return
        except Unsupported as error:
            blamed = match.blamed or match.nodes[0]
            obstacle = Obstacle(blamed, f"it does not fit the {match.title} kernel: {error}")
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
    stranded = [node for node in host if host[node].node is not node and macs_of(source, node)]
    total = sum(macs_of(source, node) for node in source.nodes if node.output in source.shapes)
    if sum(macs_of(source, node) for node in stranded) > HOST_SHARE_OF_MACS * total:
        raise _Blocked(host, stranded[0], layers_follow=True)


def macs_of(source: SourceGraph, node: Node) -> float:
    """Multiplications by constant weights; infinite where the output's size is unknown."""
    weights = source.constants.get(node.input(1))
    if node.op not in _WEIGHTED or weights is None:
        return 0
    shape = source.shapes.get(node.output)
    if not shape:
        return math.inf
    if node.op == "ConvTranspose":
        return math.prod(source.shapes.get(node.input(0), shape)) * weights[0].size
    return math.prod(shape) * weights.size / max(1, shape[1 if node.op == "Conv" else -1])


def _refuse_host_nodes(source: SourceGraph, placement: Placement) -> None:
    nodes = (*placement.before, *placement.after)
    if not nodes:
        return
    listed = ", ".join(f"{node.name} ({node.proto.op_type})" for node in nodes[:12])
    listed += f" and {len(nodes) - 12} more" if len(nodes) > 12 else ""
    if placement.before:
        remedy = f"export the model so that its input is {placement.entry}"
    else:
        remedy = "cut the graph with --outputs " + ",".join(r.name for r in placement.graph.results)
    raise QuadringError(
        f"--no-host-ops is set, and these nodes cannot run on the accelerator: {listed}.\n"
        f"Allow host operators, or {remedy}."
    )


def _refusal(source: SourceGraph, obstacle: Obstacle, others: str) -> str:
    computed = [name for name in source.variables(obstacle.node) if name in source.producers]
    cut = f"Cut the graph with --outputs {','.join(computed)}, or see" if computed else "See"
    return (
        f"{obstacle.node} cannot run on the accelerator ({obstacle.reason}), and {others}.\n"
        f"{cut} docs/operators.md."
    )
