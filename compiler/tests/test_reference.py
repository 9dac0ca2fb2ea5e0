"""The integer graph reference against plain loops, and multipliers against exact fractions."""

from fractions import Fraction

import numpy as np
import pytest

from quadring.errors import QuadringError
from quadring.quantize.graph import BROADCAST, Kind, Layer, Segment, Tensor, Window
from quadring.quantize.reference import accumulate
from quadring.quantize.requantize import fixed_point, make_requantizer


def tensor(name, channels, height, width, zero_point=0):
    return Tensor(name, channels, height, width, np.ones(channels), np.full(channels, zero_point))


def layer(kind, inputs, output, window=None, weights=None):
    requantizer = make_requantizer(output.channels, 1.0)
    return Layer("layer", kind, inputs, output, requantizer, window or Window(), weights)


@pytest.mark.parametrize("kind", [Kind.CONV, Kind.DEPTHWISE, Kind.MAX, Kind.SUM, Kind.MEAN])
@pytest.mark.parametrize("upsample", [0, 1])
def test_windows_against_loops(kind, upsample):
    rng = np.random.default_rng(upsample)
    source, output = tensor("x", 5, 6, 7, zero_point=-19), tensor("y", 3, 4, 6)
    stored = rng.integers(-128, 128, (6, 7, 5))
    window = Window(kernel=(3, 2), stride=(2, 1), dilation=(1, 2), pad=(2, 1))
    shape = {Kind.CONV: (3, 3, 3, 2), Kind.DEPTHWISE: (3, 1, 3, 2)}.get(kind)
    weights = shape and rng.integers(-128, 128, shape, dtype=np.int8)
    made = layer(kind, (Segment(source, 1, 3, upsample),), output, window, weights)

    for (y, x, c), got in np.ndenumerate(accumulate(made, {"x": stored})):
        taps = {}
        for i, j in np.ndindex(3, 2):
            row, column = (2 * y + i - 2) >> upsample, (x + 2 * j - 1) >> upsample
            if 0 <= row < 6 and 0 <= column < 7:
                taps[i, j] = stored[row, column, 1:4] + 19
        own = [tap[c] for tap in taps.values()]
        if kind is Kind.CONV:
            assert got == sum(tap @ weights[c, :, i, j] for (i, j), tap in taps.items())
        elif kind is Kind.DEPTHWISE:
            assert got == sum(tap[c] * weights[c, 0, i, j] for (i, j), tap in taps.items())
        elif kind is Kind.MEAN:
            assert got == sum(own) * round(2**22 / len(own))
        else:
            assert got == (max(own) if kind is Kind.MAX else sum(own))


def test_sums_beyond_float32_are_exact():
    source, weights = (
        tensor("x", 1001, 1, 1, zero_point=-128),
        np.full((1, 1001, 1, 1), 127, np.int8),
    )
    made = layer(Kind.CONV, (Segment.whole(source),), tensor("y", 1, 1, 1), weights=weights)
    assert accumulate(made, {"x": np.full((1, 1, 1001), 127, np.int8)}).item() == 1001 * 127 * 255


def test_product_broadcasts_its_second_input():
    large, pixel = tensor("x", 2, 1, 2, zero_point=1), tensor("g", 2, 1, 1, zero_point=-128)
    made = layer(Kind.PRODUCT, (Segment.whole(large), Segment(pixel, 0, 2, BROADCAST)), large)
    values = {"x": np.array([[[3, 4], [-128, 1]]]), "g": np.array([[[127, -126]]])}
    assert accumulate(made, values).tolist() == [[[510, 6], [-129 * 255, 0]]]


def test_multipliers_are_within_a_part_in_eight_million():
    ratios = [*2.0 ** np.random.default_rng(0).uniform(-30, 20, 500), 1.0, 1 - 2.0**-30]
    (multipliers,), shifts = fixed_point(ratios)
    for ratio, multiplier, shift in zip(ratios, multipliers.tolist(), shifts.tolist(), strict=True):
        assert multiplier < 1 << 24
        assert abs(Fraction(multiplier, 1 << shift) / Fraction(ratio) - 1) <= Fraction(1, 1 << 23)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"ratio": 2.0**25}, "ratio"),
        ({"ratio": np.nan}, "ratio"),
        ({"ratio": 1.0, "bias": 1 << 31}, "bias"),
        ({"ratio": 1.0, "zero_point": 128}, "zero_point"),
        ({"ratio": 1.0, "pre_offset": 1 << 23}, "pre_offset"),
    ],
)
def test_values_that_fit_no_field_are_refused(fields, message):
    with pytest.raises(QuadringError, match=message):
        make_requantizer(2, **fields)
