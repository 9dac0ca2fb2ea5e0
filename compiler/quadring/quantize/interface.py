"""Everything that the host does around the dies, in a form that a bundle can store."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadring.errors import QuadringError
from quadring.onnx_import.host_model import HostModel
from quadring.onnx_import.source import Shape
from quadring.quantize.graph import Tensor
from quadring.quantize.images import Preprocessing
from quadring.quantize.inputs import Floats, ModelInput

FORMAT_VERSION = 1
DESCRIPTION_FILE = "interface.json"
BEFORE_FILE = "host_before.onnx"
AFTER_FILE = "host_after.onnx"
NOTABLE_SATURATION = 0.01  # the share of an input's values that is worth a warning


@dataclass(frozen=True)
class Coding:
    """`real = scale * (stored - zero_point)`, channel by channel."""

    scale: tuple[float, ...]
    zero_point: tuple[int, ...]

    @classmethod
    def of(cls, tensor: Tensor) -> Coding:
        return cls(tuple(tensor.scale.tolist()), tuple(tensor.zero_point.tolist()))


@dataclass(frozen=True)
class Assembly:
    """How an ONNX value is put together from the dies' outputs."""

    name: str
    shape: Shape
    pieces: tuple[tuple[int, int, int], ...]  # output, first channel, channels
    channels_last: bool = False


@dataclass(frozen=True)
class HostInterface:
    """`decode(dies(encode(read_input(path))))` runs the model."""

    input: ModelInput
    input_coding: Coding
    output_codings: tuple[Coding, ...]
    assemblies: tuple[Assembly, ...]
    after: HostModel | None
    output_names: tuple[str, ...]

    def read_input(self, path: Path | str) -> Floats:
        """The model's own input, from an image or a .npy file."""
        return self.input.read(Path(path))

    def encode(self, model_input: np.ndarray) -> NDArray[np.int8]:
        """The `[height, width, channels]` values of the integer graph's input."""
        return np.clip(self._codes(model_input), -128, 127).astype(np.int8)

    def saturation(self, model_input: np.ndarray) -> float:
        """The share of the values that `encode` clips.

        One step does not count, as many QDQ grids end that far short of white.
        """
        codes = self._codes(model_input)
        return float(np.mean((codes < -129) | (codes > 128)))

    def _codes(self, model_input: np.ndarray) -> np.ndarray:
        real = self.input.entering_dies(self.input.checked(np.asarray(model_input), "input"))
        with np.errstate(over="ignore"):  # divides in float32, as QuantizeLinear does
            steps = np.rint(real / np.array(self.input_coding.scale, np.float32))
        return steps + self.input_coding.zero_point

    def decode(self, outputs: Sequence[np.ndarray]) -> dict[str, Floats]:
        """The model's outputs by name, from the graph's `[height, width, channels]` ones."""
        coded = zip(outputs, self.output_codings, strict=True)
        return self.assemble([(x.astype(np.int64) - c.zero_point) * c.scale for x, c in coded])

    def assemble(self, outputs: Sequence[np.ndarray]) -> dict[str, Floats]:
        """As `decode`, from real values."""
        planes = [np.moveaxis(real, 2, 0) for real in outputs]
        values = {}
        for assembly in self.assemblies:
            pieces = [planes[at][first : first + count] for at, first, count in assembly.pieces]
            block = np.moveaxis(np.concatenate(pieces), 0, 2 if assembly.channels_last else 0)
            values[assembly.name] = block.reshape(assembly.shape)
        if self.after:
            values |= self.after.run(values)
        return {name: np.asarray(values[name], np.float32) for name in self.output_names}

    def to_files(self) -> dict[str, bytes]:
        """File names and contents; the same interface always gives the same bytes."""
        models = {BEFORE_FILE: self.input.before, AFTER_FILE: self.after}
        files = {name: model.content for name, model in models.items() if model}
        preprocessing = asdict(self.input.preprocessing)
        if preprocessing["fit"] == Preprocessing.fit:  # so that release 0.1.0 reads the bundle too
            del preprocessing["fit"]
        description = {
            "version": FORMAT_VERSION,
            "input_name": self.input.name,
            "input_shape": self.input.shape,
            "preprocessing": preprocessing,
            "input_coding": asdict(self.input_coding),
            "output_codings": [asdict(coding) for coding in self.output_codings],
            "assemblies": [asdict(assembly) for assembly in self.assemblies],
            "output_names": self.output_names,
            "host_models": list(files),
        }
        if self.input.members:
            description["input_members"] = self.input.members
        return {DESCRIPTION_FILE: (json.dumps(description, indent=1) + "\n").encode(), **files}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> HostInterface:
        """The reverse of `to_files`. Other files in the mapping are left alone."""
        try:
            stored = json.loads(files[DESCRIPTION_FILE], object_hook=with_tuples)
            if stored["version"] != FORMAT_VERSION:
                raise QuadringError(
                    f"{DESCRIPTION_FILE} has format {stored['version']}, and this Quadring reads "
                    f"{FORMAT_VERSION}. Compile the model again."
                )
            models = {name: HostModel(files[name]) for name in stored["host_models"]}
            preprocessing = Preprocessing(**stored["preprocessing"])
            name, shape = stored["input_name"], stored["input_shape"]
            members = stored.get("input_members", ())
            return cls(
                ModelInput(name, shape, preprocessing, models.get(BEFORE_FILE), members),
                Coding(**stored["input_coding"]),
                tuple(Coding(**coding) for coding in stored["output_codings"]),
                tuple(Assembly(**assembly) for assembly in stored["assemblies"]),
                models.get(AFTER_FILE),
                stored["output_names"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise QuadringError(
                f"The host interface is damaged ({error!r}). Compile the model again."
            ) from error


def with_tuples(value: Any) -> Any:
    """What was read from JSON, with a tuple for each list."""
    if isinstance(value, dict):
        return {key: with_tuples(item) for key, item in value.items()}
    return tuple(with_tuples(item) for item in value) if isinstance(value, list) else value
