"""The parts of the manifest that explain the plan: its layers, its buffers and its cycles."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from quadring.backend.boundaries import describe_subnets
from quadring.backend.external_report import describe_external, describe_loop
from quadring.lower import Network, Operation, Stored
from quadring.partition import Partition
from quadring.schedule import Schedule
from quadring.schedule.tasks import Ring, StreamedConstants, Task
from quadring.spec.machine import WORD_BYTES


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
                    "predicted_cycles": sum(map(_feed_cycles, tasks)),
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
