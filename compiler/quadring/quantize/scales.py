"""Chooses each stored tensor's width, scale and zero point."""

import math

import numpy as np
from numpy.typing import ArrayLike

from quadring.errors import QuadringError
from quadring.kernels.protocol import Storage
from quadring.onnx_import.curve import IDENTITY, UNBOUNDED, Interval
from quadring.onnx_import.graph import (
    AnyOperation,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Parts,
)
from quadring.onnx_import.members import Members, spans
from quadring.onnx_import.source import unique_name
from quadring.quantize.bounds import output_bounds, stored_bounds
from quadring.quantize.calibrate import Calibration
from quadring.quantize.graph import Coding, Tensor
from quadring.quantize.images import Preprocessing
from quadring.quantize.norms import in_whole_units
from quadring.quantize.requantize import Reals
from quadring.quantize.sensitivity import guided_reaches
from quadring.quantize.simulate import Tensors
from quadring.quantize.statistics import RANGE_METHODS, Statistics

WIDE_HEADROOM = 2.0  # a 16-bit output can spare a bit for values that calibration never saw
CHANNEL_HEADROOM = 1.25  # one channel's extremes are less certain than a whole tensor's
NARROWEST_CHANNEL = 1 / 256  # of its tensor's range, so that one that calibration left idle works
SILENT_RANGE = 1 / 4096  # of its bounds, for a tensor that was always zero
LEAST_BALANCED_SHARE = 1 / 16  # of its tensor's range, however little of it a channel used
MOST_ROOM = 2.0  # what `roomy` leaves for the rare features of the deepest layers
ROOMY_EXPONENT = 0.75  # how far its ranges go from the tensor's towards each channel's own

_ANY_SCALES = {"dense", "depthwise", "residual"}  # uses that take a scale for each channel freely
_WEIGHTED_USES = {Kind.CONV: "dense", Kind.DEPTHWISE: "depthwise", Kind.NORM: "depthwise"}


