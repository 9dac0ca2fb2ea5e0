"""The scheduler's passes, in order."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from quadring.dump import no_dump
from quadring.errors import QuadringError
from quadring.lower import Network, Operation
from quadring.partition import Dump, Partition, Subnet
from quadring.schedule.bands import Banding
from quadring.schedule.camera import camera_task
from quadring.schedule.descriptors import Descriptors
from quadring.schedule.dump import describe
from quadring.schedule.emit import Emitter, profile_tags, uop_count
from quadring.schedule.exchange import with_exchanges
from quadring.schedule.fitting import RingFitter
from quadring.schedule.hazards import (
    add_data_dependencies,
    add_sharing_dependencies,
    add_space_dependencies,
)
from quadring.schedule.memory import MemoryMap
from quadring.schedule.strips import in_strips
from quadring.schedule.sync import Sync, allocate_counters, coalesce, insert_grants
from quadring.schedule.tasks import FrameTasks
from quadring.schedule.timeline import Prediction, predict, unhindered
from quadring.schedule.waves import in_waves
from quadring.spec.machine import BANKS, Machine
from quadring.spec.uop import Queue

T = TypeVar("T")


class DoesNotFitError(QuadringError):
    """A die needs `needed` of the `Machine` field `resource`."""

    def __init__(self, die: int, resource: str, needed: int, available: int) -> None:
        super().__init__(f"Die {die} needs {resource} of {needed}, and has {available}.")
        self.die, self.resource, self.needed, self.available = die, resource, needed, available


@dataclass(frozen=True)
class DieSchedule:
    tags: dict[Operation, int]
    memory: MemoryMap
    descriptors: list[int]
    queues: dict[Queue, list[int]]
    camera_uops: list[int]  # the input queue while the camera is the source; empty if it cannot be


@dataclass(frozen=True)
class Schedule:
    frame: FrameTasks
    dies: list[DieSchedule]
    virtual_sync_variables: int
    sync_counters: int
    prediction: Prediction


def schedule(
    network: Network, partition: Partition, machine: Machine, banding: Banding, dump: Dump = no_dump
) -> Schedule:
    """Raises `DoesNotFitError` if this partition and banding need a larger machine."""
    dies = range(machine.dies)
    in_order = in_strips if partition.in_step else in_waves
    frame = with_exchanges(in_order(network, partition, machine.dies, banding))
    dump("serialisation", lambda: describe(frame))

    shards = [shard for each in partition.shards.values() for shard in each]
    operations = [[shard.operation for shard in shards if shard.die == die] for die in dies]

    add_data_dependencies(frame)
    fitter = RingFitter(frame, partition, machine)
    memories = _on_each(dies, lambda die: _fitted(fitter.fit(die, operations[die]), die, machine))
    descriptors = Descriptors(frame, machine.dies)
    _on_each(dies, lambda die: _require(die, "descriptors", len(descriptors.tables[die]), machine))
    add_space_dependencies(frame)
    for memory in memories:
        add_sharing_dependencies(memory.rings)
    insert_grants(frame)
    virtual = sum(len(task.dependencies) for task in frame.tasks)
    dump("sync-joints", lambda: describe(frame))

    coalesce(frame)
    dump("coalescing", lambda: describe(frame))

    sync = allocate_counters(frame)
    dump("allocation", lambda: describe(frame, sync))

    def emit(die: int) -> DieSchedule:
        return _emit(frame, die, operations[die], memories[die], descriptors, sync, machine)

    return Schedule(frame, _on_each(dies, emit), virtual, sync.counters, predict(frame))


def banded_loads(network: Network, banding: Banding) -> dict[Operation, int]:
    """What each operation costs in a pipeline with these bands, with the gaps between them."""
    on_one_die = Partition(2, [Subnet(network.operations)], streams=True)
    frame = with_exchanges(in_waves(network, on_one_die, 1, banding))
    add_data_dependencies(frame)
    cycles: Counter[Operation | None] = Counter()
    before = 0
    for task, span in unhindered(frame.queue(0, Queue.COMPUTE)).items():
        cycles[task.operation] += span.done - before
        before = span.done
    return {op: cycles[op] for op in network.operations}


def _on_each(dies: range, step: Callable[[int], T]) -> list[T]:
    """Fails as the die that lacks most does, so that the size it asks for serves them all."""
    results, failures = [], []
    for die in dies:
        try:
            results.append(step(die))
        except DoesNotFitError as failure:
            failures.append(failure)
    if failures:
        raise max(failures, key=lambda failure: failure.needed / failure.available)
    return results


def _require(die: int, resource: str, needed: int, machine: Machine) -> None:
    if needed > getattr(machine, resource):
        raise DoesNotFitError(die, resource, needed, getattr(machine, resource))


def _fitted(memory: MemoryMap, die: int, machine: Machine) -> MemoryMap:
    _require(die, "bank_depth", -(-memory.words // BANKS), machine)
    return memory


def _emit(
    frame: FrameTasks,
    die: int,
    operations: Sequence[Operation],
    memory: MemoryMap,
    descriptors: Descriptors,
    sync: Sync,
    machine: Machine,
) -> DieSchedule:
    tasks = [task for task in frame.tasks if task.die == die]
    camera = camera_task(frame, die, sync)
    _require(die, "uops", sum(map(uop_count, [*tasks, *([camera] if camera else [])])), machine)
    _require(die, "sync_counters", sync.counters, machine)

    tags = profile_tags(operations)
    emitter = Emitter(frame, sync, memory, descriptors, tags)
    queues = {
        queue: [uop for task in frame.queue(die, queue) for uop in emitter.uops(task)]
        for queue in Queue
    }
    camera_uops = list(emitter.uops(camera, from_camera=True)) if camera else []
    return DieSchedule(tags, memory, descriptors.tables[die].encode(memory), queues, camera_uops)
