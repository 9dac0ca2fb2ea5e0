"""The SRAM words that a UOP reads and writes on its own die, apart from constants."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from quadring.bundle.external import sram_words
from quadring.bundle.rings import Descriptor
from quadring.spec.kernels import slot_words
from quadring.spec.machine import ROW_BITS
from quadring.spec.uop import COMPUTE_OPCODES, Opcode


class Touch(NamedTuple):
    """`contents` names, with a number other than 0, what each word holds or should hold."""

    words: np.ndarray
    contents: np.ndarray
    is_scratch: bool = False  # its engine orders these accesses itself
    ring: int | None = None  # whose rows they are
    rows: range = range(0)
    groups: int = 0  # a row of `words` starts with the first word of each

    @classmethod
    def of(cls, ring: Descriptor, frame: int, rows: range) -> "Touch":
        words = ring.addresses(frame, rows).reshape(len(rows), -1)
        return cls(words, row_contents(ring.ring, frame, rows), False, ring.ring, rows, ring.groups)

    @classmethod
    def of_external(cls, uop: dict[str, Any], frame: int) -> "Touch":
        """The SRAM's side of a fetch or a spill of rows."""
        body, rows = uop["body"], range(uop["row"], uop["row"] + uop["rows"])
        words, ring = sram_words(body).reshape(len(rows), -1), body["ring"]
        return cls(words, row_contents(ring, frame, rows), False, ring, rows, body["planes"])


def row_contents(ring: int, frame: int, rows: range) -> np.ndarray:
    return ((1 + ring << 8 | frame) << ROW_BITS) + np.array(rows)[:, None]


def _window_rows(source: Descriptor, window: dict[str, int], rows: range) -> range:
    top = rows[0] * window["stride_h"] - window["pad_top"]
    bottom = rows[-1] * window["stride_h"] - window["pad_top"]
    bottom += (window["kernel_h"] - 1) * window["dilation_h"]
    first, last = (min(max(row, 0) >> source.upsample, source.height - 1) for row in (top, bottom))
    return range(first, last + 1)


def footprint(
    uop: dict[str, Any], descriptors: Sequence[Descriptor], frame: int, is_first: bool
) -> tuple[list[Touch], list[Touch]]:
    """Reads and writes, but not of a fetch or a spill. `is_first` starts its queue's frame."""
    opcode, body = uop["opcode"], uop["body"]
    band = range(uop["row"], uop["row"] + uop["rows"])

    def touch(index: int, rows: range = band) -> Touch:
        return Touch.of(descriptors[index], frame, rows)

    if opcode in COMPUTE_OPCODES:
        sources = range(body["source"], body["source"] + body["segments"])
        reads = [touch(i, _window_rows(descriptors[i], body["window"], band)) for i in sources]
        residual = [touch(body["residual"])] if body["add_residual"] else []
        return reads + residual, [touch(body["destination"])]
    if opcode == Opcode.ATTENTION and body["product"]:
        key = body["source"] + 1
        reads = [touch(body["source"]), touch(key, range(descriptors[key].height))]
        return reads, [touch(body["destination"])]
    if opcode == Opcode.ATTENTION:
        query, key, value, workspace = range(body["source"], body["source"] + 4)
        reads = [touch(query), *(touch(i, range(descriptors[i].height)) for i in (key, value))]
        return reads, [touch(workspace), touch(body["destination"])]
    if opcode in (Opcode.COLLECT, Opcode.MERGE):
        words = body["store"] + np.arange((body["keep"] + 1) * slot_words(body["classes"]))
        store = Touch(words, np.array(-1 - frame), is_scratch=True)
        if opcode == Opcode.MERGE:
            return [store], [touch(body["destination"])]
        reads = [touch(body["source"]), touch(body["source"] + 1)]
        return reads if is_first else [*reads, store], [store]
    if opcode in (Opcode.OUTPUT, Opcode.SEND):
        return [touch(body["descriptor"])], []
    return [], [touch(body["descriptor"])] if opcode == Opcode.INPUT else []
