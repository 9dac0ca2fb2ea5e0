"""`--goal latency` on the RTL: YOLO26n in a small SRAM, and the other trained models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import quadring
from benchmarks.model_files import (
    DETECTORS,
    FLAGSHIP,
    TRAINED,
    calibration_folder,
    each_model,
    photographs,
)
from benchmarks.rows import Row
from benchmarks.streaming import MIB, MOST_PREDICTION_ERROR, latency_of, percent_off, stream_rows

FRAMES = 5
FLAGSHIP_MACHINE = {"bank_depth": 7300}
# For the others, these are Arm Vela's estimates for an Ethos-U85 with as many multipliers.
MOST_CYCLES = {
    FLAGSHIP: 2_050_000,
    "yolox_nano": 1_593_000,
    "yunet_n_dynamic": 614_000,
    "ultraface_rfb320": 474_000,
    "mlperf_resnet8_qdq": 28_600,
    "mlperf_vww_qdq": 49_200,
}


def _measure(name: str, path: Path) -> list[Row]:
    def compiled(**more: Any) -> quadring.CompiledModel:
        """The method of calibration changes no cycle, so this takes the quickest."""
        calibration = calibration_folder() if name in DETECTORS else None
        return quadring.compile(
            path, calibrate=calibration, method="minmax", **TRAINED[name] | more
        )

    is_flagship, images = name == FLAGSHIP, photographs()[:FRAMES]
    model = compiled(goal="latency", machine=FLAGSHIP_MACHINE if is_flagship else {})
    run, for_throughput = model.run(images, on="rtl"), compiled().run(images)
    lone = model.run(images[:1], on="rtl").report
    latency, predicted = latency_of(lone), lone["predicted_latency"]
    error, ram = percent_off(predicted, latency), lone["ram_bytes_per_die"] / MIB
    return [
        Row("latency", latency, "cycles", "a lone frame", at_most=MOST_CYCLES[name]),
        Row(
            "latency's prediction error",
            error,
            "%",
            f"of {predicted:,}",
            None,
            MOST_PREDICTION_ERROR,
        ),
        *stream_rows(run, for_throughput, 88 if is_flagship else None),
        Row("RAM per die", ram, "MiB", "data bits", at_most=2.05 if is_flagship else None),
    ]


def rows(names: Sequence[str] = ()) -> list[Row]:
    return each_model("latency", TRAINED, names, _measure)
