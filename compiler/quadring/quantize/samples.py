"""Calibration inputs, read one at a time from a folder of images or a .npy stack."""

from collections.abc import Iterator
from pathlib import Path

from quadring.errors import QuadringError
from quadring.quantize.images import UnreadableInput
from quadring.quantize.inputs import Floats, ModelInput, is_array_file, open_array


class Samples:
    """Yields a model input for each entry, or None for a file that it skips."""

    def __init__(self, path: Path, model_input: ModelInput) -> None:
        self.path = path
        self.skipped: list[str] = []
        self._input = model_input
        self._files: list[Path] = []
        self._stack = None
        if path.is_dir():
            self._files = sorted(file for file in path.rglob("*") if file.is_file())
        elif is_array_file(path):
            self._stack = open_array(path)
            shape = model_input.shape
            if self._stack.shape[1:] not in (shape, shape[1:]):
                raise QuadringError(
                    f"{path}: has shape {list(self._stack.shape)}. Stack the model's inputs on "
                    f"the first axis, as [N, {', '.join(map(str, shape[1:]))}]."
                )
        else:
            problem = "is neither a folder nor a .npy file" if path.exists() else "does not exist"
            raise QuadringError(
                f"{path}: {problem}. Give --calibrate a folder of images or a .npy stack."
            )

    def __len__(self) -> int:
        return len(self._files if self._stack is None else self._stack)

    def __iter__(self) -> Iterator[Floats | None]:
        for index, array in enumerate(() if self._stack is None else self._stack):
            yield self._input.checked(array, f"{self.path}[{index}]")
        for file in self._files:
            try:
                yield self._input.read(file)
            except UnreadableInput:
                self.skipped.append(str(file.relative_to(self.path)))
                yield None
