"""Lays out the external memory: the streamed constants, then an area for each spilled tensor."""

from dataclasses import dataclass

from quadring.schedule.tasks import FrameTasks, Ring, StreamedConstants, Task
from quadring.spec.machine import WORD_BYTES


@dataclass(frozen=True)
class ExternalMap:
    """All dies share it, so constants that several of them fetch are stored once."""

    image: bytes
    constants: dict[tuple[bytes, ...], int]
    areas: dict[Ring, int]
    words: int

    def address(self, task: Task) -> int:
        """Of the first word that a fetch or a spill moves."""
        if isinstance(task.stored, StreamedConstants):
            return self.constants[task.stored.parts]
        assert task.area
        return self.areas[task.area] + task.area.offset(task.rows.start, task.groups.start)


def lay_out(frame: FrameTasks) -> ExternalMap:
    constants: dict[tuple[bytes, ...], int] = {}
    words = 0
    for task in frame.tasks:
        if isinstance(task.stored, StreamedConstants) and task.stored.parts not in constants:
            constants[task.stored.parts] = words
            words += task.words
    image = b"".join(part for parts in constants for part in parts)
    assert len(image) == words * WORD_BYTES
    areas = {}
    for area in frame.areas:
        areas[area] = words
        words += area.words
    return ExternalMap(image, constants, areas, words)
