"""Finds the nodes around a square root that together normalise a tensor."""

from collections.abc import Iterator
from functools import partial

from quadring.kernels.norm.algebra import OPERATORS, REDUCTIONS, Algebra
from quadring.kernels.protocol import Kernel, Match
from quadring.onnx_import.operators.layer_norm import Normalization, normalize_pixels
from quadring.onnx_import.source import Node, SourceGraph
from quadring.onnx_import.translation import Translation, Unsupported
from quadring.onnx_import.views import View

_MOST_STEPS = 16  # from a normalisation's input to its root


class NormKernel(Kernel):
    title, start = "normalisation", "Sqrt"

    def match(self, source: SourceGraph, node: Node) -> Match | None:
        """The farthest input wins: a LayerNorm is also an RMSNorm of its own deviations."""
        for x, before in reversed(list(_inputs(source, node))):
            if found := self._from(source, x, before):
                return found
        return None

    def _from(self, source: SourceGraph, x: str, before: set[Node]) -> Match | None:
        """The longest run of nodes that normalises `x`, so that it takes in the gain and bias."""
        algebra, followed, found = Algebra(source, x), set(), None
        root = max(before, key=source.nodes.index)
        # The root's nodes go first, because other readers of `x` may reduce over other axes.
        for node in sorted(source.nodes, key=lambda each: each not in before):
            variables = source.variables(node)
            if not (variables and all(map(algebra.knows, variables))):
                continue
            try:
                algebra.follow(node)
            except Unsupported:
                continue
            followed.add(node)
            if wanted := algebra.normalization(node.output):
                nodes = tuple(each for each in source.leading_to([node.output]) if each in followed)
                match = Match(self.title, nodes, partial(_translate, nodes, wanted), blamed=root)
                if root in nodes and match.is_private(source):
                    found = match
        return found


class PowerNormKernel(NormKernel):
    start = "Pow"

    def match(self, source: SourceGraph, node: Node) -> Match | None:
        power = source.constants.get(node.input(1))
        is_root = power is not None and power.size == 1 and abs(power.item()) == 0.5
        return super().match(source, node) if is_root else None


class LengthNormKernel(NormKernel):
    start = "ReduceL2"


def _inputs(source: SourceGraph, root: Node) -> Iterator[tuple[str, set[Node]]]:
    """Each value from which arithmetic alone, with a reduction, leads to the root; and by what."""
    needed, before = {root.output}, set[Node]()
    for node in reversed(source.nodes):
        if needed.isdisjoint(node.outputs):
            continue
        if node.op not in OPERATORS or len(before) == _MOST_STEPS:
            return
        before.add(node)
        needed = needed - {node.output} | set(source.variables(node))
        reduces = any(each.op in REDUCTIONS for each in before)
        if reduces and len(needed) == 1 and needed <= source.shapes.keys():
            yield next(iter(needed)), set(before)


def _translate(nodes: tuple[Node, ...], wanted: Normalization, translation: Translation) -> View:
    try:
        return normalize_pixels(translation, nodes[-1], wanted, nodes[:-1])
    except Unsupported as misfit:
        # The dies may still run the nodes one by one, as they do for an InstanceNorm.
        try:
            for node in nodes:
                translation.add(node)
        except Unsupported:
            raise misfit from None
        return translation.view(nodes[-1].output)
