"""The scheduler's passes, in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from quadring.dump import no_dump
from quadring.errors import QuadringError
from quadring.lower import Network, Operation
from quadring.partition import Dump, Partition
from quadring.schedule.bands import Banding, serialise
from quadring.schedule.camera import camera_task, takes_pictures
from quadring.schedule.descriptors import DescriptorTable
from quadring.schedule.dump import describe
from quadring.schedule.emit import Emitter, operands, profile_tags, uop_count
from quadring.schedule.hazards import add_data_dependencies, add_space_dependencies
from quadring.schedule.memory import MemoryMap, allocate
from quadring.schedule.rings import SteadyState, ample_rows, least_rows
from quadring.schedule.sync import Sync, allocate_counters, coalesce, insert_grants
from quadring.schedule.tasks import FrameTasks
from quadring.schedule.timeline import Prediction, predict
from quadring.spec.machine import BANKS, Machine
from quadring.spec.uop import Queue

T = TypeVar("T")

# Tried in turn: the share of the rings' optional rows, and whether the input ring holds a frame.
RING_CHOICES = (
    *((share, True) for share in (1.0, 0.85, 0.7, 0.5)),
    *((share, False) for share in (1.0, 0.85, 0.7, 0.5, 0.25, 0.0)),
)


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
    dies, die_of = range(machine.dies), partition.die_of
    operations = [[op for op, home in die_of.items() if home == die] for die in dies]

    frame = serialise(network, partition, machine.dies, banding)
    dump("serialisation", lambda: describe(frame))

    add_data_dependencies(frame)
    steady, share = SteadyState(frame, machine.dies), partition.level > 0
    memories = _on_each(dies, lambda d: _fit_rings(frame, d, operations[d], steady, machine, share))
    add_space_dependencies(frame)
    insert_grants(frame)
    virtual = sum(len(task.dependencies) for task in frame.tasks)
    dump("sync-joints", lambda: describe(frame))

    coalesce(frame)
    dump("coalescing", lambda: describe(frame))

    sync = allocate_counters(frame)
    dump("allocation", lambda: describe(frame, sync))

    programs = _on_each(dies, lambda d: _emit(frame, d, operations[d], memories[d], sync, machine))
    return Schedule(frame, programs, virtual, sync.counters, predict(frame))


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


def _fit_rings(
    frame: FrameTasks,
    die: int,
    operations: Sequence[Operation],
    steady: SteadyState,
    machine: Machine,
    share_words: bool,
) -> MemoryMap:
    least = {ring: least_rows(frame, ring) for ring in frame.rings.values() if ring.die == die}
    ample = {ring: ample_rows(ring, rows, steady) for ring, rows in least.items()}
    for share, for_camera in RING_CHOICES:
        for ring, rows in least.items():
            ring.rows = rows + int(share * (ample[ring] - rows))
            if for_camera and takes_pictures(ring):
                ring.rows = max(ring.rows, ring.stored.height)
        memory = allocate(operations, least, share_words)
        if memory.words <= machine.sram_words:
            break
    _require(die, "bank_depth", -(-memory.words // BANKS), machine)
    return memory


def _emit(
    frame: FrameTasks,
    die: int,
    operations: Sequence[Operation],
    memory: MemoryMap,
    sync: Sync,
    machine: Machine,
) -> DieSchedule:
    tasks = [task for task in frame.tasks if task.die == die]
    descriptors = DescriptorTable(frame, die)
    # Lists go first, so that single views can share their entries.
    for views in sorted((v for t in tasks for v in operands(t).values()), key=len, reverse=True):
        descriptors.index(*views)
    _require(die, "descriptors", len(descriptors.views), machine)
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
    return DieSchedule(tags, memory, descriptors.encode(memory), queues, camera_uops)