def choose_tensors(
    graph: FloatGraph,
    calibration: Calibration | None,
    method: str,
    preprocessing: Preprocessing,
    members: Members = (),
) -> dict[FeatureMap, Tensor]:
    """The model's own grids come first, then what calibration saw, then worst-case bounds."""
    tensors: dict[FeatureMap, Tensor] = {}
    names: set[str] = set()
    layers = (each for each in graph.operations if isinstance(each, FloatOperation))
    normalized = {part.map for each in layers if each.norm for part in each.inputs}

    def add(feature_map: FeatureMap, coding: Coding) -> None:
        is_free = feature_map in normalized and feature_map is not graph.input
        scale, zero_point, bits = in_whole_units(coding) if is_free else coding
        tensors[feature_map] = Tensor(
            unique_name(feature_map.name, names),
            feature_map.channels,
            *feature_map.size,
            np.full(feature_map.channels, scale, np.float64),
            np.full(feature_map.channels, zero_point, np.int64),
            bits,
        )

    def reach(feature_map: FeatureMap) -> float:
        maker = next(each for each in graph.operations if each.output is feature_map)
        assert isinstance(maker, FloatOperation)  # the copy that `legalize` made
        seen = calibration.statistics[feature_map] if calibration else None
        return _wide_reach(maker, tensors, seen)

    if members and calibration:
        add(graph.input, _by_member(calibration.statistics[graph.input], members))
    else:
        add(graph.input, _input_coding(graph.input, calibration, preprocessing))
    by_channel = method in ("roomy", "guided")
    uses = _uses(graph, through_pooling=by_channel)
    guided = {}
    if calibration and method == "guided":
        guided = guided_reaches(calibration.sensitivities, calibration.statistics)
    for operation in graph.operations:
        output = operation.output
        statistics = calibration.statistics[output] if calibration else None
        if not isinstance(operation, FloatOperation):
            for feature_map, coding in operation.codings(reach).items():
                add(feature_map, coding)
        if output in tensors or Storage.CUSTOM in uses[output]:
            continue  # a kernel chooses its coding
        if output.grid:
            add(output, (output.grid.scale, output.grid.zero_point, 8))
        elif (
            _suits_own_scales(operation, uses[output]) and output in guided and guided[output].any()
        ):
            reaches = guided[output]
            add(output, _with_one_zero_point(*np.maximum(reaches, SILENT_RANGE * reaches.max())))
        elif not isinstance(operation, FloatOperation) or uses[output] & set(Storage):
            seen = RANGE_METHODS[method](statistics) if statistics else None
            if output in guided and seen != (0, 0):
                seen = -guided[output][0].max(), guided[output][1].max()
            low, high = seen or _bounds_at_kernel(operation, tensors)
            symmetric = (max(-low, high) or 1.0) / 127, 0, 8
            add(output, symmetric if Storage.SYMMETRIC in uses[output] else _covering(low, high))
        elif by_channel and _passes_scales_on(operation, uses[output]):
            (part,) = operation.inputs
            pooled = tensors[part.map]
            add(output, (pooled.scale[part.span], pooled.zero_point[part.span], 8))
        elif inherited := _inherited(operation, tensors, calibrated=bool(statistics)):
            add(output, inherited)
        elif uses[output] == {"result"}:
            add(output, (_wide_reach(operation, tensors, statistics) / 32767, 0, 16))
        elif statistics is None:
            add(output, _uncalibrated(operation, tensors))
        elif statistics.extremes() == (0, 0):
            add(output, _covering(*np.multiply(output_bounds(operation, tensors), SILENT_RANGE)))
        elif output in guided:
            add(output, _guided(operation, guided[output], statistics, uses[output], tensors))
        elif by_channel:
            add(output, _roomy(operation, statistics, uses[output], graph.input, tensors))
        elif uses[output] == {"depthwise"} and (clamp := _clamp_around_zero(operation)):
            add(output, _covering(*_channel_ranges(statistics, clamp)))
        elif output in normalized and uses[output] <= _ANY_SCALES and _can_balance(operation):
            lows, highs = _channel_ranges(statistics, UNBOUNDED)
            add(output, _with_one_zero_point(-lows, highs))
        elif method == "balanced" and uses[output] <= _ANY_SCALES and _can_balance(operation):
            add(output, _balanced(statistics))
        else:
            add(output, _covering(*RANGE_METHODS[method](statistics)))
    return tensors


def _uses(graph: FloatGraph, through_pooling: bool) -> dict[FeatureMap, set[str]]:
    uses = {output: {"result"} for output in graph.outputs}

    def note(parts: Parts, use: str) -> None:
        for part in parts:
            uses.setdefault(part.map, set()).add(use)

    for operation in reversed(graph.operations):
        if not isinstance(operation, FloatOperation):
            for operand in operation.inputs:
                note(operand.parts, operand.storage)
        elif through_pooling and _passes_scales_on(operation, uses[operation.output]):
            note(operation.inputs, "dense")  # it too needs one zero point
        else:
            weighted = _WEIGHTED_USES.get(operation.kind)
            note(operation.inputs, weighted if weighted and not operation.selects else "other")
            note(operation.other, "other")
            note(operation.residual, "residual")
    return uses


def _passes_scales_on(operation: FloatOperation, uses: set[str]) -> bool:
    """Max pooling only picks among each channel's values, and so may keep each channel's scale.

    So does a depthwise layer that moves pixels.
    """
    plain = operation.activation is IDENTITY and not (operation.residual or operation.output.grid)
    return (
        (operation.kind is Kind.MAX or _moves_pixels(operation)) and plain and uses <= _ANY_SCALES
    )


def _moves_pixels(operation: FloatOperation) -> bool:
    if operation.kind is not Kind.DEPTHWISE or operation.weights is None or np.any(operation.bias):
        return False
    taps = operation.weights.reshape(len(operation.weights), -1)
    return bool(np.isin(taps, (0, 1)).all() and taps.sum(axis=1).max() <= 1)


def _suits_own_scales(operation: AnyOperation, uses: set[str]) -> bool:
    """Whether it is a kernel whose output may have a scale for each channel."""
    if isinstance(operation, FloatOperation):
        return False
    return operation.scales_each_channel and uses == {"dense"}


