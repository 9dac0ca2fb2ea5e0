"""Gathers a model's contract, going as far into the compiler as the model allows."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import onnx

from quadring.errors import QuadringError, naming
from quadring.inspect.capacity import audit, audit_chain, capacities
from quadring.onnx_import.load import load_model
from quadring.onnx_import.macs import count_macs, total
from quadring.onnx_import.passes import ImportedModel, import_source
from quadring.onnx_import.refusals import Refused
from quadring.onnx_import.simplify import simplify
from quadring.onnx_import.source import Node, SourceGraph, name_nodes
from quadring.onnx_import.survey import Survey, unknown_operators
from quadring.onnx_import.translation import NO_SUCH_OPERATOR
from quadring.options import CompileOptions
from quadring.partition import GOALS, check_goal
from quadring.pipeline import compare_with_file
from quadring.spec.external import ExternalPort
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
    goal: str = GOALS[0],
    port: ExternalPort | None = None,
    host_fallback: bool = False,
) -> Report:
    """Raises only if the file is no ONNX model. What stops a compile is the report's `problem`,
    and whatever could not be found because of it is None.
    """
    if sha256 is not None and not re.fullmatch("[0-9a-fA-F]{64}", sha256):
        raise QuadringError(f"--sha256 is {sha256!r}. Give 64 hexadecimal digits.")
    check_goal(goal)
    with naming(path):
        model = load_model(path)
    machine, names = machine or Machine(), name_nodes(model.graph)
    report = _describe_file(path, model, sha256)
    nodes = [
        {"name": n.name, "op": n.op, "runs_on": None, "reason": None, "macs": None} for n in names
    ]
    report |= dict.fromkeys(("macs", "macs_on_dies", "weights", "cycle_causes", "problem"))
    report |= {"host_summary": [], "warnings": [], "obstacles": []}
    report["goal"] = goal
    report["ram"] = {"capacity": capacities(machine), "dies": None}
    source = None
    try:
        source = simplify(model, names, input_shape, outputs)
        macs = count_macs(source)
        report |= _describe_work(source, macs)
        _note_macs(nodes, macs)
        options = CompileOptions(
            input_shape=input_shape,
            outputs=outputs,
            machine=machine,
            goal=goal,
            port=port or ExternalPort(),
        )
        if host_fallback and (audited := audit_chain(path, source, options)):
            for node, placed in zip(nodes, audited.pop("nodes"), strict=True):
                node |= placed
        else:
            imported = import_source(path, model, source, host_ops=True)
            _note_placement(nodes, imported)
            report |= _describe_share(imported)
            audited = audit(imported, machine, goal, port)
        report["ram"]["dies"] = audited.pop("dies")
        report |= audited
        if "parts" not in report:
            report["warnings"] = list(compare_with_file(imported, CompileOptions()).warnings)
    except QuadringError as error:
        report["problem"] = str(error)
        if source and isinstance(error, Refused):
            _note_refusal(nodes, source, error.survey)
            report["macs_on_dies"] = sum(n["macs"] or 0 for n in nodes if n["runs_on"] == "dies")
        elif not source and outputs is None:
            for position in unknown_operators(model):
                nodes[position] |= {"runs_on": "nowhere", "reason": NO_SUCH_OPERATOR}
        report["obstacles"] = list(_obstacles(report, nodes, error, machine))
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
        **dict.fromkeys(("predicted_interval", "predicted_latency", "predicted_utilization")),
    }


def _declared(value: onnx.ValueInfoProto) -> Report:
    tensor = value.type.tensor_type
    shape = [dim.dim_value or dim.dim_param or "?" for dim in tensor.shape.dim]
    return {"name": value.name, "shape": shape if tensor.HasField("shape") else None}


def _describe_work(source: SourceGraph, macs: Mapping[Node, int | None]) -> Report:
    def shaped(name: str) -> Report:
        return {"name": name, "shape": list(source.shapes[name]) if name in source.shapes else None}

    matrices = {name for node in macs for name in node.reads[:2] if name in source.constants}
    return {
        "inputs": [shaped(name) for name in dict(source.members) or [source.input]],
        "outputs": [shaped(name) for name in source.outputs],
        "macs": total(macs.values()),
        "weights": sum(source.constants[name].size for name in matrices),
    }


def _describe_share(imported: ImportedModel) -> Report:
    assert imported.workload
    return {
        "macs_on_dies": imported.workload.macs_on_dies,
        "host_summary": [asdict(group) for group in imported.workload.host_summary],
        "warnings": list(imported.warnings),
    }


def _note_macs(nodes: list[Report], macs: Mapping[Node, int | None]) -> None:
    """The nodes of an inlined function share a position."""
    for node in nodes:
        node["macs"] = 0
    for each, count in macs.items():
        nodes[each.position]["macs"] = total([nodes[each.position]["macs"], count])


def _note_placement(nodes: list[Report], imported: ImportedModel) -> None:
    for node in nodes:
        node["runs_on"] = "dies"
    for position in imported.provenance.cut:
        nodes[position]["runs_on"] = "cut"
    for position in imported.provenance.host:
        nodes[position] |= {"runs_on": "host", "reason": imported.host_reasons.get(position)}


def _note_refusal(nodes: list[Report], source: SourceGraph, survey: Survey) -> None:
    for node in source.nodes:
        if node not in survey.untried:
            nodes[node.position]["runs_on"] = "dies"
    for node, obstacle in survey.on_host.items():
        nodes[node.position] |= {"runs_on": "host", "reason": obstacle and obstacle.reason}
    for node, obstacle in survey.blocking.items():
        nodes[node.position] |= {"runs_on": "nowhere", "reason": obstacle.reason}


def _obstacles(
    report: Report, nodes: list[Report], error: QuadringError, machine: Machine
) -> Iterator[Report]:
    """Those of the whole model have no node."""
    whole = {"node": None, "op": None}
    if not (isinstance(error, Refused) and error.refusal.obstacle):
        yield whole | {"reason": str(error).splitlines()[0]}
    room = machine.dies * capacities(machine)["sram_bytes"]
    if isinstance(error, Refused) and report["weights"] > room and not machine.external_memory:
        reason = f"its weights take {report['weights']:,} bytes, and the dies hold {room:,}"
        yield whole | {"reason": reason}
    for node in nodes:
        if node["runs_on"] == "nowhere":
            yield {"node": node["name"], "op": node["op"], "reason": node["reason"]}
