"""The end-to-end tail as one kernel: a COLLECT for each level of the head, then a MERGE."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import log, log2
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from quadring.errors import QuadringError
from quadring.lower import constants, cost
from quadring.lower.operation import Addresses, Cycles, GroupView, Operation, Stored
from quadring.quantize.graph import Tensor
from quadring.spec.kernels import MAX_ANCHORS, MAX_CLASSES, MAX_KEPT, TAIL_BODY, slot_words
from quadring.spec.machine import LANES
from quadring.spec.uop import Opcode, Queue

if TYPE_CHECKING:
    from quadring.kernels.tail.integer import Level, TopK

ANCHOR_CYCLES = 5
RESULT_CYCLES = 14
HEAP_LEVEL_CYCLES = 3


@dataclass(frozen=True, eq=False)
class _TailOperation(Operation):
    layer: TopK
    store: Stored

    queue: ClassVar[Queue] = Queue.TAIL
    is_kernel: ClassVar[bool] = True

    @property
    def scratch(self) -> Stored:
        return self.store

    @property
    def classes(self) -> int:
        return self.layer.levels[0].classes.channels

    def fields(self, rows: range, addresses: Addresses) -> dict[str, Any]:
        store = addresses.of_ring(self.store)
        return {"store": store, "keep": self.layer.keep, "classes": self.classes}


@dataclass(frozen=True, eq=False)
class Collect(_TailOperation):
    """Its output has no channels, and only tells the merge which rows have been ranked."""

    level: Level
    logits: Stored
    boxes: Stored
    first_anchor: int

    @property
    def name(self) -> str:
        return self.output.name

    @property
    def views(self) -> dict[str, tuple[GroupView, ...]]:
        return {"source": (GroupView.whole(self.logits), GroupView.whole(self.boxes))}

    def rows_read(self, rows: range) -> list[tuple[Stored, range]]:
        return [(self.logits, rows), (self.boxes, rows)]

    def fields(self, rows: range, addresses: Addresses) -> dict[str, Any]:
        return super().fields(rows, addresses) | {
            "first_anchor": self.first_anchor + rows.start * self.output.width,
            "origin": self.level.origin,
            "step": self.level.step,
        }

    def cycles(self, rows: int) -> Cycles:
        anchors = rows * self.output.width
        return Cycles(anchors * (slot_words(self.classes) + ANCHOR_CYCLES) + cost.plan_cycles(2))


@dataclass(frozen=True, eq=False)
class Merge(_TailOperation):
    ranked: tuple[Stored, ...]
    table: bytes

    @property
    def constants(self) -> tuple[bytes, ...]:
        return (self.table,)

    @property
    def band_limits(self) -> tuple[int, int]:
        return self.output.height, self.output.height

    @property
    def views(self) -> dict[str, tuple[GroupView, ...]]:
        return {"destination": (GroupView.whole(self.output),)}

    def rows_read(self, rows: range) -> list[tuple[Stored, range]]:
        return [(stored, range(stored.height)) for stored in self.ranked]

    def fields(self, rows: range, addresses: Addresses) -> dict[str, Any]:
        return super().fields(rows, addresses) | {
            "table_address": addresses.of_constant(self.table)
        }

    def cycles(self, rows: int) -> Cycles:
        """For pairs in random order. Scores that only rise take about ten times as long."""
        pairs, sink = self.layer.keep * self.classes, HEAP_LEVEL_CYCLES * log2(rows + 1)
        winners = rows * (1 + log(max(pairs / rows, 1)))
        return Cycles(round(pairs + winners * sink + rows * max(sink, RESULT_CYCLES)))


def _placeholder(name: str, channels: int, height: int, width: int) -> Stored:
    return Stored(Tensor(name, channels, height, width, np.ones(channels), np.zeros(channels, int)))


def _check(layer: TopK) -> None:
    def farthest(level: Level) -> int:
        return level.origin + level.step * (max(level.boxes.height, level.boxes.width) - 1)

    sizes = {
        "anchors": (sum(n.boxes.height * n.boxes.width for n in layer.levels), MAX_ANCHORS),
        "classes": (layer.levels[0].classes.channels, MAX_CLASSES),
        "results": (max(layer.keep, layer.output.height), MAX_KEPT),
        "coordinate steps": (max(map(farthest, layer.levels)), TAIL_BODY["origin"].limits[1]),
    }
    for what, (count, most) in sizes.items():
        if count > most:
            raise QuadringError(
                f"The tail at {layer.name} has {count} {what}, and the hardware takes {most}. "
                "Cut the graph before it with --outputs."
            )


def lower_tail(layer: TopK, stored: Mapping[Tensor, Stored]) -> list[Operation]:
    _check(layer)
    store_words = (layer.keep + 1) * slot_words(layer.levels[0].classes.channels)
    store = _placeholder(f"{layer.name}:replay", LANES, 1, store_words)
    collects, first_anchor = [], 0
    for index, level in enumerate(layer.levels):
        height, width = level.boxes.height, level.boxes.width
        ranked = _placeholder(f"{layer.name}:level{index}", 0, height, width)
        operands = (level, stored[level.classes], stored[level.boxes], first_anchor)
        collects.append(Collect(layer, Opcode.COLLECT, ranked, store, *operands))
        first_anchor += height * width
    inputs, table = tuple(c.output for c in collects), constants.table_words(layer.table)
    return [*collects, Merge(layer, Opcode.MERGE, stored[layer.output], store, inputs, table)]
