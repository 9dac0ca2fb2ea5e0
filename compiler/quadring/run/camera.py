"""Works out the camera bridge's settings for a model and a sensor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from quadring.errors import QuadringError
from quadring.quantize import fitting
from quadring.quantize.fitting import Pair
from quadring.quantize.images import channel_axis
from quadring.spec.camera import (
    CAMERA_LANES,
    CAMERA_SETTINGS,
    GAIN_FRACTION_BITS,
    LANE,
    STEP_FRACTION_BITS,
    Colour,
    PixelFormat,
)

if TYPE_CHECKING:
    from quadring.quantize import HostInterface

_WITHOUT_CAMERA = "Run it without --camera."


class Lane(NamedTuple):
    """`stored = (level * gain + offset) >> 16`, saturated."""

    colour: Colour
    gain: int
    offset: int


@dataclass(frozen=True)
class CameraSettings:
    """Pairs are across, then down. Without `lanes`, the output is RGB888."""

    format: PixelFormat
    sensor: Pair
    canvas: Pair
    corner: Pair
    window: Pair
    steps: Pair
    lanes: tuple[Lane, ...] = ()
    swap_bytes: bool = False
    vsync_low: bool = False
    href_low: bool = False

    @classmethod
    def letterboxing(
        cls, picture: Pair, canvas: Pair, format: PixelFormat, lanes: tuple[Lane, ...] = ()
    ) -> CameraSettings:
        """Places the picture as the host's own letterbox does."""
        return cls._placing(picture, canvas, *fitting.window(picture, canvas), format, lanes)

    @classmethod
    def stretching(
        cls, picture: Pair, canvas: Pair, format: PixelFormat, lanes: tuple[Lane, ...] = ()
    ) -> CameraSettings:
        """Fills the canvas with the picture."""
        return cls._placing(picture, canvas, (0, 0), canvas, format, lanes)

    @classmethod
    def _placing(
        cls,
        picture: Pair,
        canvas: Pair,
        corner: Pair,
        window: Pair,
        format: PixelFormat,
        lanes: tuple[Lane, ...],
    ) -> CameraSettings:
        across, down = (round((picture[n] << STEP_FRACTION_BITS) / window[n]) for n in (0, 1))
        sensor = picture[0] + picture[0] % 2, picture[1]  # lines hold whole pairs
        return cls(format, sensor, canvas, corner, window, (across, down), lanes)

    @property
    def packed(self) -> int:
        fields: dict[str, Any] = {
            "control": {"enable": 1, "format": self.format, "a8": bool(self.lanes)},
            "step_x": self.steps[0],
            "step_y": self.steps[1],
        }
        for name in ("swap_bytes", "vsync_low", "href_low"):
            fields["control"][name] = getattr(self, name)
        for name in ("sensor", "canvas", "corner", "window"):
            fields[name] = dict(zip("xy", getattr(self, name), strict=True))
        for n, lane in enumerate(self.lanes):
            fields[f"lane{n}"] = {"gain": lane.gain, "colour": lane.colour}
            fields[f"offset{n}"] = lane.offset
        return CAMERA_SETTINGS.pack(**fields)

    @property
    def registers(self) -> dict[str, int]:
        packed = self.packed
        return {
            f"CAMERA_{field.name.upper()}": (packed >> position) % (1 << field.width)
            for position, field in CAMERA_SETTINGS.placed()
        }


def camera_lanes(interface: HostInterface) -> tuple[Lane, ...]:
    """What turns pixels into the model's stored input, if one gain and offset a lane can.

    Host operators may stand before the dies, so the mapping is measured and then checked.
    """
    shape, preprocessing = interface.input.shape, interface.input.preprocessing
    axis = channel_axis(shape)
    if axis is None or interface.input.members:
        raise QuadringError(
            f"The model's input {list(shape)} is not a grey or colour image. {_WITHOUT_CAMERA}"
        )
    count = shape[axis]
    colours = [Colour.GREY] if count == 1 else [Colour.RED, Colour.GREEN, Colour.BLUE]
    if preprocessing.bgr:
        colours.reverse()
    if count == 1 and max(len(set(preprocessing.mean)), len(set(preprocessing.std))) > 1:
        raise QuadringError("The model takes grey images. Give --mean and --std one value each.")
    size = shape[2:] if axis == 1 else shape[1:3]

    def steps_of(levels: np.ndarray) -> np.ndarray:
        real = (levels - preprocessing.mean[:count]) / preprocessing.std[:count]
        real = np.moveaxis(np.broadcast_to(real, (1, *size, count)), 3, axis).astype(np.float32)
        coding = interface.input_coding
        return np.asarray(
            interface.input.entering_dies(real) / np.array(coding.scale) + coding.zero_point
        )

    black = steps_of(np.zeros(count))[0, 0]
    slopes = np.array([steps_of(255 * primary)[0, 0] - black for primary in np.eye(count)]) / 255
    sources = np.abs(slopes).argmax(axis=0)
    gains = slopes[sources, np.arange(len(sources))]
    noise = np.random.default_rng(0).integers(0, 256, (*size, count))
    found, expected = steps_of(noise), noise[..., sources] * gains + black
    affine = found.shape == expected.shape and np.allclose(found, expected, atol=0.05)
    if len(gains) > CAMERA_LANES or not affine:
        raise QuadringError(
            "The model has host operators before the dies that do more than scale and reorder "
            f"colours, which is all that the camera bridge can. {_WITHOUT_CAMERA}"
        )
    one = 1 << GAIN_FRACTION_BITS
    lanes = tuple(
        Lane(colours[source], round(gain * one), round((offset + 0.5) * one))
        for source, gain, offset in zip(sources, gains, black, strict=True)
    )
    if any(abs(lane.gain) > LANE["gain"].limits[1] or abs(lane.offset) >> 31 for lane in lanes):
        raise QuadringError(
            "The model's input range is far narrower than a pixel's, or far from it. "
            "Compile it again with the right --mean and --std."
        )
    return lanes
