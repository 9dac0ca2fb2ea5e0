"""Cuts the graph, fixes its input shape, folds constants and settles on one spelling."""

import difflib
import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import onnx
import onnx_ir as ir
from onnx_ir.passes import common as passes

from quadring.errors import QuadringError
from quadring.onnx_import.codes import on_real_values, refuse_dynamic_quantization
from quadring.onnx_import.fixed_size import check_resizable
from quadring.onnx_import.fold import fold, remove_dead_nodes
from quadring.onnx_import.lines import on_a_map
from quadring.onnx_import.load import first_line
from quadring.onnx_import.members import Members
from quadring.onnx_import.products import attention_as_products, einsum_as_product, softmax_in_one
from quadring.onnx_import.rewriting import rewrite
from quadring.onnx_import.several_inputs import join_inputs, members_of
from quadring.onnx_import.shapes import ShapeClash, describe_clash, infer_values
from quadring.onnx_import.sink import into_maximum, past_expand, past_pad
from quadring.onnx_import.size_limits import MAX_ELEMENTS, check_elements
from quadring.onnx_import.source import Node, NodeName, Shape, SourceGraph

# The libraries log what they leave alone; whatever matters is reported here, by node.
for _library in ("onnx_ir", "onnxscript"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

_LIBRARY_ERRORS = (
    RuntimeError,
    ValueError,
    TypeError,
    IndexError,
    onnx.shape_inference.InferenceError,
)


def simplify(
    proto: onnx.ModelProto,
    names: Sequence[NodeName],
    input_shape: Sequence[int] | None,
    outputs: Sequence[str] | None,
) -> SourceGraph:
    """Leaves no node that only computes a constant. A value with a name from the file is the
    file's value of that name, and `proto` stays as it is.
    """
    try:
        model, _, members = _needed_part(proto, outputs)
        (value,) = model.graph.inputs
        declared = [n if isinstance(n, int) and n > 0 else None for n in value.shape or ()]
        if members and input_shape:  # the shape of any member gives the others' too
            input_shape = [*input_shape[:1], declared[1] or 0, *input_shape[2:]]
        shape = _choose_input_shape(value, declared, input_shape)
        at_shape = partial(_folded, proto, names, outputs)
        if declared:
            check_resizable(str(value.name), declared, shape, at_shape)
        source = at_shape(shape)
        _check_values(source)
        refuse_dynamic_quantization(source)
        while (sunk := rewrite(source, past_expand, past_pad, into_maximum)) is not source:
            source = sunk
        source = rewrite(source, attention_as_products, einsum_as_product, softmax_in_one)
        return rewrite(rewrite(source, on_real_values), on_a_map)
    except _LIBRARY_ERRORS as error:
        raise QuadringError(
            f"cannot be evaluated: {first_line(error.__cause__ or error)}\n"
            "Check --input-shape, or export the model again."
        ) from error


def _needed_part(
    proto: onnx.ModelProto, outputs: Sequence[str] | None
) -> tuple[ir.Model, list[ir.Node], Members]:
    """A copy with one input and only the nodes that the outputs need; all the file's nodes; and
    the file's inputs, if that one holds several.
    """
    model = ir.from_proto(proto)
    graph, nodes = model.graph, list(model.graph)
    passes.RemoveInitializersFromInputsPass()(model)
    if outputs is not None:
        _cut(graph, outputs)
    remove_dead_nodes(graph)
    _refuse_constant_outputs(graph)
    used = [value for value in graph.inputs if value.uses()]
    members = members_of(used)
    graph.inputs.clear()
    graph.inputs.append(join_inputs(graph, used, members) if members else used[0])
    return model, nodes, members


def _folded(
    proto: onnx.ModelProto, names: Sequence[NodeName], outputs: Sequence[str] | None, shape: Shape
) -> SourceGraph:
    """The graph for an input of that shape. Raises `ShapeClash` if a node cannot take it."""
    model, originals, members = _needed_part(proto, outputs)
    graph = model.graph
    positions = {node: position for position, node in enumerate(originals)}
    value_positions = {v.name: at for node, at in positions.items() for v in node.outputs}
    passes.InlinePass()(model)
    # The shapes in the file may belong to another input size, so all are inferred again.
    graph.inputs[0].shape = ir.Shape(shape)
    for node in ir.traversal.RecursiveGraphIterator(graph):
        for output in node.outputs:
            output.shape = None
    scales = fold(model)

    # A node that the passes made stands for the one whose value it now computes, or leads to.
    for node in reversed(graph):
        known = [value_positions[v.name] for v in node.outputs if v.name in value_positions]
        later = [positions[reader] for reader in node.successors() if reader in positions]
        positions.setdefault(node, (*known, *later, len(names) - 1)[0])
    nodes = []
    for node in graph:
        at = positions[node]
        nodes.append(Node(ir.serde.serialize_node(node), names[at].name, at))
        try:  # folding passes over nodes whose shapes clash
            infer_values(node, model.opset_imports)
        except onnx.shape_inference.InferenceError as error:
            raise ShapeClash(nodes[-1], describe_clash(error)) from error
    values = [*graph.inputs, *(value for node in graph for value in node.outputs)]
    return SourceGraph(
        input=str(graph.inputs[0].name),
        outputs=tuple(dict.fromkeys(str(value.name) for value in graph.outputs)),
        nodes=tuple(nodes),
        constants={
            name: value.const_value.numpy()
            for name, value in graph.initializers.items()
            if value.const_value is not None and value.uses()
        },
        constant_scales=scales,
        shapes={
            str(v.name): v.shape.numpy()
            for v in values
            if v.shape is not None and v.shape.is_static()
        },
        types={str(v.name): int(v.dtype) for v in values if v.dtype is not None},
        opsets=dict(model.opset_imports),
        members=members,
    )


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


def _choose_input_shape(
    value: ir.Value, declared: Sequence[int | None], wanted: Sequence[int] | None
) -> Shape:
    shape = list(wanted) if wanted else [declared[0] or 1, *declared[1:]] if declared else [None]
    described = f"the input {value.name} has shape {value.shape}"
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
    return tuple(sizes)


def _check_values(source: SourceGraph) -> None:
    for name, shape in source.shapes.items():
        check_elements(name, shape)
    for name in source.outputs:
        if name not in source.producers or source.producers[name].op == "Constant":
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
