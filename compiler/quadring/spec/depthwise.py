"""How `DEPTHWISE_WINDOW` cuts a kernel into tiles, and a band into blocks."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from quadring.spec.machine import ACCUMULATORS, LANES, LINE_WORDS, TILE_COLUMNS, TILE_ROWS
from quadring.spec.uop import TILE_WORDS, Opcode

MOST_STRIDE = 2


@dataclass(frozen=True)
class WindowTiling:
    """For a kernel without dilation, and an output that is `width` pixels wide."""

    kernel: tuple[int, int]
    stride: tuple[int, int]
    width: int

    @classmethod
    def of(cls, window: dict[str, Any], width: int) -> "WindowTiling":
        """From a UOP's `window` field."""
        kernel = window["kernel_h"], window["kernel_w"]
        return cls(kernel, (window["stride_h"], window["stride_w"]), width)

    @property
    def nine_taps(self) -> bool:
        """Whether one short tile holds the kernel, and the whole band is one block."""
        return self.kernel == (3, 3) and (self.width - 1) * self.stride[1] + 3 <= LINE_WORDS

    @property
    def paired(self) -> bool:
        """Whether the kernel's middle row is read together with its last."""
        return self.nine_taps and self.stride[0] == 2

    @property
    def tile_words(self) -> int:
        return TILE_WORDS[Opcode.DEPTHWISE_WINDOW] if self.nine_taps else LANES

    def runs(self, axis: int) -> list[range]:
        """The kernel's rows or columns that share a tile. At stride 2, the even ones come first."""
        if self.nine_taps:
            return [range(3)]
        most, stride = (TILE_ROWS, TILE_COLUMNS)[axis], self.stride[axis]
        phases = (range(first, self.kernel[axis], stride) for first in range(stride))
        return [taps[at : at + most] for taps in phases for at in range(0, len(taps), most)]

    def walked_runs(self, axis: int) -> list[range]:
        """The taps of those runs that take a cycle of their own."""
        return [range(0, 3, 2)] if self.paired and axis == 0 else self.runs(axis)

    @property
    def tiles(self) -> int:
        return len(self.runs(0)) * len(self.runs(1))

    def places(self) -> list[tuple[int, int]]:
        """The tile and the word that hold each tap of the kernel, in raster order."""
        pitch = 3 if self.nine_taps else TILE_COLUMNS
        places = {
            (row, column): (tile, 1 + pitch * above + left)
            for tile, (rows, columns) in enumerate(product(self.runs(0), self.runs(1)))
            for above, row in enumerate(reversed(rows))
            for left, column in enumerate(reversed(columns))
        }
        return [places[tap] for tap in sorted(places)]

    def block(self, rows: int) -> tuple[int, int]:
        """The most rows and columns of a band that pass under a tile at once."""
        if self.nine_taps:
            return rows, self.width
        return max(ACCUMULATORS >> (self.width - 1).bit_length(), 1), ACCUMULATORS


def tile_words(opcode: Opcode, window: dict[str, Any], width: int) -> int:
    """Words in a tile, for any of the array's opcodes."""
    if opcode == Opcode.DEPTHWISE_WINDOW:
        return WindowTiling.of(window, width).tile_words
    return TILE_WORDS[opcode]
