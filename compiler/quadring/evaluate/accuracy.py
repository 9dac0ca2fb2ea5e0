"""Runs a detector, and its float model, over a labelled folder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quadring.bundle import Bundle
from quadring.errors import QuadringError, some_of
from quadring.evaluate.float_model import FloatModel
from quadring.evaluate.heads import Found, find
from quadring.evaluate.labels import LabelledImage, read_labelled_folder, unmatched_labels
from quadring.evaluate.metrics import agreement, mean_average_precision, to_picture
from quadring.quantize import HostInterface
from quadring.quantize.calibrate import tracked
from quadring.quantize.fitting import Pair
from quadring.quantize.images import open_image
from quadring.quantize.saturation import SaturationWatch
from quadring.run.model import MachineModel
from quadring.spec.kernels import decode_uop
from quadring.spec.registers import LoadTarget

Outputs = dict[str, np.ndarray]
Detector = Callable[[np.ndarray], Outputs]


@dataclass(frozen=True)
class Accuracy:
    """Percentages. Two need the float model, and agreement that it detects something.

    Boxes that score less than `score_floor` are left out.
    """

    images: int
    objects: int
    map50_95: float | None
    float_map50_95: float | None
    agreement: float | None
    skipped: tuple[str, ...] = ()
    score_floor: float = 0.0
    unmatched_labels: tuple[str, ...] = ()  # files that belong to no image
    unknown_classes: tuple[int, ...] = ()  # in the labels, and beyond the model's
    warnings: tuple[str, ...] = ()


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
    classes = _classes_of_tail(bundle)
    return evaluate(
        detector, interface, folder, float_model, limit=limit, progress=progress, classes=classes
    )


def _classes_of_tail(bundle: Bundle) -> int | None:
    bodies = (decode_uop(w)["body"] for die in bundle.dies for w in die.entries(LoadTarget.UOP))
    return next((body["classes"] for body in bodies if "classes" in body), None)


def machine_runner(bundle: Bundle) -> Detector:
    """The bundle on the machine model, between its host operators."""
    interface = HostInterface.from_files(bundle.host_files)
    machine = MachineModel(bundle)

    def on_machine(model_input: np.ndarray) -> Outputs:
        (data,) = machine.run([bundle.input.to_stream(interface.encode(model_input))])
        return interface.decode(bundle.split_results(data))

    return on_machine


def float_runner(path: Path, interface: HostInterface) -> Detector:
    """The ONNX file itself, as far as the bundle's outputs."""
    return FloatModel(path, interface).run


def evaluate(
    detector: Detector,
    interface: HostInterface,
    folder: Path,
    float_model: Path | None = None,
    *,
    limit: int | None = None,
    progress: bool = False,
    classes: int | None = None,
) -> Accuracy:
    """`detector` takes the model's input, and gives its outputs by name.

    `classes` is the number that it knows, which an end-to-end table does not show.
    """
    images, skipped = read_labelled_folder(folder)
    unmatched, images = unmatched_labels(folder, images), images[:limit]
    # Every image is read first, so that a bad one is found before the long part.
    pictures, watch = [], SaturationWatch()
    for image in images:
        pictures.append(open_image(image.path).size)
        watch.note(str(image.path), interface.saturation(interface.read_input(image.path)))
    truths = [
        image.objects * (*picture, *picture, 1, 1)
        for image, picture in zip(images, pictures, strict=True)
    ]

    def detections(run: Detector, title: str) -> list[Found]:
        each = tracked(zip(images, pictures, strict=True), len(images), title, progress)
        return [_detect(run, interface, image, picture) for image, picture in each]

    exact = None
    if float_model:
        exact = [each.table for each in detections(float_runner(float_model, interface), "Float")]
    found = detections(detector, "Quantised")
    rounded = [each.table for each in found]
    classes = found[0].classes or classes
    unknown = _unknown_classes(truths, [*rounded, *(exact or ())], classes)
    return Accuracy(
        len(images),
        sum(map(len, truths)),
        mean_average_precision(truths, rounded),
        mean_average_precision(truths, exact) if exact else None,
        agreement(exact, rounded) if exact else None,
        tuple(map(str, skipped)),
        found[0].score_floor,
        tuple(map(str, unmatched)),
        tuple(unknown),
        (
            *(f"skipped {path}, which {why}." for path, why in skipped.items()),
            *_label_warnings(unmatched, unknown, classes),
            *watch.warnings(interface.input.name),
        ),
    )


def _detect(
    detector: Detector, interface: HostInterface, image: LabelledImage, picture: Pair
) -> Found:
    """The boxes in the picture's own pixels, without any masks."""
    outputs, size = detector(interface.read_input(image.path)), interface.input.picture_size
    assert size is not None  # it has just read an image
    found = find(outputs, size)
    if found is None:
        shapes = ", ".join(f"{name} {list(value.shape)}" for name, value in outputs.items())
        raise QuadringError(
            f"The model gives {shapes}, which is not a table of detections, nor a head of a known "
            "kind. Evaluate a detector that docs/quantization.md lists, or use `quadring compare`."
        )
    table = to_picture(found.table, picture, size[::-1], interface.input.preprocessing.fit)
    return Found(table, found.score_floor, found.classes)


def _unknown_classes(
    truths: Sequence[np.ndarray], tables: Sequence[np.ndarray], classes: int | None
) -> list[int]:
    """If the model's classes are not known, they are taken to end with the last that it gave."""
    limit = classes or np.concatenate(tables)[:, 5].max(initial=0) + 1
    return [int(label) for label in np.unique(np.concatenate(truths)[:, 5]) if label >= limit]


def _label_warnings(
    unmatched: Sequence[Path], unknown: Sequence[int], classes: int | None
) -> Iterator[str]:
    if unmatched:
        yield (
            f"These label files match no image, and are left out: {some_of(unmatched)}. "
            "Give each the name and the subfolder of its image."
        )
    if unknown:
        known = f"the model has classes 0 to {classes - 1}" if classes else "it gave none so high"
        yield (
            f"The labels have class {some_of(unknown)}, which matches no class of the model: "
            f"{known}. Those objects count as missed. Number the classes as the model does."
        )
