"""Computes every value that does not depend on the input's contents, shape arithmetic included."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import numpy as np
import onnx
import onnx_ir as ir
from onnx import helper, numpy_helper
from onnx_ir.passes import common as passes

from quadring.onnx_import.qoperators import expand_qoperators
from quadring.onnx_import.shapes import infer_values, is_misjudged
from quadring.onnx_import.size_limits import MAX_ELEMENTS, check_elements
from quadring.onnx_import.source import ROUNDING_OPS

_HIDDEN = "quadring.hidden"  # a domain that the library knows nothing of
_BEYOND_EVERY_CODE = 1 << 20
_ALL_ROUNDING = 21  # the reference evaluator lacks older versions, which mean the same


@np.errstate(all="ignore")
def fold(model: ir.Model) -> dict[str, np.ndarray]:
    """Returns the scales of the constants that it dequantised."""
    from onnxscript import optimizer  # slow to import, and running a bundle never needs it

    scales: dict[str, np.ndarray] = {}
    changed = True
    while changed:
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(model)
        changed = expand_qoperators(model.graph)
        changed |= _evaluate_constants(model.graph)
        changed |= _dequantize_constants(model.graph, scales)
        with _hidden(_misjudged(model.graph)):
            changed |= optimizer.fold_constants(
                model,
                onnx_shape_inference=True,
                input_size_limit=MAX_ELEMENTS,
                output_size_limit=MAX_ELEMENTS,
                should_fold=_may_fold,
            ).modified
        remove_dead_nodes(model.graph)
        changed |= _settle_shapes(model.graph)
        changed = changed or expand_qoperators(model.graph)  # some wait for a rank or a type
    passes.NameFixPass()(model)
    return scales


def remove_dead_nodes(graph: ir.Graph) -> None:
    for node in reversed(graph):
        if not any(value.uses() or value.is_graph_output() for value in node.outputs):
            graph.remove(node, safe=True)


@np.errstate(all="ignore")
def evaluate(
    node: onnx.NodeProto, operands: Mapping[str, np.ndarray], opset: int
) -> list[np.ndarray]:
    """A standard node's outputs, from ONNX's reference evaluator."""
    from onnx.reference import ReferenceEvaluator  # slow to import

    if node.op_type == "QuantizeLinear":  # it goes through int32 before it saturates
        real, scale = (operands[name] for name in node.input[:2])
        reach = _BEYOND_EVERY_CODE * np.abs(scale.astype(np.float64)).max()
        operands = {**operands, node.input[0]: np.clip(real, -reach, reach).astype(real.dtype)}
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
    constants = [numpy_helper.from_array(array, name) for name, array in operands.items()]
    graph = helper.make_graph([node], "node", [], outputs, constants)
    version = max(opset, _ALL_ROUNDING) if node.op_type in ROUNDING_OPS else opset
    evaluator = ReferenceEvaluator(graph, opsets={"": version})
    return [np.asarray(result) for result in evaluator.run(None, {})]


def _may_fold(node: ir.Node) -> bool:
    for value in node.outputs:  # the library applies its own limit only once it has the result
        if value.shape and value.shape.is_static():
            check_elements(str(value.name), value.shape.numpy())
    return node.op_type not in ROUNDING_OPS


def _is_static(value: ir.Value | None) -> bool:
    return value is not None and value.shape is not None and value.shape.is_static()


def _misjudged(graph: ir.Graph) -> list[ir.Node]:
    nodes = ir.traversal.RecursiveGraphIterator(graph)
    return [node for node in nodes if is_misjudged(node) and not _is_static(node.outputs[0])]


@contextmanager
def _hidden(nodes: Sequence[ir.Node]) -> Iterator[None]:
    """Keeps the library from giving these nodes shapes, which it would fold into constants."""
    for node in nodes:
        node.domain = _HIDDEN
    yield
    for node in nodes:
        node.domain = ""


def _settle_shapes(graph: ir.Graph) -> bool:
    """Finds the shapes that the library has left open. Returns whether there were any."""
    found = False
    for node in graph:
        open_outputs = [value for value in node.outputs if not _is_static(value)]
        if open_outputs and all(_is_static(value) for value in node.inputs if value is not None):
            with suppress(onnx.shape_inference.InferenceError):  # reported later, by node
                infer_values(node, graph.opset_imports)
            found |= any(map(_is_static, open_outputs))
    return found


def _constant_operands(node: ir.Node, *operators: str) -> dict[str, np.ndarray]:
    """Empty unless the node is one of those operators, and reads nothing but constants."""
    values = [value for value in node.inputs if value is not None]
    if node.domain or node.op_type not in operators or any(v.const_value is None for v in values):
        return {}
    return {str(v.name): v.const_value.numpy() for v in values if v.const_value is not None}


def _replace_by_constants(graph: ir.Graph, node: ir.Node, arrays: Sequence[np.ndarray]) -> None:
    for old, array in zip(node.outputs, arrays, strict=True):
        tensor = ir.tensor(array, name=old.name)
        new = ir.val(old.name, tensor.dtype, array.shape, const_value=tensor)
        old.replace_all_uses_with(new, replace_graph_outputs=True)
        graph.register_initializer(new)
    graph.remove(node, safe=True)


def _evaluate_constants(graph: ir.Graph) -> bool:
    """The library folds no node that has several outputs, and rounds large values wrongly."""
    changed = False
    for node in graph:
        if operands := _constant_operands(node, "Split", "QuantizeLinear"):
            pieces = evaluate(ir.serde.serialize_node(node), operands, graph.opset_imports[""])
            _replace_by_constants(graph, node, pieces)
            changed = True
    return changed


def _dequantize_constants(graph: ir.Graph, scales: dict[str, np.ndarray]) -> bool:
    changed = False
    for node in graph:
        if not (operands := _constant_operands(node, "DequantizeLinear")):
            continue
        codes, scale, *zero_point = (operands[str(v.name)] for v in node.inputs if v is not None)
        centred = codes.astype(np.float64) - sum(_spread(node, z, codes) for z in zero_point)
        kind = node.attributes.get_int("output_dtype", 0)
        real = np.asarray(
            centred * _spread(node, scale, codes),
            helper.tensor_dtype_to_np_dtype(kind) if kind else scale.dtype,
        )
        (old,) = node.outputs
        transposed = [n.outputs[0] for n in old.consumers() if n.op_type == "Transpose"]
        scales.update({str(v.name): scale.astype(np.float64).ravel() for v in (old, *transposed)})
        _replace_by_constants(graph, node, [real])
        changed = True
    return changed


def _spread(node: ir.Node, values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Scales or zero points, which serve a tensor, an axis or blocks, laid over the codes."""
    values = values.astype(np.float64)
    if values.size == 1:
        return values.reshape(())
    axis = node.attributes.get_int("axis", 1) if codes.ndim > 1 else 0
    if not -codes.ndim <= axis < codes.ndim:
        raise ValueError(f"DequantizeLinear has axis {axis}, and its input {codes.ndim} axes.")
    if block := node.attributes.get_int("block_size", 0):
        return values.take(np.arange(codes.shape[axis]) // block, axis)
    along = [1] * codes.ndim
    along[axis] = codes.shape[axis]
    return values.reshape(along)
