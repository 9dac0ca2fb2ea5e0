"""`--goal latency` on the RTL: YOLO26n in a small SRAM, and the other trained models."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import quadring
from benchmarks.models import DETECTORS, FLAGSHIP, MODELS
from benchmarks.rows import Row, data_folder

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


def _compiled(data: Path, name: str, **more: Any) -> quadring.CompiledModel:
    """The method of calibration changes no cycle, so this takes the quickest."""
    calibration = data / "coco/calibration" if name in DETECTORS else None
    options = MODELS[name] | more
    return quadring.compile(
        data / f"models/{name}.onnx", calibrate=calibration, method="minmax", **options
    )


def _error(predicted: int, measured: float) -> float:
    return 100 * abs(predicted / measured - 1)


def model_rows(data: Path, name: str) -> list[Row]:
    print(f"Measuring {name}", file=sys.stderr)
    is_flagship, images = name == FLAGSHIP, sorted((data / "coco/images").iterdir())[:FRAMES]
    model = _compiled(data, name, goal="latency", machine=FLAGSHIP_MACHINE if is_flagship else {})
    expected, run = _compiled(data, name).run(images), model.run(images, on="rtl")
    exact = sum(
        frame.status == "completed"
        and all(np.array_equal(frame.outputs[key], value) for key, value in want.outputs.items())
        for frame, want in zip(run.frames, expected.frames, strict=True)
    )
    report, (lone,) = run.report, model.run(images[:1], on="rtl").report["frames"]
    latency = lone["end_cycle"] - lone["start_cycle"]
    interval = float(np.diff([frame["end_cycle"] for frame in report["frames"][2:]]).mean())
    utilisation = 100 * report["macs"] / (interval * report["multipliers"])
    errors = (
        _error(report["predicted_latency"], latency),
        _error(report["predicted_interval"], interval),
    )
    streamed, ram = f"{FRAMES} frames on the RTL", report["ram_bytes_per_die"] / 2**20
    same = f"{streamed}, against --goal throughput on the machine model"
    return [
        Row(f"{name}: latency", latency, "cycles", "a lone frame", at_most=MOST_CYCLES[name]),
        Row(f"{name}: utilisation", utilisation, "%", streamed, 88 if is_flagship else None),
        Row(f"{name}: exact frames", exact, "", same, at_least=FRAMES),
        Row(f"{name}: error of the prediction", max(errors), "%", "latency or interval", at_most=5),
        Row(f"{name}: RAM per die", ram, "MiB", "data bits", at_most=2.05 if is_flagship else None),
    ]


def rows() -> list[Row]:
    return [row for name in MODELS for row in model_rows(data_folder(), name)]
