"""One frame of a random detector's head, placed in SRAM. Its results come from `select`."""

from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np
from pyuvm import uvm_component

from quadring.bundle.rings import Descriptor
from quadring.kernels.tail.integer import Level, TopK, select
from quadring.kernels.tail.uops import Collect, lower_tail
from quadring.lower import GroupView, Stored
from quadring.quantize.graph import Tensor
from quadring.spec.arithmetic import Integers
from quadring.spec.kernels import SLOT_HEADER, TAIL_BODY, slot_words
from quadring.spec.machine import FRAME_BITS, LANES, TABLE_SEGMENTS, groups_of
from quadring.spec.memory import DMA_JOB
from quadring.spec.uop import UOP, Opcode
from quadring_dv import BOOL, Beat, Covergroup, StreamMonitor, check, pack_lanes
from quadring_dv.benches._shared.ring_bands import as_words
from quadring_dv.benches._shared.sram_workspace import Workspace, pad_channels, ring_writes

LOWEST, HIGHEST = -(1 << 15), (1 << 15) - 1
COLLECT_ONLY = ("source", "first_anchor", "origin", "step")
MERGE_ONLY = ("destination", "table_address")
SCORES = ("random", "few", "tied", "lowest", "rising")


@dataclass(frozen=True)
class TailShape:
    scores: str  # one of `SCORES`
    classes: int
    keep: int
    results: int
    levels: tuple[tuple[int, int], ...] = ((3, 3), (2, 2), (1, 1))
    wrapped: bool = False  # each level is one band, and the first runs over the ends of its rings


SHAPES = (
    TailShape("random", 21, keep=6, results=9),
    TailShape("few", 3, keep=9, results=20),
    TailShape("tied", 8, keep=4, results=11),
    TailShape("rising", 16, keep=3, results=5),
    TailShape("lowest", 1, keep=7, results=7, levels=((2, 2),)),
    TailShape("few", 9, keep=1, results=1),
    TailShape("random", 2, keep=20, results=15),
)
"""These close `TailCoverage`."""
LARGE = (
    TailShape("rising", 2, keep=300, results=40, levels=((2, 65), (33, 1))),
    TailShape("few", 2033, keep=2, results=2, levels=((1, 1),)),
)
"""Long rows, many slots, and nearly the most classes."""


@dataclass(frozen=True)
class Anchor:
    number: int
    corners: Integers
    logits: Integers

    @property
    def best(self) -> int:
        return int(self.logits.max())

    def slot(self) -> list[int]:
        """Its words in the replay store. Lanes past the last class hold what would win."""
        box = pack_lanes(self.corners, 16)
        padded = np.pad(self.logits, (0, -len(self.logits) % LANES), constant_values=HIGHEST)
        header = SLOT_HEADER.pack(box=box, best=self.best, anchor=self.number)
        return [header, *as_words(padded.astype("<i2").tobytes())]


@dataclass(frozen=True)
class TailBand:
    rows: range
    body: dict[str, Any]
    rings: list[Descriptor]
    anchors: list[Anchor]

    def uop(self) -> int:
        opcode, rows = Opcode.COLLECT if self.anchors else Opcode.MERGE, self.rows
        return UOP.pack(
            opcode=opcode, body=TAIL_BODY.pack(**self.body), row=rows.start, rows=len(rows)
        )


def with_junk(rng: Random, body: dict[str, Any], unused: tuple[str, ...]) -> int:
    """Packs a body, with random values in the fields that must play no part."""
    junk = TAIL_BODY.unpack(rng.getrandbits(TAIL_BODY.width))
    return TAIL_BODY.pack(**body | {name: junk[name] for name in unused})


def _tensor(name: str, channels: int, size: tuple[int, int]) -> Tensor:
    return Tensor(name, channels, *size, np.ones(channels), np.zeros(channels, int), bits=16)


def _logits(numbers: np.random.Generator, scores: str, count: int) -> Integers:
    return {
        "random": numbers.integers(LOWEST, HIGHEST + 1, count),
        "few": numbers.choice([LOWEST, -1, 0, 300, HIGHEST], count, p=[0.4, 0.3, 0.2, 0.06, 0.04]),
        "tied": np.full(count, numbers.integers(LOWEST, HIGHEST)),
        "lowest": np.full(count, LOWEST),
        "rising": np.linspace(LOWEST, HIGHEST, count).astype(np.int64),
    }[scores]


