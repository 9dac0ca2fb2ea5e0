"""Transformers, and networks for segmentation, style and audio: on the RTL, and against float."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import quadring
from benchmarks.against_float import COMPARED_INPUTS, comparison_rows
from benchmarks.model_files import IMAGENET, each_model, inputs_for
from benchmarks.rows import Row
from benchmarks.streaming import FEWEST_FRAMES, FRAMES, measure_stream, share_row

ALL_IMAGES = 128


class Model(NamedTuple):
    options: dict[str, Any] = {}  # of `quadring.compile`  # noqa: RUF012
    is_judged: bool = False  # it is a trained classifier, with goals for its accuracy
    target: int | None = None  # percent of the multipliers


MODELS = {
    "deit_tiny_patch16_224": Model(IMAGENET, is_judged=True, target=75),
    "mobilevit_xxs": Model(IMAGENET),
    "convnext_atto": Model(IMAGENET, is_judged=True),
    "deeplabv3_mnv2": Model(IMAGENET),
    "unet_bilinear": Model(),
    "edsr_like": Model(),
    "style": Model(),
    "kws_conv1d": Model(),
    "two_inputs": Model(),
}


def _measure(name: str, path: Path) -> list[Row]:
    options, is_judged, target = MODELS[name]
    calibration, inputs = inputs_for(path, ALL_IMAGES if is_judged else COMPARED_INPUTS)
    model = quadring.compile(path, calibrate=calibration, **options)
    least = 99 if is_judged else None
    return [
        share_row(model),
        *measure_stream(model, inputs[: FRAMES if target else FEWEST_FRAMES], target),
        *comparison_rows(model, path, inputs, is_classifier=is_judged, least_cosine=least),
    ]


def rows(names: Sequence[str] = ()) -> list[Row]:
    return each_model("transformers", MODELS, names, _measure)
