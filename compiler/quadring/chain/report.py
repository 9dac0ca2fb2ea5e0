"""A chain's manifest: its parts' reports as one, and what the steps on the host cost."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from quadring.backend.model_report import predicted_utilization
from quadring.bundle import Bundle
from quadring.chain.contents import Part
from quadring.chain.division import Division
from quadring.onnx_import.macs import count_macs, total
from quadring.onnx_import.source import SourceGraph
from quadring.onnx_import.workload import HostGroup
from quadring.spec.machine import WORD_BYTES

_BETWEEN = "it lies between the parts on the dies"
_LISTS = ("subnets", "layers", "tensors", "layer_errors")


def _load_bytes(bundle: Bundle) -> int:
    loaded = sum(len(data) for die in bundle.dies for data in die.memories.values())
    return loaded + len(bundle.external_image)


def _nodes(
    division: Division, parts: Sequence[Part], places: Sequence[Sequence[int]]
) -> list[dict[str, Any]]:
    """A node that only makes a constant is with the last part that reads it."""
    nowhere = dict.fromkeys(("module", "subnet", "die", "dies", "layer", "part"))
    nodes = [{"name": node.name, "op": node.op} | nowhere for node in division.file.names]
    owners = [step.positions for step in division.steps if step.on_dies]
    for number, (part, positions) in enumerate(zip(parts, places, strict=True)):
        for at, entry in zip(positions, part.bundle.report["nodes"], strict=True):
            if at in owners[number] or at not in division.file.computing:
                nodes[at] |= entry | {"op": nodes[at]["op"], "part": number}
    for at in set(range(len(nodes))).difference(division.file.needed):
        nodes[at]["cut"] = True
    return nodes


def _host_groups(source: SourceGraph, division: Division) -> Iterator[HostGroup]:
    macs: dict[int, list[int | None]] = defaultdict(list)
    for node, count in count_macs(source).items():
        macs[node.position].append(count)
    names = division.file.names
    for step in (step for step in division.steps if not step.on_dies):
        causes = [at for at in step.positions if at in division.reasons] or [step.positions[0]]
        others = [at for at in step.positions if at not in causes]
        for at in causes:
            kept, others = others, []
            yield HostGroup(
                names[at].op,
                division.reasons.get(at, _BETWEEN),
                [names[at].name],
                dict(Counter(names[each].op for each in kept)),
                total(count for each in (at, *kept) for count in macs[each]),
            )


def describe_chain(
    source: SourceGraph, division: Division, parts: Sequence[Part], places: Sequence[Sequence[int]]
) -> dict[str, Any]:
    """`places` has, for each part, the file's position of each of its nodes."""
    reports = [part.bundle.report for part in parts]
    sums = ("macs", "macs_on_dies", "predicted_interval", "predicted_latency")
    report: dict[str, Any] = {key: sum(each[key] for each in reports) for key in sums}
    for key in _LISTS:
        report[key] = [e | {"part": at} for at, each in enumerate(reports) for e in each[key]]
    nodes, model_macs = _nodes(division, parts, places), total(count_macs(source).values())
    on_host = [nodes[at] for at in division.file.computing if nodes[at]["die"] is None]
    groups = [group for each in reports for group in each["host_summary"]]
    return report | {
        "level": reports[0]["level"],
        "goal": reports[0]["goal"],
        "nodes": nodes,
        "host_ops": [{"name": node["name"], "op": node["op"]} for node in on_host],
        "host_summary": [*map(asdict, _host_groups(source, division)), *groups],
        "model_macs": model_macs,
        "predicted_utilization": predicted_utilization(report, parts[0].bundle.machine),
        "warnings": list(dict.fromkeys(text for each in reports for text in each["warnings"])),
        "parts": [
            {
                "inputs": list(part.inputs),
                "outputs": list(part.interface.output_names),
                "macs": each["macs"],
                "predicted_interval": each["predicted_interval"],
                "predicted_latency": each["predicted_latency"],
                "output_error": each["output_error"],
                "input_bytes": part.bundle.input.words * WORD_BYTES,
                "output_bytes": part.bundle.result_words * WORD_BYTES,
                "load_bytes": _load_bytes(part.bundle),
            }
            for part, each in zip(parts, reports, strict=True)
        ],
    }
