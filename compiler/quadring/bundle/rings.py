"""Descriptors, decoded: where a ring's rows lie, and how their words hold pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from quadring.spec.machine import LANES
from quadring.spec.memory import DESCRIPTOR_ENTRY

Words = NDArray[np.int8]


@dataclass(frozen=True)
class Descriptor:
    valid: int
    base: int
    ring_rows: int
    frame_step: int
    height: int
    row_words: int
    groups: int
    wide: int
    upsample: int
    zero_point: int
    owner: int
    ring: int = 0

    @staticmethod
    @lru_cache(maxsize=4096)
    def decode(word: int) -> "Descriptor":
        entry = DESCRIPTOR_ENTRY.unpack(word)
        fields = entry.pop("descriptor")
        return Descriptor(**fields.pop("shape"), **fields, **entry)

    @property
    def width(self) -> int:
        return self.row_words >> self.wide

    @property
    def plane_words(self) -> int:
        return self.ring_rows * self.row_words

    def slots(self, frame: int, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        return (frame * self.frame_step + np.asarray(rows)) % self.ring_rows

    @cached_property
    def _first_slot(self) -> np.ndarray:
        return self.base + np.add.outer(
            np.arange(self.row_words), np.arange(self.groups) * self.plane_words
        )

    def addresses(self, frame: int, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Word addresses as `[row, word of the row, group]`."""
        return self.slots(frame, rows)[:, None, None] * self.row_words + self._first_slot

    def words_of(self, pixels: np.ndarray) -> Words:
        """From values `[row, x, channel]` to words in the order of `addresses`."""
        stored = pixels.astype(f"<i{1 << self.wide}", order="C").view(np.int8)
        words = stored.reshape(len(pixels), self.width, self.groups, 1 << self.wide, LANES)
        return words.swapaxes(2, 3).reshape(len(pixels), self.row_words, self.groups, LANES)

    def pixels_of(self, words: Words) -> np.ndarray:
        """The reverse of `words_of`."""
        halves = words.reshape(len(words), self.width, 1 << self.wide, self.groups, LANES)
        stored = np.ascontiguousarray(halves.swapaxes(2, 3)).reshape(len(words), self.width, -1)
        return stored.view(f"<i{1 << self.wide}")
