"""Sliding windows over `[height, width, channels]` arrays, of integers or of reals."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from quadring.quantize.graph import BROADCAST, Window

Size = tuple[int, int]


def taps(image: np.ndarray, window: Window, size: Size, padding: float = 0) -> Iterator[np.ndarray]:
    """For each kernel position, row by row, the input pixel under every output pixel."""
    if (spacing := window.spacing) > 1:
        spaced = np.zeros(
            (len(image) * spacing, image.shape[1] * spacing, image.shape[2]), image.dtype
        )
        spaced[::spacing, ::spacing], image = image, spaced
    spans = [(count - 1) * stride + 1 for count, stride in zip(size, window.stride, strict=True)]
    pads = []
    for axis in (0, 1):
        reach = spans[axis] + (window.kernel[axis] - 1) * window.dilation[axis]
        pads.append((window.pad[axis], max(0, reach - window.pad[axis] - image.shape[axis])))
    if np.any(pads):
        image = np.pad(image, (*pads, (0, 0)), constant_values=padding)
    for row, column in np.ndindex(window.kernel):
        top, left = row * window.dilation[0], column * window.dilation[1]
        yield image[
            top : top + spans[0] : window.stride[0], left : left + spans[1] : window.stride[1]
        ]


def scatter(by_tap: Iterator[np.ndarray], window: Window, input_size: Size) -> np.ndarray:
    """The transpose of `taps`: adds each value to the input pixel that it stands over."""
    if (spacing := window.spacing) > 1:
        spaced_size = input_size[0] * spacing, input_size[1] * spacing
        return scatter(by_tap, replace(window, spacing=1), spaced_size)[::spacing, ::spacing]
    first = next(by_tap)
    if window == Window() and first.shape[:2] == input_size:
        return first
    size = first.shape[0], first.shape[1]
    padded = [
        max(
            window.pad[axis] + input_size[axis],
            (size[axis] - 1) * window.stride[axis]
            + (window.kernel[axis] - 1) * window.dilation[axis]
            + 1,
        )
        for axis in (0, 1)
    ]
    total = np.zeros((*padded, first.shape[2]), first.dtype)
    places = taps(total, replace(window, pad=(0, 0)), size)  # views, since nothing is padded
    for place, values in zip(places, chain([first], by_tap), strict=True):
        place += values
    top, left = window.pad
    return total[top : top + input_size[0], left : left + input_size[1]]


def convolve(image: np.ndarray, weights: np.ndarray, window: Window, size: Size) -> np.ndarray:
    """Sums in the image's own type. `weights` is `[out, in, kh, kw]`."""
    outputs, inputs = weights.shape[:2]
    matrices = np.ascontiguousarray(weights.reshape(outputs, inputs, -1).T, image.dtype)
    pairs = zip(taps(image, window, size), matrices, strict=True)
    products = (tap.reshape(-1, inputs) @ matrix for tap, matrix in pairs)
    total: np.ndarray = next(products)
    for product in products:
        total += product
    return total.reshape(*size, outputs)


def convolve_depthwise(
    image: np.ndarray, weights: np.ndarray, window: Window, size: Size
) -> np.ndarray:
    """Sums in the image's own type. `weights` is `[channels, 1, kh, kw]`."""
    vectors = np.ascontiguousarray(weights.reshape(len(weights), -1).T, image.dtype)
    total = np.zeros((*size, image.shape[2]), image.dtype)
    for tap, vector in zip(taps(image, window, size), vectors, strict=True):
        total += tap * vector
    return total


def window_sum(image: np.ndarray, window: Window, size: Size) -> np.ndarray:
    if size == (1, 1) and window.kernel == image.shape[:2] and window == Window(window.kernel):
        # Adding up a whole map in float32 would lose digits that a normalisation needs.
        return image.sum(axis=(0, 1), keepdims=True, dtype=np.float64).astype(image.dtype)
    total = np.zeros((*size, image.shape[2]), image.dtype)
    for tap in taps(image, window, size):
        total += tap
    return total


def window_max(image: np.ndarray, window: Window, size: Size, lowest: float) -> np.ndarray:
    """`lowest` stands in the padding, and must lie below every value."""
    best = np.full((*size, image.shape[2]), lowest, image.dtype)
    for tap in taps(image, window, size, lowest):
        np.maximum(best, tap, out=best)
    return best


def taps_inside(image: np.ndarray, window: Window, size: Size) -> np.ndarray:
    """How many of each window's taps are not padding, as `[height, width, 1]`."""
    return window_sum(np.ones((*image.shape[:2], 1), image.dtype), window, size)


def repeat_pixels(image: np.ndarray, upsample: int) -> np.ndarray:
    """Repeats each pixel `2**upsample` times both ways. `BROADCAST` is left to numpy."""
    if upsample in (0, BROADCAST):
        return image
    return image.repeat(1 << upsample, 0).repeat(1 << upsample, 1)
