"""One band of a random layer, placed in SRAM, and what each part of the engine should see of it.

The sums and results come from the integer graph reference, and the constants from the lowering.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from quadring.bundle.rings import Descriptor
from quadring.lower import GroupView, Stored
from quadring.lower.layers import lower_layer, window_fields
from quadring.lower.network import MAX_SIDE
from quadring.quantize.reference import run_layer
from quadring.spec.machine import (
    BLOCK_PIXELS,
    DESCRIPTOR_BITS,
    FRAME_BITS,
    LANES,
    WORD_BYTES,
)
from quadring.spec.uop import (
    ARRAY_OPCODES,
    COMPUTE_BODY,
    COMPUTE_OPCODES,
    TILE_WORDS,
    UOP,
    Opcode,
)
from quadring_dv import pack_lanes
from quadring_dv.benches._shared.lookup_server import cursor_of
from quadring_dv.benches._shared.random_layers import RandomLayer, Shape
from quadring_dv.benches._shared.ring_bands import as_words
from quadring_dv.benches._shared.sram_workspace import Workspace, pad_channels, ring_writes


@dataclass(frozen=True)
class Tap:
    segment: int
    group: int
    y: int
    x: int
    tag: dict[str, int]


class Band:
    def __init__(self, space: Workspace, shape: Shape) -> None:
        rng, drawn = space.rng, RandomLayer(space.rng, shape)
        self.space, self.layer, self._drawn = space, drawn.layer, drawn
        tensors = [self.layer.output, *(segment.tensor for segment in self.layer.operands)]
        self.operation = operation = lower_layer(self.layer, {t: Stored(t) for t in tensors})
        self.opcode, self.output = operation.opcode, operation.output
        self.frame = rng.getrandbits(FRAME_BITS)
        height = self.output.height
        first = height - (shape.last_rows or height) if shape.size else rng.randrange(height)
        self.rows = range(first, height)
        self.pixels = len(self.rows) * self.output.width
        self.top = first * operation.window.stride[0] - operation.window.pad[0]

        views = [*operation.sources, *([operation.residual] if operation.residual else [])]
        spans = [rows for _, rows in operation.rows_read(self.rows)]
        indices = [
            space.place(view, self.frame, rows, self._stored_values(view))
            for view, rows in zip(views, spans, strict=True)
        ]
        self.body: dict[str, Any] = {
            "source": indices[0],
            "segments": len(operation.sources),
            "destination": space.describe(GroupView.whole(self.output), len(self.rows)),
            "add_residual": int(operation.residual is not None),
            "residual": indices[-1] if operation.residual else rng.getrandbits(DESCRIPTOR_BITS),
            "window": window_fields(operation.window),
            "weights": space.store(operation.weights),
            "tiles": operation.taps,
            "parameters": space.store(operation.parameters),
            "use_table": int(bool(operation.table)),
            "table_address": space.store(operation.table),
            "tag": rng.getrandbits(8),
        }
        self.sources = [space.descriptors[index] for index in indices[: len(operation.sources)]]
        self.residual = space.descriptors[indices[-1]] if operation.residual else None
        self.destination = space.descriptors[self.body["destination"]]

    def _stored_values(self, view: GroupView) -> np.ndarray:
        values = pad_channels(self._drawn.values[view.stored.name], view.stored.groups)
        return values[..., view.first_group * LANES :][..., : view.groups * LANES]

    def uop(self) -> int:
        fields = {"row": self.rows.start, "rows": len(self.rows)}
        return UOP.pack(opcode=self.opcode, body=COMPUTE_BODY.pack(**self.body), **fields)

    def segments(self) -> Iterator[dict[str, int]]:
        for source in self.sources:
            row = max(self.top, 0) >> source.upsample
            cursor = cursor_of(source, self.frame, row)
            yield (
                {"row": row}
                | {name: cursor[name] for name in ("base", "plane_words", "offset")}
                | {n: cursor["shape"][n] for n in ("row_words", "groups", "upsample", "zero_point")}
            )

    def read_job(self) -> dict[str, Any]:
        first = self.sources[0]
        return {
            "opcode": int(self.opcode),
            "window": self.body["window"],
            "top": self.top,
            "rows": len(self.rows),
            "width": self.output.width,
            "groups": self.output.groups,
            "segments": len(self.sources),
            "input_height": min(first.height << first.upsample, MAX_SIDE),
            "input_width": min(first.width << first.upsample, MAX_SIDE),
        }

    def weight_job(self) -> dict[str, int]:
        return {
            "streamed": 0,
            "address": self.body["weights"],
            "tile_pairs": TILE_WORDS[self.opcode] // 2,
            "tiles": self.body["tiles"],
            "blocks": len(self._blocks()),
            "groups": self.output.groups,
        }

    def parameter_job(self) -> dict[str, int]:
        names = ("parameters", "use_table", "table_address")
        return {name: self.body[name] for name in names} | {"groups": self.output.groups}

    def output_job(self) -> dict[str, int]:
        return {
            "pixels": self.pixels,
            "groups": self.output.groups,
            "use_table": self.body["use_table"],
            "add_residual": self.body["add_residual"],
            "residual_zero_point": self.residual.zero_point if self.residual else 0,
            "wide": int(self.output.wide),
        }

    def dma_job(self, ring: Descriptor) -> dict[str, int]:
        cursor, words = (
            cursor_of(ring, self.frame, self.rows.start),
            len(self.rows) * ring.row_words,
        )
        place = {name: cursor[name] for name in ("base", "plane_words", "offset")}
        return place | {"words": words, "burst": words, "planes": self.output.groups}

    def _blocks(self) -> list[list[tuple[int, int]]]:
        """The input coordinates of each pixel's first tap."""
        window, rows, columns = self.operation.window, len(self.rows), self.output.width
        down, across = window.stride
        if self.opcode == Opcode.DEPTHWISE_WINDOW:
            rows, columns, down, across = (rows - 1) * down + 3, (columns - 1) * across + 3, 1, 1
        pixels = [
            (self.top + row * down, column * across - window.pad[1])
            for row, column in product(range(rows), range(columns))
        ]
        size = BLOCK_PIXELS if self.opcode in ARRAY_OPCODES else 1
        size = len(pixels) if self.opcode == Opcode.DEPTHWISE_WINDOW else size
        return [pixels[at : at + size] for at in range(0, len(pixels), size)]

    def taps(self) -> list[Tap]:
        window, job, taps = self.operation.window, self.read_job(), []
        kernel = (1, 1) if self.opcode == Opcode.DEPTHWISE_WINDOW else window.kernel
        for output_group, block in product(range(self.output.groups), self._blocks()):
            tiles = [
                (segment, group, row * window.dilation[0], column * window.dilation[1])
                for segment, source in enumerate(self.sources)
                for group in (
                    range(source.groups) if self.opcode == Opcode.CONV else [output_group]
                )
                for row, column in product(range(kernel[0]), range(kernel[1]))
            ]
            for tile, (top, left) in product(tiles, block):
                segment, group, y, x = *tile[:2], top + tile[2], left + tile[3]
                inside = 0 <= y < job["input_height"] and 0 <= x < job["input_width"]
                tag = {
                    "opcode": int(self.opcode),
                    "padding": int(not inside),
                    "zero_point": self.sources[segment].zero_point,
                    "tile_start": int((top, left) == block[0]),
                    "first_tile": int(tile is tiles[0]),
                    "last_tile": int(tile is tiles[-1]),
                    "row_start": int(left == -window.pad[1]),
                    "skip_rows": window.stride[0] >> 1 & 1,
                    "skip_columns": window.stride[1] >> 1 & 1,
                    "job_end": 0,
                }
                taps.append(Tap(segment, group, y, x, tag))
        taps[-1].tag["job_end"] = 1
        return taps

    def beats(self) -> Iterator[dict[str, Any]]:
        """A padding beat has no `data`."""
        values = [self._stored_values(view) for view in self.operation.sources]
        for tap in self.taps():
            if tap.tag["padding"]:
                yield {"tag": tap.tag}
            else:
                shift = self.sources[tap.segment].upsample
                pixel = values[tap.segment][tap.y >> shift, tap.x >> shift]
                yield {"tag": tap.tag, "data": pack_lanes(pixel[tap.group * LANES :][:LANES], 8)}

    def tiles(self) -> Iterator[int]:
        tiles = as_words(self.operation.weights, TILE_WORDS[self.opcode] * WORD_BYTES)
        count = self.operation.taps
        for group, _ in product(range(self.output.groups), self._blocks()):
            yield from tiles[group * count :][:count]

    def sums(self) -> list[list[int]]:
        """The lanes that hold channels, for each pixel of each group."""
        sums = self._drawn.sums[self.rows.start :].reshape(self.pixels, -1)
        starts = range(0, sums.shape[1], LANES)
        return [pixel[start : start + LANES].tolist() for start in starts for pixel in sums]

    def writes(self) -> list[dict[str, int]]:
        values = pad_channels(run_layer(self.layer, self._drawn.values), self.output.groups)
        values[..., self.layer.output.channels :] = np.clip(
            0, self.layer.requantizer.low, self.layer.requantizer.high
        )
        return ring_writes(self.destination, self.frame, self.rows, values)


def mixed_bands(
    space: Workspace, count: int, opcodes: tuple[Opcode, ...] = COMPUTE_OPCODES
) -> list[Band]:
    """Every opcode in turn, shuffled."""
    chosen = [opcodes[index % len(opcodes)] for index in range(count)]
    space.rng.shuffle(chosen)
    return [Band(space, Shape(opcode)) for opcode in chosen]
