"""One band of a random layer, placed in SRAM, and what each part of the engine should see of it.

The sums and results come from the integer graph reference, and the constants from the lowering.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import Any

import numpy as np

from quadring.bundle.rings import Descriptor
from quadring.lower import GroupView, Stored
from quadring.lower.layers import as_depthwise_window, lower_phased, lower_tap_by_tap, window_fields
from quadring.lower.norms import lower_norm
from quadring.onnx_import.limits import MAX_SIDE
from quadring.quantize.reference import run_layer
from quadring.spec.compute import LINE_TAG
from quadring.spec.depthwise import tile_words
from quadring.spec.machine import (
    BLOCK_PIXELS,
    DESCRIPTOR_BITS,
    FRAME_BITS,
    LANES,
    WORD_BITS,
    WORD_BYTES,
)
from quadring.spec.norm import norm_fields
from quadring.spec.uop import (
    ARRAY_OPCODES,
    COMPUTE_BODY,
    COMPUTE_OPCODES,
    UOP,
    Opcode,
)
from quadring_dv import pack_lanes
from quadring_dv.benches._shared.lookup_server import cursor_of
from quadring_dv.benches._shared.random_layers import RandomLayer, Shape
from quadring_dv.benches._shared.ring_bands import as_words
from quadring_dv.benches._shared.sram_workspace import Workspace, band_writes, pad_channels

Block = list[tuple[int, int]]
Word = tuple[int, int, int, int, bool, dict[str, int]]
"""Its segment, group, y and x, whether the tap above goes with it, and its line tag."""
_NO_LINE = LINE_TAG.unpack(0)


def _pieces(items: list[Any], size: int) -> list[list[Any]]:
    return [items[at : at + size] for at in range(0, len(items), size)]


def _line_words(origins: list[int], run: range) -> list[tuple[int, bool, int]]:
    """Along one axis: each word's place, whether a window ends there, and the taps seen so far."""
    ends = {origin + run[-1] for origin in origins}
    under = {origin + tap for origin in origins for tap in run}
    walked = sorted(ends | {at for at in under if at >= min(0, *ends)})
    return [(at, at in ends, min(index + 1, len(run))) for index, at in enumerate(walked)]


@dataclass(frozen=True)
class Tap:
    segment: int
    group: int
    y: int
    x: int
    tag: dict[str, Any]

    @property
    def place(self) -> dict[str, int]:
        """Its coordinates, if a word is read at them or above them."""
        return (
            {"y": self.y, "x": self.x} if self.tag["has_upper"] or not self.tag["padding"] else {}
        )


