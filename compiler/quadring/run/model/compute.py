"""What the compute engine makes of one UOP."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np

from quadring.bundle.constants import decode_requantizer, phase_side
from quadring.run.model.memory import DieMemory
from quadring.spec.arithmetic import Integers, Requantizer, mean_factor
from quadring.spec.compute import GROUP_PARAMETER_WORDS, TABLE_WORDS
from quadring.spec.depthwise import WindowTiling, tile_words
from quadring.spec.machine import LANES
from quadring.spec.normalizer import Normalizer
from quadring.spec.uop import Opcode

BELOW_EVERY_TAP = -256
_MOST_GATHERED = 1 << 21  # values under a convolution's taps that are copied at once


def load_requantizer(
    memory: DieMemory, address: int, groups: int, table: int | None
) -> Requantizer:
    parameters = memory.words(address, groups * GROUP_PARAMETER_WORDS)
    return decode_requantizer(
        parameters, b"" if table is None else memory.words(table, TABLE_WORDS)
    )


class Band:
    """The windows of one UOP's output rows, or of one of their `side` by `side` phases."""

    def __init__(
        self,
        memory: DieMemory,
        body: dict[str, Any],
        frame: int,
        rows: range,
        side: int = 1,
        phase: int = 0,
    ) -> None:
        self.side, self.phase = side, phase
        self.memory, self.body, self.frame, self.rows = memory, body, frame, rows
        self.window = window = body["window"]
        self.output = memory.descriptors[body["destination"]]
        self.size = len(rows) // side, self.output.width // side
        self.sources = range(body["source"], body["source"] + body["segments"])
        first = memory.descriptors[body["source"]]

        def coordinates(outputs: range, axis: str, pad: int) -> np.ndarray:
            stride, reach = window[f"stride_{axis}"], window[f"kernel_{axis}"] - 1
            last = (outputs.stop - 1) * stride + reach * window[f"dilation_{axis}"]
            return np.arange(outputs.start * stride, last + 1) - pad

        self.y = coordinates(rows, "h", window["pad_top"])
        self.x = coordinates(range(self.output.width), "w", window["pad_left"])
        self.inside = np.outer(
            (self.y >= 0) & (self.y < first.height << first.upsample),
            (self.x >= 0) & (self.x < first.width << first.upsample),
        )[..., None]

    def region(self, index: int, is_centred: bool = True, pad: int = 0) -> np.ndarray:
        """Every input pixel under the windows, less its zero point if `is_centred`."""
        source = self.memory.descriptors[index]
        rows = np.clip(self.y >> source.upsample, 0, source.height - 1)
        columns = np.clip(self.x >> source.upsample, 0, source.width - 1)
        stored = self.memory.read(index, self.frame, rows).take(columns, axis=1).astype(np.int16)
        stored -= source.zero_point if is_centred else 0
        return np.where(self.inside, stored, np.int16(pad))

    def taps(self, region: np.ndarray) -> Iterator[np.ndarray]:
        """`[row, x, channel]` for each tap of the kernel, in raster order."""
        window, (top, left) = self.window, divmod(self.phase, self.side)
        for row in range(window["kernel_h"]):
            for column in range(window["kernel_w"]):
                shifted = region[row * window["dilation_h"] :, column * window["dilation_w"] :]
                strided = shifted[:: window["stride_h"], :: window["stride_w"]]
                yield strided[
                    top : len(self.rows) : self.side, left : self.output.width : self.side
                ]

    def tiles(self, opcode: Opcode) -> np.ndarray:
        """`[output group, tile, word, lane]`"""
        words = tile_words(opcode, self.window, self.output.width)
        shape = (self.output.groups, self.side**2, self.body["tiles"], words, LANES)
        start = self.body["weights"]
        return self.memory.sram[start : start + int(np.prod(shape[:4]))].reshape(shape)[
            :, self.phase
        ]


