"""Runs the user's own ONNX file, which is what every error is measured against."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import onnx
from onnx import helper, numpy_helper

from quadring.errors import QuadringError
from quadring.onnx_import.host_model import HostModel, as_model, as_type
from quadring.onnx_import.load import first_line
from quadring.onnx_import.same_padding import has_dilated_same_pool, spell_out_same_padding
from quadring.onnx_import.source import Shape, values_read

Runner = Callable[[Mapping[str, np.ndarray]], dict[str, np.ndarray]]


_ONNXRUNTIME = "onnxruntime"
_INT8, _UINT8 = onnx.TensorProto.INT8, onnx.TensorProto.UINT8
_INTEGER_PRODUCTS = ("QLinearConv", "QLinearMatMul", "QGemm")


class Unloadable(QuadringError):
    """The file has an operator that neither engine implements."""


class OriginalModel:
    """The file's own nodes, with no pass applied, as far as they lead to `tensors`.

    onnxruntime runs them if it can load them, and ONNX's reference evaluator otherwise.
    """

    def __init__(
        self, model: onnx.ModelProto, inputs: Mapping[str, Shape], tensors: Sequence[str]
    ) -> None:
        declared = {each.name: each.type.tensor_type.elem_type for each in model.graph.input}
        self._types = {name: declared[name] for name in inputs}
        part = _part_of(model, inputs, self._types, tensors)
        self._part, self.engine = part, _ONNXRUNTIME
        self._run: Runner
        try:
            self._run = HostModel(part.SerializeToString()).run
        except ValueError as refusal:
            self._use_reference(refusal)
        if has_dilated_same_pool(part.graph):
            self._use_reference(ValueError("it has a dilated pool with auto_pad"))

    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The tensors, by name."""
        feed = {
            name: as_type(inputs[name], helper.tensor_dtype_to_np_dtype(kind))
            for name, kind in self._types.items()
        }
        try:
            return self._run(feed)
        except Exception as error:  # the libraries' errors share no base class
            cause, engine = error.__cause__ or error, self.engine
        if engine == _ONNXRUNTIME:  # it finds some valid attributes unsupported only now
            with suppress(Exception):
                self._use_reference(cause)
                return self._run(feed)
        raise QuadringError(
            f"{engine} cannot run the file: {first_line(cause)}\n"
            "Check --input-shape, or export the model again."
        ) from cause

    def _use_reference(self, refusal: BaseException) -> None:
        self._run, self.engine = _reference(self._part, refusal), "ONNX's reference evaluator"


def _part_of(
    model: onnx.ModelProto,
    inputs: Mapping[str, Shape],
    types: Mapping[str, int],
    tensors: Sequence[str],
) -> onnx.ModelProto:
    """Without the file's shapes, which may belong to another input size."""
    needed, nodes = set(tensors), []
    for position, node in reversed(list(enumerate(model.graph.node))):
        if needed.intersection(node.output):
            needed.update(values_read(node))
            nodes.append(onnx.NodeProto())
            nodes[-1].CopyFrom(node)
            nodes[-1].name = f"{position}:{node.name}"  # onnxruntime refuses a name used twice
    graph = helper.make_graph(
        nodes[::-1],
        "original",
        [helper.make_tensor_value_info(name, types[name], inputs[name]) for name in inputs],
        [helper.make_empty_tensor_value_info(name) for name in dict.fromkeys(tensors)],
        [each for each in model.graph.initializer if each.name in needed],
        sparse_initializer=model.graph.sparse_initializer,
    )
    _unsign_weights(graph)
    part = as_model(model, graph, to_run=True)
    spell_out_same_padding(part)
    return part


def _unsign_weights(graph: onnx.GraphProto) -> None:
    """Adds 128 to int8 weights that meet uint8 inputs, and to their zero points.

    That means the same. But without VNNI, onnxruntime lets sums of mixed signs saturate.
    """
    constants = {each.name: each for each in graph.initializer}
    for position, node in enumerate(graph.node):
        if node.op_type not in _INTEGER_PRODUCTS or len(node.input) < 6:
            continue
        # The input's zero point, the weights, and their zero point.
        tensors = [constants.get(node.input[index], onnx.TensorProto()) for index in (2, 3, 5)]
        if [each.data_type for each in tensors] == [_UINT8, _INT8, _INT8]:
            for index, tensor in zip((3, 5), tensors[1:], strict=True):
                node.input[index] = name = f"{tensor.name}:unsigned:{position}"
                codes = (numpy_helper.to_array(tensor).astype(np.int16) + 128).astype(np.uint8)
                graph.initializer.append(numpy_helper.from_array(codes, name))


def _reference(model: onnx.ModelProto, refusal: BaseException) -> Runner:
    from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

    try:
        evaluator = ReferenceEvaluator(model)
    except Exception as error:
        raise Unloadable(
            f"neither onnxruntime nor ONNX's reference evaluator can load it: {refusal}\n"
            "Cut that node off with --outputs, or export the model again."
        ) from error

    def run(feed: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):
            return dict(zip(evaluator.output_names, evaluator.run(None, dict(feed)), strict=True))

    return run
