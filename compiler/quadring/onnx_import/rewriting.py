"""Rebuilds a source graph node by node, for the passes that spell a node in another way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import helper

from quadring.onnx_import.shapes import infer_outputs, static_shape
from quadring.onnx_import.source import Node, SourceGraph, unique_name

Operand = str | np.ndarray


class Rewriter:
    """The nodes so far. New ones take the name and position of `current`, which they replace."""

    def __init__(self, source: SourceGraph) -> None:
        self.source = source
        self.current: Node
        self.opset = source.opsets.get("", 0)
        self.producers: dict[str, Node] = {}
        self.constants = dict(source.constants)
        self.constant_scales = dict(source.constant_scales)
        self.shapes = dict(source.shapes)
        self.types = dict(source.types)
        self.nodes: list[Node] = []
        self._taken = {source.input, *source.producers, *source.constants}

    def producer(self, name: str, operator: str) -> Node | None:
        """The node that computes the value, if it is that operator."""
        node = self.producers.get(name)
        return node if node and node.op == operator else None

    def keep(self, node: Node) -> None:
        self.nodes.append(node)
        self.producers.update(dict.fromkeys(node.outputs, node))

    def add(self, operator: str, *operands: Operand, output: str = "", **attributes: Any) -> str:
        """Only a value that equals one of the file's may take its name as `output`."""
        output = output or self._new_name(operator)
        proto = helper.make_node(operator, [*map(self._named, operands)], [output], **attributes)
        return self._append(proto, self.current)

    def repeat(self, node: Node, operands: Sequence[Operand], output: str = "") -> str:
        """The node's operator, attributes and place in the file, on other operands."""
        return self.repeat_all(node, operands, [output] if output else [])[0]

    def repeat_all(
        self, node: Node, operands: Sequence[Operand], outputs: Sequence[str] = ()
    ) -> list[str]:
        """As `repeat`, for a node with any number of outputs."""
        outputs = outputs or [self._new_name(node.op) for _ in node.outputs]
        proto = helper.make_node(node.op, [*map(self._named, operands)], outputs)
        proto.attribute.extend(node.proto.attribute)
        self._append(proto, node)
        return [*outputs]

    def rearranged(self, constant: str, array: np.ndarray) -> str:
        """A constant with the values of another, and so with its scales."""
        name = self._named(array)
        if constant in self.constant_scales:
            self.constant_scales[name] = self.constant_scales[constant]
        return name

    def so_far(self) -> SourceGraph:
        return replace(
            self.source,
            nodes=tuple(self.nodes),
            constants=self.constants,
            constant_scales=self.constant_scales,
            shapes=self.shapes,
            types=self.types,
        )

    def _new_name(self, role: str) -> str:
        return unique_name(f"{self.current.output}:{role}", self._taken)

    def _named(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        name = self._new_name("constant")
        self.constants[name] = operand
        return name

    def _append(self, proto: onnx.NodeProto, origin: Node) -> str:
        node = replace(origin, proto=proto)
        parameters = {name: self.constants[name] for name in node.reads if name in self.constants}
        operands = [self._described(name) for name in dict.fromkeys(node.reads)]
        for name, kind in infer_outputs(proto, operands, parameters, self.source.opsets).items():
            self.types[name] = kind.tensor_type.elem_type
            if (shape := static_shape(kind)) is not None:
                self.shapes[name] = shape
        self.keep(node)
        return node.output

    def _described(self, name: str) -> onnx.ValueInfoProto:
        if (array := self.constants.get(name)) is not None:
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            return helper.make_tensor_value_info(name, kind, array.shape)
        return helper.make_tensor_value_info(name, self.types[name], self.shapes.get(name))


Rule = Callable[[Rewriter, Node], bool]  # whether it has added nodes that replace this one


def rewrite(source: SourceGraph, *rules: Rule) -> SourceGraph:
    """Offers the rules each node whose shapes are fixed. Drops what is left idle.

    Returns `source` itself if no rule applied.
    """
    graph = Rewriter(source)
    for node in source.nodes:
        graph.current = node
        values = (*source.variables(node), *node.outputs)
        known = all(name in source.shapes and name in source.types for name in values)
        if not (known and all(node.proto.output) and any(rule(graph, node) for rule in rules)):
            graph.keep(node)
    if tuple(graph.nodes) == source.nodes:
        return source
    whole = graph.so_far()
    return replace(whole, nodes=whole.leading_to(source.outputs))
