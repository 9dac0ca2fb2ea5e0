"""Writes one die's tasks as UOPs."""

from collections.abc import Iterator, Sequence
from typing import Any

from quadring.lower import Operation, View
from quadring.lower.driver import window_fields
from quadring.schedule.descriptors import DescriptorTable, sent_tensors
from quadring.schedule.memory import MemoryMap
from quadring.schedule.sync import Sync
from quadring.schedule.tasks import Frame, Task
from quadring.spec.machine import LAYER_TAGS
from quadring.spec.uop import ARRAY_OPCODES, COMPUTE_BODY, TRANSFER_BODY, UOP, Opcode, Queue


def profile_tags(operations: Sequence[Operation]) -> dict[Operation, int]:
    """On a die with more layers than profile entries, the last entry takes the rest."""
    return {operation: min(index, LAYER_TAGS - 1) for index, operation in enumerate(operations)}


def operands(task: Task) -> dict[str, tuple[View, ...]]:
    """The views that a task's UOP names, by the field that holds their first descriptor."""
    if task.operation is None:
        return {"descriptor": (View.whole(task.stored),)} if task.stored else {}
    operation = task.operation
    views = {"source": operation.sources, "destination": (View.whole(operation.output),)}
    return views | ({"residual": (operation.residual,)} if operation.residual else {})


def uop_count(task: Task) -> int:
    """A UOP has two waits, and each `JOIN` before it two more."""
    return max(1, (len(task.dependencies) + 1) // 2)


class Emitter:
    def __init__(
        self,
        frame: Frame,
        sync: Sync,
        memory: MemoryMap,
        descriptors: DescriptorTable,
        tags: dict[Operation, int],
    ) -> None:
        self.sync, self.memory, self.descriptors, self.tags = sync, memory, descriptors, tags
        self.sent = sent_tensors(frame)
        self.last_output = [task for task in frame.tasks if task.queue == Queue.OUTPUT][-1]

    def uops(self, task: Task) -> Iterator[int]:
        waits = self.sync.waits[task]
        waits = [{"enable": 0}] * (2 * uop_count(task) - len(waits)) + waits
        for first in range(0, len(waits) - 2, 2):
            yield UOP.pack(opcode=Opcode.JOIN, wait0=waits[first], wait1=waits[first + 1])
        fields = {name: self.descriptors.index(*views) for name, views in operands(task).items()}
        if task.operation:
            opcode = task.operation.opcode
            body = COMPUTE_BODY.pack(**fields, **self._compute_fields(task.operation))
        else:
            opcode = Opcode[task.queue.name]
            body = TRANSFER_BODY.pack(**fields, **self._transfer_fields(task))
        yield UOP.pack(
            opcode=opcode,
            wait0=waits[-2],
            wait1=waits[-1],
            signal=self.sync.signals.get(task, {}),
            row=task.rows.start,
            rows=len(task.rows),
            body=body,
        )

    def _compute_fields(self, operation: Operation) -> dict[str, Any]:
        address = self.memory.constants
        uses_array = operation.opcode in ARRAY_OPCODES
        return {
            "segments": len(operation.sources),
            "add_residual": operation.residual is not None,
            "window": window_fields(operation.window),
            "weights": address[operation.weights] if uses_array else 0,
            "tiles": operation.taps if uses_array else 0,
            "parameters": address[operation.parameters],
            "use_table": bool(operation.table),
            "table_address": address[operation.table] if operation.table else 0,
            "tag": self.tags[operation],
        }

    def _transfer_fields(self, task: Task) -> dict[str, Any]:
        stored = task.stored
        return {
            "fold": bool(stored and stored.folded and task.queue == Queue.INPUT),
            "last": task is self.last_output,
            "dies": sum(1 << die for die in task.destinations),
            "remote_descriptor": self.sent.index(stored) if stored and task.destinations else 0,
            "remote_signal": self.sync.remote_signals.get(task, {}),
        }
