"""A die's SRAM, seen through its descriptors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from quadring.spec.machine import LANES
from quadring.spec.memory import DESCRIPTOR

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

    @classmethod
    def decode(cls, word: int) -> "Descriptor":
        fields = DESCRIPTOR.unpack(word)
        return cls(**fields.pop("shape"), **fields)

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


class DieMemory:
    def __init__(self, sram: Words, descriptors: Sequence[int]) -> None:
        self.sram = sram
        self.descriptors = [Descriptor.decode(word) for word in descriptors]

    def words(self, address: int, count: int) -> bytes:
        return self.sram[address : address + count].tobytes()

    def read(self, index: int, frame: int, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Stored values as `[row, x, channel]`."""
        descriptor = self.descriptors[index]
        return descriptor.pixels_of(self.sram.take(descriptor.addresses(frame, rows), axis=0))

    def write(self, index: int, frame: int, rows: Sequence[int], pixels: np.ndarray) -> None:
        descriptor = self.descriptors[index]
        self.sram[descriptor.addresses(frame, rows)] = descriptor.words_of(pixels)
