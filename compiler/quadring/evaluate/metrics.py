"""COCO's mean average precision, and the agreement between two detectors.

A table has a row for each box: left, top, right, bottom, score and class.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from quadring.quantize.fitting import Pair, window

CONFIDENT_SCORE = 0.25


def to_picture(
    table: np.ndarray, picture: Pair, canvas: Pair, fit: str = "letterbox"
) -> np.ndarray:
    """Undoes the fit, and clips to the picture. Sizes are width and height."""
    corner, size = window(picture, canvas, fit)
    mapped = np.array(table, np.float64)
    fractions = (mapped[:, :4] - np.tile(corner, 2)) / np.tile(size, 2)
    mapped[:, :4] = np.clip(fractions, 0, 1) * np.tile(picture, 2)
    return mapped


def mean_average_precision(
    truths: Sequence[np.ndarray], detections: Sequence[np.ndarray]
) -> float | None:
    """mAP50-95 in percent, from one table of each for every image. None if nothing is true."""
    objects, found = _annotations(truths), _annotations(detections)
    if not (objects and found):
        return 0.0 if objects else None
    classes = sorted({each["category_id"] for each in objects + found})
    common = {
        "images": [{"id": index + 1} for index in range(len(truths))],
        "categories": [{"id": each} for each in classes],
    }
    evaluation = COCOeval_faster(
        COCO(common | {"annotations": objects}, print_function=_silent),
        COCO(common | {"annotations": found}, print_function=_silent),
        "bbox",
        print_function=_silent,
    )
    evaluation.run()
    return 100 * float(evaluation.stats[0])


def agreement(reference: Sequence[np.ndarray], detections: Sequence[np.ndarray]) -> float | None:
    """mAP50-95 with the reference's confident detections as the labels."""
    confident = [table[table[:, 4] > CONFIDENT_SCORE] for table in reference]
    return mean_average_precision(confident, detections)


def percent(part: float, whole: int) -> float | None:
    return 100 * part / whole if whole else None


def _annotations(tables: Sequence[np.ndarray]) -> list[dict[str, Any]]:
    annotations: list[dict[str, Any]] = []
    for image, table in enumerate(tables, 1):
        for left, top, right, bottom, score, label in table.tolist():
            width, height = max(right - left, 0), max(bottom - top, 0)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image,
                    "category_id": round(label) + 1,
                    "bbox": [left, top, width, height],
                    "area": width * height,
                    "score": score,
                    "iscrowd": 0,
                }
            )
    return annotations


def _silent(*_: object) -> None:
    """The library prints its progress through this."""
