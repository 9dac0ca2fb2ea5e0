"""Random integer layers with their inputs, for the benches of the compute engine."""

from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from quadring.quantize.graph import BROADCAST, Kind, Layer, Segment, Tensor, Window
from quadring.quantize.reference import accumulate
from quadring.quantize.requantize import make_requantizer
from quadring.spec.arithmetic import Integers
from quadring.spec.machine import LANES, MAX_SEGMENTS, ROW_BITS, TABLE_SEGMENTS
from quadring.spec.uop import PHASED_OPCODES, Opcode
from quadring_dv.benches._shared.norm_bands import random_normalizer


@dataclass(frozen=True)
class Shape:
    """What a test may pin. Anything left out is drawn, small enough to simulate quickly."""

    opcode: Opcode
    window: Window | None = None
    size: tuple[int, int] | None = None  # of the output
    channels: int | None = None
    segments: int | None = None
    input_channels: int | None = None  # of each segment of a CONV
    table: bool | None = None
    residual: bool | None = None
    wide: bool | None = None
    broadcast: bool | None = None  # the second operand of a PRODUCT
    last_rows: int | None = None  # of a given size, the band; otherwise it is all of them
    normalizes: bool = False  # a DEPTHWISE of one tap


TALL = Shape(Opcode.CONV, Window((2, 1)), (3 << ROW_BITS - 2, 1), 1, 1, 1, last_rows=3)
"""A band whose row numbers need their highest bits."""


