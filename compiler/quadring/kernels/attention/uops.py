"""Attention as one kernel: three passes of the array for each head."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from quadring.errors import QuadringError
from quadring.lower import constants, cost
from quadring.lower.operation import Addresses, Cycles, GroupView, Operation, Stored
from quadring.quantize.graph import Tensor
from quadring.spec.compute import CHANNEL_PARAMETERS
from quadring.spec.kernels import MAX_HEADS, MAX_QUERIES, MAX_TOKENS
from quadring.spec.machine import BLOCK_PIXELS, LANES
from quadring.spec.uop import Opcode

if TYPE_CHECKING:
    from quadring.kernels.attention.integer import Attention

DIVIDER_CYCLES = 26
TILE_LOAD_CYCLES = LANES


@dataclass(frozen=True, eq=False)
class AttentionOperation(Operation):
    query: GroupView
    key: GroupView
    value: GroupView
    workspace: Stored  # a band's softmax weights, with a channel for each token
    heads: int
    exponent_parameters: bytes
    table: bytes
    parameters: bytes

    is_kernel: ClassVar[bool] = True

    @property
    def constants(self) -> tuple[bytes, ...]:
        return self.exponent_parameters, self.table, self.parameters

    @property
    def scratch(self) -> Stored:
        return self.workspace

    @property
    def band_limits(self) -> tuple[int, int]:
        return ceil(BLOCK_PIXELS / self.output.width), MAX_QUERIES // self.output.width

    @property
    def views(self) -> dict[str, tuple[GroupView, ...]]:
        sources = (self.query, self.key, self.value, GroupView.whole(self.workspace))
        return {"source": sources, "destination": (GroupView.whole(self.output),)}

    def rows_read(self, rows: range) -> list[tuple[Stored, range]]:
        whole = [(each.stored, range(each.stored.height)) for each in (self.key, self.value)]
        return [(self.query.stored, rows), *whole]

    def fields(self, rows: range, addresses: Addresses) -> dict[str, Any]:
        return {
            "tokens": self.workspace.tensor.channels,
            "heads": self.heads,
            "key_groups": self.key.groups // self.heads,
            "value_groups": self.value.groups // self.heads,
            "exponent_parameters": addresses.of_constant(self.exponent_parameters),
            "table_address": addresses.of_constant(self.table),
            "parameters": addresses.of_constant(self.parameters),
        }

    def cycles(self, rows: int) -> Cycles:
        queries, token_groups = rows * self.output.width, self.workspace.groups
        key_groups, value_groups = (v.groups // self.heads for v in (self.key, self.value))
        tile = round(cost.tile_pass_cycles(queries, TILE_LOAD_CYCLES))
        logits, run = token_groups * key_groups * tile, token_groups * tile
        weights = max(logits, token_groups * cost.group_output_cycles(queries))
        # The divider starts when the first block's totals are in, and the array runs a block ahead.
        one_block = token_groups * min(tile, BLOCK_PIXELS)
        mix = max(run + one_block, one_block + queries * DIVIDER_CYCLES) + value_groups * run
        mix += value_groups * cost.group_output_cycles(0) - one_block
        head = logits + max(weights, cost.prefetch_cycles(True) - logits) + mix + cost.DRAIN_CYCLES
        return Cycles(self.heads * head + cost.plan_cycles(3) + cost.DRAIN_CYCLES)


def lower_attention(layer: Attention, stored: Mapping[Tensor, Stored]) -> list[AttentionOperation]:
    height, width, tokens = layer.output.height, layer.output.width, layer.tokens
    if tokens > MAX_TOKENS or width > MAX_QUERIES or layer.heads > MAX_HEADS:
        raise QuadringError(
            f"Attention {layer.name} has {layer.heads} heads, {tokens} keys and {width} queries in "
            f"a row. The hardware takes {MAX_HEADS}, {MAX_TOKENS} and {MAX_QUERIES}. "
            "Use a smaller input."
        )
    names = [field.name for field in CHANNEL_PARAMETERS.fields]
    each_token: dict[str, Any] = {n: np.repeat(getattr(layer.exponent, n), tokens) for n in names}
    scale, zero_point = np.full(tokens, 1 / 255), np.full(tokens, -128)
    assert layer.exponent.table is not None
    query, key, value = (
        GroupView.of(segment, stored[segment.tensor]) for segment in layer.operands
    )
    operation = AttentionOperation(
        layer=layer,
        opcode=Opcode.ATTENTION,
        output=stored[layer.output],
        query=query,
        key=key,
        value=value,
        workspace=Stored(Tensor(f"{layer.name}:weights", tokens, height, width, scale, zero_point)),
        heads=layer.heads,
        exponent_parameters=constants.parameter_words(replace(layer.exponent, **each_token)),
        table=constants.table_words(layer.exponent.table),
        parameters=constants.parameter_words(layer.requantizer),
    )
    return [operation]