def _convolve(band: Band) -> Integers:
    region = np.concatenate([band.region(index) for index in band.sources], axis=2)
    pixels, inputs = band.size[0] * band.size[1], region.shape[2]
    outputs = band.output.groups * LANES
    # Tiles go by input group and then by tap. This is `[tap, input, output]`.
    tiles = band.tiles(Opcode.CONV).reshape(band.output.groups, inputs // LANES, -1, LANES, LANES)
    weights = tiles.transpose(2, 1, 3, 0, 4).reshape(-1, inputs, outputs)
    taps, at_once = band.taps(region), max(1, _MOST_GATHERED // (pixels * inputs))
    sums = np.zeros((pixels, outputs))  # they stay far below 2**53, so BLAS is exact
    for first in range(0, len(weights), at_once):
        gathered = np.concatenate(list(islice(taps, at_once)), axis=2, dtype=np.float64)
        factors = weights[first : first + at_once].reshape(-1, outputs).astype(np.float64)
        sums += gathered.reshape(pixels, -1) @ factors
    return sums.astype(np.int64).reshape(*band.size, outputs)


def _convolve_depthwise(band: Band, opcode: Opcode) -> Integers:
    """Each tile has its own zero points, which apply to its taps that are not padding."""
    tiles = band.tiles(opcode).astype(np.int32)
    if opcode == Opcode.DEPTHWISE_WINDOW:
        tile, word = np.transpose(WindowTiling.of(band.window, band.output.width).places())
    else:
        tile, word = np.arange(band.body["tiles"]), 1
    weights, offsets = (
        each.swapaxes(0, 1).reshape(-1, band.output.groups * LANES)
        for each in (tiles[:, tile, word], tiles[:, tile, word] * tiles[:, tile, 0])
    )
    taps = band.taps(band.region(band.sources[0], is_centred=False))
    inside = np.concatenate(list(band.taps(band.inside)), axis=2, dtype=np.float64)
    products = (tap * weight for tap, weight in zip(taps, weights, strict=True))
    return sum(products, -(inside @ offsets).astype(np.int64))


def accumulate(opcode: Opcode, band: Band) -> Integers:
    """The sums that reach the output stage, as `[row, x, channel]`."""
    if opcode == Opcode.CONV:
        return _convolve(band)
    if opcode in (Opcode.DEPTHWISE, Opcode.DEPTHWISE_WINDOW):
        return _convolve_depthwise(band, opcode)
    if opcode == Opcode.PRODUCT:
        (first,), (second,) = (band.taps(band.region(index)) for index in band.sources)
        return first.astype(np.int64) * second
    if opcode == Opcode.MAX:
        region = band.region(band.sources[0], pad=BELOW_EVERY_TAP)
        return reduce(np.maximum, band.taps(region)).astype(np.int64)
    zero = np.zeros((), np.int64)
    total = sum(band.taps(band.region(band.sources[0])), zero)
    return (
        total * mean_factor(sum(band.taps(band.inside), zero)) if opcode == Opcode.MEAN else total
    )


def compute_band(
    memory: DieMemory, opcode: Opcode, body: dict[str, Any], frame: int, rows: range
) -> Integers:
    """The values that the UOP writes, as `[row, x, channel]`."""
    output = memory.descriptors[body["destination"]]
    side = phase_side(opcode, output)
    sums = np.empty((len(rows), output.width, output.groups * LANES), np.int64)
    for phase, (top, left) in enumerate(np.ndindex(side, side)):
        band = Band(memory, body, frame, rows, side, phase)
        sums[top::side, left::side] = accumulate(opcode, band)
    if "norm" in body:
        sums = Normalizer.decode(body["norm"], output.groups)(sums)
    table = body["table_address"] if body["use_table"] else None
    requantizer = load_requantizer(memory, body["parameters"], output.groups, table)
    residual = None
    if body["add_residual"]:
        residual = memory.read(body["residual"], frame, rows).astype(np.int64)
        residual -= memory.descriptors[body["residual"]].zero_point
    return requantizer(sums, residual)
