"""A folder of images with their boxes, in the layout that YOLO tools use."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from quadring.errors import QuadringError
from quadring.files import files_under, read_text

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")

_LAYOUT = "Give a folder that holds images/ and labels/, with a .txt file named after each image."
_OVERHANG = 0.01  # some tools round a label a little past the image's edge


@dataclass(frozen=True)
class LabelledImage:
    """Each row of `objects` is left, top, right, bottom, 1 and class, in fractions of the image."""

    path: Path
    objects: np.ndarray
    label_file: Path | None = None


def read_labelled_folder(folder: Path) -> tuple[list[LabelledImage], dict[Path, str]]:
    """The images, and what is left out and why. An image with no label file has no objects."""
    images, labels = folder / "images", folder / "labels"
    for needed in (images, labels):
        if not needed.is_dir():
            raise QuadringError(f"{needed}: is not a folder. {_LAYOUT}")
    files, skipped = files_under(images)

    @cache
    def texts_in(subfolder: Path) -> dict[str, Path]:
        """By stem, because the suffix may be in capitals."""
        return {path.stem: path for path in (labels / subfolder).glob("*") if _is_text(path)}

    found = []
    for path in files:
        if path.suffix.lower() not in IMAGE_SUFFIXES:
            skipped[path] = "is not an image"
            continue
        text = texts_in(path.parent.relative_to(images)).get(path.stem)
        found.append(LabelledImage(path, read_labels(text) if text else np.zeros((0, 6)), text))
    if not any(len(image.objects) for image in found):
        raise QuadringError(f"{folder}: holds no image with a labelled object. {_LAYOUT}")
    return found, skipped


def unmatched_labels(folder: Path, images: Iterable[LabelledImage]) -> list[Path]:
    """The label files that belong to none of the images."""
    used = {image.label_file.resolve() for image in images if image.label_file}
    files = files_under(folder / "labels")[0]
    return [path for path in files if _is_text(path) and path.resolve() not in used]


def _is_text(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and path.is_file()


def read_labels(path: Path) -> np.ndarray:
    """One object a line: its class, and then a box or a polygon, which counts as its extent."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            rows.append(_parse(line))
        except ValueError as error:
            raise QuadringError(
                f"{path}:{number}: {line.strip()[:60]!r} is not a label. Write the class, then "
                "the centre's x and y, the width and the height, or a polygon's x and y for each "
                "corner, all as fractions of the image."
            ) from error
    return np.array(rows, np.float64).reshape(-1, 6)


def _parse(line: str) -> list[float]:
    label, *values = map(float, line.split())
    is_polygon = len(values) > 4
    least = -_OVERHANG if is_polygon else 0
    fractions = all(least <= value <= 1 + _OVERHANG for value in values)
    if not (fractions and label >= 0 and label.is_integer()):
        raise ValueError(line)
    if is_polygon:
        corners = np.reshape(values, (-1, 2)).clip(0, 1)
        return [*corners.min(axis=0), *corners.max(axis=0), 1, label]
    x, y, width, height = values
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2, 1, label]
