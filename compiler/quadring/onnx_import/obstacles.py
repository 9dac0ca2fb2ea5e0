"""Finds everything that keeps a refused model off the dies, and what would help."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import onnx

from quadring.errors import QuadringError
from quadring.kernels.registry import all_kernels, find_kernels
from quadring.onnx_import.boundary import (
    Obstacle,
    Placement,
    Refusal,
    divide_work,
    too_much_for_host,
    translate,
)
from quadring.onnx_import.graph import FeatureMap, Part
from quadring.onnx_import.macs import multiplies
from quadring.onnx_import.source import FLOAT_TYPES, Node, Shape, SourceGraph, values_read
from quadring.onnx_import.translation import TRANSLATORS, Translation
from quadring.onnx_import.views import View

_MOST_NAMED = 12


@dataclass(frozen=True)
class Survey:
    """Where each node could run, if the others did not stand in its way."""

    blocking: dict[Node, Obstacle]  # layers follow these
    on_host: dict[Node, Obstacle | None]  # before or after every layer
    untried: set[Node]  # they read a value of unknown shape, or no real numbers


class Refused(QuadringError):
    """A `Refusal` with its remedy, and with every other obstacle."""

    def __init__(self, source: SourceGraph, refusal: Refusal, in_file: Collection[str]) -> None:
        self.refusal, self.survey = refusal, _survey(source, refusal)
        lines, others = [str(refusal)], len(self.survey.blocking) - bool(refusal.obstacle)
        if others > 0:
            lines.append(f"`quadring inspect` lists every obstacle: there are {others} more.")
        reads = source.variables(refusal.obstacle.node) if refusal.obstacle else []
        if cut := _working_cut(source, reads, in_file):
            lines.append(f"Cut the graph with --outputs {','.join(cut)}, or see docs/operators.md.")
        elif len(source.shapes[source.input]) == 4 and not refusal.obstacle:
            lines.append("Give another --input-shape, or see docs/operators.md.")
        else:
            lines.append("See docs/operators.md.")
        super().__init__("\n".join(lines))


def refuse_host_nodes(source: SourceGraph, placement: Placement, in_file: Collection[str]) -> None:
    nodes = (*placement.before, *placement.after)
    if not nodes:
        return
    listed = ", ".join(f"{node.name} ({node.proto.op_type})" for node in nodes[:_MOST_NAMED])
    if len(nodes) > _MOST_NAMED:
        listed += f" and {len(nodes) - _MOST_NAMED} more"
    remedies = ["Allow host operators"]
    if placement.before:
        remedies.append(f"export the model so that its input is {placement.entry}")
    elif all(result.name in in_file for result in placement.graph.results):
        names = ",".join(result.name for result in placement.graph.results)
        remedies.append(f"cut the graph with --outputs {names}")
    raise QuadringError(
        f"--no-host-ops is set, and these nodes cannot run on the accelerator: {listed}.\n"
        f"{', or '.join(remedies)}."
    )


def _working_cut(source: SourceGraph, names: list[str], in_file: Collection[str]) -> list[str]:
    """The nearest tensors of the file, if the part before them has been seen to divide."""
    cut = []
    for name in names:
        while name in source.producers and name not in in_file:
            name = source.variables(source.producers[name])[0]
        if name in source.producers and name not in cut:
            cut.append(name)
    try:
        divide_work(replace(source, outputs=tuple(cut), nodes=source.leading_to(cut)))
    except Refusal:
        return []
    return cut


def _survey(source: SourceGraph, refusal: Refusal) -> Survey:
    """Goes on past each obstacle, with made-up maps in place of its outputs."""
    before, nodes = source.nodes[: refusal.start], source.nodes[refusal.start :]
    made = {name for node in nodes for name in node.outputs}
    entry = next(name for node in nodes for name in source.variables(node) if name not in made)
    translation = Translation(source, entry, _stand_in(source, entry))
    host: dict[Node, Obstacle] = {}
    found: dict[Node, Obstacle] = {}
    for group in translate(translation, nodes, find_kernels(source), host):
        last = group[-1]
        feeders = {source.producers.get(name) for node in group for name in node.reads}
        if last not in host or any(each in host for each in feeders.difference(group)):
            continue
        found.setdefault(host[last].node, host[last])
        outputs = [name for name in last.outputs if source.consumers[name]]
        if all(source.types.get(each) in FLOAT_TYPES and each in source.shapes for each in outputs):
            translation.views |= {name: _stand_in(source, name) for name in outputs}
            for node in group:
                del host[node]

    blocking = {
        node: obstacle
        for node, obstacle in found.items()
        if too_much_for_host(source, _following(source, node))
    }
    if refusal.obstacle:
        blocking.setdefault(refusal.obstacle.node, refusal.obstacle)
    on_host: dict[Node, Obstacle | None] = dict.fromkeys(before)
    for node in found.keys() - blocking.keys():
        on_host |= dict.fromkeys(_following(source, node))
    on_host |= {node: found[node] for node in found if node not in blocking}
    return Survey(blocking, on_host, host.keys() - found.keys() - on_host.keys())


def _following(source: SourceGraph, first: Node) -> Iterator[Node]:
    values = set(first.outputs)
    for node in source.nodes:
        if not values.isdisjoint(node.reads):
            values.update(node.outputs)
            yield node


def _stand_in(source: SourceGraph, name: str) -> View:
    """A map in the layout that its readers most likely want: tokens have their channels last."""
    shape: Shape = source.shapes[name]
    readers = {node.op for node in source.consumers[name]}
    channels_last = "MatMul" in readers or (len(shape) == 3 and "Conv" not in readers)
    if len(shape) < 2:
        return View((Part.whole(FeatureMap(name, math.prod(shape), 1, 1)),), shape)
    channels, *sides = (
        (shape[-1], *shape[:-1]) if channels_last else (math.prod(shape[:2]), *shape[2:])
    )
    height, width = math.prod(sides[:-1]), math.prod(sides[-1:])
    block = View.of(Part.whole(FeatureMap(name, channels, height, width)))
    places = block.places().transpose(0, 2, 3, 1) if channels_last else block.places()
    return block.rearranged(places.reshape(shape))


def unknown_operators(model: onnx.ModelProto) -> list[int]:
    """For a model whose shapes are open: the positions of operators between two layers that the
    dies lack in any form. Shape arithmetic folds away, and so is none of them.
    """
    known = {*TRANSLATORS, *(kernel.start for kernel in all_kernels())}
    nodes, after_layer, before_layer = model.graph.node, set[str](), set[str]()
    for node in nodes:
        reads_layer = node.op_type not in ("Shape", "Size") and after_layer & {*values_read(node)}
        if multiplies(node) or reads_layer:
            after_layer.update(node.output)
    for node in reversed(nodes):
        if multiplies(node) or before_layer & {*node.output}:
            before_layer.update(values_read(node))
    return [
        position
        for position, node in enumerate(nodes)
        if not (node.domain or node.op_type in known or node.op_type.startswith("QLinear"))
        if after_layer & before_layer & {*node.output}
    ]
