"""Random parameters and tables, scaled so that most results neither vanish nor saturate."""

import math
from random import Random

import numpy as np

from quadring.spec.compute import CHANNEL_PARAMETERS, LAYER_PARAMETERS, MULTIPLIER_BITS
from quadring.spec.machine import LANES, TABLE_SEGMENTS, WORD_BYTES
from quadring_dv.programs.draft import Constant
from quadring_dv.programs.draws import chance, numbers_of, skewed

TYPICAL_BYTE = 75  # the root mean square of a uniform one
_TYPICAL_ACTIVATION = 12_000
_LOWEST, _HIGHEST = -(1 << 15), (1 << 15) - 1
_KNOT_FRACTION_BITS = 7  # of the weights in attention's table


def _words(words: list[int]) -> Constant:
    return Constant(b"".join(word.to_bytes(WORD_BYTES, "little") for word in words))


def _table(knots: np.ndarray) -> Constant:
    return Constant(np.column_stack([knots[:-1], knots[1:]]).astype("<i2").tobytes())


def _fixed_point(rng: Random, *ratios: float) -> tuple[list[int], int]:
    """Multipliers and their shift. Short ones are common, since they give ties to round."""
    jittered = [ratio * rng.uniform(0.5, 1.5) for ratio in ratios]
    shift = max(skewed(rng, 2, MULTIPLIER_BITS) - math.frexp(max(jittered))[1], 0)
    return [int(math.ldexp(ratio, shift)) for ratio in jittered], shift


def _clamp(rng: Random, top: int) -> tuple[int, int]:
    if chance(rng, 0.7):
        return -top, top - 1
    return -top + skewed(rng, 0, top), top - 1 - skewed(rng, 0, top // 2)


def _channel(rng: Random, typical_sum: float, top: int) -> int:
    if chance(rng, 0.04):
        fields = CHANNEL_PARAMETERS.fields
        return CHANNEL_PARAMETERS.pack(**{f.name: skewed(rng, *f.limits) for f in fields})
    (multiplier,), shift = _fixed_point(rng, _TYPICAL_ACTIVATION / typical_sum)
    ratios = top / 3 / _TYPICAL_ACTIVATION, top / 6 / TYPICAL_BYTE
    (post, residual), post_shift = _fixed_point(rng, *ratios)
    return CHANNEL_PARAMETERS.pack(
        bias=round(rng.uniform(-0.3, 0.3) * typical_sum),
        multiplier=multiplier,
        shift=shift,
        post_multiplier=post,
        residual_multiplier=residual,
        post_shift=post_shift,
        zero_point=rng.randint(-30, 30),
    )


def parameters(rng: Random, groups: int, typical_sum: float, wide: bool) -> Constant:
    """Each group has its own clamps, and a few channels have any values that fit their fields."""
    words, top = [], 1 << (15 if wide else 7)
    for _ in range(groups):
        words += [_channel(rng, typical_sum, top) for _ in range(LANES)]
        (pre_low, pre_high), (low, high) = _clamp(rng, -_LOWEST), _clamp(rng, top)
        anywhere = rng.randint(*LAYER_PARAMETERS["pre_offset"].limits)
        offset = anywhere if chance(rng, 0.02) else rng.randint(-4000, 4000)
        words.append(
            LAYER_PARAMETERS.pack(
                pre_offset=offset, pre_low=pre_low, pre_high=pre_high, low=low, high=high
            )
        )
    return _words(words)


def ragged_table(rng: Random) -> Constant:
    """It is so steep that the least error before it shows."""
    return _table(numbers_of(rng).integers(_LOWEST, _HIGHEST + 1, TABLE_SEGMENTS + 1))


def exponent_table(rng: Random) -> Constant:
    """Any weights from 0 to 255, and 255 for the largest logit."""
    shares = numbers_of(rng).random(TABLE_SEGMENTS + 1) ** rng.choice([1, 4, 40])
    shares[-2:] = 1
    return _table(shares * (255 << _KNOT_FRACTION_BITS))


def exponent_parameters(rng: Random, groups: int, typical_logit: float) -> Constant:
    """They put a query's largest logit at the end of the table."""
    words = []
    for _ in range(groups):
        for _ in range(LANES):
            (multiplier,), shift = _fixed_point(rng, _TYPICAL_ACTIVATION / typical_logit)
            words.append(
                CHANNEL_PARAMETERS.pack(
                    multiplier=multiplier,
                    shift=shift,
                    post_multiplier=1,
                    post_shift=_KNOT_FRACTION_BITS,
                    zero_point=-128,
                )
            )
        words.append(
            LAYER_PARAMETERS.pack(
                pre_offset=_HIGHEST, pre_low=_LOWEST, pre_high=_HIGHEST, low=-128, high=127
            )
        )
    return _words(words)
