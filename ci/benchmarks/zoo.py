"""Twelve networks of other kinds than YOLO on the RTL, each against its target of utilisation."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import quadring
from benchmarks.against_float import COMPARED_INPUTS, comparison_rows
from benchmarks.model_files import IMAGENET, each_model, inputs_for
from benchmarks.rows import Row
from benchmarks.streaming import FRAMES, measure_stream

MEAN_TARGET = 60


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


def _measure(name: str, path: Path) -> list[Row]:
    target, options, is_quantised = MODELS[name]
    calibration, inputs = inputs_for(path, COMPARED_INPUTS)
    model = quadring.compile(path, calibrate=None if is_quantised else calibration, **options)
    return [*measure_stream(model, inputs[:FRAMES], target), *comparison_rows(model, path, inputs)]


def rows(names: Sequence[str] = ()) -> list[Row]:
    found = each_model("zoo", MODELS, names, _measure)
    each = [row.value for row in found if row.measure.endswith(": utilisation")]
    method = f"the geometric mean of {len(each)} models"
    target = MEAN_TARGET if len(each) == len(MODELS) else None
    return [*found, Row("utilisation", statistics.geometric_mean(each), "%", method, target)]
