"""Transformers, and networks for segmentation, style and audio: on the RTL, and against float."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import quadring
from benchmarks.kept import Result, measure_or_recall
from benchmarks.models import FRAMES, on_rtl
from benchmarks.rows import Row
from benchmarks.zoo import COMPARED_INPUTS, IMAGENET, inputs_for

ALL_IMAGES = 128
FEWEST_FRAMES = 4  # that give an interval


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


def _measure(name: str, path: Path, data: Path) -> Result:
    model = MODELS[name]
    calibration, inputs = inputs_for(path, data, ALL_IMAGES if model.is_judged else COMPARED_INPUTS)
    compiled = quadring.compile(path, calibrate=calibration, **model.options)
    outputs, report = compiled.compare(inputs, path).outputs.values(), compiled.report
    return on_rtl(compiled, inputs[: FRAMES if model.target else FEWEST_FRAMES]) | {
        "macs": report["model_macs"],
        "macs_on_dies": report["macs_on_dies"],
        "inputs": len(inputs),
        "worst_output": min(outputs, key=lambda each: each["cosine"]),
    }


def _rows_of(name: str, result: Result) -> list[Row]:
    model, frames, output = MODELS[name], result["frames"], result["worst_output"]
    streamed, share = f"{frames} frames on the RTL", 100 * result["macs_on_dies"] / result["macs"]
    predicted = f"{streamed}; {result['predicted_interval']:,} are predicted"
    compared = f"the worst output's mean over {result['inputs']} inputs, on the machine model"
    least_cosine = 99 if model.is_judged else None
    rows = [
        Row("MACs on the dies", share, "%", f"of {result['macs']:,}", at_least=99),
        Row("exact frames", result["exact_frames"], "", streamed, at_least=frames),
        Row("interval", result["interval"], "cycles", predicted),
        Row("utilisation", result["utilization_percent"], "%", streamed, model.target),
        Row("cosine with float", 100 * output["cosine"], "%", compared, least_cosine),
    ]
    if model.is_judged and output["sure_inputs"]:
        sure = f"of the {output['sure_inputs']} images where float is over 50% sure"
        rows.append(Row("same class", output["sure_top1_agreement"], "%", sure, at_least=98))
    return [row._replace(measure=f"{name}: {row.measure}") for row in rows]


def rows(names: Sequence[str] = tuple(MODELS)) -> list[Row]:
    results = measure_or_recall("transformers", MODELS, names, _measure)
    return [row for each in results.items() for row in _rows_of(*each)]
