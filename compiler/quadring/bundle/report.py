"""The parts of the manifest that explain what the compiler decided."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from quadring.lower import Network, Operation, Stored, cost
from quadring.partition import Subnet
from quadring.quantize import QuantizedModel
from quadring.schedule import Schedule
from quadring.schedule.tasks import Ring
from quadring.spec.machine import WORD_BYTES


def _one_or_each(values: np.ndarray) -> Any:
    return values[0].item() if (values == values[0]).all() else values.tolist()


def _tensor(stored: Stored, rings: list[Ring], plan: Schedule) -> dict[str, Any]:
    tensor = stored.tensor
    return {
        "name": tensor.name,
        "shape": [1, tensor.channels, tensor.height, tensor.width],
        "bits": tensor.bits,
        "scale": _one_or_each(tensor.scale),
        "zero_point": _one_or_each(tensor.zero_point),
        "die": rings[0].owner,
        "rings": [
            {
                "die": ring.die,
                "address": plan.dies[ring.die].memory.rings[ring],
                "rows": ring.rows,
                "bytes": ring.words * WORD_BYTES,
            }
            for ring in rings
        ],
    }


def describe_schedule(
    network: Network, subnets: Sequence[Subnet], placement: Sequence[int], plan: Schedule
) -> dict[str, Any]:
    bands: dict[Operation, list[int]] = defaultdict(list)
    for task in plan.frame.tasks:
        if task.operation:
            bands[task.operation].append(len(task.rows))
    rings: dict[Stored, list[Ring]] = defaultdict(list)
    for ring in plan.frame.rings.values():
        rings[ring.stored].append(ring)

    return {
        "macs": sum(operation.layer.macs for operation in network.operations),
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
        "subnets": [
            {"id": index, "die": die, "layers": [op.name for op in subnet.operations]}
            for index, (subnet, die) in enumerate(zip(subnets, placement, strict=True))
        ],
        "layers": [
            {
                "name": operation.name,
                "opcode": operation.opcode.name,
                "subnet": index,
                "die": die,
                "tag": plan.dies[die].tags[operation],
                "output": operation.output.name,
                "macs": operation.layer.macs,
                "bands": len(bands[operation]),
                "predicted_cycles": sum(cost.feed_cycles(operation, n) for n in bands[operation]),
            }
            for index, (subnet, die) in enumerate(zip(subnets, placement, strict=True))
            for operation in subnet.operations
        ],
        "tensors": [_tensor(stored, each, plan) for stored, each in rings.items()],
    }


def describe_nodes(model: QuantizedModel, layers: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Where each node of the ONNX file went. `layers` is the entry of `describe_schedule`."""
    placed = {layer["output"]: layer for layer in layers}
    nodes: list[dict[str, Any]] = [
        {"name": node.name, "op": node.op, "subnet": None, "die": None, "layer": None}
        for node in model.nodes
    ]
    for layer in model.graph.layers:
        entry = placed[layer.output.name]
        for position in layer.nodes:
            nodes[position] |= {"subnet": entry["subnet"], "die": entry["die"], "layer": layer.name}
    for position in model.cut_nodes:
        nodes[position]["cut"] = True
    return {
        "nodes": nodes,
        "host_ops": [{key: nodes[i][key] for key in ("name", "op")} for i in model.host_nodes],
        "calibration_method": model.method,
        "warnings": list(model.warnings),
    }
