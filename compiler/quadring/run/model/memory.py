"""A die's SRAM, seen through its descriptors."""

from collections.abc import Sequence

import numpy as np

from quadring.bundle.rings import Descriptor, Words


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
