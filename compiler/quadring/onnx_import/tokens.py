"""Values whose rows are *tokens*: each row is some channels of one pixel."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from quadring.onnx_import.graph import Parts
from quadring.onnx_import.views import View


@dataclass(frozen=True, eq=False)
class Tokens:
    """Where the rows of a `[..., token, feature]` value lie in the block that `parts` make."""

    parts: Parts
    channels: np.ndarray  # [..., token, feature]
    pixels: np.ndarray  # [..., token]

    @classmethod
    def of(cls, parts: Parts, places: np.ndarray) -> Tokens | None:
        """None unless each row of these places lies in one pixel."""
        channels, pixels = np.divmod(places, math.prod(parts[0].size))
        return cls(parts, channels, pixels[..., 0]) if np.all(pixels == pixels[..., :1]) else None

    @property
    def size(self) -> tuple[int, int]:
        return self.parts[0].size

    @property
    def is_uniform(self) -> bool:
        """Tokens differ only in their pixels."""
        return bool(np.all(self.channels == self.channels[..., :1, :]))

    def view(self) -> View:
        places = self.channels * math.prod(self.size) + self.pixels[..., None]
        return View.of(*self.parts).rearranged(places)

    def batched(self, batch: tuple[int, ...]) -> Tokens:
        """Broadcast to these leading axes, which then become one."""
        rows = self.channels.shape[-2:]
        channels = np.broadcast_to(self.channels, (*batch, *rows)).reshape(-1, *rows)
        pixels = np.broadcast_to(self.pixels, (*batch, rows[0])).reshape(-1, rows[0])
        return replace(self, channels=channels, pixels=pixels)


def squarish(pixels: int) -> tuple[int, int]:
    """The size of a map with room for so many."""
    width = math.isqrt(pixels - 1) + 1
    return -(-pixels // width), width


def filled_in(rows: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """Each pixel that is no token repeats the token before it, and so widens no range."""
    numbers = np.where(is_used, np.arange(len(is_used)), is_used.argmax())
    return np.asarray(rows[np.maximum.accumulate(numbers)])


def number_distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers the kinds of row as they appear. Returns each row's kind, and each kind's first."""
    numbers: dict[bytes, int] = {}
    kinds = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])
    return kinds, np.unique(kinds, return_index=True)[1]
