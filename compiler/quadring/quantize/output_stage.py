"""Programs the output stage: from an operation's accumulators to its stored values."""

import numpy as np

from quadring.onnx_import.curve import IDENTITY, UNBOUNDED, Interval
from quadring.onnx_import.graph import FloatOperation, Kind, Part
from quadring.quantize.bounds import bounds_before_activation, stored_bounds
from quadring.quantize.graph import Tensor
from quadring.quantize.requantize import Reals, make_requantizer
from quadring.quantize.simulate import Tensors
from quadring.quantize.tables import Table, exact_table, fit_table
from quadring.spec.arithmetic import Integers, Requantizer
from quadring.spec.compute import MULTIPLIER_BITS

TABLE_MARGIN = 0.25  # of the calibrated range, on each side, for inputs not yet seen

_SATURATING_RATIO = float(1 << 17)  # from here on, one step of the accumulator fills 16 bits
_LARGEST_RATIO = (1 << MULTIPLIER_BITS) - 1


def program_output_stage(
    operation: FloatOperation, tensors: Tensors, scale: Reals, bias: Integers, seen: Interval | None
) -> Requantizer:
    """`scale` is that of the accumulators, and `seen` their real range in calibration."""
    output = tensors[operation.output]
    clamp = operation.activation.clamp
    if clamp and not operation.residual:
        return make_requantizer(
            output.channels,
            np.clip(scale / output.scale, -_SATURATING_RATIO, _SATURATING_RATIO),
            bias=bias,
            zero_point=output.zero_point,
            clamp=_clamp_codes(output, clamp),
        )

    visible = _visible(operation, tensors)
    table = None
    if clamp:
        pre_scale = post_scale = _pre_scale(operation, tensors, scale, visible)
    else:
        table = _table(operation, tensors, scale, visible, seen)
        pre_scale, post_scale = table.input_scale, table.output_scale
    pre_low, pre_high = np.clip(np.rint(np.divide(clamp or UNBOUNDED, pre_scale)), -32768, 32767)
    residual_scale = sum(tensors[part.map].scale[part.span] for part in operation.residual)
    return make_requantizer(
        output.channels,
        np.clip(scale / pre_scale, -_LARGEST_RATIO, _LARGEST_RATIO),
        bias=bias,
        zero_point=output.zero_point,
        post_ratio=post_scale / output.scale,
        residual_ratio=residual_scale / output.scale,
        pre_offset=table.offset if table else 0,
        pre_clamp=(int(pre_low), int(pre_high)),
        clamp=_clamp_codes(output, operation.final.clamp or UNBOUNDED),
        table=table.knots if table else None,
    )


def _clamp_codes(output: Tensor, clamp: Interval) -> tuple[int, int]:
    half = 1 << (output.bits - 1)
    lows, highs = (
        np.clip(np.rint(bound / output.scale) + output.zero_point, -half, half - 1)
        for bound in clamp
    )
    return int(lows.min()), int(highs.max())


def _visible(operation: FloatOperation, tensors: Tensors) -> Interval:
    """Activations beyond this range saturate the output, whatever the residual is."""
    low, high = stored_bounds((Part.whole(operation.output),), tensors)
    residual_low, residual_high = stored_bounds(operation.residual, tensors)
    return low - residual_high, high - residual_low


def _pre_scale(
    operation: FloatOperation, tensors: Tensors, scale: Reals, visible: Interval
) -> float:
    """The step of a pre-activation that is only clamped before a residual joins it."""
    one_input = operation.kind is Kind.MAX or operation.is_one_tap_sum
    if one_input and operation.activation is IDENTITY and np.ptp(scale) == 0:
        return float(scale[0])  # exact, so an Add rounds only once
    reachable = operation.activation(np.array(bounds_before_activation(operation, tensors)))
    return float(np.abs(np.clip(reachable, *visible)).max() or 1.0) / 32767


def _table(
    operation: FloatOperation,
    tensors: Tensors,
    scale: Reals,
    visible: Interval,
    seen: Interval | None,
) -> Table:
    output = tensors[operation.output]
    if (operation.kind is Kind.MAX or operation.is_one_tap_sum) and np.ptp(scale) == 0:
        (part,) = operation.inputs
        zero_point = int(tensors[part.map].zero_point[part.first])
        plain = output.bits == 8 and np.ptp(output.scale) == 0 and not operation.residual
        step = float(output.scale[0]) if plain else None
        return exact_table(operation.activation, float(scale[0]), zero_point, visible, step)
    low, high = bounds_before_activation(operation, tensors)
    if seen:
        margin = TABLE_MARGIN * ((seen[1] - seen[0]) or (high - low))
        low, high = np.clip((seen[0] - margin, seen[1] + margin), low, high)
    return fit_table(operation.activation, (low, high), visible, float(output.scale.min()))
