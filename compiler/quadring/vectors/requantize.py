"""Accumulators of one channel, with what the output stage stores for them."""

from random import Random
from typing import Any

import numpy as np

from quadring.spec.arithmetic import Requantizer
from quadring.spec.compute import CHANNEL_PARAMETERS
from quadring.spec.machine import TABLE_SEGMENTS

_CHANNEL = {field.name: 0 for field in CHANNEL_PARAMETERS.fields} | {
    "multiplier": 1,
    "post_multiplier": 1,
}
_LAYER = {"pre_offset": 0, "pre_low": -32768, "pre_high": 32767, "low": -128, "high": 127}
_INT32_MAX = (1 << 31) - 1


def _case(
    name: str,
    accumulators: list[int],
    *,
    residuals: list[int] | None = None,
    table: list[int] | None = None,
    **fields: int,
) -> dict[str, Any]:
    channel = {key: fields.pop(key, value) for key, value in _CHANNEL.items()}
    layer = _LAYER | fields
    arguments: dict[str, Any] = {key: np.array([value]) for key, value in channel.items()} | layer
    requantizer = Requantizer(**arguments, table=None if table is None else np.array(table))
    outputs = requantizer(
        np.array(accumulators), None if residuals is None else np.array(residuals)
    )
    return {
        "name": name,
        "channel": channel,
        "layer": layer,
        "table": table,
        "accumulators": accumulators,
        "residuals": residuals,
        "outputs": outputs.tolist(),
    }


def requantize_cases() -> list[dict[str, Any]]:
    rng = Random("requantize")

    def spread(limit: int) -> list[int]:
        return [rng.randint(-limit, limit) for _ in range(24)]

    quarters = list(range(-14, 15))
    extremes = [-_INT32_MAX - 1, -32769, -32768, -129, -128, 0, 127, 128, 32767, 32768, _INT32_MAX]
    knots = [256 * knot - 32768 for knot in range(TABLE_SEGMENTS + 1)]
    # Hard-swish with 4096 to the unit falls, then rises, and needs no floating point.
    hard_swish = [min(x * min(max(x + 12288, 0), 24576) // 24576, 32767) for x in knots]
    positions = [-32768, -12289, -6145, -257, -256, -128, -1, 0, 1, 127, 128, 255, 256, 32767]
    wide: dict[str, Any] = {"low": -32768, "high": 32767}
    return [
        _case("ties before the table", quarters, shift=2),
        _case("ties after the table", quarters, post_shift=2),
        _case("ties with an odd zero point", quarters, shift=2, zero_point=-3),
        _case("saturation to 8 bits", extremes),
        _case("saturation to 16 bits", extremes, **wide),
        _case("largest multiplier", extremes, multiplier=(1 << 24) - 1, shift=48),
        _case("bias wraps", [_INT32_MAX - 2, _INT32_MAX - 1, _INT32_MAX, -2], bias=2),
        _case("clamps", quarters, pre_offset=3, pre_low=-5, pre_high=12, low=-4, zero_point=-1),
        _case("typical", spread(60000), bias=-1234, multiplier=9876543, shift=32, zero_point=-20),
        _case("table", positions + spread(32767), table=hard_swish, **wide),
        _case(
            "table and second multiplier",
            spread(200000),
            table=hard_swish,
            multiplier=11184811,
            shift=26,
            post_multiplier=8388609,
            post_shift=30,
            zero_point=-110,
        ),
        _case(
            "residual rounds once",
            quarters,
            residuals=[value % 5 - 2 for value in quarters],
            residual_multiplier=3,
            post_shift=2,
        ),
        _case(
            "residual saturates",
            spread(20000),
            residuals=spread(255),
            post_multiplier=70001,
            residual_multiplier=6500003,
            post_shift=23,
            zero_point=7,
        ),
    ]
