"""Writes one die's tasks as UOPs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from quadring.lower import Operation, Stored
from quadring.schedule.descriptors import Descriptors, operands
from quadring.schedule.external import ExternalMap
from quadring.schedule.memory import MemoryMap
from quadring.schedule.sync import Sync
from quadring.schedule.tasks import FrameTasks, Task
from quadring.spec.kernels import body_layout
from quadring.spec.machine import LAYER_TAGS
from quadring.spec.uop import EXTERNAL_QUEUES, UOP, Opcode, Queue


def profile_tags(operations: Sequence[Operation]) -> dict[Operation, int]:
    """On a die with more layers than profile entries, the last entry takes the rest."""
    profiled = [operation for operation in operations if operation.queue == Queue.COMPUTE]
    return {operation: min(index, LAYER_TAGS - 1) for index, operation in enumerate(profiled)}


def uop_count(task: Task) -> int:
    """A UOP has two waits, and each `JOIN` before it two more. Only a `JOIN` holds a prefetch."""
    fewest = 1 + any(map(task.prefetch_needs, task.dependencies))
    return max(fewest, (len(task.dependencies) + 1) // 2)


@dataclass(frozen=True)
class _Addresses:
    """With the task's own buffer of constants, if they stream."""

    memory: MemoryMap
    task: Task

    def of_constant(self, words: bytes) -> int:
        if streamed := self.task.constants:
            return self.memory.rings[self.task.rings[streamed]] + streamed.offset(words)
        return self.memory.of_constant(words)

    def of_ring(self, stored: Stored) -> int:
        return self.memory.of_ring(stored)


class Emitter:
    def __init__(
        self,
        frame: FrameTasks,
        sync: Sync,
        memory: MemoryMap,
        descriptors: Descriptors,
        tags: dict[Operation, int],
        external: ExternalMap,
    ) -> None:
        self.external = external
        self.sync, self.memory, self.descriptors, self.tags = sync, memory, descriptors, tags
        self.last_output = [task for task in frame.tasks if task.queue == Queue.OUTPUT][-1]

    def uops(self, task: Task, *, from_camera: bool = False) -> Iterator[int]:
        paired = list(zip(task.dependencies, self.sync.waits[task], strict=True))
        early = [wait for dependency, wait in paired if task.prefetch_needs(dependency)]
        late = [wait for dependency, wait in paired if not task.prefetch_needs(dependency)]
        waits = early + [{"enable": 0}] * (2 * uop_count(task) - len(paired)) + late
        for first in range(0, len(waits) - 2, 2):
            yield UOP.pack(opcode=Opcode.JOIN, wait0=waits[first], wait1=waits[first + 1])
        table = self.descriptors.tables[task.die]
        fields = {name: table.index(*views) for name, views in operands(task).items()}
        if operation := task.operation:
            opcode = operation.opcode
            fields |= operation.fields(task.rows, _Addresses(self.memory, task))
            fields |= {"tag": self.tags[task.shard]} if task.shard in self.tags else {}
        elif task.queue in EXTERNAL_QUEUES:
            opcode, fields = Opcode.EXTERNAL, self._external_fields(task)
        else:
            opcode = Opcode[task.queue.name]
            fields |= self._transfer_fields(task, from_camera)
        yield UOP.pack(
            opcode=opcode,
            wait0=waits[-2],
            wait1=waits[-1],
            signal=self.sync.signals.get(task, {}),
            row=task.rows.start,
            rows=len(task.rows),
            body=body_layout(opcode).pack(**fields),
        )

    def _external_fields(self, task: Task) -> dict[str, Any]:
        (ring,) = task.rings.values()
        return {
            "base": self.memory.rings[ring] + ring.offset(0, task.groups.start),
            "plane_words": ring.plane_words,
            "offset": ring.offset(task.rows.start, ring.box.groups.start),
            "words": task.words // len(task.groups),
            "planes": len(task.groups),
            "address": self.external.address(task),
            "stride": task.area.plane_words if task.area else 0,
            "ring": self.memory.numbers[ring],
        }

    def _transfer_fields(self, task: Task, from_camera: bool) -> dict[str, Any]:
        stored = task.stored
        from_host = task.queue == Queue.INPUT and not from_camera
        return {
            "fold": bool(stored and stored.folded and task.queue == Queue.INPUT),
            "packed": bool(stored and stored.packed and from_host),
            "patches": bool(stored and stored.in_patches and task.queue == Queue.INPUT),
            "last": task is self.last_output,
            "dies": sum(1 << die for die in task.destinations),
            "remote_descriptor": self.descriptors.remote.get(task, 0),
            "remote_signal": self.sync.remote_signals.get(task, {}),
        }
