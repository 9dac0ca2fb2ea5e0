"""The error of each stored tensor, against the file's tensor of the same name."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from quadring.compare.result import LayerError
from quadring.compare.stored import StoredTensor
from quadring.evaluate.heads import is_end_to_end


def name_in_file(tensor: StoredTensor) -> str:
    """The tensors that one node makes are `name`, `name#2` and so on. At most one is its value."""
    return re.sub(r"#\d+$", "", tensor.name)


def _arrangements(value: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The file's tensor as `[row, x, channel]`, in each layout that its own shape allows."""
    height, width, channels = shape

    def has_axes(*lengths: int) -> bool:
        return [n for n in value.shape if n != 1] == [n for n in lengths if n != 1]

    found = []
    if has_axes(channels, height, width) or has_axes(channels, height * width):
        found.append(np.moveaxis(value.reshape(channels, height, width), 0, 2))
    if has_axes(height, width, channels) or has_axes(height * width, channels):
        found.append(value.reshape(shape))
    return found


class _Meter:
    """Sums of squares, for each layout. Where the shape allows two, the closer is the true one."""

    def __init__(self, tensor: StoredTensor) -> None:
        self.tensor = tensor
        self._apart, self._whole = np.zeros(0), 0.0

    def add(self, value: np.ndarray) -> None:
        tensor = self.tensor
        layouts = _arrangements(value, tensor.codes.shape)
        if value.dtype in (np.int8, np.uint8):  # a quantised file's own codes
            offset = 128 if value.dtype == np.uint8 else 0
            layouts = [tensor.real(each.astype(np.int16) - offset) for each in layouts]
        if not layouts or not np.isfinite(value).all():
            return
        ours = tensor.real(tensor.codes)
        apart = np.array([np.square(ours - each, dtype=np.float64).sum() for each in layouts])
        self._apart = apart + (self._apart if self._apart.size else 0)
        self._whole += float(np.square(layouts[0], dtype=np.float64).sum())

    @property
    def error(self) -> float | None:
        if not self._apart.size:
            return None
        apart = float(self._apart.min())
        return (apart / self._whole) ** 0.5 if self._whole else float(apart > 0)


class LayerMeters:
    def __init__(self, tensors: Sequence[StoredTensor]) -> None:
        self._meters = [_Meter(tensor) for tensor in tensors]

    def add(self, values: Mapping[str, np.ndarray]) -> None:
        """`values` are the file's tensors for the frame that has just run."""
        for meter in self._meters:
            value = values.get(name_in_file(meter.tensor))
            if isinstance(value, np.ndarray) and not is_end_to_end(value):
                meter.add(value)

    def errors(self) -> list[LayerError]:
        """Of the tensors that share a name and fit its shape, only the closest has a figure."""
        measured = [each for each in self._meters if each.error is not None]
        farthest_first = sorted(measured, key=lambda each: each.error or 0.0, reverse=True)
        closest = {name_in_file(each.tensor): each for each in farthest_first}.values()
        return [
            LayerError(each.tensor.name, each.tensor.die, each.error if each in closest else None)
            for each in self._meters
        ]
