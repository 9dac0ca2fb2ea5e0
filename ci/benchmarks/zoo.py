"""Twelve networks of other kinds than YOLO on the RTL, each against its target of utilisation."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import quadring
from benchmarks.kept import measure_or_recall
from benchmarks.models import FRAMES, on_rtl
from benchmarks.rows import Row
from quadring.inspect import inspect_model
from quadring.quantize.inputs import Input

MEAN_TARGET = 60
MOST_PREDICTION_ERROR = 5
COMPARED_INPUTS = 16
CALIBRATION_INPUTS = 32

IMAGENET: dict[str, Any] = {
    "mean": (123.675, 116.28, 103.53),
    "std": (58.395, 57.12, 57.375),
    "fit": "crop",
}


class Model(NamedTuple):
    target: int  # percent of the multipliers
    options: dict[str, Any] = {}  # of `quadring.compile`  # noqa: RUF012
    is_quantised: bool = False


MODELS = {
    "ghostnet_100": Model(32, IMAGENET),
    "mlperf_kws_qdq": Model(55, is_quantised=True),
    "espcn": Model(70),
    "mobilenetv3_small_100": Model(44, IMAGENET),
    "efficientnet_b0": Model(42, IMAGENET),
    "efficientnet_lite0": Model(61, IMAGENET),
    "unet_deconv": Model(76),
    "mobilenetv4_conv_small": Model(59, IMAGENET),
    "yolo26n_seg_320": Model(86),
    "unet_nearest": Model(76),
    "mobilenetv2_100": Model(67, IMAGENET),
    "esrgan_compact": Model(87),
}


def inputs_for(path: Path, data: Path, count: int) -> tuple[Sequence[Input], Sequence[Input]]:
    """For calibration and for measuring: photos, or noise if the model takes no lone picture."""
    shapes = {each["name"]: each["shape"] for each in inspect_model(path)["inputs"]}
    if [len(shape) for shape in shapes.values()] == [4]:
        calibration, photos = (
            sorted((data / "coco" / x).iterdir()) for x in ("calibration", "images")
        )
        return calibration, photos[:count]
    rng = np.random.default_rng(0)
    noise = [
        {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
        for _ in range(CALIBRATION_INPUTS + count)
    ]
    return noise[:CALIBRATION_INPUTS], noise[CALIBRATION_INPUTS:]


def _measure(name: str, path: Path, data: Path) -> dict[str, Any]:
    calibration, inputs = inputs_for(path, data, COMPARED_INPUTS)
    calibrate = None if MODELS[name].is_quantised else calibration
    model = quadring.compile(path, calibrate=calibrate, **MODELS[name].options)
    outputs = model.compare(inputs, path).outputs
    return on_rtl(model, inputs[:FRAMES]) | {
        "fullest_sram_bytes": max(die["sram_bytes"] for die in model.report["dies"]),
        "cosine": min(each["cosine"] for each in outputs.values()),
        "cycle_causes": model.report["cycle_causes"],
    }


def _rows_of(name: str, result: dict[str, Any]) -> list[Row]:
    streamed, predicted = f"{FRAMES} frames on the RTL", result["predicted_interval"]
    error = 100 * abs(predicted / result["interval"] - 1)
    sram = f"the fullest die uses {result['fullest_sram_bytes'] / 2**20:.2f} MiB of its tensor SRAM"
    compared = f"the worst output's mean over {COMPARED_INPUTS} inputs, on the machine model"
    rows = [
        Row("exact frames", result["exact_frames"], "", streamed, at_least=FRAMES),
        Row("interval", result["interval"], "cycles", streamed),
        Row("prediction error", error, "%", f"of {predicted:,}", at_most=MOST_PREDICTION_ERROR),
        Row("utilisation", result["utilization_percent"], "%", streamed, MODELS[name].target),
        Row("latency", result["latency"], "cycles", "of the first frame, which follows none"),
        Row("RAM per die", result["ram_bytes_per_die"] / 2**20, "MiB", sram),
        Row("cosine with float", 100 * result["cosine"], "%", compared),
    ]
    return [row._replace(measure=f"{name}: {row.measure}") for row in rows]


def rows(names: Sequence[str] = tuple(MODELS)) -> list[Row]:
    results = measure_or_recall("zoo", MODELS, names, _measure)
    mean = statistics.geometric_mean(each["utilization_percent"] for each in results.values())
    target = MEAN_TARGET if len(results) == len(MODELS) else None
    summary = Row("utilisation", mean, "%", f"the geometric mean of {len(results)} models", target)
    return [*(row for each in results.items() for row in _rows_of(*each)), summary]
