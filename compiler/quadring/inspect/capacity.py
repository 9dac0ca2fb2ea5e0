"""Audits a model's use of each RAM, by compiling it."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from quadring.bundle.build import build_bundle
from quadring.onnx_import import ImportedModel
from quadring.quantize import quantize_model
from quadring.spec.machine import WORD_BYTES, Machine


def capacities(machine: Machine) -> dict[str, int]:
    """What one die has, under the names by which the manifest counts their use."""
    return {
        "sram_bytes": machine.sram_words * WORD_BYTES,
        "uops": machine.uops,
        "descriptors": machine.descriptors,
        "sync_counters": machine.sync_counters,
    }


def audit(imported: ImportedModel, machine: Machine) -> dict[str, Any]:
    """Sizes and cycles do not depend on scales, so one frame of noise stands in for calibration."""
    noise = np.random.default_rng(0).random(imported.input_shape, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        stack = Path(folder, "noise.npy")
        np.save(stack, noise)
        model = quantize_model(imported, calibration=stack, method="minmax", layer_errors=False)
    report = build_bundle(model.graph, machine).report
    return {key: report[key] for key in ("dies", "predicted_interval", "predicted_latency")}
