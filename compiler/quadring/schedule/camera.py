"""The camera cannot stall and may spoil a frame, so it fills a whole frame's rows in one task."""

from quadring.schedule.sync import Sync
from quadring.schedule.tasks import FrameTasks, Ring, Task
from quadring.spec.machine import PIXEL_LANES
from quadring.spec.uop import Queue


def takes_pictures(ring: Ring) -> bool:
    return ring.writes[0].task.queue == Queue.INPUT and ring.stored.tensor.channels < PIXEL_LANES


def camera_task(frame: FrameTasks, die: int, sync: Sync) -> Task | None:
    """Stands in for all the input's bands, with their latest waits and their last signal."""
    for ring in frame.rings:
        if ring.die == die and takes_pictures(ring) and ring.rows >= ring.stored.height:
            bands = [write.task for write in ring.writes]
            task = Task.transfer(die, Queue.INPUT, ring.stored, ring.box.rows)
            task.rings = bands[0].rings
            # Coalescing has left each band only the waits that are later than those before.
            latest = {
                wait["counter"]: (dependency, wait)
                for band in bands
                for dependency, wait in zip(band.dependencies, sync.waits[band], strict=True)
            }
            task.dependencies = [dependency for dependency, _ in latest.values()]
            sync.waits[task] = [wait for _, wait in latest.values()]
            sync.signals[task] = [sync.signals[b] for b in bands if b in sync.signals][-1]
            return task
    return None
