"""A chain in memory and on disk: a bundle for each part, and a model for each step on the host."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quadring.bundle import Bundle, read_bundle
from quadring.bundle.storage import (
    CHAIN_FORMAT_VERSION,
    bundle_files,
    checked_files,
    damaged,
    part_folder,
    step_file,
    with_manifest,
    write_files,
)
from quadring.onnx_import.host_model import HostModel
from quadring.quantize import HostInterface, Preprocessing
from quadring.quantize.inputs import ModelInput
from quadring.quantize.interface import with_tuples
from quadring.spec.machine import Machine


class Part(NamedTuple):
    """`inputs` gives, for each of the file's values that it reads, the bundle's name for it."""

    bundle: Bundle
    interface: HostInterface
    inputs: Mapping[str, str]

    @classmethod
    def of(cls, bundle: Bundle, inputs: Mapping[str, str]) -> "Part":
        return cls(bundle, HostInterface.from_files(bundle.host_files), inputs)

    def feed(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """The bundle's own input."""
        given = {own: values[name] for name, own in self.inputs.items()}
        return self.interface.input.read(given, f"The host's {', '.join(self.inputs)}")


@dataclass(frozen=True)
class Chain:
    """Each step reads values that the input or earlier steps have given."""

    input: ModelInput
    output_names: tuple[str, ...]
    steps: tuple[Part | HostModel, ...]
    report: dict[str, Any]

    @property
    def machine(self) -> Machine:
        return self.parts[0].bundle.machine

    @property
    def parts(self) -> list[Part]:
        return [step for step in self.steps if isinstance(step, Part)]


def write_chain(chain: Chain, folder: Path) -> None:
    files: dict[str, bytes] = {}
    steps: list[dict[str, Any]] = []
    for number, step in enumerate(chain.steps):
        if isinstance(step, Part):
            name = part_folder(sum("part" in each for each in steps))
            files |= {f"{name}/{file}": data for file, data in bundle_files(step.bundle).items()}
            steps.append({"part": name, "inputs": dict(step.inputs)})
        else:
            files[step_file(number)] = step.content
            steps.append({"host": step_file(number)})
    description = {
        "model_input": {
            "name": chain.input.name,
            "shape": chain.input.shape,
            "preprocessing": asdict(chain.input.preprocessing),
            "members": chain.input.members,
        },
        "output_names": chain.output_names,
        "steps": steps,
    }
    write_files(with_manifest(files, CHAIN_FORMAT_VERSION, description | chain.report), folder)


def read_chain(folder: Path, manifest: dict[str, Any]) -> Chain:
    try:
        files, numbers = checked_files(folder, manifest), count()
        steps = tuple(
            HostModel(files[step["host"]])
            if "host" in step
            else Part.of(read_bundle(folder / part_folder(next(numbers))), step["inputs"])
            for step in manifest.pop("steps")
        )
        given = with_tuples(manifest.pop("model_input"))
        levels = Preprocessing(**given["preprocessing"])
        model_input = ModelInput(given["name"], given["shape"], levels, None, given["members"])
        return Chain(model_input, tuple(manifest.pop("output_names")), steps, manifest)
    except (AttributeError, KeyError, TypeError, ValueError):  # edited, and its checksum renewed
        raise damaged(folder) from None
