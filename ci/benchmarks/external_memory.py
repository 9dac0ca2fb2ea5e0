"""Models that the SRAM cannot hold, on the RTL with the default port to external memory."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import quadring
from benchmarks.against_float import comparison_rows
from benchmarks.model_files import IMAGENET, calibration_folder, each_model, photographs
from benchmarks.rows import Row, timed
from benchmarks.streaming import (
    FEWEST_FRAMES,
    MOST_PREDICTION_ERROR,
    exact_frames,
    latency_of,
    percent_off,
    stream_rows,
)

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


def _cycle_rows(model: Model, compiled: quadring.CompiledModel, images: list[Path]) -> list[Row]:
    expected, run = compiled.run(images), compiled.run(images, on="rtl")
    error = percent_off(run.report["predicted_latency"], latency_of(run.report))
    rows = [
        *stream_rows(run, expected, model.target),
        Row(
            "latency's prediction error", error, "%", "the first frame", None, MOST_PREDICTION_ERROR
        ),
        Row("bytes per frame", run.report["external_bytes_per_frame"], "", "over all four ports"),
    ]
    if model.tries_slow_memory:
        slow = compiled.run(images[:1], on="rtl", memory_bandwidth=SLOW_BYTES_PER_CYCLE)
        method = f"a lone frame, with {SLOW_BYTES_PER_CYCLE} bytes per cycle"
        rows += [
            Row("exact frames, slow memory", exact_frames(slow, expected), "", method, 1),
            Row("deadline misses, slow memory", slow.report["deadline_misses"], "", method, 1),
        ]
    return rows


def _measure(name: str, path: Path) -> list[Row]:
    model, images = MODELS[name], photographs()
    with tempfile.TemporaryDirectory() as scratch:
        bundle, calibration = Path(scratch, "bundle"), calibration_folder()
        arguments = path, "-o", bundle, "--calibrate", calibration, *_options(model)
        cost = timed("quadring", "compile", *arguments)
        compiled = quadring.load(bundle)
    live = compiled.report["external_memory"]["live_sram_bytes"]
    rows = [
        Row("compiling", cost.cpu_seconds, "s", "CPU time", at_most=300),
        Row("memory for compiling", cost.peak_mib, "MiB", "at its peak", at_most=4096),
        Row("live SRAM, late loads", live["late_loads"] / 1024, "KiB", "predicted; fullest die"),
        Row("live SRAM, early loads", live["early_loads"] / 1024, "KiB", "predicted; fullest die"),
        *_cycle_rows(model, compiled, images[:FEWEST_FRAMES]),
    ]
    if model.is_classifier:
        rows += comparison_rows(compiled, path, images, is_classifier=True)
    return rows


def rows(names: Sequence[str] = ()) -> list[Row]:
    return each_model("external_memory", MODELS, names, _measure)
