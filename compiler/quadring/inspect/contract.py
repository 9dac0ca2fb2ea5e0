"""Gathers a model's contract, going as far into the compiler as the model allows."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx

from quadring.errors import QuadringError
from quadring.inspect.capacity import audit, capacities
from quadring.onnx_import.boundary import Refusal, macs_of
from quadring.onnx_import.load import load_model
from quadring.onnx_import.passes import ImportedModel, import_source
from quadring.onnx_import.simplify import simplify
from quadring.onnx_import.source import Node, SourceGraph, name_nodes
from quadring.spec.machine import Machine

FORMAT_VERSION = 1

Report = dict[str, Any]


def inspect_model(
    path: Path,
    *,
    sha256: str | None = None,
    input_shape: Sequence[int] | None = None,
    outputs: Sequence[str] | None = None,
    machine: Machine | None = None,
) -> Report:
    """Raises only if the file is no ONNX model. What stops a compile is the report's `problem`,
    and whatever could not be found because of it is None.
    """
    if sha256 is not None and not re.fullmatch("[0-9a-fA-F]{64}", sha256):
        raise QuadringError(f"--sha256 is {sha256!r}. Give 64 hexadecimal digits.")
    try:
        model = load_model(path)
    except QuadringError as error:
        raise QuadringError(f"{path}: {error}") from error
    machine, names = machine or Machine(), name_nodes(model.graph)
    report = _describe_file(path, model, sha256)
    nodes = [{"name": n.name, "op": n.op, "runs_on": None, "reason": None} for n in names]
    report |= dict.fromkeys(("macs", "weights", "problem"))
    report["ram"] = {"capacity": capacities(machine), "dies": None}
    try:
        source = simplify(model, names, input_shape, outputs)
        report |= _describe_work(source)
        imported = import_source(path, model, source, host_ops=True)
        _note_placement(nodes, imported)
        audited = audit(imported, machine)
        report["ram"]["dies"] = audited.pop("dies")
        report |= audited
    except QuadringError as error:
        report["problem"] = str(error)
        if isinstance(error, Refusal):
            _note_refusal(nodes, source, error)
    counts = Counter((node["op"], node["runs_on"]) for node in nodes)
    operators = [{"op": op, "runs_on": on, "count": n} for (op, on), n in counts.most_common()]
    return report | {"compiles": not report["problem"], "operators": operators, "nodes": nodes}


def _describe_file(path: Path, model: onnx.ModelProto, expected: str | None) -> Report:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    weights = {each.name for each in model.graph.initializer}
    opsets = {each.domain or "ai.onnx": each.version for each in model.opset_import}
    return {
        "format_version": FORMAT_VERSION,
        "file": str(path),
        "bytes": path.stat().st_size,
        "sha256": digest,
        "sha256_matches": None if expected is None else digest == expected.lower(),
        "opset": opsets.get("ai.onnx"),
        "inputs": [_declared(each) for each in model.graph.input if each.name not in weights],
        "outputs": [_declared(each) for each in model.graph.output],
        **dict.fromkeys(("predicted_interval", "predicted_latency")),
    }


def _declared(value: onnx.ValueInfoProto) -> Report:
    tensor = value.type.tensor_type
    shape = [dim.dim_value or dim.dim_param or "?" for dim in tensor.shape.dim]
    return {"name": value.name, "shape": shape if tensor.HasField("shape") else None}


def _describe_work(source: SourceGraph) -> Report:
    def shaped(name: str) -> Report:
        return {"name": name, "shape": list(source.shapes[name]) if name in source.shapes else None}

    weighted = [n for n in source.nodes if n.op in ("Conv", "ConvTranspose", "Gemm", "MatMul")]
    matrices = {name for node in weighted for name in node.reads[:2] if name in source.constants}
    macs = sum(_macs(source, node) for node in weighted)
    return {
        "inputs": [shaped(source.input)],
        "outputs": [shaped(name) for name in source.outputs],
        "macs": round(macs) if math.isfinite(macs) else None,
        "weights": sum(source.constants[name].size for name in matrices),
    }


def _macs(source: SourceGraph, node: Node) -> float:
    """Products of two computed tensors count too. Infinite where a shape is unknown."""
    shapes = {name: array.shape for name, array in source.constants.items()} | source.shapes
    left, right, output = (shapes.get(name) for name in (*node.reads[:2], node.output))
    if not (left and right and output):
        return math.inf
    if node.op == "MatMul":
        return math.prod(output) * left[-1]
    return macs_of(source, node)


def _note_placement(nodes: list[Report], imported: ImportedModel) -> None:
    for node in nodes:
        node["runs_on"] = "dies"
    for position in imported.provenance.cut:
        nodes[position]["runs_on"] = "cut"
    for position in imported.provenance.host:
        nodes[position] |= {"runs_on": "host", "reason": imported.host_reasons.get(position)}


def _note_refusal(nodes: list[Report], source: SourceGraph, refusal: Refusal) -> None:
    """Nodes behind an obstacle were never tried, so where they could run stays unknown."""
    for node in source.nodes[refusal.start :]:
        if node not in refusal.host:
            nodes[node.position]["runs_on"] = "dies"
    for node in source.nodes[: refusal.start]:
        nodes[node.position]["runs_on"] = "host"
    for obstacle in refusal.host.values():
        nodes[obstacle.node.position] |= {"runs_on": "nowhere", "reason": obstacle.reason}
