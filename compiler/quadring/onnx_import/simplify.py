"""Cuts the graph, fixes its input shape, inlines functions and folds constants."""

import difflib
import logging
from collections.abc import Sequence

import numpy as np
import onnx
import onnx_ir as ir
from onnx_ir.passes import common as passes

from quadring.errors import QuadringError
from quadring.onnx_import.load import first_line
from quadring.onnx_import.size_limits import MAX_ELEMENTS, check_elements
from quadring.onnx_import.source import Node, NodeName, SourceGraph

# The libraries log what they leave alone; whatever matters is reported here, by node.
for _library in ("onnx_ir", "onnxscript"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def simplify(
    proto: onnx.ModelProto,
    names: Sequence[NodeName],
    input_shape: Sequence[int] | None,
    outputs: Sequence[str] | None,
) -> SourceGraph:
    """Keeps the names of the file's values, and leaves no node that only computes a constant."""
    try:
        model = ir.from_proto(proto)
        positions = {node: position for position, node in enumerate(model.graph)}
        value_positions = {v.name: at for node, at in positions.items() for v in node.outputs}
        passes.RemoveInitializersFromInputsPass()(model)
        if outputs is not None:
            _cut(model.graph, outputs)
        _remove_dead_nodes(model.graph)
        _refuse_constant_outputs(model.graph)
        _fix_input_shape(model.graph, input_shape)
        passes.InlinePass()(model)
        scales = _fold(model)
        constants = {
            name: value.const_value.numpy()
            for name, value in model.graph.initializers.items()
            if value.const_value is not None and value.uses()
        }
    except (RuntimeError, ValueError, TypeError, onnx.shape_inference.InferenceError) as error:
        raise QuadringError(
            f"cannot be evaluated: {first_line(error.__cause__ or error)}\n"
            "Check --input-shape, or export the model again."
        ) from error

    # A node that the passes made stands for the one whose value it now computes, or leads to.
    for node in reversed(model.graph):
        known = [value_positions[v.name] for v in node.outputs if v.name in value_positions]
        later = [positions[reader] for reader in node.successors() if reader in positions]
        positions.setdefault(node, (*known, *later, len(names) - 1)[0])
    values = [*model.graph.inputs, *(value for node in model.graph for value in node.outputs)]
    source = SourceGraph(
        input=str(model.graph.inputs[0].name),
        outputs=tuple(dict.fromkeys(str(value.name) for value in model.graph.outputs)),
        nodes=tuple(
            Node(ir.serde.serialize_node(node), names[positions[node]].name, positions[node])
            for node in model.graph
        ),
        constants=constants,
        constant_scales=scales,
        shapes={str(v.name): v.shape.numpy() for v in values if v.shape and v.shape.is_static()},
        types={str(v.name): int(v.dtype) for v in values if v.dtype is not None},
        opsets=dict(model.opset_imports),
    )
    _check_values(source)
    return source


def _cut(graph: ir.Graph, outputs: Sequence[str]) -> None:
    computed = {value.name: value for node in graph for value in node.outputs if value.name}
    if not outputs:
        raise QuadringError("--outputs is empty. Name at least one tensor.")
    for name in outputs:
        if any(value.name == name for value in graph.inputs):
            raise QuadringError(f"--outputs names the input, {name}. Name a node's output.")
        if name not in computed:
            of_node = [str(node.outputs[0].name) for node in graph if node.name == name]
            close = of_node or difflib.get_close_matches(name, computed, n=3)
            hint = f"Did you mean {', '.join(close)}?" if close else "Name a node's output."
            raise QuadringError(f"no node computes a tensor named {name}, in --outputs. {hint}")
    graph.outputs.clear()
    graph.outputs.extend(computed[name] for name in dict.fromkeys(outputs))


def _remove_dead_nodes(graph: ir.Graph) -> None:
    for node in reversed(graph):
        if not any(value.uses() or value.is_graph_output() for value in node.outputs):
            graph.remove(node, safe=True)


def _refuse_constant_outputs(graph: ir.Graph) -> None:
    variable = set(graph.inputs)
    for node in graph:
        # A subgraph, as of If or Loop, may read values that its node does not list.
        has_subgraph = any(each.type == ir.AttributeType.GRAPH for each in node.attributes.values())
        if has_subgraph or not variable.isdisjoint(node.inputs):
            variable.update(node.outputs)
    for value in graph.outputs:
        if value not in variable:
            raise _constant_output(str(value.name))


def _constant_output(name: str) -> QuadringError:
    return QuadringError(
        f"output {name} is not computed from the input. Choose others with --outputs."
    )


def _fix_input_shape(graph: ir.Graph, wanted: Sequence[int] | None) -> None:
    used = [value for value in graph.inputs if value.uses()]
    if len(used) != 1:
        listed = ", ".join(str(value.name) for value in used) or "none"
        raise QuadringError(
            f"the accelerator takes one input, and the outputs depend on {len(used)} ({listed}).\n"
            "Export the model with one input, or cut it with --outputs."
        )
    graph.inputs.clear()
    graph.inputs.extend(used)
    (value,) = used
    declared = [size if isinstance(size, int) and size > 0 else None for size in value.shape or ()]
    shape = list(wanted) if wanted else [declared[0] or 1, *declared[1:]] if declared else [None]
    described = f"input {value.name} has shape {value.shape}"
    if None in shape:
        raise QuadringError(f"{described}. Fix its size with --input-shape, such as 1,3,320,320.")
    sizes = [int(size or 0) for size in shape]
    if min(sizes) < 1 or (declared and len(sizes) != len(declared)):
        raise QuadringError(f"{described}. Give --input-shape a positive size for each axis.")
    if len(sizes) < 2 or sizes[0] != 1:
        raise QuadringError(
            f"{described}, and a frame is a batch of 1. Give --input-shape a first size of 1."
        )
    if np.prod(sizes, dtype=object) > MAX_ELEMENTS:
        raise QuadringError(
            f"the input has more than {MAX_ELEMENTS} elements. Give a smaller --input-shape."
        )
    value.shape = ir.Shape(sizes)
    # The shapes in the file may belong to another input size, so all are inferred again.
    for node in ir.traversal.RecursiveGraphIterator(graph):
        for output in node.outputs:
            output.shape = None


def _fold(model: ir.Model) -> dict[str, np.ndarray]:
    """Returns the scales of the constants that it dequantised."""
    from onnxscript import optimizer  # slow to import, and running a bundle never needs it

    scales: dict[str, np.ndarray] = {}
    changed = True
    while changed:
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(model)
        changed = _dequantize_constants(model.graph, scales)
        changed |= optimizer.fold_constants(
            model,
            onnx_shape_inference=True,
            input_size_limit=MAX_ELEMENTS,
            output_size_limit=MAX_ELEMENTS,
            should_fold=_may_fold,
        ).modified
        _remove_dead_nodes(model.graph)
    for value in model.graph.outputs:
        producer = value.producer()
        if producer and producer.op_type == "Constant":  # what shape arithmetic folds to
            raise _constant_output(str(value.name))
    passes.NameFixPass()(model)
    _infer_shapes(model)
    return scales


def _may_fold(node: ir.Node) -> bool:
    for value in node.outputs:  # the library applies its own limit only once it has the result
        if value.shape and value.shape.is_static():
            check_elements(str(value.name), value.shape.numpy())
    return node.op_type != "DequantizeLinear"


def _dequantize_constants(graph: ir.Graph, scales: dict[str, np.ndarray]) -> bool:
    changed = False
    for node in graph:
        tensors = [value.const_value for value in node.inputs if value is not None]
        if node.op_type != "DequantizeLinear" or any(tensor is None for tensor in tensors):
            continue
        if node.attributes.get_int("block_size", 0) or node.attributes.get_int("output_dtype", 0):
            continue
        codes, scale, *zero_point = (tensor.numpy() for tensor in tensors if tensor is not None)
        along = [1] * codes.ndim
        if scale.size > 1:
            along[node.attributes.get_int("axis", 1)] = -1
        centred = codes.astype(np.float64) - (zero_point[0].reshape(along) if zero_point else 0)
        (old,) = node.outputs
        real = ir.tensor(np.asarray(centred * scale.reshape(along), scale.dtype), name=old.name)
        new = ir.val(old.name, real.dtype, codes.shape, const_value=real)
        transposed = [n.outputs[0] for n in old.consumers() if n.op_type == "Transpose"]
        scales.update({str(v.name): scale.astype(np.float64).ravel() for v in (old, *transposed)})
        old.replace_all_uses_with(new, replace_graph_outputs=True)
        graph.remove(node, safe=True)
        graph.register_initializer(new)
        changed = True
    return changed


def _infer_shapes(model: ir.Model) -> None:
    """Folding passes over nodes whose shapes clash; strict inference names them."""
    proto = ir.to_proto(model)
    proto.ir_version = max(proto.ir_version, 4)  # from which initialisers need not be inputs
    inferred = onnx.shape_inference.infer_shapes(proto, strict_mode=True, data_prop=True).graph
    infos = {info.name: info for info in (*inferred.value_info, *inferred.output)}
    for value in (output for node in model.graph for output in node.outputs):
        if value.name in infos:
            value.shape = ir.serde.deserialize_type_proto_for_shape(infos[value.name].type)
            value.type = ir.serde.deserialize_type_proto_for_type(infos[value.name].type)


def _check_values(source: SourceGraph) -> None:
    for name, shape in source.shapes.items():
        check_elements(name, shape)
    for name in source.outputs:
        if name not in source.producers:
            raise _constant_output(name)
    for node in source.nodes:
        for name in node.reads:
            constant = source.constants.get(name)
            if constant is None or constant.dtype.kind != "f":
                continue
            # Infinity is a fair bound or mask, but never a weight.
            weighted = node.op in ("Conv", "Gemm", "MatMul", "BatchNormalization")
            if np.isnan(constant).any() or (weighted and np.isinf(constant).any()):
                raise QuadringError(
                    f"{node} has NaN or infinite values in {name}. "
                    "Export the model again from sound weights."
                )
