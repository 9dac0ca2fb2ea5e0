"""Audits a model's use of each RAM, by compiling it."""

from typing import Any

from quadring.backend.build import build_bundle
from quadring.backend.early_refusal import check_weights, offering_smaller_input, sized_graph
from quadring.backend.report import predicted_utilization
from quadring.onnx_import import ImportedModel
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
