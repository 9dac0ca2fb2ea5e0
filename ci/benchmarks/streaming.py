"""Streams frames through the RTL, and says how exact and how fast they were."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import quadring
from benchmarks.rows import Row
from quadring.quantize.inputs import Input

FRAMES = 6
FEWEST_FRAMES = 4  # that give an interval
MOST_PREDICTION_ERROR = 5
MIB = 2**20

Report = Mapping[str, Any]


def interval_of(report: Report) -> float:
    return float(np.diff([frame["end_cycle"] for frame in report["frames"][2:]]).mean())


def latency_of(report: Report) -> int:
    first = report["frames"][0]
    return int(first["end_cycle"] - first["start_cycle"])


def utilisation_of(report: Report) -> float:
    return float(100 * report["macs"] / (interval_of(report) * report["multipliers"]))


def percent_off(predicted: float, measured: float) -> float:
    return 100 * abs(predicted / measured - 1)


def exact_frames(run: quadring.Run, expected: quadring.Run) -> int:
    return sum(
        frame.status == "completed"
        and all(np.array_equal(frame.outputs[key], value) for key, value in want.outputs.items())
        for frame, want in zip(run.frames, expected.frames, strict=False)
    )


def stream_rows(run: quadring.Run, expected: quadring.Run, target: float | None) -> list[Row]:
    """`target` is a percentage of the multipliers."""
    report, frames = run.report, len(expected.frames)
    streamed, predicted = f"{frames} frames on the RTL", report["predicted_interval"]
    error = percent_off(predicted, interval_of(report))
    return [
        Row("exact frames", exact_frames(run, expected), "", streamed, at_least=frames),
        Row("interval", interval_of(report), "cycles", streamed),
        Row("prediction error", error, "%", f"of {predicted:,}", at_most=MOST_PREDICTION_ERROR),
        Row("utilisation", utilisation_of(report), "%", streamed, target),
        Row("deadline misses", report["deadline_misses"], "", streamed, at_most=0),
    ]


def measure_stream(
    model: quadring.CompiledModel, inputs: Sequence[Input], target: float | None
) -> list[Row]:
    run = model.run(inputs, on="rtl")
    fullest = max(die["sram_bytes"] for die in model.report["dies"])
    return [
        *stream_rows(run, model.run(inputs), target),
        Row("latency", latency_of(run.report), "cycles", "of the first frame, which follows none"),
        Row("RAM per die", run.report["ram_bytes_per_die"] / MIB, "MiB", "data bits"),
        Row("SRAM used", fullest / MIB, "MiB", "of the fullest die's tensor SRAM"),
    ]


def share_row(model: quadring.CompiledModel) -> Row:
    macs, on_dies = model.report["model_macs"], model.report["macs_on_dies"]
    return Row("MACs on the dies", 100 * on_dies / macs, "%", f"of {macs:,}", at_least=99)
