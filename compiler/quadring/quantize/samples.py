"""Many inputs, read one at a time: from folders, stacks and lists."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from PIL import Image

from quadring.errors import QuadringError
from quadring.files import files_under
from quadring.onnx_import.members import Members, file_shapes
from quadring.onnx_import.source import Shape
from quadring.quantize.images import UnreadableInput
from quadring.quantize.inputs import (
    AnyPath,
    Floats,
    Input,
    ModelInput,
    is_array_file,
    named_arrays,
    open_array,
)

CalibrationSource: TypeAlias = AnyPath | Iterable[Input]
T = TypeVar("T")


class Entry(NamedTuple):
    """One input, not yet read."""

    source: Path | Image.Image | np.ndarray | Mapping[str, np.ndarray]
    origin: str  # for messages
    in_folder: bool = False
    position: int | None = None  # in the stack that the file holds

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    def load(self) -> Input:
        """A stack is mapped anew for each input, because pages count as memory while mapped."""
        if self.path is None or self.position is None:
            return self.source
        if arrays := named_arrays(self.path):
            return _frame(arrays, self.position)
        path, position, stack = self.path, self.position, open_array(self.path)
        if stack.flags.c_contiguous:
            return np.array(stack[position])
        # In Fortran order, every input is spread over the whole file.
        columns = [np.array(open_array(path)[position, ..., n]) for n in range(stack.shape[-1])]
        return np.stack(columns, axis=-1)


class Entries:
    """Inputs, with folders and stacks spread out. Only a folder's files may be skipped."""

    def __init__(
        self,
        inputs: Input | Iterable[Input | Entry],
        shape: Shape,
        name: str = "inputs",
        members: Members = (),
    ) -> None:
        self._members = members
        self.folders: list[Path] = []
        self.skipped: dict[str, str] = {}  # by path, with the reason
        self._entries: list[Entry] = []
        if isinstance(inputs, str | bytes | np.ndarray | Mapping) or not isinstance(
            inputs, Iterable
        ):
            self._add(inputs, name, shape)
        else:
            for index, each in enumerate(inputs):
                self._add(each, f"{name}[{index}]", shape)

    def _add(self, source: object, origin: str, shape: Shape) -> None:
        if isinstance(source, Entry):
            self._entries.append(source)
        elif isinstance(source, np.ndarray) and _is_stack(source, shape):
            self._entries += [Entry(each, f"{origin}[{n}]") for n, each in enumerate(source)]
        elif isinstance(source, Mapping) and (count := self._named_count(source, shape)):
            self._entries += [Entry(_frame(source, n), f"{origin}[{n}]") for n in range(count)]
        elif isinstance(source, np.ndarray | Image.Image | Mapping):
            self._entries.append(Entry(source, origin))
        elif not isinstance(source, str | PathLike):
            raise QuadringError(
                f"{origin}: is of type {type(source).__name__}. "
                "Give a path, a Pillow image or a numpy array."
            )
        elif Path(source).is_dir():
            files, left_out = files_under(Path(source))
            self.folders.append(Path(source))
            self.skipped |= {str(path): f"{path}: {why}." for path, why in left_out.items()}
            for file in files:
                self._add_file(file, shape, in_folder=True)
        else:
            self._add_file(Path(source), shape, in_folder=False)

    def _add_file(self, path: Path, shape: Shape, in_folder: bool) -> None:
        count = self._named_count(path, shape) if self._members else _stacked_count(path, shape)
        if count is None:
            self._entries.append(Entry(path, str(path), in_folder))
        else:
            self._entries += [Entry(path, f"{path}[{n}]", in_folder, n) for n in range(count)]
        if count == 0:
            self.skipped[str(path)] = f"{path}: is a stack of no inputs."

    def _named_count(self, source: object, shape: Shape) -> int | None:
        """As `_stacked_count`, for a stack of each member."""
        try:
            arrays = named_arrays(source) or {}
        except UnreadableInput:
            return None
        counts = set()
        for name, own in file_shapes("", shape, self._members).items():
            array = np.asarray(arrays.get(name, ()))
            counts.add(len(array) if array.shape != own and _is_stack(array, own) else None)
        return counts.pop() if len(counts) == 1 else None

    def nothing_to_run(self) -> QuadringError:
        where = ", ".join(map(str, self.folders)) or "the list"
        advice = (
            f"Give {'.npz files' if self._members else 'images, or .npy files'}.{self.why_empty}"
        )
        return QuadringError(f"There is no input in {where}. {advice}")

    @property
    def warnings(self) -> list[str]:
        return [f"Skipped {reason}" for reason in self.skipped.values()]

    @property
    def why_empty(self) -> str:
        """A line to add to an error when every file was skipped, perhaps all for one reason."""
        if not self.skipped:
            return ""
        return f"\nSkipped {len(self.skipped)}, such as {list(self.skipped.values())[-1]}"

    def __len__(self) -> int:
        return len(self._entries)

    def read(self, reader: Callable[[Input, str], T]) -> Iterator[tuple[Entry, T | None]]:
        """Each entry with what `reader` makes of it, or with None if it is skipped."""
        for entry in self._entries:
            try:
                value = reader(entry.load(), entry.origin)
            except UnreadableInput as error:
                if not entry.in_folder:
                    raise
                self.skipped[entry.origin], value = str(error), None
            yield entry, value


def _frame(stacks: Mapping[str, np.ndarray], position: int) -> dict[str, np.ndarray]:
    return {name: x[position] for name, x in stacks.items() if np.ndim(x) and position < len(x)}


def _is_stack(array: np.ndarray, shape: Shape) -> bool:
    return array.shape[1:] in (shape, shape[1:])


def _stacked_count(path: Path, shape: Shape) -> int | None:
    """None unless the file is a stack. What is wrong with a file is said when it is read."""
    try:
        array = open_array(path) if is_array_file(path) else None
    except UnreadableInput:
        return None
    if array is None or array.shape == shape or not _is_stack(array, shape):
        return None
    return len(array)


class Samples:
    """Yields a calibration input for each entry, or None for a file that it skips."""

    def __init__(self, source: CalibrationSource, model_input: ModelInput) -> None:
        self.path = Path(source) if isinstance(source, str | PathLike) else "calibrate"
        self._input = model_input
        if isinstance(self.path, Path) and not (self.path.is_dir() or model_input.members):
            _check_stack(self.path, model_input.shape)
        self._entries = Entries(source, model_input.shape, str(self.path), model_input.members)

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


def _check_stack(path: Path, shape: Shape) -> None:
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
