"""Model inputs from files, and what the host does to them before the dies."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, TypeAlias
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quadring.errors import QuadringError
from quadring.files import LFS_ADVICE, is_lfs_pointer
from quadring.onnx_import.members import Members, file_shapes
from quadring.quantize.images import Preprocessing, UnreadableInput, channel_axis, read_image

if TYPE_CHECKING:
    from quadring.onnx_import import ImportedModel
    from quadring.onnx_import.host_model import HostModel
    from quadring.onnx_import.source import Shape

Floats = NDArray[np.float32]
AnyPath: TypeAlias = str | PathLike[str]
Input: TypeAlias = AnyPath | Image.Image | np.ndarray | Mapping[str, np.ndarray]

_DAMAGED = (ValueError, EOFError, OverflowError, SyntaxError, TokenError)  # as numpy finds a file


@dataclass(frozen=True)
class ModelInput:
    """The ONNX model's input, and the host operators between it and the dies."""

    name: str
    shape: Shape
    preprocessing: Preprocessing
    before: HostModel | None
    members: Members = ()  # if it holds several of the file's inputs

    @classmethod
    def of(cls, imported: ImportedModel, preprocessing: Preprocessing) -> ModelInput:
        name, shape = imported.input_name, imported.input_shape
        return cls(name, shape, preprocessing, imported.before, imported.input_members)

    @property
    def file_shapes(self) -> dict[str, Shape]:
        """The inputs that the ONNX file takes."""
        return file_shapes(self.name, self.shape, self.members)

    @property
    def picture_size(self) -> tuple[int, int] | None:
        """Height and width, if the input is an image."""
        if self.members or (axis := channel_axis(self.shape)) is None:
            return None
        height, width = self.shape[2:] if axis == 1 else self.shape[1:3]
        return height, width

    def read(self, source: Input, origin: str = "The array") -> Floats:
        """An image, preprocessed, or an array or a .npy file that holds the input itself.

        Several inputs come in a mapping or a .npz file, under their names, or joined already.
        """
        is_whole = isinstance(source, np.ndarray) and source.shape in (self.shape, self.shape[1:])
        if (self.members and not is_whole) or isinstance(source, Mapping):
            return self._joined(source, origin)
        if isinstance(source, np.ndarray):
            return self.checked(source, origin)
        if isinstance(source, Image.Image):
            return read_image(source, self.shape, self.preprocessing)
        path = Path(source)
        if not is_array_file(path):
            return read_image(path, self.shape, self.preprocessing)
        return self.checked(open_array(path), str(path))

    def _joined(self, source: Input, origin: str) -> Floats:
        shapes, arrays = self.file_shapes, named_arrays(source)
        origin = str(source) if isinstance(source, str | PathLike) else origin
        if arrays is None or not shapes.keys() <= arrays.keys():
            holds = (
                "is no .npz file" if arrays is None else f"holds {', '.join(arrays) or 'nothing'}"
            )
            wanted = ", ".join(f"{name} {list(shape)}" for name, shape in shapes.items())
            raise UnreadableInput(
                f"{origin}: {holds}. Give the model's inputs under their names, as numpy.savez "
                f"writes them: {wanted}."
            )
        members = [
            replace(self, shape=shape).checked(np.asarray(arrays[name]), f"{origin}, {name}")
            for name, shape in shapes.items()
        ]
        return np.concatenate(members, axis=1)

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


def is_archive_file(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def named_arrays(source: object) -> Mapping[str, np.ndarray] | None:
    """Those of a mapping or of a .npz file, and None for anything else."""
    if isinstance(source, Mapping):
        return source
    if not (isinstance(source, str | PathLike) and is_archive_file(Path(source))):
        return None
    try:
        with Path(source).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return {name: np.asarray(archive[name]) for name in archive}
    except OSError as error:
        raise UnreadableInput(
            f"{source}: cannot be read ({error.strerror}). Check the path."
        ) from error
    except (*_DAMAGED, BadZipFile, zlib.error) as error:
        raise UnreadableInput(
            f"{source}: is not a whole .npz file of numbers. Write it with numpy.savez."
        ) from error


def open_array(path: Path) -> np.ndarray:
    """Maps the file rather than reading it, so that its shape can be checked first."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise UnreadableInput(
            f"{path}: cannot be read ({error.strerror}). Check the path."
        ) from error
    except _DAMAGED as error:
        damaged = "is not a whole .npy file of numbers. Write it with numpy.save."
        problem = LFS_ADVICE if is_lfs_pointer(path) else damaged
        raise UnreadableInput(f"{path}: {problem}") from error
    if array.dtype.kind not in "fiub":
        raise UnreadableInput(f"{path}: holds {array.dtype} values. Save it as float32.")
    return array
