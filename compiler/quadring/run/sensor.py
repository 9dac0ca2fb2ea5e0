"""A stand-in for an image sensor: its frames, and their waveform on the DVP pins."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quadring.quantize.fitting import Pair, crop_box, window
from quadring.quantize.images import UnreadableInput, open_image
from quadring.quantize.inputs import Input, is_array_file
from quadring.run.camera import CameraSettings, Lane
from quadring.spec.camera import MAX_SENSOR, PixelFormat

HREF, VSYNC = 1 << 8, 1 << 9
LEAD_IN = 64  # periods of PCLK before VSYNC, during it, and after the last line


class SensorFrame(NamedTuple):
    """Each line's bytes, and the settings that turn them into a model's input."""

    lines: NDArray[np.uint8]
    settings: CameraSettings


def sensor_lines(image: Image.Image, format: PixelFormat) -> NDArray[np.uint8]:
    """Two bytes a pixel. An odd width is made even by repeating the last column."""
    levels = np.asarray(image.convert("YCbCr" if format == PixelFormat.YUV422 else "RGB"), np.int32)
    levels = np.pad(levels, ((0, 0), (0, image.width % 2), (0, 0)), mode="edge")
    if format == PixelFormat.YUV422:
        chroma = (levels[:, ::2, 1:] + levels[:, 1::2, 1:] + 1) // 2
        pixels = levels[..., 0], chroma.reshape(image.height, -1)
    else:
        words = (levels * (31, 63, 31) + 127) // 255 @ np.array([1 << 11, 1 << 5, 1])
        pixels = words >> 8, words & 0xFF
    return np.stack(pixels, axis=2).reshape(image.height, -1).astype(np.uint8)


def read_frame(
    source: Input,
    canvas: Pair,
    format: PixelFormat,
    lanes: tuple[Lane, ...],
    fit: str = "letterbox",
) -> SensorFrame:
    """The image as a sensor of its own size sees it, or as the largest sensor does.

    The bridge cannot crop, so for a crop the sensor sends only its middle, as real ones can.
    """
    if isinstance(source, np.ndarray | Mapping):
        raise _not_a_picture("An array")
    picture = source if isinstance(source, Image.Image) else Path(source)
    if isinstance(picture, Path) and is_array_file(picture):
        raise _not_a_picture(str(picture))
    image = open_image(picture)
    if fit == "crop":
        left, top, right, bottom = map(round, crop_box(image.size, canvas))
        left, top = min(left, image.width - 1), min(top, image.height - 1)
        image = image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
    if image.width > MAX_SENSOR[0] or image.height > MAX_SENSOR[1]:
        image = image.resize(window(image.size, MAX_SENSOR)[1], Image.Resampling.BILINEAR)
    place = CameraSettings.letterboxing if fit == "letterbox" else CameraSettings.stretching
    settings = place(image.size, canvas, format, lanes)
    return SensorFrame(sensor_lines(image, format), settings)


def _not_a_picture(origin: str) -> UnreadableInput:
    return UnreadableInput(
        f"{origin}: a camera takes images, not a model's input. Give an image, or drop --camera."
    )


def blanking(settings: CameraSettings) -> Pair:
    """Periods of PCLK after each line and after VSYNC, if the bridge gives a pixel in each."""
    (width, height), canvas_width = settings.sensor, settings.canvas[0]
    rows_per_line = -(-settings.window[1] // height)
    after_line = max(width // 8 + 16, rows_per_line * canvas_width - 2 * width)
    return after_line, settings.corner[1] * canvas_width + after_line


def waveform(frame: SensorFrame) -> NDArray[np.uint32]:
    """Rows of ({VSYNC, HREF, D[7:0]}, periods of PCLK for which they hold)."""
    after_line, after_vsync = blanking(frame.settings)
    height, line_bytes = frame.lines.shape
    lines = np.ones((height, line_bytes + 1, 2), "<u4")
    lines[:, :-1, 0] = frame.lines.astype(np.uint32) | HREF
    lines[:, -1] = 0, after_line
    before = np.array([(0, LEAD_IN), (VSYNC, LEAD_IN), (0, after_vsync)], "<u4")
    return np.concatenate([before, lines.reshape(-1, 2), np.array([(0, LEAD_IN)], "<u4")])
