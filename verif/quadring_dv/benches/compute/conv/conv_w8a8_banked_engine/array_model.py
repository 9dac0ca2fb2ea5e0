"""The sums that words and tiles make, one beat at a time."""

import numpy as np

from quadring.spec.arithmetic import Integers
from quadring.spec.machine import LANES, TILE_COLUMNS, WORD_BYTES
from quadring.spec.uop import Opcode
from quadring_dv import Beat


def as_lanes(vector: int, words: int) -> Integers:
    stored = np.frombuffer(vector.to_bytes(words * WORD_BYTES, "little"), np.int8)
    return stored.reshape(words, LANES).astype(np.int64)


class ArrayModel:
    def __init__(self) -> None:
        self._sums: dict[int, Integers] = {}  # by the pixel's place in its block

    def start_tile(self, tile: int) -> None:
        self._tile, self._pixel = as_lanes(tile, LANES), -1
        self._image: list[list[Integers]] = []

    def add(self, beat: Beat) -> list[list[int]]:
        """Returns the sum that the beat finishes, if it does."""
        tag, line, tile = beat.tag, Beat(beat.tag.line), self._tile
        zero_point = tag.zero_point if tag.opcode == Opcode.CONV else tile[0]
        word = (as_lanes(beat.data, 1)[0] - zero_point) * (not tag.padding)
        if tag.opcode == Opcode.CONV:
            products = word @ tile
        elif tag.opcode == Opcode.DEPTHWISE:
            products = word * tile[1]
        else:
            upper = (as_lanes(beat.upper, 1)[0] - zero_point) if tag.has_upper else 0 * word
            products = self._window([upper, word] if line.paired else [word], line)
        if line.partial:
            return []
        self._pixel += 1
        total = self._sums[self._pixel] = products + (
            0 if tag.first_tile else self._sums[self._pixel]
        )
        return [total.tolist()] if tag.last_tile else []

    def _window(self, words: list[Integers], line: Beat) -> Integers:
        """The weighted sum of the words that end at these, which lie one above the other."""
        if line.start:
            self._image += [[] for _ in words]
        for row, word in zip(self._image[-len(words) :], words, strict=True):
            row.append(word)
        pitch, column = 3 if line.narrow else TILE_COLUMNS, len(self._image[-1]) - 1
        products = [
            self._image[-1 - above][column - left] * self._tile[1 + pitch * above + left]
            for above, left in np.ndindex(line.rows, line.columns)
        ]
        return np.sum(products, axis=0)
