"""Writes the host's part of the spec as a C header."""

from quadring.spec.frames import ABORT_RECORD, FaultCause, FrameState, RingState
from quadring.spec.generate.sections import ALL_REGISTERS, NOTICE, upper_case
from quadring.spec.layout import Layout
from quadring.spec.machine import WORD_BYTES
from quadring.spec.registers import DIE_STRIDE, ENUMS, HARDWARE_VERSION
from quadring.spec.ring_registers import RING_BASE


def c_header() -> str:
    lines = [f"/* {NOTICE} */", "#ifndef QUADRING_H", "#define QUADRING_H", ""]

    def define(name: str, value: int) -> None:
        lines.append(f"#define QUADRING_{name} {value:#x}u")

    def define_fields(name: str, fields: Layout) -> None:
        for position, field in fields.placed():
            define(f"{name}_{field.name.upper()}_SHIFT", position)
            define(f"{name}_{field.name.upper()}_MASK", (2**field.width - 1) << position)

    define("HARDWARE_VERSION", HARDWARE_VERSION)
    define("DIE_STRIDE", DIE_STRIDE)
    define("RING_BASE", RING_BASE)
    define("WORD_BYTES", WORD_BYTES)
    for enum in (*ENUMS, FaultCause, FrameState, RingState):
        for member in enum:
            define(f"{upper_case(enum.__name__)}_{member.name}", member.value)
    define_fields("ABORT_RECORD", ABORT_RECORD)
    for register in ALL_REGISTERS:
        lines += ["", f"/* {register.access}: {register.doc} */"]
        define(register.name, register.address(0))
        if register.fields:
            define_fields(register.name, register.fields)
    return "\n".join([*lines, "", "#endif", ""])
