"""Generated pictures of shapes, with their boxes: all that the demo's detector has ever seen."""

import colorsys
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from quadring.quantize.fitting import Pair

MOST_SHAPES = 7

_EXTENT = np.array([4 / 3, 1])  # scenes are laid out in units of their height
_RADII = 0.08, 0.22


class Split(IntEnum):
    """Each draws from a random stream of its own, so no picture is in two."""

    TRAINING = 0
    CALIBRATION = 1
    HELD_OUT = 2


class Scene(NamedTuple):
    """Each row of `objects` is left, top, right, bottom and class, in fractions of the picture."""

    picture: Image.Image
    objects: np.ndarray


def _around(radii: list[float]) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    return np.column_stack([np.sin(angles), -np.cos(angles)]) * np.array(radii)[:, None]


def _cross() -> np.ndarray:
    arm = np.array([-0.3 - 0.3j, -0.3 - 1j, 0.3 - 1j])
    corners = np.concatenate([arm * 1j**turn for turn in range(4)])
    return np.column_stack([corners.real, corners.imag])


def _moon() -> np.ndarray:
    rim, bite = np.linspace(1, 2 * np.pi - 1, 32), np.linspace(-1.58, -2 * np.pi + 1.58, 32)
    corners = np.concatenate([np.exp(1j * rim), 0.55 + 0.84 * np.exp(1j * bite)])
    return np.column_stack([corners.real, corners.imag])


_OUTLINES = {
    "circle": _around([0.85] * 64),
    "square": _around([1.0] * 4),
    "triangle": _around([1.1] * 3),
    "star": _around([1.1, 0.48] * 5),
    "cross": _cross(),
    "moon": _moon(),
}
CLASSES = tuple(_OUTLINES)


def _colour(hue: float, saturation: float, value: float) -> tuple[int, ...]:
    return tuple(round(255 * level) for level in colorsys.hsv_to_rgb(hue % 1, saturation, value))


def _backdrop(rng: np.random.Generator, size: Pair, dark: bool) -> Image.Image:
    """A wash of related colours, with faint lines and dots that are not to be found."""
    hue = rng.random()
    saturation, value = ((0.4, 0.9), (0.1, 0.4)) if dark else ((0.02, 0.25), (0.85, 1.0))
    wash = [
        _colour(hue + rng.normal(0, 0.08), rng.uniform(*saturation), rng.uniform(*value))
        for _ in range(6)
    ]
    corners = Image.fromarray(np.array(wash, np.uint8).reshape(2, 3, 3))
    picture = corners.resize(size, Image.Resampling.BICUBIC)
    pen, unit = ImageDraw.Draw(picture, "RGBA"), size[1]
    for _ in range(rng.integers(0, 6)):
        ends = rng.uniform(-0.3, 1.3, (2, 2)) * size
        pen.line(ends.ravel().tolist(), (140, 140, 160, 70), max(1, unit // 160))
    for _ in range(rng.integers(0, 30)):
        centre, radius = rng.random(2) * size, rng.uniform(0.003, 0.012) * unit
        pen.circle(centre.tolist(), radius, (*_colour(rng.random(), 0.3, 0.8), 120))
    return picture


def _places(rng: np.random.Generator) -> list[tuple[np.ndarray, float]]:
    """Centres and radii. Neighbours may overlap a little."""
    wanted = rng.integers(2, MOST_SHAPES + 1)
    places: list[tuple[np.ndarray, float]] = []
    for _ in range(5 * MOST_SHAPES):
        radius = float(np.exp(rng.uniform(*np.log(_RADII))))
        centre = rng.uniform(1.1 * radius, _EXTENT - 1.1 * radius)
        if all(np.hypot(*(centre - other)) > 0.9 * (radius + reach) for other, reach in places):
            places.append((centre, radius))
        if len(places) == wanted:
            break
    return places


def scene(split: Split, index: int, height: int = 480, oversampling: int = 2) -> Scene:
    """A 4:3 picture. The same split and index give the same scene at any size."""
    rng = np.random.default_rng([split, index])
    unit, dark = height * oversampling, rng.random() < 0.5
    picture = _backdrop(rng, (height * 4 // 3 * oversampling, unit), dark)
    pen, objects = ImageDraw.Draw(picture, "RGBA"), []
    for centre, radius in _places(rng):
        label, turn = rng.integers(len(CLASSES)), rng.uniform(0, 2 * np.pi)
        rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        corners = centre + radius * _OUTLINES[CLASSES[label]] @ rotation
        saturation, value = ((0.3, 0.8), (0.85, 1.0)) if dark else ((0.6, 0.95), (0.6, 0.95))
        fill = _colour(rng.random(), rng.uniform(*saturation), rng.uniform(*value))
        shadow = corners + rng.uniform(-0.012, 0.012, 2)
        pen.polygon((shadow * unit).ravel().tolist(), (0, 0, 0, 50))
        pen.polygon((corners * unit).ravel().tolist(), fill)
        objects.append([*corners.min(axis=0) / _EXTENT, *corners.max(axis=0) / _EXTENT, label])
    return Scene(picture.reduce(oversampling), np.array(objects))
