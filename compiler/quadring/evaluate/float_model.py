"""The ONNX file that a bundle is judged against."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from quadring.chain.contents import Chain
from quadring.errors import QuadringError
from quadring.onnx_import.load import load_model
from quadring.onnx_import.members import file_feed
from quadring.onnx_import.original import OriginalModel
from quadring.quantize import HostInterface

_REMEDY = "Give the model that the bundle was compiled from."


class FloatModel:
    """Runs the file at the bundle's input size, as far as the bundle's outputs.

    `tensors` are wanted besides, as far as the file has them.
    """

    def __init__(
        self, path: Path, interface: HostInterface | Chain, tensors: Iterable[str] = ()
    ) -> None:
        self.path, self._input = path, interface.input
        try:
            model = load_model(path)
        except QuadringError as error:
            raise self._at_fault(error) from error
        graph, shapes = model.graph, self._input.file_shapes
        self.operators = [node.op_type for node in graph.node]
        inputs = {each.name: each.type.tensor_type.shape.dim for each in graph.input}
        made = {output for node in graph.node for output in node.output}
        missing = [each for each in interface.output_names if each not in {*made, *inputs}]

        # Another size is no proof of another model, since --input-shape may have changed it.
        for name, shape in shapes.items():
            sizes = [dim.dim_value for dim in inputs.get(name, ())]
            resized = any(0 < size != ours for size, ours in zip(sizes, shape, strict=False))
            if name not in inputs or len(sizes) not in (0, len(shape)) or (resized and missing):
                raise self._at_fault(
                    f"does not take the bundle's input, {name} {list(shape)}.", _REMEDY
                )
        if missing:
            raise self._at_fault(f"has no tensor {missing[0]}, which the bundle gives.", _REMEDY)

        wanted = [*interface.output_names, *(each for each in tensors if each in made)]
        try:
            self._original = OriginalModel(model, shapes, wanted)
        except QuadringError as error:
            raise self._at_fault(error) from error

    def run(self, model_input: np.ndarray) -> dict[str, np.ndarray]:
        try:
            return self._original.run(file_feed(self._input.name, model_input, self._input.members))
        except QuadringError as error:
            problem = str(error).partition("\n")[0].rstrip(".")
            raise self._at_fault(f"{problem}.", _REMEDY) from error

    def check_shape(self, name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
        if ours.shape != theirs.shape:
            shapes = f"{list(theirs.shape)}, and the bundle as {list(ours.shape)}"
            raise self._at_fault(f"gives {name} as {shapes}.", _REMEDY)

    def _at_fault(self, *parts: object) -> QuadringError:
        return QuadringError(f"{self.path}: {' '.join(map(str, parts))}")
