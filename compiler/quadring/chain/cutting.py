"""Cuts some nodes out of an ONNX file, as a model of their own."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import numpy as np
import onnx
from onnx import helper, numpy_helper

from quadring.onnx_import.graph import Grid
from quadring.onnx_import.host_model import as_model
from quadring.onnx_import.members import file_shapes
from quadring.onnx_import.operators.qdq import read_grid
from quadring.onnx_import.source import ROUNDING_OPS, Shape, SourceGraph, name_nodes, values_read
from quadring.onnx_import.translation import Unsupported

_DRAWING = ("Bernoulli", "Multinomial")


class FileGraph:
    """The file's nodes by position, with the shapes and types that `source` has found.

    `computing` are the positions of the nodes that the outputs need and that depend on the input.
    The others only make constants, and are copied into each model that reads them.
    """

    def __init__(self, model: onnx.ModelProto, source: SourceGraph) -> None:
        self.model, self.outputs, self._source = model, source.outputs, source
        self.inputs = file_shapes(source.input, source.shapes[source.input], source.members)
        self.shapes: dict[str, Shape] = source.shapes | self.inputs
        self.types = source.types | dict.fromkeys(self.inputs, source.types[source.input])
        self.names = name_nodes(model.graph)
        self.nodes = [self._with_fixed_shape(node) for node in model.graph.node]
        self.producers = {name: at for at, node in enumerate(self.nodes) for name in node.output}
        self._variables, self.computing = set(self.inputs), list[int]()
        self.needed = self._leading_to(self.outputs, ())
        for at in self.needed:
            node = self.nodes[at]
            draws = node.op_type.startswith("Random") or node.op_type in _DRAWING
            if draws or self.variables(at):
                self._variables.update(self.results(at))
                self.computing.append(at)

    def _with_fixed_shape(self, node: onnx.NodeProto) -> onnx.NodeProto:
        """Asking for a tensor's shape must not tie a node to the part that makes the tensor."""
        if node.domain or node.op_type not in ("Shape", "Size") or node.input[0] not in self.shapes:
            return node
        bounds = {each.name: each.i for each in node.attribute}
        sizes = np.array(self.shapes[node.input[0]], np.int64)
        value = sizes[bounds.get("start") : bounds.get("end")]
        fixed = numpy_helper.from_array(
            value if node.op_type == "Shape" else np.array(value.prod())
        )
        return helper.make_node("Constant", [], node.output, node.name, value=fixed)

    def variables(self, position: int) -> list[str]:
        return [name for name in values_read(self.nodes[position]) if name in self._variables]

    def results(self, position: int) -> list[str]:
        return [name for name in self.nodes[position].output if name]

    def _leading_to(self, outputs: Iterable[str], given: Collection[str]) -> list[int]:
        needed, positions = set(outputs), []
        for at, node in reversed(list(enumerate(self.nodes))):
            if needed.intersection(node.output).difference(given):
                needed.update(values_read(node))
                positions.append(at)
        return positions[::-1]

    def rounding_of(self, name: str) -> list[int]:
        """The QuantizeLinear and DequantizeLinear that make a value, if such a pair does."""
        second = self.producers.get(name)
        if second is None or self.nodes[second].op_type != "DequantizeLinear":
            return []
        first = self.producers.get(self.nodes[second].input[0])
        is_pair = first is not None and self.nodes[first].op_type == "QuantizeLinear"
        return [first, second] if first is not None and is_pair else []

    def grid_of(self, name: str) -> Grid | None:
        """That to which the file rounds a value, before or after it has this name."""
        source = self._source
        beside = [source.producers.get(name), *source.consumers.get(name, ())]
        with suppress(Unsupported):
            return next((read_grid(source, n) for n in beside if n and n.op in ROUNDING_OPS), None)
        return None

    def cut(
        self, inputs: Sequence[str], outputs: Sequence[str], *, for_dies: bool
    ) -> tuple[onnx.ModelProto, list[int], dict[str, str]]:
        """The model, its nodes' positions in the file, and its own name for each of `inputs`.

        For the dies, an input that the file has rounded is rounded again. That changes no value,
        and tells the compiler the input's scale.
        """
        own = {name: name for name in inputs}
        rounded = {self.rounding_of(x)[0]: x for x in inputs if for_dies and self.rounding_of(x)}
        nodes = [onnx.NodeProto() for _ in self.nodes]
        given = {name for name in inputs if name not in rounded.values()}
        given |= {self.nodes[at].input[0] for at in rounded}
        positions = self._leading_to(outputs, given)
        for at in positions:
            nodes[at].CopyFrom(self.nodes[at])
            nodes[at].name = self.names[at].name if for_dies else f"{at}:{self.names[at].name}"
            if at in rounded:
                nodes[at].input[0] = own[rounded[at]] = f"{rounded[at]}:real"
            for index, name in enumerate(nodes[at].output):
                nodes[at].output[index] = f"{name}:unused" if name in given else name
        kept = [nodes[at] for at in positions]
        read = {name for node in kept for name in values_read(node)}
        own = {name: inner for name, inner in own.items() if inner in read}
        graph = helper.make_graph(
            kept,
            "part",
            [
                helper.make_tensor_value_info(inner, self.types[name], self.shapes.get(name))
                for name, inner in own.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [each for each in self.model.graph.initializer if each.name in read],
        )
        return as_model(self.model, graph, to_run=not for_dies), positions, own
