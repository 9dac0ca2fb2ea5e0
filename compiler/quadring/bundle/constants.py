"""The runs of SRAM words in which a UOP expects its weights, parameters and tables."""

from collections.abc import Sequence
from typing import Any

from quadring.bundle.rings import Descriptor
from quadring.spec.compute import GROUP_PARAMETER_WORDS, TABLE_WORDS
from quadring.spec.machine import groups_of
from quadring.spec.uop import ARRAY_OPCODES, COMPUTE_OPCODES, TILE_WORDS, Opcode


def constants_read(uop: dict[str, Any], descriptors: Sequence[Descriptor]) -> dict[str, range]:
    """By the field that holds the address."""
    opcode, body = uop["opcode"], uop["body"]
    words = {}
    if opcode in (*COMPUTE_OPCODES, Opcode.ATTENTION):
        groups = descriptors[body["destination"]].groups
        words["parameters"] = groups * GROUP_PARAMETER_WORDS
        if opcode in ARRAY_OPCODES:
            words["weights"] = groups * body["tiles"] * TILE_WORDS[opcode]
    if opcode == Opcode.ATTENTION:
        words["exponent_parameters"] = groups_of(body["tokens"]) * GROUP_PARAMETER_WORDS
    if opcode in (Opcode.ATTENTION, Opcode.MERGE) or body.get("use_table"):
        words["table_address"] = TABLE_WORDS
    return {field: range(body[field], body[field] + count) for field, count in words.items()}


def tiles_needed(uop: dict[str, Any], descriptors: Sequence[Descriptor]) -> int:
    """How many tiles the array takes for one output group of a UOP of the `ARRAY_OPCODES`."""
    body = uop["body"]
    taps = body["window"]["kernel_h"] * body["window"]["kernel_w"]
    if uop["opcode"] == Opcode.CONV:
        sources = descriptors[body["source"] : body["source"] + body["segments"]]
        return taps * sum(source.groups for source in sources)
    return taps if uop["opcode"] == Opcode.DEPTHWISE else 1