class TailFrame:
    """`collects` has the levels' bands shuffled, unless the scores are to rise as they arrive."""

    def __init__(self, space: Workspace, shape: TailShape) -> None:
        rng, numbers = space.rng, np.random.default_rng(space.rng.getrandbits(64))
        self._space, self.shape, self.frame = space, shape, rng.getrandbits(FRAME_BITS)
        # In a ring with one spare row, each frame starts a slot before the last one did.
        while shape.wrapped and -self.frame % (shape.levels[0][0] + 1) < 2:
            self.frame = rng.getrandbits(FRAME_BITS)
        starts = np.cumsum([0, *(height * width for height, width in shape.levels)])
        logits = _logits(numbers, shape.scores, starts[-1] * shape.classes).reshape(starts[-1], -1)
        levels, self._values = [], {}
        for size, (first, last) in zip(shape.levels, pairwise(starts), strict=True):
            boxes = _tensor(f"boxes{first}", 4, size)
            classes = _tensor(f"classes{first}", shape.classes, size)
            step = rng.randint(1, HIGHEST // max(size))
            levels.append(Level(boxes, classes, origin=rng.randint(0, step), step=step))
            self._values[boxes.name] = numbers.integers(LOWEST, HIGHEST + 1, (*size, 4))
            self._values[classes.name] = logits[first:last].reshape(*size, -1)
        self.table = numbers.integers(LOWEST, HIGHEST + 1, TABLE_SEGMENTS + 1)
        output = _tensor("results", 6, (shape.results, 1))
        layer = TopK("tail", tuple(levels), shape.keep, self.table, output)
        self.results = select(layer, self._values)

        # With every score tied and every pair kept, the reference lists the boxes in order.
        everything = replace(layer, keep=len(logits), output=_tensor("all", 6, (logits.size, 1)))
        tied = {level.classes.name: 0 * self._values[level.classes.name] for level in levels}
        corners = select(everything, self._values | tied)[:: shape.classes, 0, :4]
        self.anchors = [Anchor(n, corners[n], logits[n]) for n in range(len(logits))]

        tensors = [output, *(segment.tensor for segment in layer.operands)]
        *collects, merge = lower_tail(layer, {tensor: Stored(tensor) for tensor in tensors})
        self.collects = [b for c in collects if isinstance(c, Collect) for b in self._bands(c)]
        if shape.scores != "rising":
            rng.shuffle(self.collects)
        rows, index = (
            range(shape.results),
            space.describe(GroupView.whole(merge.output), shape.results),
        )
        body = merge.fields(rows, space) | {"destination": index}
        self.merge = TailBand(rows, body, [space.descriptors[index]], [])

    def _bands(self, collect: Collect) -> list[TailBand]:
        space, height, bands = self._space, collect.output.height, []
        band_rows, spare_rows = (height, 1) if self.shape.wrapped else (2, None)
        for first in range(0, height, band_rows):
            rows, indices = range(first, min(first + band_rows, height)), []
            for stored in (collect.logits, collect.boxes):
                values = pad_channels(self._values[stored.name], stored.groups, HIGHEST)
                indices.append(
                    space.place(GroupView.whole(stored), self.frame, rows, values, spare_rows)
                )
            body = collect.fields(rows, space) | {"source": indices[0]}
            anchors = self.anchors[body["first_anchor"] :][: len(rows) * collect.output.width]
            bands.append(TailBand(rows, body, [space.descriptors[i] for i in indices], anchors))
        return bands

    def slot_addresses(self, slot: int) -> range:
        words = slot_words(self.shape.classes)
        start = self.merge.body["store"] + slot * words
        return range(start, start + words)

    def writes(self) -> list[dict[str, int]]:
        """The results, from the last row up."""
        (ring,), values = self.merge.rings, pad_channels(self.results, 1)
        rows = [range(row, row + 1) for row in reversed(self.merge.rows)]
        return [write for row in rows for write in ring_writes(ring, self.frame, row, values)]


class DmaJobRules(uvm_component):
    """Holds the jobs on `read_*` and `write_*` to what `dma_job` allows."""

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        for port in ("read", "write"):
            StreamMonitor(port, self, layouts={"job": DMA_JOB}).observe(self._check)

    def _check(self, job: Beat) -> None:
        check(job.offset < job.plane_words, True, "a job's offset is inside its plane")
        check(job.words % job.burst, 0, "a job's words beyond its last whole burst")


class TailCoverage(Covergroup):
    def __init__(self, name: str, parent: uvm_component) -> None:
        classes = {"one": 1, "whole_words": lambda n: n % 16 == 8, "whole_groups": LANES}
        classes["ragged_groups"] = lambda n: groups_of(n) > 1 and n % 8 > 0
        super().__init__(
            name, parent, scores=SCORES, classes=classes, few_anchors=BOOL, few_pairs=BOOL
        )

    def sample_frame(self, frame: TailFrame) -> None:
        shape, anchors = frame.shape, len(frame.anchors)
        self.sample(scores=shape.scores, classes=shape.classes, few_anchors=anchors < shape.keep)
        self.sample(few_pairs=min(anchors, shape.keep) * shape.classes < shape.results)
