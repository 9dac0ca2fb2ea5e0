"""A network in the hardware's terms: words, groups and tiles instead of channels."""

from dataclasses import dataclass

from quadring.quantize.graph import Layer, Tensor, Window
from quadring.spec.machine import WORD_BYTES, groups_of
from quadring.spec.uop import Opcode


@dataclass(frozen=True, eq=False)
class Stored:
    """A tensor as it lies in SRAM. A `folded` one has each 2x2 square of pixels in one word."""

    tensor: Tensor
    folded: bool = False

    @property
    def name(self) -> str:
        return self.tensor.name

    @property
    def height(self) -> int:
        return self.tensor.height >> self.folded

    @property
    def width(self) -> int:
        return self.tensor.width >> self.folded

    @property
    def wide(self) -> bool:
        return self.tensor.bits == 16

    @property
    def groups(self) -> int:
        return groups_of(self.tensor.channels)

    @property
    def row_words(self) -> int:
        """Words in one row of one group."""
        return self.width << self.wide

    def words(self, rows: int) -> int:
        return rows * self.groups * self.row_words


@dataclass(frozen=True)
class View:
    """Consecutive groups of a stored tensor: what one descriptor describes."""

    stored: Stored
    first_group: int
    groups: int
    upsample: int = 0

    @classmethod
    def whole(cls, stored: Stored) -> "View":
        return cls(stored, 0, stored.groups)


@dataclass(frozen=True, eq=False)
class Operation:
    """One layer, ready to be cut into bands. The constants are SRAM words."""

    layer: Layer
    opcode: Opcode
    window: Window
    sources: tuple[View, ...]
    residual: View | None
    output: Stored
    weights: bytes
    parameters: bytes
    table: bytes

    @property
    def name(self) -> str:
        return self.layer.name

    @property
    def taps(self) -> int:
        """Passes over a block of pixels that make one output group."""
        if self.opcode == Opcode.DEPTHWISE_WINDOW:
            return 1
        words = sum(v.groups if self.opcode == Opcode.CONV else 1 for v in self.sources)
        return words * self.window.kernel[0] * self.window.kernel[1]

    @property
    def constant_words(self) -> int:
        return (len(self.weights) + len(self.parameters) + len(self.table)) // WORD_BYTES

    @property
    def inputs(self) -> tuple[Stored, ...]:
        views = self.sources + ((self.residual,) if self.residual else ())
        return tuple(dict.fromkeys(view.stored for view in views))

    def rows_read(self, rows: range) -> list[tuple[Stored, range]]:
        """The stored rows that a band of output rows spans in each operand."""
        window = self.window
        top = rows.start * window.stride[0] - window.pad[0]
        bottom = top + (len(rows) - 1) * window.stride[0]
        bottom += (window.kernel[0] - 1) * window.dilation[0]
        spans = []
        for view in self.sources:
            first, last = (
                min(max(row, 0) >> view.upsample, view.stored.height - 1) for row in (top, bottom)
            )
            spans.append((view.stored, range(first, last + 1)))
        return spans + ([(self.residual.stored, rows)] if self.residual else [])


@dataclass(frozen=True)
class Network:
    """Operations in an order that computes."""

    input: Stored
    operations: tuple[Operation, ...]
    outputs: tuple[Stored, ...]
