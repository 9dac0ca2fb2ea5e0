"""A folder of images with their boxes, in the layout that YOLO tools use."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quadring.errors import QuadringError
from quadring.files import files_under, read_text

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")

_LAYOUT = "Give a folder that holds images/ and labels/, with a .txt file named after each image."
_LARGEST_FRACTION = 1.01  # some tools round a box a little past the image's edge


@dataclass(frozen=True)
class LabelledImage:
    """Each row of `objects` is left, top, right, bottom, 1 and class, in fractions of the image."""

    path: Path
    objects: np.ndarray


def read_labelled_folder(folder: Path) -> tuple[list[LabelledImage], list[Path]]:
    """The images, and the other files among them. An image with no label file has no objects."""
    images, labels = folder / "images", folder / "labels"
    for needed in (images, labels):
        if not needed.is_dir():
            raise QuadringError(f"{needed}: is not a folder. {_LAYOUT}")
    files, skipped = files_under(images)
    # By path without the suffix, which may be in capitals.
    texts = {
        path.relative_to(labels).with_suffix(""): path
        for path in files_under(labels)[0]
        if path.suffix.lower() == ".txt"
    }
    found = []
    for path in files:
        if path.suffix.lower() not in IMAGE_SUFFIXES:
            skipped.append(path)
            continue
        text = texts.get(path.relative_to(images).with_suffix(""))
        found.append(LabelledImage(path, read_labels(text) if text else np.zeros((0, 6))))
    if not any(len(image.objects) for image in found):
        raise QuadringError(f"{folder}: holds no image with a labelled object. {_LAYOUT}")
    return found, skipped


def read_labels(path: Path) -> np.ndarray:
    """One object a line: class, centre x, centre y, width and height."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            rows.append(_parse(line))
        except ValueError as error:
            raise QuadringError(
                f"{path}:{number}: {line.strip()[:60]!r} is not a label. Write the class, then "
                "the centre's x and y, the width and the height as fractions of the image."
            ) from error
    return np.array(rows, np.float64).reshape(-1, 6)


def _parse(line: str) -> list[float]:
    label, x, y, width, height = map(float, line.split())
    fractions = all(0 <= value <= _LARGEST_FRACTION for value in (x, y, width, height))
    if not (fractions and label >= 0 and label.is_integer()):
        raise ValueError(line)
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2, 1, label]