class Band:
    def __init__(self, space: Workspace, shape: Shape) -> None:
        rng, drawn = space.rng, RandomLayer(space.rng, shape)
        self.space, self.layer, self._drawn = space, drawn.layer, drawn
        tensors = [self.layer.output, *(segment.tensor for segment in self.layer.operands)]
        self.side = self.layer.window.spacing  # the phases down, and across
        lower = lower_phased if self.side > 1 else lower_tap_by_tap
        operation = (lower_norm if shape.normalizes else lower)(
            self.layer, {t: Stored(t) for t in tensors}
        )
        self.rounds = 2 if shape.normalizes else 1
        if shape.opcode == Opcode.DEPTHWISE_WINDOW:
            windowed = as_depthwise_window(operation)
            assert windowed is not None
            operation = windowed
        self.operation = operation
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
            "destination": space.describe(operation.views["destination"][0], len(self.rows)),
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

    @property
    def tile_words(self) -> int:
        return tile_words(self.opcode, self.body["window"], self.output.width)

    def uop(self) -> int:
        fields = {"row": self.rows.start, "rows": len(self.rows)}
        normalizer = self.layer.normalizer
        body = self.body | (norm_fields(normalizer.fields) if normalizer else {})
        return UOP.pack(opcode=self.opcode, body=COMPUTE_BODY.pack(**body), **fields)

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
            "rows": len(self.rows) // self.side,
            "width": self.output.width // self.side,
            "phase_shift": self.destination.upsample,
            "groups": self.output.groups,
            "segments": len(self.sources),
            "input_height": min(first.height << first.upsample, MAX_SIDE),
            "input_width": min(first.width << first.upsample, MAX_SIDE),
            "holds_factor": int(self.operation.holds_factor),
            "twice": self.rounds - 1,
        } | self._tiling_fields()

    def _tiling_fields(self) -> dict[str, int]:
        """Other opcodes leave them undefined."""
        if self.opcode != Opcode.DEPTHWISE_WINDOW:
            return {}
        tiling = self.operation.tiling
        return {"nine_taps": int(tiling.nine_taps), "block_rows": tiling.block(len(self.rows))[0]}

    def weight_job(self) -> dict[str, int]:
        return {
            "streamed": 0,
            "address": self.body["weights"],
            "tile_pairs": self.tile_words // 2,
            "tiles": self.body["tiles"],
            "blocks": len(self._blocks(0, 0)),
            "groups": self.output.groups * self.side**2,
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
            "phase_shift": self.destination.upsample,
            "row_words": self.output.row_words,
        }

    def dma_job(self, ring: Descriptor) -> dict[str, int]:
        cursor, words = (
            cursor_of(ring, self.frame, self.rows.start),
            len(self.rows) * ring.row_words,
        )
        place = {name: cursor[name] for name in ("base", "plane_words", "offset")}
        return place | {"words": words, "burst": words, "planes": self.output.groups}

    def _passes(self) -> Iterator[tuple[int, int, Block]]:
        """Each output group, phase and block, in the engine's order."""
        phases = enumerate(np.ndindex(self.side, self.side))
        groups = [*range(self.output.groups)] * self.rounds
        for group, (phase, corner) in product(groups, phases):
            yield from ((group, phase, block) for block in self._blocks(*corner))

    def _blocks(self, top: int, left: int) -> list[Block]:
        """The input coordinates of each pixel's first tap, in the phase with this corner."""
        window, width = self.operation.window, self.output.width
        down = [row * window.stride[0] - window.pad[0] for row in self.rows[top :: self.side]]
        across = [
            column * window.stride[1] - window.pad[1] for column in range(left, width, self.side)
        ]
        if self.opcode == Opcode.DEPTHWISE_WINDOW:
            rows, columns = self.operation.tiling.block(len(down))
            pieces = product(_pieces(down, rows), _pieces(across, columns))
            return [list(product(*piece)) for piece in pieces]
        size = BLOCK_PIXELS if self.opcode in ARRAY_OPCODES else 1
        return _pieces(list(product(down, across)), size)

    def _plain_tiles(self, block: Block, output_group: int) -> Iterator[list[Word]]:
        window, is_held = self.operation.window, self.operation.holds_factor
        is_held &= block[0] != (self.top, 0)
        is_paired = self.operation.pairs_rows
        rows = sorted(range(window.kernel[0])[:: -2 if is_paired else 1])
        for segment, source in enumerate(self.sources[: 1 if is_held else None]):
            groups = range(source.groups) if self.opcode == Opcode.CONV else [output_group]
            for group, row, column in product(groups, rows, range(window.kernel[1])):
                down, across = row * window.dilation[0], column * window.dilation[1]
                yield [
                    (segment, group, y + down, x + across, is_paired and row > 0, _NO_LINE)
                    for y, x in block
                ]

    def _window_tiles(self, block: Block, group: int) -> Iterator[list[Word]]:
        tiling = self.operation.tiling
        origins = [sorted({pixel[axis] for pixel in block}) for axis in (0, 1)]
        for runs in product(tiling.walked_runs(0), tiling.walked_runs(1)):
            rows, columns = map(_line_words, origins, runs)
            tile = []
            for (y, ends_row, above), (x, ends_column, left) in product(rows, columns):
                line = {"start": int(x == columns[0][0]), "narrow": int(tiling.nine_taps)}
                line |= {"partial": int(not (ends_row and ends_column))}
                line |= {
                    "rows": above + tiling.paired,
                    "columns": left,
                    "paired": int(tiling.paired),
                }
                tile.append((0, group, y, x, tiling.paired and ends_row, line))
            yield tile

    def taps(self) -> list[Tap]:
        job, taps = self.read_job(), []
        is_window = self.opcode == Opcode.DEPTHWISE_WINDOW
        for output_group, _, block in self._passes():
            tiles = list(
                (self._window_tiles if is_window else self._plain_tiles)(block, output_group)
            )
            for tile in tiles:
                for index, (segment, group, y, x, is_pair, line) in enumerate(tile):
                    inside, upper_inside = (
                        0 <= row < job["input_height"] and 0 <= x < job["input_width"]
                        for row in (y, y - 1)
                    )
                    tag = {
                        "opcode": int(self.opcode),
                        "padding": int(not inside),
                        "has_upper": int(is_pair and upper_inside),
                        "zero_point": self.sources[segment].zero_point,
                        "tile_start": int(index == 0),
                        "first_tile": int(tile is tiles[0]),
                        "last_tile": int(tile is tiles[-1]),
                        "line": line,
                        "job_end": 0,
                    }
                    taps.append(Tap(segment, group, y, x, tag))
        taps[-1].tag["job_end"] = 1
        return taps

    def beats(self) -> Iterator[dict[str, Any]]:
        """A padding beat has no `data`, and only one with `has_upper` has an `upper`."""
        values = [self._stored_values(view) for view in self.operation.sources]
        for tap in self.taps():
            shift, beat = self.sources[tap.segment].upsample, dict[str, Any](tag=tap.tag)
            rows = {} if tap.tag["padding"] else {"data": tap.y}
            for name, y in (rows | ({"upper": tap.y - 1} if tap.tag["has_upper"] else {})).items():
                pixel = values[tap.segment][y >> shift, tap.x >> shift]
                beat[name] = pack_lanes(pixel[tap.group * LANES :][:LANES], 8)
            yield beat

    def tiles(self) -> Iterator[int]:
        tiles = as_words(self.operation.weights, self.tile_words * WORD_BYTES)
        count = self.operation.taps
        for group, phase, _ in self._passes():
            yield from tiles[(group * self.side**2 + phase) * count :][:count]

    def sums(self) -> list[list[int]]:
        """The lanes that hold channels, for each pixel of each group."""
        band, side = self._drawn.sums[self.rows.start :], self.side
        phases = [band[y::side, x::side] for y, x in np.ndindex(side, side)]
        sums = np.reshape(phases, (self.pixels, -1))
        starts = range(0, sums.shape[1], LANES)
        return [pixel[start : start + LANES].tolist() for start in starts for pixel in sums]

    def writes(self) -> list[dict[str, int]]:
        values = pad_channels(run_layer(self.layer, self._drawn.values), self.output.groups)
        values[..., self.layer.output.channels :] = np.clip(
            0, self.layer.requantizer.low, self.layer.requantizer.high
        )
        return band_writes(
            self.destination, self.frame, self.rows, values[self.rows.start :], self.side
        )


def mixed_bands(
    space: Workspace, count: int, opcodes: tuple[Opcode, ...] = COMPUTE_OPCODES
) -> list[Band]:
    """Every opcode in turn, shuffled."""
    chosen = [opcodes[index % len(opcodes)] for index in range(count)]
    space.rng.shuffle(chosen)
    return [Band(space, Shape(opcode)) for opcode in chosen]


def with_junk(rng: Random, beat: dict[str, Any]) -> dict[str, Any]:
    """Fills in the words that a beat lacks."""
    return {name: rng.getrandbits(WORD_BITS) for name in ("data", "upper")} | beat
