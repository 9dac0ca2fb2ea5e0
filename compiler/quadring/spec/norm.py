"""How a UOP asks for each pixel's channels to be normalised."""

from collections.abc import Mapping
from typing import Any

from quadring.spec.layout import Field, layout
from quadring.spec.machine import GROUP_BITS, LANES
from quadring.spec.uop import WINDOW

NORM_SEGMENTS = 15
MAX_NORM_PIXELS = 512
NORM_FRACTION_BITS = 20
SHARE_BITS = 24
EPSILON_BITS = 15
VALUE_BITS = 16  # a stored value less its zero point, times a weight
SUM_BITS = VALUE_BITS + GROUP_BITS + (LANES - 1).bit_length()
SQUARES_BITS = SUM_BITS + VALUE_BITS - 2
ROOT_BITS = 16
PIECE_BITS = 7

NORM = layout(
    "norm",
    "What a `DEPTHWISE` that normalises holds in place of its `window`, which is then one pixel.",
    Field("last_lanes", 4, "channels in the last group, less 1"),
    Field("share", SHARE_BITS, "one channel's share of the mean, or 0 to leave the mean in"),
    Field("epsilon", EPSILON_BITS, "added to the sum of the squared deviations"),
    Field("epsilon_shift", 5, "left shift of `epsilon`"),
)

NORM_JOB = layout(
    "norm_job",
    "One band for the normaliser.",
    Field("norm", NORM, "the UOP's constants"),
    Field("pixels", MAX_NORM_PIXELS.bit_length(), "pixels in each group"),
    Field("groups", GROUP_BITS, "groups in the band"),
)

NORM_TALLY = layout(
    "norm_tally",
    "What the normaliser has added up of one pixel's values.",
    Field("sum", SUM_BITS, "their sum", signed=True),
    Field("squares", SQUARES_BITS, "the sum of their squares"),
)

NORM_SCALING = layout(
    "norm_scaling",
    "What normalises one pixel.",
    Field("mean", VALUE_BITS, "taken off each value", signed=True),
    Field("factor", ROOT_BITS + 1, "multiplies what is left"),
    Field("shift", 5, "right shift of that product, beyond the factor's fraction bits"),
)

_ONE_PIXEL = {field.name: int(not field.name.startswith("pad")) for field in WINDOW.fields}


def norm_fields(norm: Mapping[str, int]) -> dict[str, Any]:
    """The fields of a compute body that make a `DEPTHWISE` normalise."""
    return {"segments": NORM_SEGMENTS, "window": WINDOW.unpack(NORM.pack(**norm))}


def with_norm_apart(body: dict[str, Any]) -> dict[str, Any]:
    """A `DEPTHWISE` body as the engine reads it. If it normalises, it gains the key `norm`."""
    if body["segments"] != NORM_SEGMENTS:
        return body
    norm = NORM.unpack(WINDOW.pack(**body["window"]))
    return body | {"segments": 1, "window": dict(_ONE_PIXEL), "norm": norm}


assert NORM.width == WINDOW.width

CONSTANTS = {
    "NormSegments": (NORM_SEGMENTS, "the `segments` of a `DEPTHWISE` that normalises"),
    "MaxNormPixels": (MAX_NORM_PIXELS, "pixels in a band that is normalised"),
    "NormFractionBits": (NORM_FRACTION_BITS, "fraction bits of a normalised value"),
    "NormShareBits": (SHARE_BITS, "fraction bits of `share`"),
    "NormValueBits": (VALUE_BITS, "bits in a value that is normalised"),
    "NormSumBits": (SUM_BITS, "bits in the sum of a pixel's values"),
    "NormSquaresBits": (SQUARES_BITS, "bits in the sum of their squares"),
    "NormRootBits": (ROOT_BITS, "fraction bits of the inverse root's mantissa"),
    "NormPieceBits": (PIECE_BITS, "top bits of a mantissa that pick a piece of that root's table"),
}
LAYOUTS = (NORM, NORM_JOB, NORM_TALLY, NORM_SCALING)
