"""The detectors' accuracy by calibration method, with two cuts of YOLO26n and the demo's model."""

import tempfile
from pathlib import Path

import quadring
from benchmarks.against_float import comparison_rows, detection_rows
from benchmarks.kept import kept
from benchmarks.model_files import (
    COCO_DETECTORS,
    DETECTORS,
    FLAGSHIP,
    calibration_folder,
    data_folder,
    each_model,
    find_model,
    photographs,
)
from benchmarks.rows import Row, named
from quadring.demo.dataset import write_dataset
from quadring.quantize import METHODS

RAW_HEAD, BACKBONE = "/model.23/Concat_3_output_0", "/model.9/Add_output_0"


def _by_method(name: str, path: Path) -> list[Row]:
    rows, calibration, labelled = [], calibration_folder(), data_folder() / "coco"
    for method in (method for method in METHODS if method != "auto"):
        model = quadring.compile(path, calibrate=calibration, method=method, **DETECTORS[name])
        found = detection_rows(model, path, labelled, knows_the_classes=name in COCO_DETECTORS)
        rows += named(method, found)
    return rows


def _cuts() -> list[Row]:
    path, labelled = find_model(FLAGSHIP), data_folder() / "coco"
    head, backbone = (
        quadring.compile(path, calibrate=calibration_folder(), outputs=[cut])
        for cut in (RAW_HEAD, BACKBONE)
    )
    return [
        *named("raw head", detection_rows(head, path, labelled, knows_the_classes=True)),
        *named("backbone", comparison_rows(backbone, path, photographs(), least_cosine=97)),
    ]


def _demo() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        write_dataset(folder := Path(scratch))
        path = folder / "detector.onnx"
        model = quadring.compile(path, calibrate=folder / "calibration")
        return named("demo", detection_rows(model, path, folder, knows_the_classes=True))


def rows() -> list[Row]:
    return [
        *kept("calibration", "demo", _demo),
        *kept("calibration", "cuts", _cuts, files=[find_model(FLAGSHIP)]),
        *each_model("calibration", DETECTORS, (), _by_method),
    ]
