"""Rewrites a convolution over an input with zeros between its pixels as a small one per phase.

A *phase* is the output pixels whose row and column leave the same remainders by the spacing. They
all meet real pixels at the same taps, so those taps alone are its kernel.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from quadring.quantize.graph import Window


def split_into_phases(weights: NDArray[np.int8], window: Window) -> tuple[NDArray[np.int8], Window]:
    """Weights `[phase, out, in, kh, kw]`, and their window over the input with repeated pixels."""
    spacing = window.spacing
    top, left = pads = [max(pad - spacing + 1, 0) for pad in window.pad]
    phases, taps = [], []
    for axis in 0, 1:
        offsets = np.arange(window.kernel[axis]) * window.dilation[axis] - window.pad[axis]
        phases.append(-offsets % spacing)
        taps.append(-(-(offsets + pads[axis]) // spacing))
    kernel = int(taps[0].max()) + 1, int(taps[1].max()) + 1
    split = np.zeros((spacing * spacing, *weights.shape[:2], *kernel), np.int8)
    for row, column in np.ndindex(window.kernel):
        phase = phases[0][row] * spacing + phases[1][column]
        split[phase, :, :, taps[0][row], taps[1][column]] = weights[:, :, row, column]
    return split, Window(kernel, dilation=(spacing, spacing), pad=(top, left))


def phase_by_phase(tiles: Sequence[bytes], groups: int) -> bytes:
    """From each phase's tiles, by output group, to each output group's tiles, by phase."""
    by_group = [np.frombuffer(each, np.int8).reshape(groups, -1) for each in tiles]
    return np.stack(by_group, axis=1).tobytes()
