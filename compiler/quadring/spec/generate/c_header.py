"""Writes the host's part of the spec as a C header."""

from quadring.spec.generate.sections import NOTICE, upper_case
from quadring.spec.machine import WORD_BYTES
from quadring.spec.registers import DIE_STRIDE, ENUMS, HARDWARE_VERSION, REGISTERS


def c_header() -> str:
    lines = [f"/* {NOTICE} */", "#ifndef QUADRING_H", "#define QUADRING_H", ""]

    def define(name: str, value: int) -> None:
        lines.append(f"#define QUADRING_{name} {value:#x}u")

    define("HARDWARE_VERSION", HARDWARE_VERSION)
    define("DIE_STRIDE", DIE_STRIDE)
    define("WORD_BYTES", WORD_BYTES)
    for enum in ENUMS:
        for member in enum:
            define(f"{upper_case(enum.__name__)}_{member.name}", member.value)
    for register in REGISTERS.values():
        lines += ["", f"/* {register.access}: {register.doc} */"]
        define(register.name, register.offset)
        for position, field in register.fields.placed() if register.fields else ():
            define(f"{register.name}_{field.name.upper()}_SHIFT", position)
            define(f"{register.name}_{field.name.upper()}_MASK", (2**field.width - 1) << position)
    return "\n".join([*lines, "", "#endif", ""])
