"""A bundle in memory."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quadring.spec.arithmetic import Integers
from quadring.spec.machine import LANES, PIXEL_LANES, WORD_BYTES, Machine, groups_of
from quadring.spec.registers import LOAD_ENTRY_BITS, LoadTarget
from quadring.spec.uop import Queue


@dataclass(frozen=True)
class DieImage:
    """The bytes that the host loads into each of a die's memories, from entry 0."""

    memories: dict[LoadTarget, bytes]
    queues: dict[Queue, range]

    def entries(self, target: LoadTarget) -> list[int]:
        data, size = self.memories[target], LOAD_ENTRY_BITS[target] // 8
        return [int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size)]


def memory_bytes(target: LoadTarget, entries: list[int]) -> bytes:
    return b"".join(entry.to_bytes(LOAD_ENTRY_BITS[target] // 8, "little") for entry in entries)


@dataclass(frozen=True)
class StreamTensor:
    """A tensor on a stream port: HWC, little-endian, with the channels padded to whole groups.

    A `packed` input's channels are padded to four instead, so that a beat holds four pixels.
    """

    name: str
    height: int
    width: int
    channels: int
    bits: int
    packed: bool = False

    @property
    def _padded_shape(self) -> tuple[int, int, int]:
        lanes = PIXEL_LANES if self.packed else groups_of(self.channels) * LANES
        return self.height, self.width, lanes

    @property
    def words(self) -> int:
        return int(np.prod(self._padded_shape)) * self.bits // 8 // WORD_BYTES

    def to_stream(self, values: np.ndarray) -> bytes:
        padded = np.zeros(self._padded_shape, f"<i{self.bits // 8}")
        padded[..., : self.channels] = values
        return padded.tobytes()

    def from_stream(self, data: bytes, padded: bool = False) -> Integers:
        values = np.frombuffer(data, f"<i{self.bits // 8}").reshape(self._padded_shape)
        return (values if padded else values[..., : self.channels]).astype(np.int64)


@dataclass(frozen=True)
class Bundle:
    """`report` is the part of the manifest that explains; running needs only the rest."""

    machine: Machine
    dies: tuple[DieImage, ...]
    input: StreamTensor
    outputs: tuple[StreamTensor, ...]
    result_bands: tuple[tuple[int, int], ...]  # the result stream: an output, and its next rows
    host_files: dict[str, bytes]
    report: dict[str, Any]
    camera_queue: range | None = None  # die 0's input queue while the camera is the source
    timeline: str = ""  # the predicted one, for Perfetto
    external_image: bytes = b""  # the constants in external memory, from its word 0
    external_words: int = 0  # that image, and the area for spills after it

    @property
    def result_words(self) -> int:
        return sum(output.words for output in self.outputs)

    def with_camera(self) -> "Bundle":
        """With the queues that the dies run while the camera is the source. It never packs."""
        assert self.camera_queue
        first, *others = self.dies
        first = replace(first, queues=first.queues | {Queue.INPUT: self.camera_queue})
        return replace(self, dies=(first, *others), input=replace(self.input, packed=False))

    def split_results(self, data: bytes, padded: bool = False) -> list[Integers]:
        """One frame of the result stream, as `[height, width, channels]` arrays."""
        pieces, start = [bytearray() for _ in self.outputs], 0
        for index, rows in self.result_bands:
            output = self.outputs[index]
            stop = start + rows * output.words // output.height * WORD_BYTES
            pieces[index] += data[start:stop]
            start = stop
        return [o.from_stream(bytes(p), padded) for o, p in zip(self.outputs, pieces, strict=True)]
