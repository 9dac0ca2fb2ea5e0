"""An ordinary layer: one pass through the window reader, the array or vector unit, and out."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from math import ceil
from typing import Any, ClassVar

import numpy as np

from quadring.errors import QuadringError
from quadring.lower import constants, cost
from quadring.lower.fold import gather_folded
from quadring.lower.gather import gather
from quadring.lower.operation import Addresses, Cycles, GroupView, Operation, Stored
from quadring.lower.phases import phase_by_phase, split_into_phases
from quadring.onnx_import.limits import fits_phases
from quadring.quantize.graph import BROADCAST, Kind, Layer, Tensor, Window
from quadring.spec.arithmetic import Integers
from quadring.spec.depthwise import MOST_STRIDE, WindowTiling
from quadring.spec.machine import LANES, ROW_BITS
from quadring.spec.uop import ARRAY_OPCODES, POOL_OPCODES, TILE_WORDS, WINDOW, Opcode


@dataclass(frozen=True, eq=False)
class LayerOperation(Operation):
    window: Window
    sources: tuple[GroupView, ...]
    residual: GroupView | None
    weights: bytes
    parameters: bytes
    table: bytes

    needs_all_groups: ClassVar[bool] = False  # so that dies cannot divide them

    @property
    def taps(self) -> int:
        """Passes over a block of pixels that make one output group."""
        if self.opcode == Opcode.DEPTHWISE_WINDOW:
            return self.tiling.tiles
        words = sum(v.groups if self.opcode == Opcode.CONV else 1 for v in self.sources)
        return words * self.window.kernel[0] * self.window.kernel[1]

    @property
    def tiling(self) -> WindowTiling:
        """Of a `DEPTHWISE_WINDOW`."""
        return WindowTiling(self.window.kernel, self.window.stride, self.output.width)

    @property
    def holds_factor(self) -> bool:
        """Whether it is a `PRODUCT` that reads its second source only once for each group."""
        is_broadcast = self.sources[-1].upsample >= ROW_BITS
        return self.opcode == Opcode.PRODUCT and is_broadcast and not any(self.window.pad)

    @property
    def pairs_rows(self) -> bool:
        """Whether it is a pool that reads two rows of its window at once."""
        return self.opcode in POOL_OPCODES and self.window.dilation[0] == 1

    @property
    def constants(self) -> tuple[bytes, ...]:
        return self.weights, self.parameters, self.table

    @property
    def views(self) -> dict[str, tuple[GroupView, ...]]:
        views = {"source": self.sources, "destination": (GroupView.whole(self.output),)}
        return views | ({"residual": (self.residual,)} if self.residual else {})

    def rows_read(self, rows: range) -> list[tuple[Stored, range]]:
        window = self.window
        top = rows.start * window.stride[0] - window.pad[0]
        bottom = top + (len(rows) - 1) * window.stride[0]
        bottom += (window.kernel[0] - 1) * window.dilation[0]
        spans = []
        for view in self.sources:
            first, last = (
                min(max(row, 0) >> view.upsample, view.stored.height - 1) for row in (top, bottom)
            )
            spans.append((view.stored, range(first, last + 1)))
        return spans + ([(self.residual.stored, rows)] if self.residual else [])

    def fields(self, rows: range, addresses: Addresses) -> dict[str, Any]:
        uses_array = self.opcode in ARRAY_OPCODES
        return {
            "segments": len(self.sources),
            "add_residual": self.residual is not None,
            "window": window_fields(self.window),
            "weights": addresses.of_constant(self.weights) if uses_array else 0,
            "tiles": self.taps if uses_array else 0,
            "parameters": addresses.of_constant(self.parameters),
            "use_table": bool(self.table),
            "table_address": addresses.of_constant(self.table) if self.table else 0,
        }

    def cycles(self, rows: int) -> Cycles:
        output = self.output
        lookups = 1 + bool(self.residual) + sum(1 + bool(view.upsample) for view in self.sources)
        return Cycles(
            feed=output.groups * self._group_cycles(rows),
            output=output.groups * cost.group_output_cycles(rows * output.row_words),
            plan=cost.plan_cycles(lookups),
            prefetch=cost.prefetch_cycles(bool(self.table)),
        )

    def _group_cycles(self, rows: int) -> int:
        pixels = rows * self.output.width
        if self.opcode == Opcode.DEPTHWISE_WINDOW:
            at_top, further_down = (
                cost.window_cycles(self.tiling, rows, (above, self.window.pad[1]), self.output.wide)
                for above in (self.window.pad[0], 0)
            )
            # Only the top band skips padding, so each band is credited with its share of that.
            return further_down - (further_down - at_top) * rows // self.output.height
        if self.opcode in ARRAY_OPCODES:
            return self._tile_cycles(pixels)
        if self.pairs_rows:
            return ceil(self.window.kernel[0] / 2) * self.window.kernel[1] * pixels
        return pixels + 1 if self.holds_factor else self.taps * pixels

    def _tile_cycles(self, pixels: int) -> int:
        return round(self.taps * cost.tile_pass_cycles(pixels, TILE_WORDS[self.opcode] // 2))


@dataclass(frozen=True, eq=False)
class PhasedOperation(LayerOperation):
    """A transposed convolution. Its sources are upsampled, and each phase has its own weights."""

    phase_shift: int

    @property
    def row_multiple(self) -> int:
        return 1 << self.phase_shift

    @property
    def band_limits(self) -> tuple[int, int]:
        """A phase of a band should have enough pixels to hide the loading of each tile."""
        side, height = self.row_multiple, self.output.height
        return min(side * ceil(LANES * side / self.output.width), height), height

    @property
    def views(self) -> dict[str, tuple[GroupView, ...]]:
        destination = replace(GroupView.whole(self.output), upsample=self.phase_shift)
        return {"source": self.sources, "destination": (destination,)}

    def cycles(self, rows: int) -> Cycles:
        cycles = super().cycles(rows)
        # The writer loses a cycle on each row of each phase.
        return cycles._replace(output=cycles.output + self.output.groups * rows * self.row_multiple)

    def _group_cycles(self, rows: int) -> int:
        phases = self.row_multiple**2
        pixels = ceil(rows * self.output.width / phases)
        return phases * self._tile_cycles(pixels)


def window_fields(window: Window) -> dict[str, int]:
    """A window under the names of its layout."""
    values = (*window.kernel, *window.stride, *window.dilation, *window.pad)
    return {field.name: value for field, value in zip(WINDOW.fields, values, strict=True)}


def _checked(window: Window, layer: Layer) -> Window:
    # A lone window has no stride, and global pooling often states one as large as its kernel.
    down, across = window.stride
    stride = (down if layer.output.height > 1 else 1, across if layer.output.width > 1 else 1)
    window = replace(window, stride=stride)
    try:
        WINDOW.pack(**window_fields(window))
    except ValueError as error:
        raise QuadringError(
            f"Layer {layer.name} does not fit the hardware: {error}. See docs/operators.md."
        ) from None
    return window


def as_depthwise_window(operation: LayerOperation) -> LayerOperation | None:
    """A `DEPTHWISE` as a `DEPTHWISE_WINDOW`, if it can be one. Dilation becomes zero weights."""
    layer, window = operation.layer, operation.window
    assert isinstance(layer, Layer) and layer.weights is not None
    down, across = window.dilation
    kernel = (window.kernel[0] - 1) * down + 1, (window.kernel[1] - 1) * across + 1
    if max(window.stride) > MOST_STRIDE or max(kernel) > WINDOW["kernel_h"].limits[1]:
        return None
    weights = np.zeros((len(layer.weights), 1, *kernel), np.int8)
    weights[..., ::down, ::across] = layer.weights
    tiling = WindowTiling(kernel, window.stride, operation.output.width)
    return replace(
        operation,
        opcode=Opcode.DEPTHWISE_WINDOW,
        window=replace(window, kernel=kernel, dilation=(1, 1)),
        weights=constants.depthwise_tiles(weights, _zero_points(layer), tiling),
    )


def _zero_points(layer: Layer) -> Integers:
    (segment,) = layer.inputs
    return segment.tensor.zero_point[segment.first : segment.first + segment.channels]


def lower_tap_by_tap(layer: Layer, stored: Mapping[Tensor, Stored]) -> LayerOperation:
    """With the opcode of the layer's own kind."""
    window, tiles = layer.window, b""
    if layer.kind != Kind.CONV:
        sources = tuple(GroupView.of(segment, stored[segment.tensor]) for segment in layer.inputs)
    elif stored[layer.inputs[0].tensor].folded:
        sources, weights, window = gather_folded(layer, stored)
        tiles = constants.dense_tiles(weights)
    else:
        sources, weights = gather(layer, stored)
        tiles = constants.dense_tiles(weights)
    if layer.kind == Kind.DEPTHWISE:
        assert layer.weights is not None
        tiles = constants.depthwise_tiles(layer.weights, _zero_points(layer), None)

    table = layer.requantizer.table
    return LayerOperation(
        layer=layer,
        opcode=Opcode[layer.kind.name],
        window=_checked(window, layer),
        sources=sources,
        residual=GroupView.of(layer.residual, stored[layer.residual.tensor])
        if layer.residual
        else None,
        output=stored[layer.output],
        weights=tiles,
        parameters=constants.parameter_words(layer.requantizer),
        table=b"" if table is None else constants.table_words(table),
    )


