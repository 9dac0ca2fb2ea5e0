"""Compares the host's operators with the file."""

from collections.abc import Iterator, Mapping

import numpy as np
import onnx

from quadring.onnx_import.host_model import HostModel
from quadring.onnx_import.original import OriginalModel
from quadring.quantize.file_check.difference import Difference, strays, typical
from quadring.quantize.file_tensors import FileTensors
from quadring.quantize.inputs import Floats

_RANDOM_OPERATORS = ("Random", "Bernoulli", "Multinomial")


class HostCheck:
    """Runs host operators for every tensor that they compute."""

    def __init__(self, model: HostModel, precision: float) -> None:
        proto = onnx.load_model_from_string(model.content)
        self.names = [name for node in proto.graph.node for name in node.output if name]
        self._precision = precision
        self._is_random = any(map(_is_random, proto.graph.node))
        shapes = {
            each.name: tuple(dim.dim_value for dim in each.type.tensor_type.shape.dim)
            for each in proto.graph.input
        }
        self._model = OriginalModel(proto, shapes, self.names)

    def differences(
        self, feed: Mapping[str, np.ndarray], file: FileTensors, model_input: Floats
    ) -> Iterator[Difference]:
        if self._is_random:
            return
        for name, value in self._model.run(feed).items():
            if not (name in file and isinstance(value, np.ndarray) and value.dtype.kind in "fiub"):
                continue
            got, want = value.astype(float), file.value(name, model_input).astype(float)
            if got.shape != want.shape:
                yield Difference(name, got, want)
                return
            wrong = strays(got, want, self._precision, self._precision * typical(want) + 1e-6)
            if not wrong.any():
                continue
            # An integer operator of the file may round to the next code, and the rest inherits it.
            if value.dtype not in (np.int8, np.uint8) or np.abs(got - want).max() > 1:
                yield Difference(name, got, want, wrong)
            return


def _is_random(node: onnx.NodeProto) -> bool:
    may_train = node.op_type == "Dropout" and len(node.input) > 2
    return may_train or node.op_type.startswith(_RANDOM_OPERATORS)
