"""The camera bridge's arithmetic, bit for bit. Images are `[height, width, 3]`."""

import numpy as np
from numpy.typing import NDArray

from quadring.run.camera import CameraSettings
from quadring.spec import camera as spec
from quadring.spec.camera import BLEND_BITS, CAMERA_LANES, PixelFormat

Levels = NDArray[np.int64]


def _rounded(values: Levels, bits: int) -> Levels:
    return (values + (1 << bits - 1)) >> bits


def unpack(lines: np.ndarray, format: PixelFormat) -> Levels:
    """A sensor's bytes as Y, U, V or as R, G, B."""
    first, second = lines[:, ::2].astype(np.int64), lines[:, 1::2].astype(np.int64)
    if format == PixelFormat.YUV422:
        return np.dstack([first, second[:, ::2].repeat(2, 1), second[:, 1::2].repeat(2, 1)])
    red, green, blue = first >> 3, (first & 7) << 3 | second >> 5, second & 31
    return np.dstack([red << 3 | red >> 2, green << 2 | green >> 4, blue << 3 | blue >> 2])


def _blend_rows(levels: Levels, count: int, step: int) -> Levels:
    centres = step // 2 + step * np.arange(count)
    positions = (centres >> spec.STEP_FRACTION_BITS - BLEND_BITS) - (1 << BLEND_BITS - 1)
    rows, weights = np.divmod(positions, 1 << BLEND_BITS)
    low, high = (levels.take(rows + offset, axis=0, mode="clip") for offset in (0, 1))
    return np.asarray((low << BLEND_BITS) + (high - low) * weights[:, None, None])


def scale(lines: np.ndarray, settings: CameraSettings) -> tuple[Levels, NDArray[np.bool_]]:
    """The canvas in the sensor's colour space, and which of its pixels are padding."""
    (left, top), (width, height) = settings.corner, settings.window
    if settings.swap_bytes:
        lines = lines.reshape(len(lines), -1, 2)[..., ::-1].reshape(lines.shape)
    tall = _blend_rows(unpack(lines, settings.format), height, settings.steps[1])
    picture = _blend_rows(tall.swapaxes(0, 1), width, settings.steps[0]).swapaxes(0, 1)
    levels = np.zeros((*settings.canvas[::-1], 3), np.int64)
    padding = np.ones(levels.shape[:2], bool)
    levels[top : top + height, left : left + width] = _rounded(picture, 2 * BLEND_BITS)
    padding[top : top + height, left : left + width] = False
    return levels, padding


def convert(levels: Levels, padding: np.ndarray, settings: CameraSettings) -> Levels:
    """Signed stored values, of which unused lanes are 0, or else RGB888."""
    if settings.format == PixelFormat.YUV422:
        from_u = (0, -spec.GREEN_FROM_U, spec.BLUE_FROM_U)
        from_v = (spec.RED_FROM_V, -spec.GREEN_FROM_V, 0)
        chroma = (levels[..., 1:] - 128) @ np.array([from_u, from_v])
        levels = np.clip(levels[..., :1] + _rounded(chroma, spec.CHROMA_BITS), 0, 255)
    rgb = np.where(padding[..., None], spec.PAD_LEVEL, levels)
    if not settings.lanes:
        return rgb
    colours = np.dstack([rgb, _rounded(rgb @ np.array(spec.LUMA_WEIGHTS), spec.LUMA_BITS)])
    stored = np.zeros((*rgb.shape[:2], CAMERA_LANES), np.int64)
    for n, lane in enumerate(settings.lanes):
        stored[..., n] = colours[..., lane.colour] * lane.gain + lane.offset
    return np.clip(stored >> spec.GAIN_FRACTION_BITS, -128, 127)


def bridge_output(lines: np.ndarray, settings: CameraSettings) -> Levels:
    return convert(*scale(lines, settings), settings)
