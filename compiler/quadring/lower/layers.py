"""An ordinary layer: one pass through the window reader, the array or vector unit, and out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from quadring.errors import QuadringError
from quadring.lower import constants, cost
from quadring.lower.fold import fold_convolution
from quadring.lower.gather import gather
from quadring.lower.operation import Addresses, Cycles, GroupView, Operation, Stored
from quadring.quantize.graph import Kind, Layer, Tensor, Window
from quadring.spec.machine import LINE_WORDS
from quadring.spec.uop import ARRAY_OPCODES, TILE_WORDS, WINDOW, Opcode


@dataclass(frozen=True, eq=False)
class LayerOperation(Operation):
    window: Window
    sources: tuple[GroupView, ...]
    residual: GroupView | None
    weights: bytes
    parameters: bytes
    table: bytes

    @property
    def taps(self) -> int:
        """Passes over a block of pixels that make one output group."""
        if self.opcode == Opcode.DEPTHWISE_WINDOW:
            return 1
        words = sum(v.groups if self.opcode == Opcode.CONV else 1 for v in self.sources)
        return words * self.window.kernel[0] * self.window.kernel[1]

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
            feed=output.groups * self.taps * self._pass_cycles(rows),
            output=output.groups * cost.group_output_cycles(rows * output.row_words),
            plan=cost.plan_cycles(lookups),
            prefetch=cost.prefetch_cycles(bool(self.table)),
        )

    def _pass_cycles(self, rows: int) -> int:
        width = self.output.width
        if self.opcode not in ARRAY_OPCODES:
            return rows * width
        load_cycles = TILE_WORDS[self.opcode] // 2
        if self.opcode != Opcode.DEPTHWISE_WINDOW:
            return cost.tile_pass_cycles(rows * width, load_cycles)
        down, across = self.window.stride
        padded = ((rows - 1) * down + 3) * ((width - 1) * across + 3)
        return max(padded, load_cycles + cost.TILE_TURNAROUND)


def window_fields(window: Window) -> dict[str, int]:
    """A window under the names of its layout."""
    values = (*window.kernel, *window.stride, *window.dilation, *window.pad)
    return {field.name: value for field, value in zip(WINDOW.fields, values, strict=True)}


def _fits_line_buffer(window: Window, output: Tensor) -> bool:
    return (
        window.kernel == (3, 3)
        and window.dilation == (1, 1)
        and max(window.stride) <= 2
        and (output.width - 1) * window.stride[1] + 3 <= LINE_WORDS
    )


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


def lower_layer(layer: Layer, stored: Mapping[Tensor, Stored]) -> LayerOperation:
    """Lays out an integer `layer` for the compute engine. `stored` says how each tensor is kept."""
    opcode, window, tiles = Opcode[layer.kind.name], layer.window, b""
    if layer.kind != Kind.CONV:
        sources = tuple(GroupView.of(segment, stored[segment.tensor]) for segment in layer.inputs)
    elif stored[layer.inputs[0].tensor].folded:
        assert layer.weights is not None
        weights, window = fold_convolution(layer.weights, window)
        sources, tiles = (
            (GroupView.whole(stored[layer.inputs[0].tensor]),),
            constants.dense_tiles(weights),
        )
    else:
        sources, weights = gather(layer, stored)
        tiles = constants.dense_tiles(weights)
    window = _checked(window, layer)

    if layer.kind == Kind.DEPTHWISE:
        assert layer.weights is not None
        (segment,) = layer.inputs
        zero_points = segment.tensor.zero_point[segment.first : segment.first + segment.channels]
        nine_taps = _fits_line_buffer(window, layer.output)
        opcode = Opcode.DEPTHWISE_WINDOW if nine_taps else Opcode.DEPTHWISE
        tiles = constants.depthwise_tiles(layer.weights, zero_points, 9 if nine_taps else 1)

    table = layer.requantizer.table
    return LayerOperation(
        layer=layer,
        opcode=opcode,
        window=window,
        sources=sources,
        residual=GroupView.of(layer.residual, stored[layer.residual.tensor])
        if layer.residual
        else None,
        output=stored[layer.output],
        weights=tiles,
        parameters=constants.parameter_words(layer.requantizer),
        table=b"" if table is None else constants.table_words(table),
    )
