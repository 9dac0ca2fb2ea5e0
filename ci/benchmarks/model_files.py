"""Finds the models and images that the benchmarks use, and measures a group model by model."""

import functools
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.groups import CHECKOUT
from benchmarks.kept import kept
from benchmarks.rows import Row, named
from quadring.errors import QuadringError
from quadring.inspect import inspect_model
from quadring.quantize.inputs import Input

EXPORTED = CHECKOUT / "build/zoo"
NOISE_FOR_CALIBRATION = 32

FLAGSHIP = "yolo26n_512"
# Each file's own preprocessing, as options of `quadring.compile`.
DETECTORS: dict[str, dict[str, Any]] = {
    FLAGSHIP: {},
    "yolox_nano": {"std": 1, "bgr": True},
    "yunet_n_dynamic": {"std": 1, "bgr": True, "input_shape": (1, 3, 320, 320)},
    "ultraface_rfb320": {"mean": 127, "std": 128},
}
COCO_DETECTORS = (FLAGSHIP, "yolox_nano")  # the others find faces, which the images do not label
TRAINED = DETECTORS | {"mlperf_resnet8_qdq": {"std": 1}, "mlperf_vww_qdq": {}}
IMAGENET: dict[str, Any] = {
    "mean": (123.675, 116.28, 103.53),
    "std": (58.395, 57.12, 57.375),
    "fit": "crop",
}


def data_folder() -> Path:
    if not os.environ.get("QUADRING_DATA"):
        raise QuadringError(
            "Set QUADRING_DATA to a folder with models/ and coco/; see docs/benchmarks.md."
        )
    return Path(os.environ["QUADRING_DATA"])


def photographs() -> list[Path]:
    return sorted((data_folder() / "coco/images").iterdir())


def calibration_folder() -> Path:
    return data_folder() / "coco/calibration"


def find_model(name: str) -> Path:
    folders = EXPORTED, data_folder() / "zoo", data_folder() / "models"
    for path in (folder / f"{name}.onnx" for folder in folders):
        if path.exists():
            return path
    raise QuadringError(
        f"None of {', '.join(map(str, folders))} has {name}.onnx. "
        "Run make zoo, or pick other models with MODELS; see docs/benchmarks.md."
    )


def inputs_for(path: Path, count: int) -> tuple[Sequence[Input], Sequence[Input]]:
    """For calibration and for measuring: photos, or noise if the model takes no lone picture."""
    shapes = {each["name"]: each["shape"] for each in inspect_model(path)["inputs"]}
    if [len(shape) for shape in shapes.values()] == [4]:
        return sorted(calibration_folder().iterdir()), photographs()[:count]
    rng = np.random.default_rng(0)
    noise = [
        {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
        for _ in range(NOISE_FOR_CALIBRATION + count)
    ]
    return noise[:NOISE_FOR_CALIBRATION], noise[NOISE_FOR_CALIBRATION:]


def each_model(
    group: str,
    known: Collection[str],
    names: Sequence[str],
    measure: Callable[[str, Path], list[Row]],
) -> list[Row]:
    """The rows of the named models, or else of all. Each row's name starts with its model's."""
    if unknown := [name for name in names if name not in known]:
        raise QuadringError(f"There is no model {unknown[0]}. Choose from {', '.join(known)}.")
    paths = {name: find_model(name) for name in names or known}
    rows = []
    for name, path in paths.items():
        rows += named(name, kept(group, name, functools.partial(measure, name, path), files=[path]))
    return rows
