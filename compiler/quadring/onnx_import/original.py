"""Runs the user's own ONNX file, which is what every error is measured against."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import onnx
from onnx import helper

from quadring.errors import QuadringError
from quadring.onnx_import.host_model import HostModel, as_type, oldest_same_opset
from quadring.onnx_import.load import first_line
from quadring.onnx_import.source import Shape, values_read

Runner = Callable[[Mapping[str, np.ndarray]], dict[str, np.ndarray]]


class OriginalModel:
    """The file's own nodes, with no pass applied, as far as they lead to `tensors`.

    onnxruntime runs them if it can load them, and ONNX's reference evaluator otherwise. `inputs`
    may name any tensors of the file, so that a part of it can be run alone.
    """

    def __init__(
        self,
        model: onnx.ModelProto,
        inputs: Mapping[str, Shape],
        tensors: Sequence[str],
        types: Mapping[str, int] | None = None,
    ) -> None:
        """`types` gives the element types of those inputs that are not the file's own."""
        declared = {each.name: each.type.tensor_type.elem_type for each in model.graph.input}
        self._types = {name: (declared | dict(types or {}))[name] for name in inputs}
        part = _part_of(model, inputs, self._types, tensors)
        self._run: Runner
        try:
            self._run, self.engine = HostModel(part.SerializeToString()).run, "onnxruntime"
        except ValueError as refusal:
            self._run, self.engine = _reference(part, refusal), "ONNX's reference evaluator"

    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The tensors, by name."""
        feed = {
            name: as_type(inputs[name], helper.tensor_dtype_to_np_dtype(kind))
            for name, kind in self._types.items()
        }
        try:
            return self._run(feed)
        except Exception as error:  # the libraries' errors share no base class
            raise QuadringError(
                f"{self.engine} cannot run the file: {first_line(error.__cause__ or error)}\n"
                "Check --input-shape, or export the model again."
            ) from error


def _part_of(
    model: onnx.ModelProto,
    inputs: Mapping[str, Shape],
    types: Mapping[str, int],
    tensors: Sequence[str],
) -> onnx.ModelProto:
    """Without the file's shapes, which may belong to another input size."""
    needed, nodes = set(tensors), []
    for position, node in reversed(list(enumerate(model.graph.node))):
        if needed.intersection(node.output).difference(inputs):
            needed.update(values_read(node))
            nodes.append(onnx.NodeProto())
            nodes[-1].CopyFrom(node)
            nodes[-1].name = f"{position}:{node.name}"  # onnxruntime refuses a name used twice
            for index, name in enumerate(node.output):
                nodes[-1].output[index] = f"{name}:unused" if name in inputs else name
    graph = helper.make_graph(
        nodes[::-1],
        "original",
        [helper.make_tensor_value_info(name, types[name], inputs[name]) for name in inputs],
        [helper.make_empty_tensor_value_info(name) for name in dict.fromkeys(tensors)],
        [each for each in model.graph.initializer if each.name in needed],
        sparse_initializer=model.graph.sparse_initializer,
    )
    versions = {each.domain: each.version for each in model.opset_import}
    if "" in versions and not model.functions:  # a function keeps an opset of its own
        versions[""] = oldest_same_opset(nodes, versions[""])
    opsets = [helper.make_opsetid(*opset) for opset in versions.items()]
    needs = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
    return helper.make_model(
        graph, opset_imports=opsets, functions=model.functions, ir_version=max(needs, 10)
    )


def _reference(model: onnx.ModelProto, refusal: ValueError) -> Runner:
    from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

    try:
        evaluator = ReferenceEvaluator(model)
    except Exception as error:
        raise QuadringError(
            f"neither onnxruntime nor ONNX's reference evaluator can load it: {refusal}\n"
            "Cut that node off with --outputs, or export the model again."
        ) from error

    def run(feed: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):
            return dict(zip(evaluator.output_names, evaluator.run(None, dict(feed)), strict=True))

    return run
