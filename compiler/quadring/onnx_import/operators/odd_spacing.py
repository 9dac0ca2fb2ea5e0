"""Sets a map's pixels apart by numbers that are not powers of two, with zeros between them.

The dies upsample only by a power of two. A stride through that map then steps nearly one pixel in
so many steps: 3 steps of 11 make 33, where a pixel is 32 wide. Each pixel is therefore met a little
later than the one before, and the map may have only as many as keep within their own width.
The steps in between meet anything, and are masked.
"""

from dataclasses import dataclass, replace

import numpy as np

from quadring.onnx_import.graph import Kind, Part, Window
from quadring.onnx_import.limits import LONGEST_DILATION, LONGEST_STRIDE, MAX_SIDE
from quadring.onnx_import.operators.constant_map import WHOLE_NUMBERS, draw_profile
from quadring.onnx_import.operators.window import Pair
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, Unsupported
from quadring.onnx_import.views import View


@dataclass(frozen=True)
class _Walk:
    """Along one axis of the upsampled map."""

    spacing: int  # steps from one pixel to the next
    stride: int
    start: int

    @property
    def kernel(self) -> int:
        """Only its last tap counts, which lets a walk start beyond the first pixel's edge."""
        return 1 + -(-self.start // LONGEST_DILATION)

    @property
    def pad(self) -> int:
        return -self.start % LONGEST_DILATION


@dataclass(frozen=True)
class OddSpacing:
    shift: int
    down: _Walk
    across: _Walk

    @classmethod
    def plan(cls, size: Pair, strides: Pair) -> "OddSpacing":
        """Each spacing is a multiple of its stride, and as small as it can be."""
        plans = [
            cls(shift, down, across)
            for shift in range((MAX_SIDE // max(size)).bit_length())
            if (down := _walk(size[0], strides[0], shift))
            if (across := _walk(size[1], strides[1], shift))
        ]
        if not plans:
            raise Unsupported(
                f"its input of {size[0]}×{size[1]} is too large for strides of {list(strides)}, "
                "which are not powers of two"
            )
        return min(plans, key=lambda each: (each.down.spacing * each.across.spacing, each.shift))

    @property
    def spacings(self) -> Pair:
        return self.down.spacing, self.across.spacing

    def stuff_zeros(self, translation: Translation, node: Node, view: View) -> View:
        """The result ends with the last pixel."""
        down, across = self.down, self.across
        kernel = down.kernel, across.kernel
        dilation = (LONGEST_DILATION,) * 2
        weights = np.zeros((view.channels, 1, *kernel))
        weights[..., -1, -1] = 1
        stuffed = translation.emit(
            node,
            Kind.DEPTHWISE,
            tuple(replace(part, upsample=part.upsample + self.shift) for part in view.parts),
            size=((view.size[0] - 1) * down.spacing + 1, (view.size[1] - 1) * across.spacing + 1),
            role="spread",
            window=Window(kernel, (down.stride, across.stride), dilation, (down.pad, across.pad)),
            weights=weights,
            bias=np.zeros(view.channels),
            selects=True,
            density=0,
        )
        for axis, spacing in enumerate(self.spacings):
            if spacing > 1:
                stuffed = _masked(translation, node, stuffed, axis, spacing)
        return View.of(stuffed)


def _walk(length: int, stride: int, shift: int) -> _Walk | None:
    if length == 1:
        return _Walk(stride, 1, 0)
    pixel = 1 << shift
    for spacing in stride, 2 * stride, 4 * stride:
        for step in -(-pixel // spacing), pixel // spacing:
            drift = (length - 1) * (spacing * step - pixel)
            if 0 < step <= LONGEST_STRIDE and abs(drift) < pixel:
                return _Walk(spacing, step, max(-drift, 0))
    return None


def _masked(translation: Translation, node: Node, part: Part, axis: int, spacing: int) -> Part:
    if part.size[axis] == 1:
        return part
    marks = (np.arange(part.size[axis]) % spacing == 0).astype(np.float64)
    drawn = draw_profile(translation, node, View.of(part), axis, marks)
    mask = translation.emit(node, Kind.SUM, (drawn,), grid=WHOLE_NUMBERS, role="mask")
    return translation.emit(
        node, Kind.PRODUCT, (part,), other=(mask,), selects=True, role="stuffed"
    )
