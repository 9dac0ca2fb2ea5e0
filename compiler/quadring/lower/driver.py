"""Chooses each layer's opcode, and checks that it fits the encodings."""

from collections.abc import Mapping
from dataclasses import replace

from quadring.errors import QuadringError
from quadring.lower import constants
from quadring.lower.fold import can_fold, fold_convolution
from quadring.lower.gather import gather
from quadring.lower.operation import Network, Operation, Stored, View
from quadring.quantize.graph import IntegerGraph, Kind, Layer, Segment, Tensor, Window
from quadring.spec.machine import GROUP_BITS, LANES, LINE_WORDS, ROW_BITS, groups_of
from quadring.spec.uop import WINDOW, Opcode

MAX_SIDE = (1 << ROW_BITS) - 1
MAX_CHANNELS = ((1 << GROUP_BITS) - 1) * LANES


def lower(graph: IntegerGraph) -> Network:
    stored = {layer.output: Stored(layer.output) for layer in graph.layers}
    stored[graph.input] = Stored(graph.input, folded=can_fold(graph))
    for tensor in stored:
        if max(tensor.height, tensor.width) > MAX_SIDE or tensor.channels > MAX_CHANNELS:
            raise QuadringError(
                f"Tensor {tensor.name} is {tensor.channels}x{tensor.height}x{tensor.width}, and "
                f"the hardware takes {MAX_CHANNELS}x{MAX_SIDE}x{MAX_SIDE}. Use a smaller input."
            )
    return Network(
        stored[graph.input],
        tuple(lower_layer(layer, stored) for layer in graph.layers),
        tuple(stored[tensor] for tensor in graph.outputs),
    )


def window_fields(window: Window) -> dict[str, int]:
    """A window under the names of its layout."""
    values = (*window.kernel, *window.stride, *window.dilation, *window.pad)
    return {field.name: value for field, value in zip(WINDOW.fields, values, strict=True)}


def _view(segment: Segment, stored: Mapping[Tensor, Stored]) -> View:
    assert segment.first % LANES == 0
    return View(
        stored[segment.tensor],
        segment.first // LANES,
        groups_of(segment.channels),
        segment.upsample,
    )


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


def lower_layer(layer: Layer, stored: Mapping[Tensor, Stored]) -> Operation:
    opcode, window, tiles = Opcode[layer.kind.name], layer.window, b""
    if layer.kind != Kind.CONV:
        sources = tuple(_view(segment, stored) for segment in layer.inputs)
    elif stored[layer.inputs[0].tensor].folded:
        assert layer.weights is not None
        weights, window = fold_convolution(layer.weights, window)
        sources, tiles = (
            (View.whole(stored[layer.inputs[0].tensor]),),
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
    return Operation(
        layer=layer,
        opcode=opcode,
        window=window,
        sources=sources,
        residual=_view(layer.residual, stored) if layer.residual else None,
        output=stored[layer.output],
        weights=tiles,
        parameters=constants.parameter_words(layer.requantizer),
        table=b"" if table is None else constants.table_words(table),
    )
