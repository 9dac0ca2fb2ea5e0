"""The ONNX graph once it is cut, inlined and folded: plain nodes, constants and shapes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import onnx

from quadring.onnx_import.members import Members

Shape = tuple[int, ...]

FLOAT_TYPES = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16, onnx.TensorProto.DOUBLE)
NORMALIZATIONS = ("InstanceNormalization", "GroupNormalization")
WEIGHTED = ("Conv", "ConvTranspose", "Gemm", "MatMul")
ROUNDING_OPS = ("QuantizeLinear", "DequantizeLinear")
SOFTMAX_BY_AXIS = 13  # before this opset, Softmax takes every axis from its own on


class NodeName(NamedTuple):
    """A node of the ONNX file."""

    name: str
    op: str


class TensorName(NamedTuple):
    """A tensor of the ONNX file."""

    name: str
    shape: Shape | None  # if it is fixed and known
    node: int | None  # the position of its producer, or else of its first reader


def name_nodes(graph: onnx.GraphProto) -> tuple[NodeName, ...]:
    """A node without a name is called after its operator and position."""
    taken = {node.name for node in graph.node}
    names = []
    for position, node in enumerate(graph.node):
        name = node.name or unique_name(f"{node.op_type}_{position}", taken)
        names.append(NodeName(name, node.op_type))
    return tuple(names)


def unique_name(wanted: str, taken: set[str]) -> str:
    """`wanted`, with a number if need be. The result joins `taken`."""
    name, copies = wanted, 1
    while name in taken:
        copies += 1
        name = f"{wanted}#{copies}"
    taken.add(name)
    return name


def broadcasts_to(shape: Shape, wanted: Shape) -> bool:
    sizes = zip(reversed(shape), reversed(wanted), strict=False)
    return len(shape) <= len(wanted) and all(own in (1, size) for own, size in sizes)


def values_read(node: onnx.NodeProto) -> Iterator[str]:
    """The node's inputs, and the outer values that its branches or loop body use."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for body in (*attribute.graphs, attribute.g):
            local = {value.name for value in (*body.input, *body.initializer)}
            for inner in body.node:
                yield from (name for name in values_read(inner) if name not in local)
                local.update(inner.output)


@dataclass(frozen=True, eq=False)
class Node:
    """One operator. Those from an inlined function share the name and position of its call."""

    proto: onnx.NodeProto
    name: str
    position: int

    def __str__(self) -> str:
        return f"node {self.name} ({self.proto.op_type})"

    @property
    def op(self) -> str:
        domain, operator = self.proto.domain, self.proto.op_type
        return f"{domain}.{operator}" if domain else operator

    @property
    def output(self) -> str:
        return str(self.proto.output[0])

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        return tuple(filter(None, self.proto.output))

    @cached_property
    def reads(self) -> tuple[str, ...]:
        return tuple(values_read(self.proto))

    def input(self, index: int) -> str:
        """Empty for an optional input that is left out."""
        return str(self.proto.input[index]) if index < len(self.proto.input) else ""

    @cached_property
    def attributes(self) -> dict[str, Any]:
        values = {a.name: onnx.helper.get_attribute_value(a) for a in self.proto.attribute}
        return {
            name: value.decode(errors="replace") if isinstance(value, bytes) else value
            for name, value in values.items()
        }


@dataclass(frozen=True, eq=False)
class SourceGraph:
    """Nodes in an order that computes, from one input."""

    input: str
    outputs: tuple[str, ...]
    nodes: tuple[Node, ...]
    constants: dict[str, np.ndarray]
    constant_scales: dict[str, np.ndarray]  # of the constants that the file stores as integers
    shapes: dict[str, Shape]  # where they are fixed
    types: dict[str, int]  # `onnx.TensorProto` element types, where they are known
    opsets: dict[str, int]
    members: Members = ()  # if `input` holds several of the file's

    @cached_property
    def producers(self) -> dict[str, Node]:
        return {name: node for node in self.nodes for name in node.outputs}

    @cached_property
    def consumers(self) -> dict[str, list[Node]]:
        consumers: dict[str, list[Node]] = {name: [] for name in (self.input, *self.producers)}
        for node in self.nodes:
            for name in self.variables(node):
                consumers[name].append(node)
        return consumers

    def variables(self, node: Node) -> list[str]:
        """What a node reads, constants aside."""
        return [name for name in node.reads if name not in self.constants]

    def following(self, first: Node) -> Iterator[Node]:
        """The nodes that need this one, in order."""
        values = set(first.outputs)
        for node in self.nodes:
            if not values.isdisjoint(node.reads):
                values.update(node.outputs)
                yield node

    def leading_to(self, names: Iterable[str]) -> tuple[Node, ...]:
        """The nodes that these values need, in order."""
        needed, nodes = set(names), []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.outputs):
                nodes.append(node)
                needed.update(node.reads)
        return tuple(reversed(nodes))
