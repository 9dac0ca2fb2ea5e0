"""Random operations of the array and the vector unit."""

import math
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from quadring.spec.compute import MEAN_FRACTION_BITS, MEAN_MAX_TAPS
from quadring.spec.depthwise import WindowTiling
from quadring.spec.machine import LANES, LAYER_TAGS, MAX_SEGMENTS, ROW_BITS, WORD_BYTES
from quadring.spec.norm import NORM, NORM_FRACTION_BITS
from quadring.spec.normalizer import Normalizer, mean_share
from quadring.spec.uop import ARRAY_OPCODES, PHASED_OPCODES, TILE_WORDS, WINDOW, Opcode
from quadring_dv.programs import constants
from quadring_dv.programs.constants import TYPICAL_BYTE
from quadring_dv.programs.dataflow import Dataflow
from quadring_dv.programs.draft import Access, Constant, Size, Task, View
from quadring_dv.programs.draws import chance, random_bytes, seldom, skewed

MOST_ROWS = (1 << ROW_BITS) - 1
BROADCASTS = range(ROW_BITS, 16)  # the values of `upsample`


class Axis(NamedTuple):
    """A window, down or across."""

    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    pad: int = 0

    def taps(self, outputs: range) -> range:
        """The input coordinates from the first output's first tap to the last one's last."""
        last = outputs[-1] * self.stride + (self.kernel - 1) * self.dilation
        return range(outputs[0] * self.stride - self.pad, last + 1 - self.pad)

    def outputs(self, extent: int) -> int:
        """How many windows start before the input's end."""
        return -(-(extent + self.pad) // self.stride)


@dataclass(frozen=True)
class LayerShape:
    """What a caller may pin. The rest is drawn, small enough to simulate quickly."""

    opcode: Opcode
    source: Size | None = None
    result: Size | None = None
    window: tuple[Axis, Axis] | None = None
    upsample: int | None = None
    table: bool | None = None
    phase_shift: int = 0  # the window and the result must suit it
    normalizes: bool = False  # a DEPTHWISE of one tap, with few pixels


def _window(rng: Random, opcode: Opcode) -> tuple[Axis, Axis]:
    """A tile takes long to load, so only the vector unit's kernels are ever long."""
    if opcode == Opcode.DEPTHWISE_WINDOW:
        sides = (3, 3) if chance(rng, 0.4) else (rng.randint(1, 8), rng.randint(1, 12))
        down, across = (Axis(side, rng.randint(1, 2), 1, rng.randint(0, side)) for side in sides)
        return down, across
    longest = {Opcode.CONV: 5, Opcode.DEPTHWISE: 12, Opcode.PRODUCT: 1}.get(opcode, 255)
    kernel = [min(seldom(rng, rng.randint(1, 3), 1, longest), longest), rng.randint(1, 2)]
    if opcode == Opcode.PRODUCT or (opcode == Opcode.MEAN and 2 * kernel[0] > MEAN_MAX_TAPS):
        kernel[1] = 1
    rng.shuffle(kernel)

    def axis(taps: int) -> Axis:
        stride = seldom(rng, rng.choice([1, 1, 2, 3]), 1, WINDOW["stride_h"].limits[1])
        dilation = seldom(rng, rng.choice([1, 1, 2]), 1, WINDOW["dilation_h"].limits[1])
        dilation = min(dilation, max(MOST_ROWS // 2 // taps, 1))
        # Mostly the padding with which one of the first window's taps is on the first pixel.
        usual = dilation * rng.randint(0, min(taps - 1, WINDOW["pad_top"].limits[1] // dilation))
        return Axis(taps, stride, dilation, seldom(rng, usual, 0, WINDOW["pad_top"].limits[1]))

    return axis(kernel[0]), axis(kernel[1])


def _small_size(rng: Random) -> Size:
    """Now and then with more pixels than pass under one tile."""
    width = rng.randint(20, 70) if chance(rng, 0.06) else rng.randint(1, 8)
    return Size(rng.randint(1, 4 if width > 8 else 8), width, rng.choice([1, 1, 1, 2, 3]))


def _result_size(rng: Random, window: tuple[Axis, Axis], first: View, opcode: Opcode) -> Size:
    """Any size is legal: windows may stop short of the input's end, or lie wholly beyond it."""
    taps = window[0].kernel * window[1].kernel
    most_pixels = max(2000 // taps // len(first.groups), 1)

    def side(axis: Axis, stored: int, most: int) -> int:
        extent = rng.randint(1, 8) if first.upsample in BROADCASTS else stored << first.upsample
        outputs = axis.outputs(extent) + rng.choice([-2, -1, -1, 0, 0, 0, 0, 0, 0, 1])
        return max(min(outputs, most), 1)

    width = side(window[1], first.ring.size.width, min(most_pixels, 70))
    height = side(window[0], first.ring.size.height, min(most_pixels // width, 150 // width, 70))
    groups = rng.choice([1, 1, 2]) if opcode == Opcode.CONV else len(first.groups)
    return Size(height, width, groups, chance(rng, 0.25))


def _further_source(flow: Dataflow, die: int, extent: tuple[int, int], groups: int) -> View:
    """It covers every pixel that is not padding, and may be larger."""
    upsample = flow.rng.choice([0, 0, 0, 1, 2, flow.rng.randrange(16)])
    height, width = ((side - 1 >> upsample) + 1 for side in extent)
    ring = flow.operand(
        die,
        Size(height, width, groups),
        lambda size: size.height >= height and size.width >= width and size.groups >= groups,
    )
    return flow.view(ring, groups, upsample)


def _sources(
    flow: Dataflow, die: int, shape: LayerShape, window: tuple[Axis, Axis]
) -> tuple[list[View], Size]:
    """With the size of the result."""
    rng, opcode = flow.rng, shape.opcode
    size = shape.source or _small_size(rng)
    ring = flow.operand(die, size, None if shape.source else lambda size: size.groups <= 4)
    upsample = shape.upsample
    if upsample is None:
        longest = max(ring.size.height, ring.size.width)
        upsample = seldom(rng, rng.choice([0, 0, 0, 1]), 0, BROADCASTS[-1])
        upsample *= upsample in BROADCASTS or longest << upsample <= MOST_ROWS
    groups = size.groups if shape.source else rng.randint(1, ring.size.groups)
    sources = [flow.view(ring, groups, upsample)]
    result = shape.result or _result_size(rng, window, sources[0], opcode)

    further = int(opcode == Opcode.PRODUCT)
    if opcode == Opcode.CONV:
        room = 16 // (window[0].kernel * window[1].kernel)
        further = min(rng.choice([0, 0, 1, 2, rng.randrange(MAX_SEGMENTS), MAX_SEGMENTS - 1]), room)
    height, width = (
        max(min(stored << upsample, axis.taps(range(outputs)).stop), 1)
        for stored, axis, outputs in zip(ring.size, window, result, strict=False)
    )
    for _ in range(further):
        count = groups if opcode == Opcode.PRODUCT else 1
        sources.append(_further_source(flow, die, (height, width), count))
    return sources, result


def _typical_sum(opcode: Opcode, sources: list[View], window: tuple[Axis, Axis]) -> float:
    first = sources[0]
    taps = math.prod(
        min(axis.kernel, -(-(stored << first.upsample) // axis.dilation))
        for axis, stored in zip(window, first.ring.size, strict=False)
    )
    values = [math.hypot(TYPICAL_BYTE, view.zero_point) for view in sources]
    if opcode == Opcode.CONV:
        squares = (len(view.groups) * v * v for view, v in zip(sources, values, strict=True))
        return TYPICAL_BYTE * math.sqrt(LANES * taps * sum(squares))
    if opcode in ARRAY_OPCODES:
        return TYPICAL_BYTE**2 * math.sqrt(2 * taps)
    if opcode == Opcode.SUM:
        return math.hypot(TYPICAL_BYTE * math.sqrt(taps), taps * first.zero_point)
    return math.prod(values) * (1 << MEAN_FRACTION_BITS if opcode == Opcode.MEAN else 1.3)


def _rows_read(source: View, down: Axis, rows: range) -> Access:
    """A band in the padding still names the nearest row."""
    taps, bottom = down.taps(rows), source.ring.size.height - 1
    first, last = (min(max(y, 0) >> source.upsample, bottom) for y in (taps[0], taps[-1]))
    return Access(source.ring, range(first, last + 1))


def _with_phases(rng: Random, opcode: Opcode) -> LayerShape:
    """Any window of stride 1 will do, over any source."""
    shift = rng.choice([1, 1, 2])
    size = Size(
        rng.randint(1, 3) << shift, rng.randint(1, 3) << shift, rng.randint(1, 2), chance(rng, 0.25)
    )
    down, across = (
        Axis(rng.randint(1, 2), 1, rng.randint(1, 4), rng.randint(0, 2)) for _ in range(2)
    )
    source = Size(rng.randint(1, 4), rng.randint(1, 4), size.groups)
    return LayerShape(opcode, source, size, (down, across), rng.randint(0, 2), phase_shift=shift)


def normalizing(size: Size, upsample: int = 0) -> LayerShape:
    source = size._replace(wide=False)
    return LayerShape(Opcode.DEPTHWISE, source, size, (Axis(),) * 2, upsample, normalizes=True)


def _norm(rng: Random, groups: int) -> tuple[dict[str, int], float]:
    """Its fields, and its typical result."""
    norm = {field.name: skewed(rng, *field.limits) for field in NORM.fields}
    normalizer = Normalizer.decode(norm, groups)
    norm["share"] = mean_share(normalizer.channels) if chance(rng, 0.7) else 0
    squares = normalizer.channels + normalizer.epsilon / (2 * TYPICAL_BYTE**4)
    return norm, (1 << NORM_FRACTION_BITS) / math.sqrt(squares)


def add_layer(flow: Dataflow, die: int, shape: LayerShape) -> None:
    rng, opcode = flow.rng, shape.opcode
    if shape == LayerShape(opcode) and opcode in PHASED_OPCODES and chance(rng, 0.15):
        shape = _with_phases(rng, opcode)
    if shape == LayerShape(Opcode.DEPTHWISE) and chance(rng, 0.35):
        shape = normalizing(
            _small_size(rng)._replace(wide=chance(rng, 0.25)), rng.choice([0, 0, 1])
        )
    down, across = window = shape.window or _window(rng, opcode)
    sources, size = _sources(flow, die, shape, window)
    views = {"source": tuple(sources)}
    if (shape.normalizes or not shape.result) and chance(rng, 0.3):
        addend = flow.operand(
            die,
            size._replace(wide=False),
            lambda s: s.width == size.width and s.height >= size.height and s.groups >= size.groups,
        )
        views["residual"] = (flow.view(addend, size.groups),)
    result = flow.tensor(die, size, opcode)
    views["destination"] = (flow.view(result, size.groups, shape.phase_shift),)
    side = 1 << shape.phase_shift

    typical = _typical_sum(opcode, sources, window)
    norm = {}
    if shape.normalizes:
        norm["norm"], typical = _norm(rng, size.groups)
    loaded = {"parameters": constants.parameters(rng, size.groups, typical, size.wide)}
    if chance(rng, 0.3) if shape.table is None else shape.table:
        loaded["table_address"] = constants.ragged_table(rng)
    tiles, tile_words = down.kernel * across.kernel, TILE_WORDS.get(opcode, 0)
    if opcode == Opcode.CONV:
        tiles *= sum(len(view.groups) for view in sources)
    if opcode == Opcode.DEPTHWISE_WINDOW:
        tiling = WindowTiling(
            (down.kernel, across.kernel), (down.stride, across.stride), size.width
        )
        tiles, tile_words = tiling.tiles, tiling.tile_words
    if opcode in ARRAY_OPCODES:
        words = size.groups * side**2 * tiles * tile_words
        loaded["weights"] = Constant(random_bytes(rng, words * WORD_BYTES))

    fields = {
        "segments": len(sources),
        "add_residual": int("residual" in views),
        "use_table": int("table_address" in loaded),
        "tiles": tiles,
        "window": dict(
            zip(
                (field.name for field in WINDOW.fields),
                (value for pair in zip(down, across, strict=True) for value in pair),
                strict=True,
            )
        ),
    }
    job = []
    for band in flow.bands(size.height // side):
        rows = range(band.start * side, band.stop * side)
        task = Task.of(die, opcode, rows, views=views, constants=loaded)
        task.fields = fields | norm | {"tag": skewed(rng, 0, LAYER_TAGS - 1)}
        task.reads = [_rows_read(source, down, rows) for source in sources]
        task.reads += [Access(view.ring, rows) for view in views.get("residual", ())]
        task.writes = [Access(result, rows)]
        job.append(task)
    flow.finish(job, result)
