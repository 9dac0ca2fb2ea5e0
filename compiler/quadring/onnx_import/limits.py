"""What the fields of a UOP can hold. Each function says why not, or gives an empty string."""

import math

from quadring.onnx_import.graph import Window
from quadring.spec.machine import GROUP_BITS, LANES, ROW_BITS, groups_of
from quadring.spec.uop import COMPUTE_BODY, WINDOW

MAX_SIDE = (1 << ROW_BITS) - 1
MAX_CHANNELS = LANES * ((1 << GROUP_BITS) - 1)
MAX_TILES = COMPUTE_BODY["tiles"].limits[1]
LONGEST_PAD = WINDOW["pad_top"].limits[1]
LONGEST_STRIDE = WINDOW["stride_h"].limits[1]
LONGEST_DILATION = WINDOW["dilation_h"].limits[1]


def window_misfit(window: Window) -> str:
    values = (*window.kernel, *window.stride, *window.dilation, *window.pad)
    for field, value in zip(WINDOW.fields, values, strict=True):
        if value > field.limits[1]:
            return f"its {field.name} is {value}, and the hardware's limit is {field.limits[1]}"
    return ""


def fits_phases(channels: int, spacing: int) -> bool:
    """Whether a window with this `spacing` can make so many channels."""
    return groups_of(channels) * spacing**2 < 1 << GROUP_BITS


def tiles_misfit(channels: int, kernel: tuple[int, int]) -> str:
    tiles = groups_of(channels) * math.prod(kernel)
    if tiles > MAX_TILES:
        return f"it needs {tiles} weight tiles, and the limit is {MAX_TILES}"
    return ""
