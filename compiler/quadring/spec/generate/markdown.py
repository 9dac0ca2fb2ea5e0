"""Writes the spec as the manual's reference tables."""

from collections.abc import Iterable, Iterator

from quadring.spec.generate.sections import NOTICE, SECTIONS
from quadring.spec.layout import Layout
from quadring.spec.registers import DIE_STRIDE, REGISTERS, Register
from quadring.spec.ring_registers import RING_BASE, RING_REGISTERS

_INTRODUCTION = """\
This page lists every constant, packed struct and register that the RTL and the compiler share. The
[glossary](glossary.md) explains its terms. A host needs mainly the [dies' registers](#registers)
and the [supervisor's](#ring-registers), which take only
[whole, aligned accesses](architecture.md#the-hosts-ports). A register's access is RO (read-only),
RW (read and write), WO (write-only) or W1C (writing 1 clears a bit)."""


def _table(heading: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> Iterator[str]:
    yield ""
    for row in (heading, ("---",) * len(heading), *rows):
        yield "| " + " | ".join(map(str, row)) + " |"


def _link(layout: Layout) -> str:
    return f"[`{layout.name}`](#{layout.name})"


def _fields(layout: Layout) -> Iterator[tuple[str, str, str]]:
    for position, field in layout.placed():
        bits = f"{position + field.width - 1}:{position}" if field.width > 1 else f"{position}"
        note = f" ({_link(field.shape)})" if isinstance(field.shape, Layout) else ""
        yield bits, f"`{field.name}`", field.doc + note + (" (signed)" if field.signed else "")


def _registers(registers: Iterable[Register]) -> Iterator[str]:
    return _table(
        ("Offset", "Register", "Access", "Fields", "Meaning"),
        (
            (
                f"{register.offset:#04x}",
                f"`{register.name}`",
                register.access + (", locked while running" if register.locked else ""),
                _link(register.fields) if register.fields else "",
                register.doc,
            )
            for register in registers
        ),
    )


def reference_page() -> str:
    lines = [f"<!-- {NOTICE} -->", "# Encodings and registers", "", _INTRODUCTION]
    for section in SECTIONS:
        lines += ["", f"## {section.title}"]
        if section.constants:
            rows = [(f"`{name}`", *entry) for name, entry in section.constants.items()]
            lines += _table(("Constant", "Value", "Meaning"), rows)
        for enum in section.enums:
            members = ", ".join(f"`{member.name}` {member.value}" for member in enum)
            lines += ["", f"### {enum.__name__}", "", f"{enum.__doc__}", "", members]
        for layout in section.layouts:
            lines += ["", f"### {layout.name}", "", layout.doc]
            lines += _table(("Bits", "Field", "Meaning"), _fields(layout))
    lines += ["", "## Registers", "", f"Die `d` has these at `d * {DIE_STRIDE:#x}`."]
    lines += _registers(REGISTERS.values())
    lines += ["", "## Ring registers", "", f"The supervisor has these at `{RING_BASE:#x}`."]
    lines += _registers(RING_REGISTERS.values())
    return "\n".join([*lines, ""])
