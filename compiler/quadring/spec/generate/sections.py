"""The spec's contents in the order that every generated file follows."""

import re
from dataclasses import dataclass
from enum import IntEnum
from types import ModuleType

from quadring.spec import (
    activity,
    camera,
    compute,
    frames,
    kernels,
    machine,
    memory,
    oasm,
    packet,
    registers,
    ring_registers,
    uop,
    wires,
)
from quadring.spec.layout import Layout

NOTICE = "Generated from quadring.spec by `python -m quadring.spec`. Do not edit."


@dataclass(frozen=True)
class Section:
    title: str
    constants: dict[str, tuple[int, str]]
    enums: tuple[type[IntEnum], ...]
    layouts: tuple[Layout, ...]


def _section(title: str, module: ModuleType) -> Section:
    return Section(
        title,
        getattr(module, "CONSTANTS", {}),
        getattr(module, "ENUMS", ()),
        getattr(module, "LAYOUTS", ()),
    )


SECTIONS = (
    _section("Sizes", machine),
    _section("Memory", memory),
    _section("UOPs", uop),
    _section("Compute", compute),
    _section("Attention and the tail", kernels),
    _section("Packets", packet),
    _section("Wires between dies", wires),
    _section("Frames and faults", frames),
    _section("OASM", oasm),
    _section("Camera", camera),
    _section("Activity", activity),
    _section("Host", registers),
    _section("Supervisor", ring_registers),
)
ALL_REGISTERS = (*registers.REGISTERS.values(), *ring_registers.RING_REGISTERS.values())


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def upper_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).upper()
