"""Recognises attention, and finds out what its nodes compute by running them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from quadring.kernels.attention.heads import Problems, emit_attention
from quadring.kernels.attention.operands import MOVING, is_link, read_operand
from quadring.kernels.attention.real import softmax
from quadring.kernels.protocol import Kernel, Match
from quadring.kernels.region import Region, walk_back
from quadring.onnx_import.source import Node, Shape, SourceGraph
from quadring.onnx_import.translation import Translation, Unsupported, require
from quadring.onnx_import.views import View

_ON_LOGITS = (*MOVING, "Mul", "Div", "Add", "Sub", "Where")
_ON_WEIGHTS = (*MOVING, "Mul", "Div", "IsNaN", "Where")  # PyTorch guards against empty rows
_MISMATCH = "it does not compute softmax(scale × Q Kᵀ + a constant) V"
_LARGE_LOGIT = 1024.0  # beside it, a bias costs float32 no digits
_LEAST_WEIGHT = 1e-30


class AttentionKernel(Kernel):
    title, start = "attention", "Softmax"

    def match(self, source: SourceGraph, node: Node) -> Match | None:
        """The outline is MatMul, Softmax, MatMul, with only moves and constants between."""
        before, roots = walk_back(source, [node.input(0)], lambda n: is_link(source, n, _ON_LOGITS))
        first = source.producers.get(roots[0]) if len(roots) == 1 else None
        if first is None or not _is_product(source, first):
            return None
        nodes, inner = [first, *before, node], {node.output}
        for reader in source.following(node):
            if _is_product(source, reader) and len(inner.intersection(reader.reads)) == 1:
                outline = _Outline(source, (*nodes, reader), node)
                return Match(self.title, outline.nodes, outline.translate, may_run_singly=True)
            if reader.op not in _ON_WEIGHTS or not inner.issuperset(source.variables(reader)):
                break
            nodes.append(reader)
            inner.update(reader.outputs)
        return None


find_attention = AttentionKernel().match


def _shape(source: SourceGraph, name: str) -> Shape:
    return source.constants[name].shape if name in source.constants else source.shapes.get(name, ())


def _is_product(source: SourceGraph, node: Node) -> bool:
    names = (*node.reads, node.output)
    return node.op == "MatMul" and all(len(_shape(source, name)) > 1 for name in names)


@dataclass(frozen=True)
class _Reading:
    """What lies between the products: `softmax(scale * logits + bias)`."""

    keys_are_left: bool
    scale: float
    bias: np.ndarray  # [problem, query, key]


@dataclass(frozen=True)
class _Outline:
    source: SourceGraph
    nodes: tuple[Node, ...]  # from the first product to the second
    softmax: Node

    @property
    def _value_is_left(self) -> bool:
        return self.source.producers.get(self.nodes[-1].input(1)) in self.nodes

    def translate(self, translation: Translation) -> View:
        shapes, first, second = self.source.shapes, self.nodes[0], self.nodes[-1]
        reading, value_is_left = self._read(), self._value_is_left
        batch, last_batch = shapes[first.output][:-2], shapes[second.output][:-2]
        require(math.prod(batch) == math.prod(last_batch), _MISMATCH)

        left, left_gain = read_operand(translation, first.input(0), batch)
        right, right_gain = read_operand(translation, first.input(1), batch, transposed=True)
        name = second.input(int(not value_is_left))
        value, _ = read_operand(translation, name, last_batch, value_is_left, may_scale=False)
        query, key = (right, left) if reading.keys_are_left else (left, right)
        scale = reading.scale * left_gain * right_gain
        require(0 < scale < np.inf, "its scale is not a positive number")

        problems = Problems.of(translation, self.softmax, query, key, value)
        problems = replace(problems, scale=scale, bias=reading.bias if reading.bias.any() else None)
        others = tuple(node for node in self.nodes if node is not self.softmax)
        mixed = emit_attention(translation, (self.softmax, *others), second.output, problems)
        places = mixed.places().swapaxes(1, 2) if value_is_left else mixed.places()
        return mixed.rearranged(places.reshape(shapes[second.output]))

    def _read(self) -> _Reading:
        """Zeros give the bias, and a large logit the scale. Random logits then test both."""
        logits, scaled = self.nodes[0].output, self.softmax.input(0)
        weighted = self.nodes[-1].input(int(self._value_is_left))
        region = Region(self.source, self.nodes[1:-1], [logits], [*{scaled, weighted} - {logits}])

        def weights(seen: dict[str, np.ndarray]) -> np.ndarray:
            rows = seen[weighted].reshape(-1, *seen[weighted].shape[-2:])
            return rows.swapaxes(1, 2) if self._value_is_left else rows

        at_zero, at_large = (region.run(region.filled(each)) for each in (0, _LARGE_LOGIT))
        flat = weights(at_zero).astype(np.float64)
        require(np.all(flat.max(axis=2) > 0), "its mask leaves a query no key")
        with np.errstate(all="ignore"):
            scale = float(np.nanmax(at_large[scaled] - at_zero[scaled])) / _LARGE_LOGIT
            shares = flat / flat.max(axis=2, keepdims=True)
            bias = np.log(np.where(shares > _LEAST_WEIGHT, shares, 0)).astype(np.float32)
        require(0 < scale < np.inf, "its scale is not a positive number")

        trial = np.random.default_rng(0).standard_normal(region.shapes[logits], np.float32)
        actual = weights(region.run({logits: trial / scale}))
        rows = trial.reshape(-1, *trial.shape[-2:])
        for keys_are_left, each in ((False, rows), (True, rows.swapaxes(1, 2))):
            if each.shape == actual.shape and np.allclose(softmax(each + bias), actual, 1e-3, 1e-6):
                return _Reading(keys_are_left, scale, bias)
        raise Unsupported(_MISMATCH)
