"""Writes one die's tasks as UOPs."""

from collections.abc import Iterator, Sequence
from typing import Any

from quadring.lower import Operation
from quadring.schedule.descriptors import Descriptors, operands
from quadring.schedule.memory import MemoryMap
from quadring.schedule.sync import Sync
from quadring.schedule.tasks import FrameTasks, Task
from quadring.spec.kernels import body_layout
from quadring.spec.machine import LAYER_TAGS
from quadring.spec.uop import UOP, Opcode, Queue


def profile_tags(operations: Sequence[Operation]) -> dict[Operation, int]:
    """On a die with more layers than profile entries, the last entry takes the rest."""
    profiled = [operation for operation in operations if operation.queue == Queue.COMPUTE]
    return {operation: min(index, LAYER_TAGS - 1) for index, operation in enumerate(profiled)}


def uop_count(task: Task) -> int:
    """A UOP has two waits, and each `JOIN` before it two more."""
    return max(1, (len(task.dependencies) + 1) // 2)


class Emitter:
    def __init__(
        self,
        frame: FrameTasks,
        sync: Sync,
        memory: MemoryMap,
        descriptors: Descriptors,
        tags: dict[Operation, int],
    ) -> None:
        self.sync, self.memory, self.descriptors, self.tags = sync, memory, descriptors, tags
        self.last_output = [task for task in frame.tasks if task.queue == Queue.OUTPUT][-1]

    def uops(self, task: Task, *, from_camera: bool = False) -> Iterator[int]:
        waits = self.sync.waits[task]
        waits = [{"enable": 0}] * (2 * uop_count(task) - len(waits)) + waits
        for first in range(0, len(waits) - 2, 2):
            yield UOP.pack(opcode=Opcode.JOIN, wait0=waits[first], wait1=waits[first + 1])
        table = self.descriptors.tables[task.die]
        fields = {name: table.index(*views) for name, views in operands(task).items()}
        if operation := task.operation:
            opcode = operation.opcode
            fields |= operation.fields(task.rows, self.memory)
            fields |= {"tag": self.tags[operation]} if operation in self.tags else {}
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
