"""The parts of the manifest that explain what the compiler decided."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from quadring.backend.boundaries import describe_subnets
from quadring.backend.external_report import describe_external, describe_loop
from quadring.lower import Network, Operation, Stored
from quadring.onnx_import import ImportedModel
from quadring.partition import Partition
from quadring.quantize import QuantizedModel
from quadring.schedule import Schedule
from quadring.schedule.tasks import Ring, StreamedConstants, Task
from quadring.spec.machine import WORD_BYTES, Machine


def _one_or_each(values: np.ndarray) -> Any:
    return values[0].item() if (values == values[0]).all() else values.tolist()


def _tensor(stored: Stored, home: int, rings: list[Ring], plan: Schedule) -> dict[str, Any]:
    tensor = stored.tensor
    return {
        "name": tensor.name,
        "shape": [1, tensor.channels, tensor.height, tensor.width],
        "bits": tensor.bits,
        "scale": _one_or_each(tensor.scale),
        "zero_point": _one_or_each(tensor.zero_point),
        "die": home,
        "rings": [
            {
                "die": ring.die,
                "id": plan.dies[ring.die].memory.numbers[ring],
                "first_group": ring.box.groups.start,
                "received": all(write.task.die != ring.die for write in ring.writes),
                "address": plan.dies[ring.die].memory.rings[ring],
                "rows": ring.rows,
                "bytes": ring.words * WORD_BYTES,
            }
            for ring in rings
        ],
    }


def describe_level(partition: Partition, plan: Schedule | None) -> dict[str, Any]:
    """Without a plan, which is when the level does not fit, only the partition's figures."""
    return {
        "level": partition.level,
        "subnets": len(partition.subnets),
        "boundary_bytes": partition.boundary_bytes,
        "virtual_sync_variables": plan and plan.virtual_sync_variables,
        "sync_variables": plan and plan.sync_counters,
        "predicted_interval": plan and plan.prediction.interval,
        "predicted_latency": plan and plan.prediction.latency,
    }


def _feed_cycles(task: Task) -> int:
    return task.operation.cycles(len(task.rows)).feed if task.operation else 0


def _layers(partition: Partition, plan: Schedule) -> Iterator[dict[str, Any]]:
    """An entry for each die's part of each layer."""
    bands: dict[tuple[Operation | None, int], list[Task]] = defaultdict(list)
    for task in plan.frame.tasks:
        bands[task.shard, task.die].append(task)
    for index, subnet in enumerate(partition.subnets):
        for whole in subnet.operations:
            shards = partition.shards[whole]
            # Rounded as a running total, so that the parts add up to the layer's MACs.
            macs = [shard.operation.macs * shard.quota for shard in shards]
            totals = [
                whole.macs * total // max(sum(macs), 1) for total in accumulate(macs, initial=0)
            ]
            for (operation, die, *_), (before, after) in zip(shards, pairwise(totals), strict=True):
                tasks = bands[operation, die]
                first_chunk = [task for task in tasks if task.operation is tasks[0].operation]
                yield {
                    "name": operation.name,
                    "opcode": operation.opcode.name,
                    "subnet": index,
                    "die": die,
                    "home": subnet.split.home,
                    "tag": plan.dies[die].tags.get(operation),
                    "output": operation.output.name,
                    "rows": sum(len(task.rows) for task in first_chunk),
                    "groups": len(operation.groups_written),
                    "macs": after - before,
                    "bands": len(tasks),
                    "predicted_cycles": sum(
                        task.operation.cycles(len(task.rows)).feed
                        for task in tasks
                        if task.operation
                    ),
                } | describe_loop(partition, whole, die)


def describe_schedule(network: Network, partition: Partition, plan: Schedule) -> dict[str, Any]:
    rings: dict[Stored, list[Ring]] = defaultdict(list)
    for ring in plan.frame.rings:
        if ring.words and not isinstance(ring.stored, StreamedConstants):
            rings[ring.stored].append(ring)
    homes = {operation.output: die for operation, die in partition.die_of.items()}

    return {
        "level": partition.level,
        "macs": sum(operation.macs for operation in network.operations),
        "predicted_interval": plan.prediction.interval,
        "predicted_latency": plan.prediction.latency,
        "dies": [
            {
                "sram_bytes": die.memory.words * WORD_BYTES,
                "constant_bytes": len(die.memory.image),
                "uops": sum(map(len, die.queues.values())),
                "descriptors": len(die.descriptors),
                "sync_counters": plan.sync_counters,
            }
            for die in plan.dies
        ],
        "subnets": describe_subnets(partition, plan.frame),
        "layers": list(_layers(partition, plan)),
        "tensors": [
            _tensor(stored, homes.get(stored, each[0].die), each, plan)
            for stored, each in rings.items()
        ],
    } | describe_external(partition, plan)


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
