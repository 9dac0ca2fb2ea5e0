"""Bit layouts: what a packed struct is to the RTL, and a dictionary is to Python."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Field:
    """One field of a `layout`.

    Attributes:
        name: Its key in a packed or unpacked dictionary.
        shape: Its width in bits, or a nested layout.
        doc: What it means.
        signed: Whether it is two's complement.
        top_bit: Where its top bit lies in the layout, if not beside the others. This lets a
            field grow without moving its neighbours.
    """

    name: str
    shape: int | Layout
    doc: str
    signed: bool = False
    top_bit: int | None = None

    @cached_property
    def width(self) -> int:
        return self.shape if isinstance(self.shape, int) else self.shape.width

    @cached_property
    def limits(self) -> tuple[int, int]:
        """The lowest and highest value that fit."""
        lowest = -(1 << (self.width - 1)) if self.signed else 0
        return lowest, lowest + (1 << self.width) - 1


@dataclass(frozen=True)
class Layout:
    """Fields packed from bit 0 upwards. `name` + `_t` is the SystemVerilog type."""

    name: str
    doc: str
    fields: tuple[Field, ...]

    @cached_property
    def width(self) -> int:
        return sum(field.width for field in self.fields)

    def __getitem__(self, name: str) -> Field:
        return {field.name: field for field in self.fields}[name]

    def placed(self) -> Iterator[tuple[int, Field]]:
        """Each member of the struct with the position of its lowest bit.

        A field with a `top_bit` is two members: its lower bits, and `NAME_top`.
        """
        return iter(self._members)

    @cached_property
    def _members(self) -> tuple[tuple[int, Field], ...]:
        members, position = [], 0
        tops: dict[int, Field] = {}
        for field in self.fields:
            lower = field
            if field.top_bit is not None:
                lower = Field(field.name, field.width - 1, field.doc)
                meaning = f"bit {lower.width} of `{field.name}`"
                tops[field.top_bit] = Field(f"{field.name}_top", 1, meaning)
            members.append((position, lower))
            position += lower.width
            while position in tops:
                members.append((position, tops.pop(position)))
                position += 1
        if position != self.width:
            raise ValueError(f"a top bit of {self.name} does not follow a field")
        return tuple(members)

    @cached_property
    def _spans(self) -> tuple[tuple[Field, int, int], ...]:
        """Each field with the position and the number of the bits that lie together."""
        members = {member.name: (position, member.width) for position, member in self._members}
        return tuple((field, *members[field.name]) for field in self.fields)

    def pack(self, **values: Any) -> int:
        """Fields left out are zero. A nested field takes a mapping or its packed value."""
        word = 0
        for field, position, bits in self._spans:
            value = values.pop(field.name, 0)
            if isinstance(field.shape, Layout) and isinstance(value, Mapping):
                value = field.shape.pack(**value)
            lowest, highest = field.limits
            if not lowest <= value <= highest:
                raise ValueError(
                    f"{self.name}.{field.name} is {value}, outside {lowest}..{highest}"
                )
            word |= (int(value) & ((1 << bits) - 1)) << position
            if field.top_bit is not None:
                word |= (int(value) >> bits & 1) << field.top_bit
        if values:
            raise ValueError(f"{self.name} has no field {', '.join(values)}")
        return word

    def unpack(self, word: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for field, position, bits in self._spans:
            value = (word >> position) & ((1 << bits) - 1)
            if field.top_bit is not None:
                value |= (word >> field.top_bit & 1) << bits
            if isinstance(field.shape, Layout):
                values[field.name] = field.shape.unpack(value)
            elif field.signed and value > field.limits[1]:
                values[field.name] = value - (1 << field.width)
            else:
                values[field.name] = value
        return values


def layout(name: str, doc: str, *fields: Field) -> Layout:
    """Describes a packed struct, so that it can be handled as a dictionary.

    Args:
        name: The struct's name.
        doc: What it means.
        *fields: Its fields, from bit 0 upwards.

    Example:
        ```python
        control = layout("control", "A timer", Field("on", 1, "runs"), Field("step", 3, "per tick"))
        assert control.pack(on=1, step=2) == 0b0101
        assert control.unpack(0b0101) == {"on": 1, "step": 2}
        ```
    """
    return Layout(name, doc, fields)