def _covering(low: ArrayLike, high: ArrayLike) -> Coding:
    """Eight bits from `low` to `high`, between which lies zero."""
    span = np.subtract(high, low)
    scale = np.where(span > 0, span, 1.0) / 255
    return scale, -128 - np.rint(np.divide(low, scale)), 8


def _input_coding(
    entry: FeatureMap, calibration: Calibration | None, preprocessing: Preprocessing
) -> Coding:
    if entry.grid:
        return entry.grid.scale, entry.grid.zero_point, 8
    if calibration is None:
        raise _needs_calibration("is not quantised")
    mean, std = np.array(preprocessing.mean), np.array(preprocessing.std)
    if not calibration.takes_pixels:
        return _covering(*calibration.statistics[entry].extremes())
    if np.all(mean == np.clip(np.rint(mean[0]), 0, 255)):
        return 1 / std, mean[0] - 128, 8  # one step a pixel level, so nothing is lost
    return _covering(min(0, np.min(-mean / std)), max(0, np.max((255 - mean) / std)))


def _by_member(statistics: Statistics, members: Members) -> Coding:
    """Each of a model's inputs has a scale of its own."""
    reaches = np.maximum([-statistics.lows, statistics.highs], 0)
    for span in spans(members):
        reaches[:, span] = reaches[:, span].max(axis=1, keepdims=True)
    reaches[1, ~reaches.any(axis=0)] = 1.0  # an input that was always zero
    # The zero point is chosen for all alike, however small their values are.
    sizes = reaches.sum(axis=0)
    scale, zero_point, bits = _with_one_zero_point(*(reaches / sizes))
    return scale * sizes, zero_point, bits


def _inherited(operation: FloatOperation, tensors: Tensors, calibrated: bool) -> Coding | None:
    """An operation that only picks among its inputs' values loses nothing on their grid."""
    picks = operation.kind is Kind.MAX or operation.selects or operation.is_one_tap_sum
    keeps = operation.activation is IDENTITY or (operation.activation.clamp and not calibrated)
    codings = {
        (scale, zero_point)
        for part in operation.inputs + operation.residual
        for scale, zero_point in zip(
            tensors[part.map].scale[part.span], tensors[part.map].zero_point[part.span], strict=True
        )
    }
    adds = operation.residual and not (operation.patches and operation.final is IDENTITY)
    if picks and keeps and not adds and len(codings) == 1:
        return (*codings.pop(), 8)
    return None


def _wide_reach(
    operation: FloatOperation, tensors: Tensors, statistics: Statistics | None
) -> float:
    """How far 16 bits should reach: equally both ways, because a zero point has only eight bits."""
    magnitude = np.abs(output_bounds(operation, tensors)).max()
    if statistics:
        seen = np.abs(statistics.extremes()).max()
        magnitude = max(seen, min(magnitude, WIDE_HEADROOM * seen)) or magnitude
    return float(magnitude or 1.0)


def _uncalibrated(operation: FloatOperation, tensors: Tensors) -> Coding:
    """Bounds are tight enough for everything but sums of weighted inputs."""
    if operation.weights is not None and not operation.selects:
        raise _needs_calibration(f"does not quantise the output of {operation.node}")
    return _covering(*output_bounds(operation, tensors))


def _bounds_at_kernel(operation: AnyOperation, tensors: Tensors) -> Interval:
    """Without calibration: of a kernel's output, or of an operand that picks rounded values."""
    if not isinstance(operation, FloatOperation):
        bounds = operation.bounds(tensors)
    else:
        bounds = stored_bounds(operation.inputs, tensors) if operation.selects else None
    if bounds is None:
        raise _needs_calibration(f"does not quantise the output of {operation.node}")
    return bounds


def _clamp_around_zero(operation: FloatOperation) -> Interval | None:
    """Channels share one clamp, so on grids of their own it must lie at or beyond their ends."""
    last = operation.final if operation.residual else operation.activation
    low, high = last.clamp or UNBOUNDED
    return (low, high) if low <= 0 <= high else None


