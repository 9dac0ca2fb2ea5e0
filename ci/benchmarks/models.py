"""Each trained model: its share on the dies, its bits and cycles on the RTL, and its accuracy."""

from collections.abc import Sequence
from pathlib import Path

import quadring
from benchmarks.against_float import comparison_rows, detection_rows
from benchmarks.model_files import (
    COCO_DETECTORS,
    DETECTORS,
    FLAGSHIP,
    TRAINED,
    calibration_folder,
    data_folder,
    each_model,
    photographs,
)
from benchmarks.rows import Row
from benchmarks.streaming import FRAMES, measure_stream, share_row

AGREEMENT = {FLAGSHIP: 95, "yolox_nano": 85, "yunet_n_dynamic": 90, "ultraface_rfb320": 90}
UTILISATION = {
    "yolox_nano": 85,
    "yunet_n_dynamic": 72,
    "ultraface_rfb320": 72,
    "mlperf_resnet8_qdq": 85,
    "mlperf_vww_qdq": 60,
}


def _measure(name: str, path: Path) -> list[Row]:
    calibration = calibration_folder() if name in DETECTORS else None
    model = quadring.compile(path, calibrate=calibration, **TRAINED[name])
    if name in DETECTORS:
        accuracy = detection_rows(
            model,
            path,
            data_folder() / "coco",
            knows_the_classes=name in COCO_DETECTORS,
            least_agreement=AGREEMENT[name],
        )
    else:
        accuracy = comparison_rows(model, path, photographs(), is_classifier=True)
    if name == FLAGSHIP:  # its cycles have a group of their own
        return [share_row(model), *accuracy]
    streamed = measure_stream(model, photographs()[:FRAMES], UTILISATION[name])
    return [share_row(model), *accuracy, *streamed]


def rows(names: Sequence[str] = ()) -> list[Row]:
    return each_model("models", TRAINED, names, _measure)
