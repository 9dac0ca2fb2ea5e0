"""The spec's contents in the order that every generated file follows."""

import re
from dataclasses import dataclass
from enum import IntEnum
from types import ModuleType

from quadring.spec import (
    activity,
    camera,
    compute,
    external,
    frames,
    hub,
    kernels,
    machine,
    memory,
    norm,
    oasm,
    packet,
    ram_access,
    registers,
    ring_registers,
    subsystems,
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
    _section("Normalisation", norm),
    _section("Attention and the tail", kernels),
    _section("Packets", packet),
    _section("Wires between dies", wires),
    _section("Frames and faults", frames),
    _section("OASM", oasm),
    _section("Camera", camera),
    _section("Activity", activity),
    _section("Reading RAMs back", ram_access),
    _section("External memory", external),
    _section("Host", registers),
    _section("Wires to the hub", hub),
    _section("Supervisor", ring_registers),
    _section("Between a die's subsystems", subsystems),
)
ALL_REGISTERS = (*registers.REGISTERS.values(), *ring_registers.RING_REGISTERS.values())


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def upper_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).upper()