def lower_phased(layer: Layer, stored: Mapping[Tensor, Stored]) -> PhasedOperation:
    """For a layer whose window has `spacing`."""
    output, spacing = layer.output, layer.window.spacing
    shift, is_plain = spacing.bit_length() - 1, layer.window.stride == (1, 1) and not layer.residual
    divides = spacing == 1 << shift and output.height % spacing == output.width % spacing == 0
    if layer.weights is None or not (
        is_plain and divides and fits_phases(output.channels, spacing)
    ):
        raise QuadringError(
            f"Layer {layer.name} cannot have a spacing of {spacing}. That takes weights, a stride "
            "of 1, no residual, and few phases, whose number each way is a power of two that "
            "divides the output's sides."
        )
    weights, window = split_into_phases(layer.weights, layer.window)
    inputs = tuple(
        replace(segment, upsample=min(segment.upsample + shift, BROADCAST))
        for segment in layer.inputs
    )
    phases = [
        lower_tap_by_tap(replace(layer, inputs=inputs, window=window, weights=each), stored)
        for each in weights
    ]
    tiles = phase_by_phase([phase.weights for phase in phases], stored[output].groups)
    whole = replace(phases[0], layer=layer, weights=tiles)
    shared = {field.name: getattr(whole, field.name) for field in fields(whole)}
    return PhasedOperation(**shared, phase_shift=shift)


def lower_layer(layer: Layer, stored: Mapping[Tensor, Stored]) -> LayerOperation:
    """Lays out an integer `layer` for the compute engine. `stored` says how each tensor is kept."""
    if layer.window.spacing > 1:
        return lower_phased(layer, stored)
    operation = lower_tap_by_tap(layer, stored)
    windowed = as_depthwise_window(operation) if layer.kind == Kind.DEPTHWISE else None
    # Bands of few rows read the rows around them again, so the gain must show on two rows.
    rows = min(operation.output.height, 2)
    if windowed and windowed.cycles(rows).feed < operation.cycles(rows).feed:
        return windowed
    return operation
