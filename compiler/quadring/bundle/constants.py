"""A UOP's weights, parameters and tables: the SRAM words that hold them, and their values."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from quadring.bundle.rings import Descriptor
from quadring.spec.arithmetic import Integers, Requantizer
from quadring.spec.compute import (
    CHANNEL_PARAMETERS,
    GROUP_PARAMETER_WORDS,
    LAYER_PARAMETERS,
    TABLE_WORDS,
)
from quadring.spec.depthwise import WindowTiling, tile_words
from quadring.spec.machine import LANES, WORD_BYTES, groups_of
from quadring.spec.uop import ARRAY_OPCODES, COMPUTE_OPCODES, PHASED_OPCODES, Opcode


def phase_side(opcode: Opcode, destination: Descriptor) -> int:
    """How many phases a UOP has down, and across. Each has weights of its own."""
    return 1 << destination.upsample if opcode in PHASED_OPCODES else 1


def constants_read(uop: dict[str, Any], descriptors: Sequence[Descriptor]) -> dict[str, range]:
    """By the field that holds the address."""
    opcode, body = uop["opcode"], uop["body"]
    words = {}
    if opcode in (*COMPUTE_OPCODES, Opcode.ATTENTION):
        groups = descriptors[body["destination"]].groups
        words["parameters"] = groups * GROUP_PARAMETER_WORDS
        if opcode in ARRAY_OPCODES:
            result = descriptors[body["destination"]]
            tiles = groups * phase_side(opcode, result) ** 2 * body["tiles"]
            words["weights"] = tiles * tile_words(opcode, body["window"], result.width)
    has_softmax = opcode == Opcode.ATTENTION and not body["product"]
    if has_softmax:
        words["exponent_parameters"] = groups_of(body["tokens"]) * GROUP_PARAMETER_WORDS
    if has_softmax or opcode == Opcode.MERGE or body.get("use_table"):
        words["table_address"] = TABLE_WORDS
    return {field: range(body[field], body[field] + count) for field, count in words.items()}


def tiles_needed(uop: dict[str, Any], descriptors: Sequence[Descriptor]) -> int:
    """The tiles in one phase of one output group, for a UOP of the `ARRAY_OPCODES`."""
    body = uop["body"]
    taps = body["window"]["kernel_h"] * body["window"]["kernel_w"]
    if uop["opcode"] == Opcode.CONV:
        sources = descriptors[body["source"] : body["source"] + body["segments"]]
        return taps * sum(source.groups for source in sources)
    if uop["opcode"] == Opcode.DEPTHWISE:
        return taps
    return WindowTiling.of(body["window"], descriptors[body["destination"]].width).tiles


def decode_knots(table: bytes) -> Integers:
    pieces = np.frombuffer(table, "<i2").astype(np.int64)
    return np.append(pieces[::2], pieces[-1])


@lru_cache(maxsize=1024)
def decode_requantizer(parameters: bytes, table: bytes) -> Requantizer:
    """From the SRAM words of a layer's groups, and of its table if it has one.

    Each group has its own `layer_parameters`, so those too get a value for each channel.
    """
    words = [
        int.from_bytes(parameters[start : start + WORD_BYTES], "little")
        for start in range(0, len(parameters), WORD_BYTES)
    ]
    layers = [LAYER_PARAMETERS.unpack(word) for word in words[LANES::GROUP_PARAMETER_WORDS]]
    del words[LANES::GROUP_PARAMETER_WORDS]
    channels = [CHANNEL_PARAMETERS.unpack(w) | layers[at // LANES] for at, w in enumerate(words)]
    columns: dict[str, Any] = {name: np.array([c[name] for c in channels]) for name in channels[0]}
    return Requantizer(**columns, table=decode_knots(table) if table else None)
