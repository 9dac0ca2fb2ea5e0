"""Programs the two hand-written kernels, once their tensors have scales."""

import numpy as np

from quadring.kernels.tail.pattern import SIDES, sigmoid
from quadring.onnx_import.graph import AttentionOperation, TopKOperation
from quadring.quantize.graph import Attention, Level, Segment, TopK
from quadring.quantize.requantize import make_requantizer
from quadring.quantize.simulate import Tensors
from quadring.spec.arithmetic import Requantizer
from quadring.spec.compute import MULTIPLIER_BITS
from quadring.spec.kernels import WEIGHTED_MEAN_FRACTION_BITS
from quadring.spec.machine import TABLE_SEGMENTS

_EXPONENT_REACH = 8.0  # this far below the largest logit, a weight has long rounded to zero
_LARGEST_WEIGHT = 255
_KNOTS_A_LEVEL = 128


def lower_attention(
    operation: AttentionOperation, tensors: Tensors, name: str, nodes: tuple[int, ...]
) -> Attention:
    query, key, value = (tensors[part.map] for part in operation.operands)
    output = tensors[operation.output]
    return Attention(
        name,
        *(Segment.whole(query), Segment.whole(key), Segment.whole(value)),
        operation.heads,
        _exponent(operation.scale * float(query.scale[0] * key.scale[0])),
        output,
        make_requantizer(
            output.channels,
            value.scale / (1 << WEIGHTED_MEAN_FRACTION_BITS) / output.scale,
            zero_point=output.zero_point,
        ),
        nodes,
    )


def _exponent(logit_scale: float) -> Requantizer:
    """The table ends at a difference of zero, where the weight is largest."""
    weights = _LARGEST_WEIGHT * np.exp(np.linspace(-_EXPONENT_REACH, 0, TABLE_SEGMENTS + 1))
    return make_requantizer(
        1,
        min(logit_scale * (1 << 16) / _EXPONENT_REACH, (1 << MULTIPLIER_BITS) - 1),
        zero_point=-128,
        post_ratio=1 / _KNOTS_A_LEVEL,
        pre_offset=32767,
        table=np.rint(weights * _KNOTS_A_LEVEL).astype(np.int64),
    )


def lower_top_k(
    operation: TopKOperation, tensors: Tensors, name: str, nodes: tuple[int, ...]
) -> TopK:
    output = tensors[operation.output]
    unit, score_scale = float(output.scale[0]), float(output.scale[SIDES])
    levels = tuple(
        Level(
            tensors[level.boxes[0].map],
            tensors[level.classes[0].map],
            round(level.origin / unit),
            round(level.step / unit),
        )
        for level in operation.levels
    )
    logits = levels[0].classes.scale[0] * np.linspace(-32768, 32768, TABLE_SEGMENTS + 1)
    table = np.rint(sigmoid(logits) / score_scale).astype(np.int64)
    return TopK(name, levels, operation.keep, table, output, nodes)
