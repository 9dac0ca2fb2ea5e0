"""The manifest's subnets, each with what it costs to cross the boundary before it."""

from collections import Counter, defaultdict
from typing import Any

from quadring.partition import Partition
from quadring.partition.subnet import crossings
from quadring.schedule.tasks import Dependency, FrameTasks, Task
from quadring.spec.machine import WORD_BYTES


def describe_subnets(partition: Partition, frame: FrameTasks) -> list[dict[str, Any]]:
    """A send counts once, for the first subnet that reads it, however many dies it reaches."""
    subnets = partition.subnets
    subnet_of = {
        op.output: index for index, subnet in enumerate(subnets) for op in subnet.operations
    }

    def subnet(task: Task) -> int | None:
        return subnet_of[task.operation.output] if task.operation else None

    read_words: Counter[int] = Counter()
    for stored, _, reader in crossings(subnets):
        read_words[reader] += stored.words(stored.height)

    readers: dict[Task, list[int]] = defaultdict(list)
    for ring in frame.rings:
        for send, sent in (write for write in ring.writes if write.task.die != ring.die):
            found = (subnet(task) for task, box in ring.reads if box.meets(sent))
            readers[send] += [index for index in found if index is not None]
    sent_words: Counter[int | None] = Counter()
    for send, indices in readers.items():
        sent_words[min(indices, default=None)] += send.words

    waits: dict[int | None, list[Dependency]] = defaultdict(list)
    dies: dict[int | None, set[int]] = defaultdict(set)
    for task in frame.tasks:
        dies[subnet(task)].add(task.die)
        waits[subnet(task)] += [d for d in task.dependencies if subnet(d.task) != subnet(task)]

    return [
        {
            "id": index,
            "die": home,
            "dies": sorted(dies[index]),
            "split": each.split.name,
            "call": each.is_call,
            "layers": [operation.name for operation in each.operations],
            "boundary_bytes": read_words[index] * WORD_BYTES,
            "sent_bytes": sent_words[index] * WORD_BYTES,
            "waits": len(waits[index]),
            "sync_variables": len({(d.task.engine, d.on_arrival) for d in waits[index]}),
        }
        for index, (each, home) in enumerate(zip(subnets, partition.dies, strict=True))
    ]
