"""Parts of the source graph that can be run on their own, to see what they compute."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import onnx

from quadring.errors import QuadringError
from quadring.onnx_import.host_model import extract_host_model
from quadring.onnx_import.load import first_line
from quadring.onnx_import.source import FLOAT_TYPES, ROUNDING_OPS, Node, SourceGraph
from quadring.onnx_import.translation import Unsupported

Arrays = Mapping[str, np.ndarray]


def walk_back(
    source: SourceGraph, names: Iterable[str], passes: Callable[[Node], bool]
) -> tuple[tuple[Node, ...], tuple[str, ...]]:
    """The nodes that lead to these values for as long as `passes`, and the values they start at."""
    needed, nodes = set(names), []
    for node in reversed(source.nodes):
        if not needed.isdisjoint(node.outputs) and passes(node):
            nodes.append(node)
            needed.difference_update(node.outputs)
            needed.update(source.variables(node))
    return tuple(reversed(nodes)), tuple(name for name in source.consumers if name in needed)


class Region:
    """Runs nodes in onnxruntime, in float32 whatever the model's own precision or rounding.

    Args:
        source: The graph that they belong to.
        nodes: The nodes to run.
        inputs: The names of the values that you will give.
        outputs: The names of the values to compute.
    """

    def __init__(
        self,
        source: SourceGraph,
        nodes: Sequence[Node],
        inputs: Sequence[str],
        outputs: Sequence[str],
    ) -> None:
        self.shapes = {name: source.shapes[name] for name in inputs}
        read = {name for node in nodes for name in node.reads}
        single = replace(
            source,
            types=dict.fromkeys(inputs, onnx.TensorProto.FLOAT),
            constants={
                name: array.astype(np.float32) if array.dtype.kind == "f" else array
                for name, array in source.constants.items()
                if name in read
            },
        )
        try:
            model = extract_host_model(single, [*map(_in_float32, nodes)], self.shapes, outputs)
        except QuadringError as error:
            raise Unsupported(first_line(error)) from error
        assert model is not None
        self._model = model

    def filled(self, value: float) -> dict[str, np.ndarray]:
        """Inputs with one value everywhere."""
        return {name: np.full(shape, value, np.float32) for name, shape in self.shapes.items()}

    def run(self, inputs: Arrays) -> dict[str, np.ndarray]:
        """The outputs, and the inputs too."""
        try:
            return {**inputs, **self._model.run(inputs)}
        except QuadringError as error:
            raise Unsupported(first_line(error)) from error


def _in_float32(node: Node) -> Node:
    if node.op in ROUNDING_OPS:
        return replace(node, proto=onnx.helper.make_node("Identity", node.reads[:1], node.outputs))
    if node.op != "Cast" or node.attributes["to"] not in FLOAT_TYPES:
        return node
    proto = onnx.helper.make_node(
        "Cast", node.proto.input, node.proto.output, to=onnx.TensorProto.FLOAT
    )
    return replace(node, proto=proto)
