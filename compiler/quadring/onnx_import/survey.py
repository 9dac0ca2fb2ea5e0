"""Finds everything that keeps a refused model off the dies."""

import math
from dataclasses import dataclass

import onnx

from quadring.kernels.registry import all_kernels, find_kernels
from quadring.onnx_import.boundary import Obstacle, Refusal, too_much_for_host, translate
from quadring.onnx_import.graph import FeatureMap, Part
from quadring.onnx_import.macs import multiplies
from quadring.onnx_import.source import FLOAT_TYPES, Node, SourceGraph, values_read
from quadring.onnx_import.translation import TRANSLATORS, Translation
from quadring.onnx_import.views import View


@dataclass(frozen=True)
class Survey:
    """Where each node could run, if the others did not stand in its way."""

    blocking: dict[Node, Obstacle]  # layers follow these
    on_host: dict[Node, Obstacle | None]  # before or after every layer
    untried: set[Node]  # they read a value of unknown shape, or no real numbers


def survey(source: SourceGraph, refusal: Refusal) -> Survey:
    walk = _Walk(source, refusal.start)
    blocking = {
        node: obstacle
        for node, obstacle in walk.found.items()
        if too_much_for_host(source, source.following(node))
    }
    if refusal.obstacle:
        blocking.setdefault(refusal.obstacle.node, refusal.obstacle)
    on_host: dict[Node, Obstacle | None] = dict.fromkeys(source.nodes[: refusal.start])
    for node, obstacle in walk.found.items():
        if node not in blocking:
            on_host |= dict.fromkeys(source.following(node)) | {node: obstacle}
    return Survey(blocking, on_host, walk.host.keys() - walk.found.keys() - on_host.keys())


class _Walk:
    """Translates on past each obstacle, with made-up maps in place of its outputs."""

    def __init__(self, source: SourceGraph, start: int) -> None:
        self.found: dict[Node, Obstacle] = {}
        self.host: dict[Node, Obstacle] = {}
        self._source, self._guessed = source, set[FeatureMap]()
        nodes = source.nodes[start:]
        made = {name for node in nodes for name in node.outputs}
        entry = next(name for node in nodes for name in source.variables(node) if name not in made)
        self._translation = Translation(source, entry, self._guess(entry, nodes[0]))
        for group in translate(self._translation, nodes, find_kernels(source), self.host):
            feeders = {source.producers.get(name) for node in group for name in node.reads}
            if group[-1] in self.host and self.host.keys().isdisjoint(feeders.difference(group)):
                self._pass(group)
            if any(map(self._rests_on_a_guess, source.variables(group[-1]))):
                outputs = filter(None, map(self._translation.views.get, group[-1].outputs))
                self._guessed.update(part.map for view in outputs for part in view.parts)

    def _rests_on_a_guess(self, name: str) -> bool:
        view = self._translation.views.get(name)
        return view is not None and any(part.map in self._guessed for part in view.parts)

    def _pass(self, group: tuple[Node, ...]) -> None:
        source, views, last = self._source, self._translation.views, group[-1]
        reads = [name for name in source.variables(last) if name in views]
        on_a_guess = any(map(self._rests_on_a_guess, reads))
        if on_a_guess and not self.host[last].in_kernel and group == (last,):
            # The fault may be that of a guessed layout, so it gets one that suits it.
            views |= {name: self._guess(name, last) for name in reads if name in source.shapes}
            del self.host[last]
            next(translate(self._translation, group, {}, self.host))
            if last not in self.host:
                return
        self.found.setdefault(self.host[last].node, self.host[last])
        outputs = [name for name in last.outputs if source.consumers[name]]
        sized = all(math.prod(source.shapes.get(each, (0,))) for each in outputs)
        if sized and all(source.types.get(each) in FLOAT_TYPES for each in outputs):
            like = views[reads[0]] if reads and len(group) == 1 else None
            views |= {name: self._stand_in(name, like) for name in outputs}
            for node in group:
                self.host.pop(node, None)

    def _stand_in(self, name: str, like: View | None) -> View:
        """An operator that keeps its input's shape would keep its layout too."""
        if like is None or like.shape != self._source.shapes[name]:
            return self._guess(name, self._source.consumers[name][0])
        made = FeatureMap(name, like.channels, *like.size)
        return View((Part.whole(made),), like.shape, like.order)

    def _guess(self, name: str, reader: Node) -> View:
        """A map in the layout that the reader most likely wants: tokens have channels last."""
        shape = self._source.shapes[name]
        channels_last = reader.op == "MatMul" or (len(shape) == 3 and reader.op != "Conv")
        if channels_last:
            channels, sides = math.prod(shape[-1:]), shape[:-1]
        else:
            channels, sides = math.prod(shape[:2]), shape[2:]
        made = FeatureMap(name, channels, math.prod(sides[:-1]), math.prod(sides[-1:]))
        self._guessed.add(made)
        block = View.of(Part.whole(made))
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
