"""Audits a model's use of each RAM, by compiling it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from quadring.backend.build import build_bundle
from quadring.backend.early_refusal import check_weights, offering_smaller_input, sized_graph
from quadring.backend.model_report import predicted_utilization
from quadring.chain.compiling import compile_chain
from quadring.onnx_import import ImportedModel
from quadring.onnx_import.source import SourceGraph
from quadring.options import CompileOptions
from quadring.spec.external import ExternalPort
from quadring.spec.machine import WORD_BYTES, Machine


def capacities(machine: Machine) -> dict[str, int]:
    """What one die has, under the names by which the manifest counts their use."""
    return {
        "sram_bytes": machine.sram_words * WORD_BYTES,
        "uops": machine.uops,
        "descriptors": machine.descriptors,
        "sync_counters": machine.sync_counters,
    }


def audit(
    imported: ImportedModel, machine: Machine, goal: str, port: ExternalPort | None
) -> dict[str, Any]:
    check_weights(imported.graph, machine)
    with offering_smaller_input(imported):
        report = build_bundle(sized_graph(imported), machine, goal=goal, port=port).report
    keys = "dies", "predicted_interval", "predicted_latency", "cycle_causes"
    figures = {key: report[key] for key in keys}
    figures |= {key: report[key] for key in report.keys() & {"external_memory"}}
    return figures | {"predicted_utilization": predicted_utilization(report, machine)}


def audit_chain(path: Path, source: SourceGraph, options: CompileOptions) -> dict[str, Any]:
    """Empty unless the model needs several parts. Each die's entry is for its fullest part."""
    noise = np.random.default_rng(0).random(source.shapes[source.input], np.float32)
    chain = compile_chain(path, replace(options, calibration=[noise], method="minmax"))
    if not chain:
        return {}
    report, parts = chain.report, [part.bundle.report["dies"] for part in chain.parts]
    keys = "macs_on_dies", "host_summary", "predicted_utilization"
    figures = {key: report[key] for key in (*keys, "predicted_interval", "predicted_latency")}
    reasons = {name: group["reason"] for group in report["host_summary"] for name in group["nodes"]}

    def place(node: dict[str, Any]) -> dict[str, Any]:
        runs_on = "cut" if node.get("cut") else "host" if node["die"] is None else "dies"
        return {"runs_on": runs_on, "reason": reasons.get(node["name"])}

    return figures | {
        "nodes": list(map(place, report["nodes"])),
        "parts": [
            {k: v for k, v in part.items() if k != "output_error"} for part in report["parts"]
        ],
        "dies": [
            {key: max(die[key] for die in uses) for key in uses[0]}
            for uses in zip(*parts, strict=True)
        ],
    }