def transposed(rng: Random, **pinned: Any) -> Shape:
    """A small transposed convolution, dense or depthwise."""
    spacing = rng.choice([2, 2, 4])
    kernel = rng.randint(1, 2 * spacing), rng.randint(1, spacing + 1)
    pad = rng.randrange(kernel[0]), rng.randrange(kernel[1])
    size = spacing * rng.randint(1, 3), spacing * rng.randint(1, 2)
    shape = Shape(rng.choice(PHASED_OPCODES), Window(kernel, pad=pad, spacing=spacing), size)
    last_rows = spacing * rng.randint(1, size[0] // spacing)
    return replace(replace(shape, segments=1, residual=False, last_rows=last_rows), **pinned)


def normalizing(**pinned: Any) -> Shape:
    return Shape(Opcode.DEPTHWISE, Window(), normalizes=True, **pinned)


def random_window(rng: Random, opcode: Opcode) -> Window:
    def pair(*choices: int) -> tuple[int, int]:
        return rng.choice(choices), rng.choice(choices)

    if opcode == Opcode.PRODUCT or (opcode == Opcode.SUM and rng.random() < 0.3):
        return Window()
    if opcode == Opcode.DEPTHWISE_WINDOW:
        kernel = rng.choice([(3, 3), (3, 3), (5, 5), pair(1, 2, 4, 7)])
        return Window(kernel, pair(1, 2), pad=(rng.randrange(kernel[0]), rng.randrange(kernel[1])))
    kernel = rng.choice([(1, 1), (1, 3), (2, 2), (3, 1), (3, 2), (1, 7), (5, 1)])
    pad = (rng.randrange(kernel[0]), rng.randrange(kernel[1]))
    return Window(kernel, pair(1, 1, 2, 3), pair(1, 1, 1, 2), pad)


class RandomLayer:
    """`values` holds the stored values of every tensor that `layer` reads."""

    def __init__(self, rng: Random, shape: Shape) -> None:
        self._rng, self._numbers = rng, np.random.default_rng(rng.getrandbits(64))
        self.values: dict[str, Integers] = {}
        opcode = shape.opcode
        kind = Kind[opcode.name.removesuffix("_WINDOW")]
        self._window = window = shape.window or random_window(rng, opcode)
        size = shape.size or (rng.randint(1, 4), rng.randint(1, 6))
        channels = shape.channels or rng.choice([1, 5, 16, 16, 23, 32])

        inputs = self._inputs(shape, kind, self._input_size(window, size, kind), channels)
        weights = None
        if kind in (Kind.CONV, Kind.DEPTHWISE):
            depth = sum(segment.channels for segment in inputs) if kind == Kind.CONV else 1
            weights = self._bytes((channels, depth, *window.kernel)).astype(np.int8)
        residual = None
        if self._either(shape.residual):
            residual = self._segment(size, channels, aligned=True)
        bits = 16 if self._either(shape.wide) else 8
        output = Tensor("output", channels, *size, np.ones(channels), np.zeros(channels, int), bits)
        unscaled = make_requantizer(channels, 1.0)
        self.layer = Layer("layer", kind, inputs, output, unscaled, window, weights, residual)
        if shape.normalizes:
            normalizer = random_normalizer(rng, channels)
            self.layer = replace(self.layer, kind=Kind.NORM, normalizer=normalizer)
        self.sums = accumulate(self.layer, self.values)
        self._scale_to_fit(self._either(shape.table))

    def _either(self, choice: bool | None) -> bool:
        return self._rng.random() < 0.4 if choice is None else choice

    def _bytes(self, shape: tuple[int, ...]) -> Integers:
        """Uniform, but with the extremes often."""
        return np.clip(self._numbers.integers(-150, 150, shape), -128, 127)

    def _input_size(self, window: Window, size: tuple[int, int], kind: Kind) -> tuple[int, int]:
        def extent(axis: int) -> int:
            reach = (window.kernel[axis] - 1) * window.dilation[axis]
            padded = (size[axis] - 1) * window.stride[axis] + reach + 1
            pad_after = 0 if kind == Kind.PRODUCT else self._rng.randint(0, reach)
            return max((padded - window.pad[axis] - pad_after) // window.spacing, 1)

        return extent(0), extent(1)

    def _inputs(
        self, shape: Shape, kind: Kind, size: tuple[int, int], channels: int
    ) -> tuple[Segment, ...]:
        rng = self._rng
        if kind == Kind.CONV:
            count = shape.segments or rng.choice([1, 1, 2, 3])
            assert count <= MAX_SEGMENTS
            widths = [shape.input_channels or rng.choice([3, 16, 20]) for _ in range(count)]
            aligned = shape.input_channels is not None
            return tuple(self._segment(size, n, aligned, may_upsample=True) for n in widths)
        if kind == Kind.SUM and shape.window is None and self._window == Window():
            return (self._broadcast(channels),)
        first = self._segment(size, channels, True, True, per_channel=kind == Kind.DEPTHWISE)
        if kind != Kind.PRODUCT:
            return (first,)
        if rng.random() < 0.5 if shape.broadcast is None else shape.broadcast:
            return first, self._broadcast(channels)
        return first, self._segment(size, channels, aligned=True)

    def _broadcast(self, channels: int) -> Segment:
        return replace(self._segment((1, 1), channels, aligned=True), upsample=BROADCAST)

    def _segment(
        self,
        size: tuple[int, int],
        channels: int,
        aligned: bool,
        may_upsample: bool = False,
        per_channel: bool = False,
    ) -> Segment:
        shifts = [s for s in range(4) if may_upsample and (size[0] | size[1]) % 2**s == 0]
        upsample = self._rng.choice(shifts or [0])
        first = self._rng.choice([0, LANES] if aligned else [0, 0, 7, LANES])
        total = first + channels
        zero_point = np.resize(self._bytes((total if per_channel else 1,)), total)
        height, width = (extent >> upsample for extent in size)
        tensor = Tensor(f"t{len(self.values)}", total, height, width, np.ones(total), zero_point)
        self.values[tensor.name] = self._bytes((height, width, total))
        return Segment(tensor, first, channels, upsample)

    def _scale_to_fit(self, use_table: bool) -> None:
        """Ratios at which most outputs are in range, and a few saturate."""
        numbers, channels = self._numbers, self.layer.output.channels
        largest = int(np.abs(self.sums).max()) + 1
        top = 1 << (self.layer.output.bits - 1)

        def jitter() -> np.ndarray:
            return numbers.uniform(0.4, 1.3, channels)

        signs = numbers.choice([-1, 1], channels) if self.layer.normalizer else 1
        requantizer = make_requantizer(
            channels,
            jitter() * 2**15 / largest * signs,
            bias=numbers.integers(-largest // 4, largest // 4 + 1, channels),
            zero_point=numbers.integers(-30, 30, channels),
            post_ratio=jitter() * top / 2**15,
            residual_ratio=jitter() * top / 512,
        )
        requantizer = replace(
            requantizer,
            pre_offset=self._rng.randint(-3000, 3000),
            pre_low=self._rng.choice([-(2**15), -9000]),
            low=self._rng.choice([-top, -top // 2]),
            high=top - 1,
            table=numbers.integers(-(2**15), 2**15, TABLE_SEGMENTS + 1) if use_table else None,
        )
        self.layer = replace(self.layer, requantizer=requantizer)
