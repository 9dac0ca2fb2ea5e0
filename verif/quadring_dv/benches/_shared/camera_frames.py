"""Random settings and frames for the camera's benches."""

from random import Random

import numpy as np

from quadring.quantize.fitting import Pair
from quadring.run.camera import CameraSettings, Lane
from quadring.run.sensor import SensorFrame
from quadring.spec.camera import CAMERA_LANES, Colour, PixelFormat


def random_lanes(rng: Random) -> tuple[Lane, ...]:
    """Gains of either sign, around one; some values saturate at each end."""
    gains = [rng.randint(-2 << 16, 2 << 16) for _ in range(CAMERA_LANES)]
    return tuple(
        Lane(rng.choice(list(Colour)), gain, rng.randint(-40 << 16, 40 << 16) - 128 * gain)
        for gain in gains
    )


def random_frame(
    rng: Random,
    picture: Pair | None = None,
    canvas: Pair | None = None,
    lanes: tuple[Lane, ...] | None = None,
) -> SensorFrame:
    settings = CameraSettings.letterboxing(
        picture or (rng.randint(1, 24), rng.randint(1, 20)),
        canvas or (rng.randint(1, 14), rng.randint(1, 14)),
        rng.choice(list(PixelFormat)),
        rng.choice([(), random_lanes(rng)]) if lanes is None else lanes,
    )
    width, height = settings.sensor
    data = np.frombuffer(rng.randbytes(2 * width * height), np.uint8)
    return SensorFrame(data.reshape(height, -1), settings)


def pixel_words(image: np.ndarray) -> list[int]:
    """Each pixel's three bytes as one number, in raster order."""
    return [int(word) for word in ((image & 0xFF) @ np.array([1, 1 << 8, 1 << 16])).flat]
