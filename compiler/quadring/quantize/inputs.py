"""Model inputs from files, and what the host does to them before the dies."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quadring.errors import QuadringError
from quadring.files import LFS_ADVICE, is_lfs_pointer
from quadring.quantize.images import Preprocessing, UnreadableInput, channel_axis, read_image

if TYPE_CHECKING:
    from quadring.onnx_import.host_model import HostModel
    from quadring.onnx_import.source import Shape

Floats = NDArray[np.float32]
AnyPath: TypeAlias = str | PathLike[str]
Input: TypeAlias = AnyPath | Image.Image | np.ndarray


@dataclass(frozen=True)
class ModelInput:
    """The ONNX model's input, and the host operators between it and the dies."""

    name: str
    shape: Shape
    preprocessing: Preprocessing
    before: HostModel | None

    @property
    def picture_size(self) -> tuple[int, int] | None:
        """Height and width, if the input is an image."""
        if (axis := channel_axis(self.shape)) is None:
            return None
        height, width = self.shape[2:] if axis == 1 else self.shape[1:3]
        return height, width

    def read(self, source: Input, origin: str = "The array") -> Floats:
        """An image, preprocessed, or an array or a .npy file that holds the input itself."""
        if isinstance(source, np.ndarray):
            return self.checked(source, origin)
        if isinstance(source, Image.Image):
            return read_image(source, self.shape, self.preprocessing)
        path = Path(source)
        if not is_array_file(path):
            return read_image(path, self.shape, self.preprocessing)
        return self.checked(open_array(path), str(path))

    def checked(self, array: np.ndarray, origin: str) -> Floats:
        """The array as an input. The batch axis may be left out."""
        if array.shape not in (self.shape, self.shape[1:]):
            raise UnreadableInput(
                f"{origin}: has shape {list(array.shape)}. "
                f"Give an input of the model's shape, {list(self.shape)}, or a stack of them."
            )
        if array.dtype.kind not in "fiub":
            raise UnreadableInput(f"{origin}: holds {array.dtype} values. Give float32 ones.")
        with np.errstate(over="ignore"):
            real = np.array(array, np.float32).reshape(self.shape)
        if not np.isfinite(real).all():
            raise UnreadableInput(f"{origin}: holds NaN or infinite values. Give finite ones.")
        return real

    def entering_dies(self, model_input: Floats) -> Floats:
        """The real `[height, width, channels]` values that the dies are to receive."""
        real = model_input
        if self.before:
            (real,) = self.before.run({self.name: model_input}).values()
            if not np.isfinite(real).all():
                raise QuadringError(
                    "The host operators turn this input into NaN or infinite values. "
                    "Check --mean and --std."
                )
        planes = real.reshape((*real.shape[1:], 1, 1)[:3])
        return np.ascontiguousarray(planes.transpose(1, 2, 0), np.float32)


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def open_array(path: Path) -> np.ndarray:
    """Maps the file rather than reading it, so that its shape can be checked first."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise UnreadableInput(
            f"{path}: cannot be read ({error.strerror}). Check the path."
        ) from error
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        damaged = "is not a whole .npy file of numbers. Write it with numpy.save."
        problem = LFS_ADVICE if is_lfs_pointer(path) else damaged
        raise UnreadableInput(f"{path}: {problem}") from error
    if array.dtype.kind not in "fiub":
        raise UnreadableInput(f"{path}: holds {array.dtype} values. Save it as float32.")
    return array
