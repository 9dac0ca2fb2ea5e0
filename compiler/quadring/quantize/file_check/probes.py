"""The inputs on which a compile compares the imported model with the user's file."""

import numpy as np

from quadring.onnx_import import ImportedModel
from quadring.quantize.file_check.difference import typical
from quadring.quantize.images import Preprocessing
from quadring.quantize.inputs import Floats, ModelInput
from quadring.quantize.samples import CalibrationSource, Samples


def probe_inputs(
    imported: ImportedModel, calibration: CalibrationSource | None, preprocessing: Preprocessing
) -> list[Floats]:
    """A typical input, and noise of both signs, which wakes what a typical one leaves at zero."""
    shape, rng = imported.input_shape, np.random.default_rng(0)
    sample = None
    if calibration is not None:
        model_input = ModelInput.of(imported, preprocessing)
        sample = next(
            (each for each in Samples(calibration, model_input) if each is not None), None
        )
    if sample is None:
        sample = (rng.integers(0, 256, shape) - preprocessing.mean[0]) / preprocessing.std[0]
    if grid := imported.graph.input.grid:
        noise = (rng.uniform(-128, 127, shape) - grid.zero_point) * grid.scale
    else:
        noise = rng.normal(0, typical(sample) or 1.0, shape)
    return [np.asarray(each, np.float32) for each in (sample, noise)]
