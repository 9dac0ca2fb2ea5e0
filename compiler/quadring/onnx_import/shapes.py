"""The shapes and types of a node's outputs, as the runtimes have them."""

import math
from collections.abc import Mapping

import numpy as np
import onnx
import onnx_ir as ir
from onnx import helper, numpy_helper

from quadring.errors import QuadringError
from quadring.onnx_import.load import first_line
from quadring.onnx_import.source import Node, Shape, values_read

_POOLS = ("MaxPool", "AveragePool", "LpPool")
_RESIZES = ("Resize", "Upsample")
_POOLS_MENDED = 22  # before this opset, inference counts a last window that runtimes leave out
_LONGEST_PARAMETER = 1024  # a longer constant is no list of axes or sizes
_BOUNDS = ("starts", "ends", "axes")
_IR_VERSION = 10


class ShapeClash(QuadringError):
    """A node's operands do not suit it."""

    def __init__(self, node: Node, reason: str) -> None:
        super().__init__(
            f"{node} cannot be evaluated: {reason}\nCheck --input-shape, or export the model again."
        )
        self.node = node


def is_misjudged(node: ir.Node) -> bool:
    """ONNX's own inference may give the node another shape than it has when it runs."""
    if node.domain:
        return False
    if node.op_type in _POOLS:
        return bool(node.attributes.get_int("ceil_mode", 0))
    if node.op_type in _RESIZES and not any(node.inputs[3:]):
        given = node.inputs[-1].const_value if node.inputs[-1] else None
        return given is None or bool(np.any(given.numpy() % 1))
    same = node.attributes.get_string("auto_pad", "").startswith("SAME")
    return node.op_type == "ConvTranspose" and same and "output_padding" in node.attributes


def infer_values(node: ir.Node, opsets: Mapping[str, int]) -> None:
    """Gives the node's outputs their shapes and types. Raises `InferenceError` on a clash."""
    proto = ir.serde.serialize_node(node)
    read = {value.name: value for value in node.inputs if value is not None}
    for attribute in node.attributes.values():
        if attribute.type is ir.AttributeType.GRAPH:
            inner = ir.traversal.RecursiveGraphIterator(attribute.as_graph())
            read |= {value.name: value for each in inner for value in each.inputs if value}
    operands = [read[name] for name in dict.fromkeys(values_read(proto))]
    if any(value.type is None for value in operands):
        return
    parameters = {
        str(value.name): value.const_value.numpy()
        for value in operands
        if value.const_value is not None and value.const_value.size <= _LONGEST_PARAMETER
    }
    inferred = infer_outputs(proto, [*map(_described, operands)], parameters, opsets)
    for value in node.outputs:
        if value.name in inferred:
            value.shape = ir.serde.deserialize_type_proto_for_shape(inferred[value.name])
            value.type = ir.serde.deserialize_type_proto_for_type(inferred[value.name])


def _described(value: ir.Value) -> onnx.ValueInfoProto:
    assert value.type is not None
    kind = ir.serde.serialize_type(value.type)
    if value.shape is not None:
        ir.serde.serialize_shape_into(kind, value.shape)
    return helper.make_value_info(str(value.name), kind)


def infer_outputs(
    node: onnx.NodeProto,
    operands: list[onnx.ValueInfoProto],
    parameters: Mapping[str, np.ndarray],
    opsets: Mapping[str, int],
) -> dict[str, onnx.TypeProto]:
    """Those that can be known. `parameters` has the values of some of the operands."""
    versions = dict(opsets)
    if node.op_type in _POOLS and "" in versions:
        versions[""] = max(versions[""], _POOLS_MENDED)
    if node.op_type == "Pad" and "".join(node.input[3:]) in parameters:  # it reads no int32 axes
        parameters = {**parameters, node.input[3]: parameters[node.input[3]].astype(np.int64)}
        operands = [each for each in operands if each.name != node.input[3]]
    bounds = {each.name: np.array(each.ints) for each in node.attribute if node.op_type == "Slice"}
    if bounds:  # before opset 10, inference gives up unless the axes are in order
        names = [f"{node.output[0]}:{name}" for name in _BOUNDS if name in bounds]
        parameters = {**parameters, **{name: bounds[name.rpartition(":")[2]] for name in names}}
        node, versions[""] = helper.make_node("Slice", [*node.input, *names], node.output), 13
    graph = helper.make_graph(
        [node], "node", operands, [], [numpy_helper.from_array(a, n) for n, a in parameters.items()]
    )
    imports = [helper.make_opsetid(*opset) for opset in versions.items()]
    model = helper.make_model(graph, opset_imports=imports, ir_version=_IR_VERSION)
    found = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph.value_info
    inferred = {each.name: each.type for each in found}
    if not node.domain and node.output[0] in inferred:
        before = static_shape(operands[0].type) if operands else None
        if before is not None and (after := static_shape(inferred[node.output[0]])) is not None:
            mended = _mended(Node(node, "", 0), before, after, parameters)
            for size, length in zip(
                inferred[node.output[0]].tensor_type.shape.dim, mended, strict=True
            ):
                size.dim_value = length
    return inferred


def _mended(node: Node, before: Shape, after: Shape, parameters: Mapping[str, np.ndarray]) -> Shape:
    """The output's shape, from the input's and the one inferred."""
    given = node.attributes
    if node.op == "Reshape" and math.prod(before) != math.prod(after):
        raise onnx.shape_inference.InferenceError(f"{list(before)} cannot become {list(after)}.")
    same = given.get("auto_pad", "").startswith("SAME") and "output_shape" not in given
    if node.op == "ConvTranspose" and same:  # inference adds `output_padding` on top
        enlarged = np.multiply(before[2:], given.get("strides", 1))
        return (*after[:2], *np.minimum(after[2:], enlarged).tolist())
    if node.op in _RESIZES and not node.input(3):  # in single precision, 10 times 0.7 makes 7
        scales = np.ones(len(before), np.float32)
        stated = given["scales"] if "scales" in given else parameters[node.reads[-1]]
        scales[list(given.get("axes", range(len(before))))] = stated
        return tuple((np.array(before, np.float32) * scales).astype(int).tolist())
    return after


def static_shape(kind: onnx.TypeProto) -> Shape | None:
    sizes = kind.tensor_type.shape.dim
    if kind.tensor_type.HasField("shape") and all(size.HasField("dim_value") for size in sizes):
        return tuple(size.dim_value for size in sizes)
    return None


def describe_clash(error: Exception) -> str:
    """The library's complaint, without the tags before it."""
    return first_line(error).rpartition("Error] ")[2]
