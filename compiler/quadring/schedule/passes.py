"""The scheduler's passes, in order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from quadring.dump import no_dump
from quadring.errors import QuadringError
from quadring.lower import Network, Operation
from quadring.partition import Dump, Partition, Subnet
from quadring.partition.residency import Streaming
from quadring.schedule.bands import Banding
from quadring.schedule.camera import camera_task
from quadring.schedule.descriptors import Descriptors
from quadring.schedule.dump import describe
from quadring.schedule.emit import Emitter, profile_tags, uop_count
from quadring.schedule.exchange import with_exchanges
from quadring.schedule.external import ExternalMap, lay_out
from quadring.schedule.fitting import RingFitter
from quadring.schedule.hazards import (
    add_data_dependencies,
    add_sharing_dependencies,
    add_space_dependencies,
    hold_fetches_to_frames,
)
from quadring.schedule.loads import DieLoads, Placer, limit_lookahead, time_loads
from quadring.schedule.memory import MemoryMap
from quadring.schedule.rings import least_rows, staging_rows
from quadring.schedule.strips import in_strips
from quadring.schedule.sync import allocate_counters, coalesce, insert_grants
from quadring.schedule.tasks import FrameTasks
from quadring.schedule.timeline import Prediction, predict, unhindered
from quadring.schedule.waves import in_waves
from quadring.spec.machine import BANKS, Machine
from quadring.spec.uop import CORE_QUEUES, Queue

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
    external: ExternalMap = field(default_factory=lambda: ExternalMap(b"", {}, {}, 0))
    loads: dict[int, DieLoads] = field(default_factory=dict)  # of the dies that fetch


def schedule(
    network: Network,
    partition: Partition,
    machine: Machine,
    banding: Banding,
    dump: Dump = no_dump,
    place: Placer | None = None,
) -> Schedule:
    """Raises `DoesNotFitError` if this partition and banding need a larger machine.

    A partition that streams needs `place`, which is the timing compiler's placement of loads.
    """
    dies = range(machine.dies)
    in_order = in_strips if partition.in_step else in_waves
    frame = with_exchanges(in_order(network, partition, machine.dies, banding))
    dump("serialisation", lambda: describe(frame))

    shards = [shard for each in partition.shards.values() for shard in each]
    operations = [[shard.operation for shard in shards if shard.die == die] for die in dies]
    staying = [_staying(frame, die, operations[die]) for die in dies]

    add_data_dependencies(frame)
    if partition.streaming:
        _stage(frame, partition.streaming, staying)
    _placed_loads(frame, place)
    fitter = RingFitter(frame, partition, machine)
    memories = _on_each(dies, lambda die: _fitted(fitter.fit(die, staying[die]), die, machine))
    descriptors = Descriptors(frame, machine.dies)
    _on_each(dies, lambda die: _require(die, "descriptors", len(descriptors.tables[die]), machine))
    add_space_dependencies(ring for ring in frame.rings + frame.areas if not ring.is_staging)
    for memory in memories:
        add_sharing_dependencies(memory.rings)
    # Again, since buffers that had to share words may hold a load back.
    loads = _placed_loads(frame, place)
    hold_fetches_to_frames(frame)
    insert_grants(frame)
    virtual = sum(len(task.dependencies) for task in frame.tasks)
    dump("sync-joints", lambda: describe(frame))

    coalesce(frame)
    dump("coalescing", lambda: describe(frame))

    sync = allocate_counters(frame)
    dump("allocation", lambda: describe(frame, sync))

    external = lay_out(frame)

    def emit(die: int) -> DieSchedule:
        tags = profile_tags(operations[die])
        emitter = Emitter(frame, sync, memories[die], descriptors, tags, external)
        return _emit(frame, die, emitter, machine)

    emitted = _on_each(dies, emit)
    return Schedule(frame, emitted, virtual, sync.counters, predict(frame), external, loads)


def _staying(frame: FrameTasks, die: int, shards: Sequence[Operation]) -> list[Operation]:
    """The operations whose constants the host loads into the die, in the order of `shards`."""
    chunks: dict[Operation | None, dict[Operation, None]] = defaultdict(dict)
    for task in frame.tasks:
        if task.die == die and task.operation and not task.constants:
            chunks[task.shard][task.operation] = None
    return [chunk for shard in shards for chunk in chunks[shard]]


def _stage(frame: FrameTasks, streaming: Streaming, staying: Sequence[list[Operation]]) -> None:
    """Sizes the buffers that fetches and spills use, and keeps loads within the SRAM."""
    frame.port = streaming.port
    for ring in frame.rings:
        ring.rows = staging_rows(frame, ring) if ring.is_staging else least_rows(frame, ring)
    add_space_dependencies(ring for ring in frame.rings if ring.is_staging)
    for die, operations in enumerate(staying):
        limit_lookahead(frame, die, streaming.room - sum(op.constant_words for op in operations))


def _placed_loads(frame: FrameTasks, place: Placer | None) -> dict[int, DieLoads]:
    dies = sorted({task.die for task in frame.tasks if task.queue == Queue.FETCH})
    return {die: time_loads(frame, die, place) for die in dies} if place else {}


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


def _emit(frame: FrameTasks, die: int, emitter: Emitter, machine: Machine) -> DieSchedule:
    tasks, memory = [task for task in frame.tasks if task.die == die], emitter.memory
    camera = camera_task(frame, die, emitter.sync)
    _require(die, "uops", sum(map(uop_count, [*tasks, *([camera] if camera else [])])), machine)
    _require(die, "sync_counters", emitter.sync.counters, machine)

    queues = {
        queue: [uop for task in frame.queue(die, queue) for uop in emitter.uops(task)]
        for queue in (Queue if machine.external_memory else CORE_QUEUES)
    }
    camera_uops = list(emitter.uops(camera, from_camera=True)) if camera else []
    descriptors = emitter.descriptors.tables[die].encode(memory)
    return DieSchedule(emitter.tags, memory, descriptors, queues, camera_uops)
