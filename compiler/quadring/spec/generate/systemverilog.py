"""Writes the spec as a SystemVerilog package."""

from collections.abc import Iterator
from enum import IntEnum

from quadring.spec.generate.sections import ALL_REGISTERS, NOTICE, SECTIONS, camel_case
from quadring.spec.layout import Field, Layout
from quadring.spec.machine import Machine
from quadring.spec.registers import REGISTER_ADDRESS_BITS

# Names that SystemVerilog keeps for itself.
_RENAMED = {"packed": "is_packed"}


def _type_of(field: Field) -> str:
    if isinstance(field.shape, Layout):
        return f"{field.shape.name}_t"
    signed = " signed" if field.signed else ""
    return f"logic{signed} [{field.width - 1}:0]" if field.width > 1 else "logic"


def _struct(layout: Layout) -> Iterator[str]:
    yield "  typedef struct packed {"
    for _, field in reversed(list(layout.placed())):
        yield f"    {_type_of(field)} {_RENAMED.get(field.name, field.name)};"
    yield f"  }} {layout.name}_t;"


def _members(enum: type[IntEnum]) -> Iterator[str]:
    # Plain constants, because Icarus wants a cast wherever an enum meets a vector.
    width = max(max(enum).bit_length(), 1)
    for member in enum:
        name = enum.__name__ + camel_case(member.name)
        yield f"  localparam logic [{width - 1}:0] {name} = {width}'d{member.value};"


def package() -> str:
    lines = [
        f"// {NOTICE}",
        "// docs/encodings.md explains every constant and field.",
        "/* verilator lint_off UNUSEDPARAM */",
        "package quadring_pkg;",
        "",
    ]
    for name, value in Machine().parameters.items():
        lines.append(f"  localparam int unsigned Default{name} = {value};")
    for section in SECTIONS:
        lines += ["", f"  // {section.title}"]
        for name, (value, _) in section.constants.items():
            literal = f"32'h{value:08x}" if value >> 31 else value
            lines.append(f"  localparam int unsigned {name} = {literal};")
        for enum in section.enums:
            lines += ["", *_members(enum)]
        for layout in section.layouts:
            lines += ["", *_struct(layout)]
    lines.append("")
    bits = REGISTER_ADDRESS_BITS
    for register in ALL_REGISTERS:
        name = f"Reg{camel_case(register.name)}"
        lines.append(f"  localparam logic [{bits - 1}:0] {name} = {bits}'h{register.offset:03x};")
    return "\n".join([*lines, "", "endpackage", "/* verilator lint_on UNUSEDPARAM */", ""])
