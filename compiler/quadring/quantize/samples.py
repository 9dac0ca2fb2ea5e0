"""Many inputs, read one at a time: from folders, stacks and lists."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from PIL import Image

from quadring.errors import QuadringError
from quadring.files import files_under
from quadring.onnx_import.source import Shape
from quadring.quantize.images import UnreadableInput
from quadring.quantize.inputs import AnyPath, Floats, Input, ModelInput, is_array_file, open_array

CalibrationSource: TypeAlias = AnyPath | Iterable[Input]
T = TypeVar("T")


class _Entry(NamedTuple):
    source: Path | Image.Image | np.ndarray
    origin: str  # for messages
    in_folder: bool = False


class Entries:
    """Inputs, with folders and stacks spread out. Only a folder's files may be skipped."""

    def __init__(self, inputs: Input | Iterable[Input], shape: Shape, name: str = "inputs") -> None:
        self.folders: list[Path] = []
        self.skipped: dict[str, str] = {}  # by path, with the reason
        self._entries: list[_Entry] = []
        if isinstance(inputs, str | bytes | np.ndarray) or not isinstance(inputs, Iterable):
            self._add(inputs, name, shape)
        else:
            for index, each in enumerate(inputs):
                self._add(each, f"{name}[{index}]", shape)

    def _add(self, source: object, origin: str, shape: Shape) -> None:
        if isinstance(source, np.ndarray) and _is_stack(source, shape):
            self._entries += [_Entry(each, f"{origin}[{n}]") for n, each in enumerate(source)]
        elif isinstance(source, np.ndarray | Image.Image):
            self._entries.append(_Entry(source, origin))
        elif not isinstance(source, str | PathLike):
            raise QuadringError(
                f"{origin}: is of type {type(source).__name__}. "
                "Give a path, a Pillow image or a numpy array."
            )
        elif Path(source).is_dir():
            files, hidden = files_under(Path(source))
            self.folders.append(Path(source))
            self.skipped |= {str(file): f"{file}: is hidden, or no file." for file in hidden}
            self._entries += [_Entry(file, str(file), in_folder=True) for file in files]
        else:
            self._entries.append(_Entry(Path(source), str(source)))

    @property
    def why_empty(self) -> str:
        """A line to add to an error when every file was skipped, perhaps all for one reason."""
        if not self.skipped:
            return ""
        return f"\nSkipped {len(self.skipped)}, such as {list(self.skipped.values())[-1]}"

    def __len__(self) -> int:
        return len(self._entries)

    def read(self, reader: Callable[[Input, str], T]) -> Iterator[tuple[Input, T | None]]:
        """Each source with what `reader` makes of it, or with None if it is skipped."""
        for source, origin, in_folder in self._entries:
            try:
                value = reader(source, origin)
            except UnreadableInput as error:
                if not in_folder:
                    raise
                self.skipped[origin], value = str(error), None
            yield source, value


def _is_stack(array: np.ndarray, shape: Shape) -> bool:
    return array.shape[1:] in (shape, shape[1:])


class Samples:
    """Yields a calibration input for each entry, or None for a file that it skips."""

    def __init__(self, source: CalibrationSource, model_input: ModelInput) -> None:
        self.path = Path(source) if isinstance(source, str | PathLike) else "calibrate"
        self._input = model_input
        shape, inputs = model_input.shape, source
        if isinstance(self.path, Path) and not self.path.is_dir():
            inputs = _open_stack(self.path, shape)
        self._entries = Entries(inputs, shape, str(self.path))

    @property
    def why_empty(self) -> str:
        return self._entries.why_empty

    @property
    def skipped(self) -> list[str]:
        """Names alone, because they go into the bundle, which must not depend on a location."""
        return [Path(path).name for path in sorted(self._entries.skipped)]

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Floats | None]:
        return (sample for _, sample in self._entries.read(self._input.read))


def _open_stack(path: Path, shape: Shape) -> np.ndarray:
    if not is_array_file(path):
        problem = "is neither a folder nor a .npy file" if path.exists() else "does not exist"
        raise QuadringError(
            f"{path}: {problem}. Give --calibrate a folder of images or a .npy stack."
        )
    stack = open_array(path)
    if not _is_stack(stack, shape):
        raise QuadringError(
            f"{path}: has shape {list(stack.shape)}. Stack the model's inputs on "
            f"the first axis, as [N, {', '.join(map(str, shape[1:]))}]."
        )
    return stack
