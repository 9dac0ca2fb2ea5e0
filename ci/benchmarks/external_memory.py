"""Models that the SRAM cannot hold, on the RTL with the default port to external memory."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import quadring
from benchmarks.kept import Result, measure_or_recall
from benchmarks.rows import Row, timed
from benchmarks.zoo import IMAGENET, MOST_PREDICTION_ERROR

# The interval counts from the third.
FRAMES = 4
SLOW_BYTES_PER_CYCLE = 4


class Model(NamedTuple):
    target: int  # percent of the multipliers
    bank_depth: int | None = None
    is_classifier: bool = True
    tries_slow_memory: bool = False


MODELS = {
    "resnet18": Model(80, bank_depth=1024, tries_slow_memory=True),
    "yolo26n_512": Model(80, bank_depth=1024, is_classifier=False),
    "resnet50": Model(88),
}


def _options(model: Model) -> list[str]:
    options = ["--external-memory"]
    if model.bank_depth:
        options.append(f"--machine=bank_depth={model.bank_depth}")
    if model.is_classifier:
        options += [f"--{key}={','.join(map(str, np.ravel(x)))}" for key, x in IMAGENET.items()]
    return options


def _exact_frames(run: quadring.Run, expected: quadring.Run) -> int:
    return sum(
        frame.status == "completed"
        and all(np.array_equal(frame.outputs[key], value) for key, value in want.outputs.items())
        for frame, want in zip(run.frames, expected.frames, strict=False)
    )


def _cycle_rows(model: Model, compiled: quadring.CompiledModel, images: list[Path]) -> list[Row]:
    expected, run = compiled.run(images), compiled.run(images, on="rtl")
    report, streamed = run.report, f"{FRAMES} frames on the RTL"
    first, *_, third, last = report["frames"]
    interval, latency = last["end_cycle"] - third["end_cycle"], first["end_cycle"]
    latency -= first["start_cycle"]
    error = 100 * max(
        abs(report["predicted_interval"] / interval - 1),
        abs(report["predicted_latency"] / latency - 1),
    )
    utilisation = 100 * report["macs"] / (interval * report["multipliers"])
    rows = [
        Row("exact frames", _exact_frames(run, expected), "", streamed, at_least=FRAMES),
        Row("interval", interval, "cycles", streamed),
        Row("utilisation", utilisation, "%", streamed, model.target),
        Row("prediction error", error, "%", "interval or latency", at_most=MOST_PREDICTION_ERROR),
        Row("bytes per frame", report["external_bytes_per_frame"], "", "over all four ports"),
        Row("deadline misses", report["deadline_misses"], "", streamed, at_most=0),
    ]
    if model.tries_slow_memory:
        slow = compiled.run(images[:1], on="rtl", memory_bandwidth=SLOW_BYTES_PER_CYCLE)
        method = f"a lone frame, with {SLOW_BYTES_PER_CYCLE} bytes per cycle"
        rows += [
            Row("exact frames, slow memory", _exact_frames(slow, expected), "", method, 1),
            Row("deadline misses, slow memory", slow.report["deadline_misses"], "", method, 1),
        ]
    return rows


def _measure(name: str, path: Path, data: Path) -> Result:
    model, images = MODELS[name], sorted((data / "coco/images").iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        bundle, calibration = Path(scratch, "bundle"), data / "coco/calibration"
        arguments = path, "-o", bundle, "--calibrate", calibration, *_options(model)
        cost = timed("quadring", "compile", *arguments)
        compiled = quadring.load(bundle)
    live = compiled.report["external_memory"]["live_sram_bytes"]
    rows = [
        Row("compiling", cost.cpu_seconds, "s", "CPU time", at_most=300),
        Row("memory for compiling", cost.peak_mib, "MiB", "at its peak", at_most=4096),
        Row("live SRAM, late loads", live["late_loads"] / 1024, "KiB", "predicted; fullest die"),
        Row("live SRAM, early loads", live["early_loads"] / 1024, "KiB", "predicted; fullest die"),
        *_cycle_rows(model, compiled, images[:FRAMES]),
    ]
    if model.is_classifier:
        (figures,) = compiled.compare(images, path).outputs.values()
        sure = f"the {figures['sure_inputs']} images on which float is over 50% sure"
        rows += [
            Row("top-1 agreement", figures["top1_agreement"], "%", f"{len(images)} images"),
            Row("top-1 agreement where sure", figures["sure_top1_agreement"], "%", sure, 98),
        ]
    return {"rows": [row._replace(measure=f"{name}: {row.measure}") for row in rows]}


def rows(names: Sequence[str] = tuple(MODELS)) -> list[Row]:
    results = measure_or_recall("external_memory", MODELS, names, _measure)
    return [Row(*row) for result in results.values() for row in result["rows"]]
