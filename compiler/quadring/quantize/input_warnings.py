"""Notices when the grid that a QDQ model gives its input does not suit what it is fed."""

from collections.abc import Iterator

import numpy as np

from quadring.errors import QuadringError
from quadring.onnx_import.graph import Grid
from quadring.quantize.images import channel_axis
from quadring.quantize.inputs import ModelInput

# A loose grid may leave pictures a quarter of its codes. Forgetting ImageNet's mean and deviation
# leaves them 55.
_LEAST_CODES = 60
_MOST_CLIPPED = 0.1  # of the pixel levels


def grid_warnings(grid: Grid, model_input: ModelInput) -> Iterator[str]:
    """Sends a black picture and a white one as far as the dies."""
    axis, preprocessing = channel_axis(model_input.shape), model_input.preprocessing
    if axis is None:
        return
    along = [-1 if at == axis else 1 for at in range(4)]
    channels = model_input.shape[axis]
    mean, std = (
        np.reshape(each[:channels], along) for each in (preprocessing.mean, preprocessing.std)
    )
    pictures = [np.broadcast_to((level - mean) / std, model_input.shape) for level in (0, 255)]
    try:
        entering = np.array(
            [model_input.entering_dies(each.astype(np.float32)) for each in pictures]
        )
    except QuadringError:  # the host's operators may be undefined on a blank picture
        return
    low, high = (np.array([-128, 127]) - grid.zero_point) * grid.scale
    black, white = float(entering.min()), float(entering.max())
    used = max(0.0, min(white, high) - max(black, low))
    codes = round(used / grid.scale) + 1
    if codes < _LEAST_CODES:
        problem = f"use only {codes} of its 256 codes"
    elif used < (1 - _MOST_CLIPPED) * (white - black):
        problem = f"saturate in {1 - used / (white - black):.0%} of their levels"
    else:
        return
    std_that_fits = 255 / (high - low)
    yield (
        f"The model quantises its input from {low:.4g} to {high:.4g}, but with this --mean and "
        f"--std images run from {black:.4g} to {white:.4g}, and {problem}. Give the values that "
        f"the model was trained with: --mean {-low * std_that_fits + 0:.4g} --std "
        f"{std_that_fits:.4g} would fill the range. Inputs from .npy files are not affected."
    )