def _channel_ranges(statistics: Statistics, clamp: Interval) -> tuple[Reals, Reals]:
    low, high = statistics.extremes()
    lows = np.clip(statistics.lows * CHANNEL_HEADROOM, low, low * NARROWEST_CHANNEL)
    highs = np.clip(statistics.highs * CHANNEL_HEADROOM, high * NARROWEST_CHANNEL, high)
    return np.maximum(lows, clamp[0]), np.minimum(highs, clamp[1])


def _can_balance(operation: FloatOperation) -> bool:
    """Balanced channels end at different values, which suits no clamp but one from zero."""
    clamp = _clamp_around_zero(operation)
    return clamp is not None and (clamp == UNBOUNDED or clamp[0] == 0)


def _balanced(statistics: Statistics) -> Coding:
    """One zero point, and for each channel the geometric mean of its own range and the tensor's.

    A few large channels then no longer take all the steps. The readers' weights absorb the scales,
    and would lose as much as the activations gain if each channel had only its own range.
    """
    below, above = (
        abs(end) * np.sqrt(np.clip(own / (end or 1.0), LEAST_BALANCED_SHARE, 1))
        for end, own in zip(
            statistics.least_squared_error(), (statistics.lows, statistics.highs), strict=True
        )
    )
    return _with_one_zero_point(below, above)


def _roomy(
    operation: FloatOperation,
    statistics: Statistics,
    uses: set[str],
    entry: FeatureMap,
    tensors: Tensors,
) -> Coding:
    """Clips nothing that was seen, and leaves room for what was not.

    Deep channels answer to rare things, such as faces, and calibration sees few of their pixels.
    So the room grows from none at a stride of 2 to `MOST_ROOM` at 32.
    """
    stride = math.sqrt(math.prod(entry.size) / math.prod(operation.output.size))
    room = np.clip((stride / 2) ** 0.25, 1, MOST_ROOM)
    extremes = np.array(statistics.extremes())[:, None]
    bounds = np.abs(output_bounds(operation, tensors))[:, None]
    shares = np.array([statistics.lows, statistics.highs]) / np.where(extremes, extremes, np.inf)

    def reaches(exponent: float) -> Reals:
        wanted = room * np.abs(extremes) * np.clip(shares, NARROWEST_CHANNEL, 1) ** exponent
        return np.minimum(wanted, np.maximum(bounds, np.abs(extremes)))

    if uses == {"depthwise"} and _clamp_around_zero(operation):
        below, above = reaches(1)
    elif uses <= _ANY_SCALES and _can_balance(operation):
        return _with_one_zero_point(*reaches(ROOMY_EXPONENT))
    else:
        below, above = reaches(0)
    return _covering(-below, above)


def _guided(
    operation: FloatOperation,
    reaches: Reals,
    statistics: Statistics,
    uses: set[str],
    tensors: Tensors,
) -> Coding:
    """Each channel reaches that far, or the farthest if the readers need one scale."""
    bounds = np.maximum(np.abs(output_bounds(operation, tensors)), np.abs(statistics.extremes()))
    reaches = np.minimum(reaches, bounds[:, None])
    widest = reaches.max(axis=1, keepdims=True)
    below, above = np.maximum(reaches, SILENT_RANGE * widest)
    if uses == {"depthwise"} and _clamp_around_zero(operation):
        return _covering(-below, above)
    if uses <= _ANY_SCALES and _can_balance(operation):
        return _with_one_zero_point(below, above)
    return _covering(-below.max(), above.max())


def _with_one_zero_point(below: Reals, above: Reals) -> Coding:
    """The finest scales with which each channel reaches that far below and above zero."""
    steps_below = np.arange(256)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        scales = np.fmax(below / steps_below, above / (255 - steps_below))
    best = int(np.argmin(np.square(scales).sum(axis=1)))
    return scales[best], best - 128, 8


def _needs_calibration(why: str) -> QuadringError:
    return QuadringError(
        f"the model {why}, so it needs calibration. "
        "Give --calibrate a folder of typical images, or a .npy stack of inputs."
    )
