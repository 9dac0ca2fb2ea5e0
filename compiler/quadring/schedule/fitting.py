"""Finds the deepest rings, and the loosest sharing of words, that a die's SRAM has room for."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf

from quadring.lower import Operation
from quadring.partition import Partition
from quadring.schedule.camera import takes_pictures
from quadring.schedule.memory import (
    FOREVER,
    Lifetime,
    MemoryMap,
    allocate,
    places_of,
    timed_lifetime,
)
from quadring.schedule.rings import SteadyState, ample_rows, least_rows
from quadring.schedule.tasks import FrameTasks, Ring
from quadring.schedule.timeline import predicted_spans
from quadring.spec.machine import Machine
from quadring.spec.uop import Queue

# Tried in turn: the share of the optional rows and margins, and whether the input holds a frame.
RING_CHOICES = (
    *((share, True) for share in (1.0, 0.85, 0.7, 0.5)),
    *((share, False) for share in (1.0, 0.85, 0.7, 0.5, 0.25, 0.0)),
)
# With external memory, a plan that is nearly right is squeezed in before it loses all margins.
SQUEEZING_SHARE = 0.25
STREAMING_CHOICES = ((1.0, True), (1.0, False), (SQUEEZING_SHARE, False), (0.0, False))
# Between two rings' uses of a word, when the dies work in step.
MARGIN_CYCLES = 1000


class RingFitter:
    """Needs the frame's data dependencies, and no others."""

    def __init__(self, frame: FrameTasks, partition: Partition, machine: Machine) -> None:
        self._frame, self._partition, self._machine = frame, partition, machine
        self._steady = None if partition.in_step else SteadyState(frame, machine.dies)
        self._spans = predicted_spans(frame, 1)[0] if partition.in_step else {}
        computed = [span for task, span in self._spans.items() if task.queue == Queue.COMPUTE]
        # The next frame's input may come in once the dies are about to end this one.
        self._period = max((span.done for span in computed), default=0) - self._input_cycles()

    def _input_cycles(self) -> int:
        inputs = (span.done for task, span in self._spans.items() if task.queue == Queue.INPUT)
        return max(inputs, default=0)

    def _lifetime(self, ring: Ring, share: float) -> Lifetime:
        if self._partition.level == 0 or not (self._partition.in_step or ring.is_private):
            return FOREVER
        if (ring.is_private and not self._spans) or share == 0:
            return places_of(ring)
        return timed_lifetime(ring, self._spans, share * MARGIN_CYCLES)

    def _layouts(self, die: int, operations: Sequence[Operation]) -> Iterator[MemoryMap]:
        frame = self._frame
        own = [ring for ring in frame.rings if ring.die == die]
        staging = {ring: ring.rows for ring in own if ring.is_staging}
        least = {ring: staging.get(ring) or least_rows(frame, ring) for ring in own}
        ample = {ring: ample_rows(ring, least[ring], self._steady) for ring in own} | staging
        pictures = [ring for ring in own if takes_pictures(ring) and not ring.is_staging]
        for share, for_camera in STREAMING_CHOICES if self._partition.streaming else RING_CHOICES:
            if for_camera and not pictures:
                continue
            for ring, rows in least.items():
                ring.rows = rows + int(share * (ample[ring] - rows))
            lifetimes = {ring: self._lifetime(ring, share) for ring in least}
            for ring in pictures if for_camera else ():
                ring.rows, lifetimes[ring] = max(ring.rows, ring.stored.height), FOREVER
            yield allocate(operations, lifetimes, self._period if share else inf)
            if self._partition.streaming and share == SQUEEZING_SHARE:
                yield self._squeezed(operations, lifetimes)

    def _squeezed(
        self, operations: Sequence[Operation], lifetimes: Mapping[Ring, Lifetime]
    ) -> MemoryMap:
        """Only a few loads wait. Without any margins, every one would, and none would be hidden."""

        def by_area(ring: Ring) -> float:
            return ring.words * (lifetimes[ring].last - lifetimes[ring].first)

        limit = self._machine.sram_words
        weights = (lambda ring: ring.words, by_area, lambda ring: -lifetimes[ring].first)
        layouts = (allocate(operations, lifetimes, self._period, limit, each) for each in weights)
        return min(layouts, key=lambda memory: (memory.words > limit, memory.delay))

    def fit(self, die: int, operations: Sequence[Operation]) -> MemoryMap:
        """Sets the depths of the die's rings. If nothing fits, the result is the smallest."""
        for memory in self._layouts(die, operations):
            if memory.words <= self._machine.sram_words:
                break
        return memory
