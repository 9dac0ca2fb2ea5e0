"""A band of attention, as far as the kernel's own ports have shown it."""

import numpy as np

from quadring.bundle.rings import Descriptor
from quadring.kernels.attention.integer import by_head
from quadring.spec.machine import BLOCK_PIXELS, groups_of
from quadring_dv.benches._shared.seen_operands import SeenOperands
from quadring_dv.benches._shared.uop_writes import OpenUop


class SeenBand(OpenUop):
    """Has the attributes of an `AttentionBand`, each once the kernel has found or read it."""

    def __init__(self, operands: SeenOperands, word: int, frame: int) -> None:
        super().__init__(word, frame)
        self._operands, self.word = operands, word
        self.tokens: int = self.body["tokens"]
        self.token_groups = groups_of(self.tokens)

    query = property(lambda self: self._ring(self.body["source"]))
    key = property(lambda self: self._ring(self.body["source"] + 1))
    value = property(lambda self: self._ring(self.body["source"] + 2))
    workspace = property(lambda self: self._ring(self.body["source"] + 3))
    output = property(lambda self: self._ring(self.body["destination"]))
    keys = property(lambda self: self._by_head(self.body["source"] + 1))
    values = property(lambda self: self._by_head(self.body["source"] + 2))
    width = property(lambda self: self.query.width)
    pixels = property(lambda self: len(self.rows) * self.width)
    blocks = property(lambda self: -(-self.pixels // BLOCK_PIXELS))

    def _ring(self, index: int) -> Descriptor:
        return self._operands.in_frame(self.frame).descriptors[index]

    def _by_head(self, index: int) -> np.ndarray:
        rows = range(self._ring(index).height)
        stored = self._operands.in_frame(self.frame).read(index, self.frame, rows)
        return by_head(stored, self.body["heads"], self.tokens)
