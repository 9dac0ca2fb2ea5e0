"""How far a bundle's results on the machine model are from those of its ONNX file."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import quadring
from benchmarks.rows import Row
from quadring.bundle import read_bundle
from quadring.evaluate.accuracy import evaluate_bundle
from quadring.quantize.inputs import Input

COMPARED_INPUTS = 16
LEAST_WHERE_SURE = 98


def comparison_rows(
    model: quadring.CompiledModel,
    path: Path,
    inputs: Sequence[Input],
    *,
    is_classifier: bool = False,
    least_cosine: float | None = None,
) -> list[Row]:
    worst = min(model.compare(inputs, path).outputs.values(), key=lambda each: each["cosine"])
    compared = f"the worst output's mean over {len(inputs)} inputs, on the machine model"
    rows = [Row("cosine with float", 100 * worst["cosine"], "%", compared, least_cosine)]
    if is_classifier:
        sure = "where float is over 50% sure"
        rows += [
            Row("top-1 agreement", worst["top1_agreement"], "%", f"{len(inputs)} images"),
            Row("sure inputs", worst["sure_inputs"], "", sure),
        ]
        if worst["sure_inputs"]:
            agreement = worst["sure_top1_agreement"]
            rows.append(Row("top-1 agreement where sure", agreement, "%", sure, LEAST_WHERE_SURE))
    return rows


def detection_rows(
    model: quadring.CompiledModel,
    path: Path,
    labelled: Path,
    *,
    knows_the_classes: bool,
    least_agreement: float | None = None,
) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        model.save(bundle := Path(scratch, "bundle"))
        accuracy = evaluate_bundle(read_bundle(bundle), labelled, path)
    images = f"{accuracy.images} images, on the machine model"
    rows = [Row("agreement", accuracy.agreement or 0, "", images, least_agreement)]
    if knows_the_classes:
        rows += [
            Row("mAP50-95", accuracy.map50_95 or 0, "", images),
            Row("float mAP50-95", accuracy.float_map50_95 or 0, "", "the same, with onnxruntime"),
        ]
    return rows
