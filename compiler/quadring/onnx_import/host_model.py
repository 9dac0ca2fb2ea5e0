"""The nodes that stay on the host, as ONNX models of their own."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from quadring.errors import QuadringError
from quadring.onnx_import.load import first_line
from quadring.onnx_import.source import Node, Shape, SourceGraph

_OLDEST_IR_VERSION = 8
_SETTLED_OPSET = 21  # every onnxruntime that the package allows has it


class HostModel:
    """A serialised model, run by onnxruntime on one thread so that results repeat."""

    def __init__(self, content: bytes) -> None:
        """Raises ValueError if onnxruntime refuses the model."""
        self.content = content
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class
            raise ValueError(first_line(error)) from error
        self._types = {
            value.name: helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            for value in onnx.load_model_from_string(content).graph.input
        }

    def run(self, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Takes the inputs that it needs from `values`, and converts them to its own types."""
        feed = {name: as_type(values[name], kind) for name, kind in self._types.items()}
        try:
            outputs = self._session.run(None, feed)
        except Exception as error:
            raise QuadringError(
                f"A host operator failed: {first_line(error)}\n"
                "Compile with the model's own input shape, or cut it off with --outputs."
            ) from error
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, outputs, strict=True))


def as_type(value: np.ndarray, kind: np.dtype) -> np.ndarray:
    if kind.kind in "iu":
        value = np.clip(np.rint(value), np.iinfo(kind).min, np.iinfo(kind).max)
    return np.ascontiguousarray(value, kind)


def oldest_same_opset(nodes: Sequence[onnx.NodeProto], opset: int) -> int:
    """One in which the nodes mean what they do in `opset`, since onnxruntime lags behind ONNX."""
    versions = [min(opset, _SETTLED_OPSET)]
    for node in nodes:
        if not node.domain and onnx.defs.has(node.op_type, opset):
            versions.append(onnx.defs.get_schema(node.op_type, opset).since_version)
        bodies = (body for each in node.attribute for body in (*each.graphs, each.g))
        versions += [oldest_same_opset(body.node, opset) for body in bodies]
    return max(versions)


def as_model(file: onnx.ModelProto, graph: onnx.GraphProto, *, to_run: bool) -> onnx.ModelProto:
    """A graph of the file's nodes, with the file's functions and opsets.

    If it is `to_run` in onnxruntime, it gets the oldest opset that means the same.
    """
    versions = {each.domain: each.version for each in file.opset_import}
    if to_run and "" in versions and not file.functions:  # a function keeps an opset of its own
        versions[""] = oldest_same_opset(graph.node, versions[""])
    opsets = [helper.make_opsetid(*opset) for opset in versions.items()]
    needs = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
    return helper.make_model(
        graph, opset_imports=opsets, functions=file.functions, ir_version=max(needs, 10)
    )


def extract_host_model(
    source: SourceGraph, nodes: Sequence[Node], inputs: Mapping[str, Shape], outputs: Sequence[str]
) -> HostModel | None:
    """The model that computes, from `inputs`, those of `outputs` that `nodes` produce."""
    if not nodes:
        return None
    read = dict.fromkeys(name for node in nodes for name in node.reads)
    made = {name for node in nodes for name in node.outputs}
    protos = []
    for index, node in enumerate(nodes):
        protos.append(onnx.NodeProto())
        protos[-1].CopyFrom(node.proto)
        protos[-1].name = f"{index}:{node.name}"  # onnxruntime refuses a name used twice
    graph = helper.make_graph(
        protos,
        "host",
        [
            helper.make_tensor_value_info(name, source.types[name], shape)
            for name, shape in inputs.items()
            if name in read
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs if name in made],
        [numpy_helper.from_array(source.constants[n], n) for n in read if n in source.constants],
    )
    versions = source.opsets | {"": oldest_same_opset(protos, source.opsets.get("", 0))}
    opsets = [helper.make_opsetid(*opset) for opset in sorted(versions.items())]
    ir_version = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
    model = helper.make_model(
        graph, opset_imports=opsets, ir_version=max(ir_version, _OLDEST_IR_VERSION)
    )
    return load_host_model(model)


def load_host_model(model: onnx.ModelProto) -> HostModel:
    try:
        return HostModel(model.SerializeToString(deterministic=True))
    except ValueError as error:
        raise QuadringError(
            f"onnxruntime cannot load the host operators: {error}\n"
            "Cut them off with --outputs, or see docs/operators.md."
        ) from error
