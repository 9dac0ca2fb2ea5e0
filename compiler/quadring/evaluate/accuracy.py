"""Runs a detector, and its float model, over a labelled folder."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quadring.bundle import Bundle
from quadring.detections import decode
from quadring.errors import QuadringError
from quadring.evaluate.labels import LabelledImage, read_labelled_folder
from quadring.evaluate.metrics import agreement, mean_average_precision, to_picture
from quadring.onnx_import.host_model import HostModel
from quadring.onnx_import.load import load_model
from quadring.quantize import HostInterface
from quadring.quantize.calibrate import tracked
from quadring.quantize.images import open_image
from quadring.run.model import MachineModel

Outputs = dict[str, np.ndarray]
Detector = Callable[[np.ndarray], Outputs]


@dataclass(frozen=True)
class Accuracy:
    """Percentages. The last two need the float model, and agreement that it detects something."""

    images: int
    objects: int
    map50_95: float | None
    float_map50_95: float | None
    agreement: float | None
    skipped: tuple[str, ...] = ()


def evaluate_bundle(
    bundle: Bundle,
    folder: Path,
    float_model: Path | None = None,
    *,
    limit: int | None = None,
    progress: bool = False,
) -> Accuracy:
    """Runs the bundle on the machine model. `limit` takes only the first images, by name."""
    interface, detector = HostInterface.from_files(bundle.host_files), machine_runner(bundle)
    return evaluate(detector, interface, folder, float_model, limit=limit, progress=progress)


def machine_runner(bundle: Bundle) -> Detector:
    """The bundle on the machine model, between its host operators."""
    interface = HostInterface.from_files(bundle.host_files)
    machine = MachineModel(bundle)

    def on_machine(model_input: np.ndarray) -> Outputs:
        (data,) = machine.run([bundle.input.to_stream(interface.encode(model_input))])
        return interface.decode(bundle.split_results(data))

    return on_machine


def evaluate(
    detector: Detector,
    interface: HostInterface,
    folder: Path,
    float_model: Path | None = None,
    *,
    limit: int | None = None,
    progress: bool = False,
) -> Accuracy:
    """`detector` takes the model's input, and gives its outputs by name."""
    images, skipped = read_labelled_folder(folder)
    images = images[:limit]
    # Every image is opened first, so that a bad one is found before the long part.
    pictures = [open_image(image.path).size for image in images]
    truths = [
        image.objects * (*picture, *picture, 1, 1)
        for image, picture in zip(images, pictures, strict=True)
    ]

    def detections(run: Detector, title: str) -> list[np.ndarray]:
        return _detect(run, interface, tracked(images, len(images), title, progress), pictures)

    exact = detections(float_runner(float_model, interface), "Float") if float_model else None
    rounded = detections(detector, "Quantised")
    return Accuracy(
        len(images),
        sum(map(len, truths)),
        mean_average_precision(truths, rounded),
        mean_average_precision(truths, exact) if exact else None,
        agreement(exact, rounded) if exact else None,
        tuple(map(str, skipped)),
    )


def _detect(
    detector: Detector,
    interface: HostInterface,
    images: Iterable[LabelledImage],
    pictures: Sequence[tuple[int, int]],
) -> list[np.ndarray]:
    tables = []
    for image, picture in zip(images, pictures, strict=True):
        outputs, size = detector(interface.read_input(image.path)), interface.input.picture_size
        assert size is not None  # it has just read an image
        tables.append(to_picture(_table(outputs, size), picture, size[::-1]))
    return tables


def _table(outputs: Outputs, size: tuple[int, int]) -> np.ndarray:
    table = decode(outputs, size)
    if table is None:
        shapes = ", ".join(f"{name} {list(value.shape)}" for name, value in outputs.items())
        raise QuadringError(
            f"The model gives {shapes}, which is not a table of detections, nor a head of a known "
            "kind. Evaluate a detector that docs/quantization.md lists."
        )
    return table


def float_runner(path: Path, interface: HostInterface) -> Detector:
    """The ONNX file in onnxruntime."""
    try:
        model = load_model(path)
        weights = {each.name for each in model.graph.initializer}
        inputs = [each for each in model.graph.input if each.name not in weights]
        del model.graph.input[:]
        model.graph.input.extend(inputs)
        model.ir_version = max(model.ir_version, 4)  # from which initialisers need not be inputs
        session = HostModel(model.SerializeToString())
    except (QuadringError, ValueError) as error:
        raise QuadringError(f"{path}: {error}") from error
    name, shape = interface.input.name, interface.input.shape
    sizes = [dim.dim_value for dim in inputs[0].type.tensor_type.shape.dim] if inputs else []
    fits = len(sizes) == len(shape) and all(a in (0, b) for a, b in zip(sizes, shape, strict=True))
    if [each.name for each in inputs] != [name] or not fits:
        raise QuadringError(
            f"{path}: does not take the bundle's input, {name} {list(shape)}. "
            "Give the model that the bundle was compiled from."
        )
    return lambda model_input: session.run({name: model_input})
