"""The parts of the manifest that are about the ONNX file: its nodes, its tensors and its MACs."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from quadring.onnx_import import ImportedModel
from quadring.quantize import QuantizedModel
from quadring.spec.machine import Machine


def _module(name: str) -> str | None:
    """M7 for a name such as /model.7/conv or model.7.weight."""
    found = re.search(r"(?:^|[/.])model\.(\d+)(?:$|[/.])", name)
    return f"M{found[1]}" if found else None


def _describe_tensors(
    model: QuantizedModel,
    nodes: Sequence[dict[str, Any]],
    layers: Sequence[dict[str, Any]],
    stored: Sequence[dict[str, Any]],
) -> list[dict[str, Any]]:
    """The stored tensors, then the file's others, which are where their nodes are."""
    nowhere = dict.fromkeys(("module", "subnet", "die"))
    unstored = dict.fromkeys(("bits", "scale", "zero_point")) | {"rings": [], "stored": False}
    in_file = {}
    for tensor in model.tensors:
        node = nowhere if tensor.node is None else nodes[tensor.node]
        shape = None if tensor.shape is None else list(tensor.shape)
        entry = {"name": tensor.name, "shape": shape, "onnx_shape": shape}
        in_file[tensor.name] = entry | {key: node[key] for key in nowhere} | unstored
    made = {
        layer["output"]: {"module": _module(layer["name"]), "subnet": layer["subnet"]}
        for layer in layers
    }
    entries = []
    for each in stored:
        known = in_file.pop(each["name"], nowhere | {"onnx_shape": None})
        entries.append(known | made.get(each["name"], {}) | each | {"stored": True})
    return [*entries, *in_file.values()]


def describe_nodes(
    model: QuantizedModel,
    layers: Sequence[dict[str, Any]],
    tensors: Sequence[dict[str, Any]],
) -> dict[str, Any]:
    """Where each node of the ONNX file went, and each of its tensors.

    `layers` and `tensors` are the entries of `describe_schedule`.
    """
    placed: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for entry in layers:
        placed[entry["output"]].append(entry)
    nodes: list[dict[str, Any]] = [
        {"name": node.name, "op": node.op, "module": _module(node.name)}
        | dict.fromkeys(("subnet", "die", "dies", "layer"))
        for node in model.nodes
    ]
    for layer in model.graph.layers:
        parts = placed[layer.output.name]
        place = {"subnet": parts[0]["subnet"], "die": parts[0]["home"]}
        place |= {"dies": sorted(part["die"] for part in parts), "layer": layer.name}
        for position in layer.nodes:
            nodes[position] |= place
    for position in model.cut_nodes:
        nodes[position]["cut"] = True
    errors = model.output_errors  # a QDQ model has one, and no method
    error = errors.get(model.method) if model.method else max(errors.values(), default=None)
    return {
        "nodes": nodes,
        "tensors": _describe_tensors(model, nodes, layers, tensors),
        "host_ops": [{key: nodes[i][key] for key in ("name", "op")} for i in model.host_nodes],
        "calibration_method": model.method,
        "output_error": None if error is None else round(error, 4),
        "layer_errors": [
            {"layer": each.layer, "total": round(each.total, 4), "own": round(each.own, 4)}
            for each in model.layer_errors
        ],
        "warnings": list(model.warnings),
    }


def describe_workload(
    imported: ImportedModel, report: Mapping[str, Any], machine: Machine
) -> dict[str, Any]:
    """The whole model's MACs. `report["macs"]` has only those of the dies' layers."""
    assert imported.workload
    return {
        "model_macs": imported.workload.macs,
        "macs_on_dies": imported.workload.macs_on_dies,
        "predicted_utilization": predicted_utilization(report, machine),
        "host_summary": [asdict(group) for group in imported.workload.host_summary],
    }


def predicted_utilization(report: Mapping[str, Any], machine: Machine) -> float:
    return round(report["macs"] / (report["predicted_interval"] * machine.multipliers), 4)
