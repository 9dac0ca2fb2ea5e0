"""What each of a layer's weights meets: padding, or which of the input's values."""

import numpy as np
from numpy.typing import NDArray

from quadring.onnx_import.graph import FloatOperation
from quadring.quantize.inputs import Floats
from quadring.quantize.requantize import Reals


def live_taps(operation: FloatOperation) -> NDArray[np.bool_]:
    """`[kh, kw]`: the kernel positions that meet more than padding."""
    rows, columns = (_visits(operation, axis).any(axis=1) for axis in (0, 1))
    return np.outer(rows, columns)


class TapMeans:
    """The mean value under each weight, over all windows. Padding counts as zero."""

    def __init__(self, operation: FloatOperation) -> None:
        self._rows, self._columns = _visits(operation, 0), _visits(operation, 1)
        self._windows = operation.output.height * operation.output.width
        channels = sum(part.channels for part in operation.inputs)
        self._sums = np.zeros((channels, *operation.window.kernel))
        self._frames = 0

    def add(self, image: Floats) -> None:
        """Takes in one frame of the layer's `[height, width, channels]` input."""
        by_row = (self._rows @ image.reshape(len(image), -1)).reshape(-1, *image.shape[1:])
        self._sums += (self._columns @ by_row).transpose(2, 0, 1)
        self._frames += 1

    @property
    def means(self) -> Reals:
        """`[channels, kh, kw]`."""
        return self._sums / (self._frames * self._windows)


def _visits(operation: FloatOperation, axis: int) -> Floats:
    """`[taps, places]`: 1 where a tap meets that row or column of the input, in some window."""
    window = operation.window
    firsts = np.arange(window.kernel[axis]) * window.dilation[axis] - window.pad[axis]
    places = np.arange(max(part.size[axis] for part in operation.inputs)) * window.spacing
    moves, between = np.divmod(places - firsts[:, None], window.stride[axis])
    met = (between == 0) & (moves >= 0) & (moves < operation.output.size[axis])
    return np.asarray(met, np.float32)
