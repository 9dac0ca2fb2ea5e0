"""Fits an activation to the 257 knots of an interpolated table."""

import math
from dataclasses import dataclass

import numpy as np

from quadring.onnx_import.curve import Curve, Interval
from quadring.quantize.requantize import Reals
from quadring.spec.arithmetic import Integers
from quadring.spec.machine import TABLE_SEGMENTS

PIECE_STEPS = (1 << 16) // TABLE_SEGMENTS  # pre-activation steps between two knots

_SAMPLES = 1 << 14
_FARTHEST_KNOT = 1 << 14  # pieces from zero; `pre_offset` has 24 bits


@dataclass(frozen=True)
class Table:
    """The pre-activation is `round(x / input_scale) + offset`; a knot is `y / output_scale`."""

    knots: Integers
    input_scale: float
    offset: int
    output_scale: float


def fit_table(curve: Curve, domain: Interval, visible: Interval, resolution: float) -> Table:
    """Spends the knots on the part of `domain` where the output changes, with kinks on knots.

    Values outside `visible` saturate the output, whose step is `resolution`.
    """
    for _ in range(2):  # the second look is finer, which matters for worst-case domains
        domain = _where_it_changes(curve, domain, visible, resolution / 8)
    start, piece = _place_knots(domain, _kinks(curve, domain, resolution))
    values = _sample(curve, start + piece * np.arange(TABLE_SEGMENTS + 1.0), visible)
    output_scale = (float(np.abs(values).max()) or resolution) / 32767
    input_scale = piece / PIECE_STEPS
    knots = np.rint(values / output_scale).astype(np.int64)
    return Table(knots, input_scale, -32768 - round(start / input_scale), output_scale)


def exact_table(
    curve: Curve, scale: float, zero_point: int, visible: Interval, step: float | None
) -> Table:
    """One knot for each int8 input, so nothing is interpolated.

    Given the `step` of an 8-bit output, the knots are its very codes, and are rounded only once.
    """
    values = _sample(curve, scale * (np.arange(-128, 129) - zero_point), visible)
    # Otherwise a power of two times the input's step, which holds a negation exactly.
    largest = float(np.abs(values).max()) or scale
    output_scale = step or scale * 2.0 ** math.ceil(math.log2(largest / 32767 / scale))
    knots = np.rint(values / output_scale).astype(np.int64)
    return Table(knots, scale / PIECE_STEPS, zero_point * PIECE_STEPS, output_scale)


def _sample(curve: Curve, arguments: np.ndarray, visible: Interval) -> Reals:
    """Where the curve is undefined, its neighbours stand in.

    Values may pass the visible range a little, or the piece that crosses its end would bend.
    """
    values = curve(arguments)
    margin = (visible[1] - visible[0]) / 4
    values = np.clip(values, visible[0] - margin, visible[1] + margin)
    defined = ~np.isnan(values)
    if not defined.any():
        return np.zeros_like(arguments)
    return np.interp(arguments, arguments[defined], values[defined])


def _where_it_changes(
    curve: Curve, domain: Interval, visible: Interval, tolerance: float
) -> Interval:
    arguments = np.linspace(*domain, _SAMPLES)
    values = np.clip(_sample(curve, arguments, visible), *visible)
    left = np.flatnonzero(np.abs(values - values[0]) > tolerance)
    right = np.flatnonzero(np.abs(values - values[-1]) > tolerance)
    if not (left.size and right.size):
        return domain
    # The margin keeps a kink at either end in sight.
    margin = 1 + abs(right[-1] - left[0]) // 128
    first, last = max(min(left[0], right[-1]) - margin, 0), max(left[0], right[-1]) + margin
    return float(arguments[first]), float(arguments[min(last, _SAMPLES - 1)])


def _kinks(curve: Curve, domain: Interval, resolution: float) -> list[float]:
    """Where the slope jumps enough to show in the output, the sharpest first."""
    arguments = np.linspace(*domain, _SAMPLES)
    with np.errstate(all="ignore"):
        bend = np.nan_to_num(np.abs(np.diff(curve(arguments), 2)), nan=0, posinf=0)
    # A kink bends at most two neighbouring samples; a smooth curve bends all alike.
    pairs = bend[2:-3] + bend[3:-2]
    around = np.maximum(bend[:-5], bend[5:])
    matters = pairs * _SAMPLES / TABLE_SEGMENTS > resolution / 16
    found = np.flatnonzero((pairs > 16 * around) & matters)
    kinks: dict[int, float] = {}
    for at in found[np.argsort(-pairs[found], kind="stable")]:
        if all(abs(at - other) > 2 for other in kinks):
            weights = bend[at + 2 : at + 4]
            kinks[at] = float(np.average(arguments[at + 3 : at + 5], weights=weights))
    return list(kinks.values())


def _place_knots(domain: Interval, kinks: list[float]) -> tuple[float, float]:
    """The first knot and the length of a piece. The two sharpest kinks fall on knots."""
    low, high = domain
    reach = max(abs(low), abs(high))
    piece = max((high - low) / (TABLE_SEGMENTS - 1), reach / _FARTHEST_KNOT) or 1.0
    gap = abs(kinks[1] - kinks[0]) if len(kinks) > 1 else 0.0
    if gap >= piece:
        piece = gap / (gap // piece)
    anchor = kinks[0] if kinks else 0.0  # without a kink, zero is the value most worth keeping
    return anchor - piece * float(np.ceil((anchor - low) / piece)), piece
