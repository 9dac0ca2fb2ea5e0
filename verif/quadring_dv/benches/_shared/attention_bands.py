"""One band of a random attention layer, placed in SRAM. Its result is the integer graph's."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyuvm import uvm_component

from quadring.kernels.attention.integer import Attention, by_head
from quadring.kernels.attention.product import Product
from quadring.lower import GroupView, Stored
from quadring.quantize.graph import Segment, Tensor
from quadring.quantize.requantize import make_requantizer
from quadring.spec.arithmetic import Requantizer
from quadring.spec.kernels import ATTENTION_BODY, WEIGHTED_MEAN_FRACTION_BITS
from quadring.spec.machine import BLOCK_PIXELS, FRAME_BITS, LANES, TABLE_SEGMENTS, groups_of
from quadring.spec.uop import UOP, Opcode
from quadring_dv import BOOL, Covergroup
from quadring_dv.benches._shared.sram_workspace import Workspace, pad_channels, ring_writes

KNOTS_A_LEVEL = 128
_LOGITS_A_STEP = 1500  # of a product's result, so that few saturate


@dataclass(frozen=True)
class AttentionShape:
    size: tuple[int, int]  # of the map of queries
    rows: int  # in the band
    heads: int = 1
    key_groups: int = 1
    value_groups: int = 1
    wrapped: bool = False  # the keys and the values run over the ends of their rings
    wide: bool = False  # the result has 16 bits
    keys: tuple[int, int] | None = None  # the size of the maps of K and V, if it is not Q's
    unused: int = 0  # their last pixels, which are no tokens
    product: bool = False  # Q times K alone


SHAPES = (
    AttentionShape((1, 1), 1, heads=3, value_groups=2),
    AttentionShape((3, 6), 2, heads=2, key_groups=2, wrapped=True, keys=(4, 5), unused=3),
    AttentionShape((4, 8), 1, heads=2, key_groups=2, value_groups=2),
    AttentionShape((2, 3), 1, heads=2, key_groups=2, keys=(3, 7), unused=2, product=True),
    AttentionShape((3, 2), 2, keys=(1, 2)),
    AttentionShape((5, 13), 5),
)
"""The fewest and smallest that close `AttentionCoverage`. The last takes longest."""
WIDE = AttentionShape((2, 3), 2, wide=True)


def _exponent(numbers: np.random.Generator) -> Requantizer:
    """A ragged curve, so that a wrong logit shows. Like the real one, it ends at 255."""
    knots = np.sort(numbers.random(TABLE_SEGMENTS + 1)) ** 4
    knots[-2:] = 1
    table = (knots * 255 * KNOTS_A_LEVEL).astype(np.int64)
    return make_requantizer(
        1, 0.4, zero_point=-128, post_ratio=1 / KNOTS_A_LEVEL, pre_offset=32767, table=table
    )


class AttentionBand:
    """`keys`, `values`, `logits` and `weights` are `[head, token or query, channel or token]`."""

    def __init__(self, space: Workspace, shape: AttentionShape) -> None:
        rng, numbers = space.rng, np.random.default_rng(space.rng.getrandbits(64))
        self.shape, (height, self.width) = shape, shape.size
        first = rng.randint(0, height - shape.rows)
        self.rows = range(first, first + shape.rows)
        key_size = shape.keys or shape.size
        self.tokens, self.pixels = math.prod(key_size) - shape.unused, shape.rows * self.width
        self.token_groups, self.blocks = groups_of(self.tokens), -(-self.pixels // BLOCK_PIXELS)

        def tensor(name: str, groups: int, size: tuple[int, int], zero_point: int = 0) -> Tensor:
            count = shape.heads * groups * LANES
            return Tensor(name, count, *size, np.ones(count), np.full(count, zero_point))

        zero_point = rng.randint(-128, 127)
        query = tensor("q", shape.key_groups, shape.size, zero_point)
        key, value = (
            tensor("k", shape.key_groups, key_size),
            tensor("v", shape.value_groups, key_size),
        )
        output = tensor("o", self.token_groups if shape.product else shape.value_groups, shape.size)
        output = replace(output, bits=16 if shape.wide else 8)
        unit = _LOGITS_A_STEP if shape.product else 1 << WEIGHTED_MEAN_FRACTION_BITS
        ratios = numbers.uniform(0.8, 2, output.channels) / unit
        offsets = numbers.integers(-30, 30, output.channels)
        requantizer = make_requantizer(output.channels, ratios, zero_point=offsets)
        operands = Segment.whole(query), Segment.whole(key), Segment.whole(value)
        exponent, heads = _exponent(numbers), shape.heads
        layer: Attention | Product = (
            Product("p", *operands[:2], heads, self.tokens, output, requantizer)
            if shape.product
            else Attention("a", *operands, heads, exponent, output, requantizer, keys=self.tokens)
        )
        q, k, v = (
            numbers.integers(-128, 128, (each.height, each.width, each.channels))
            for each in (query, key, value)
        )

        self._result = layer.run({"q": q, "k": k, "v": v})
        self.keys, self.values = (by_head(each, heads, self.tokens) for each in (k, v))
        logits = by_head(q - zero_point, heads) @ self.keys.swapaxes(1, 2)
        self._stored_weights = exponent(logits - logits.max(axis=2, keepdims=True))
        queries = slice(first * self.width, self.rows.stop * self.width)
        self.logits, self.weights = logits[:, queries], self._stored_weights[:, queries] + 128

        stored = {each: Stored(each) for each in (query, key, value, output)}
        (operation,) = layer.lower(stored)
        # A product has no workspace, and must leave the ring that follows its operands alone.
        scratch = operation.scratch or stored[query]
        # In a ring with one spare row, each frame starts a slot before the last one did.
        frames, key_rows = range(1 << FRAME_BITS), range(key_size[0])
        wrapping = [frame for frame in frames if -frame % (len(key_rows) + 1) > 1]
        self.frame = rng.choice(wrapping if shape.wrapped else frames)
        spare_rows = 1 if shape.wrapped else None
        indices = [
            space.place(operation.query, self.frame, self.rows, q),
            space.place(operation.key, self.frame, key_rows, k, spare_rows),
            space.place(GroupView.whole(stored[value]), self.frame, key_rows, v, spare_rows),
            space.describe(GroupView.whole(scratch), shape.rows),
            space.describe(GroupView.whole(operation.output), shape.rows),
        ]
        rings = (space.descriptors[index] for index in indices)
        self.query, self.key, self.value, self.workspace, self.output = rings
        self.wrapped = int(self.key.slots(self.frame, [0])[0]) + len(key_rows) > self.key.ring_rows
        self.body: dict[str, Any] = ATTENTION_BODY.unpack(0) | operation.fields(self.rows, space)
        self.body |= {"source": indices[0], "destination": indices[-1], "tag": rng.getrandbits(8)}

    def uop(self) -> int:
        body, rows = ATTENTION_BODY.pack(**self.body), self.rows
        return UOP.pack(opcode=Opcode.ATTENTION, body=body, row=rows.start, rows=len(rows))

    def writes(self) -> list[dict[str, int]]:
        """Each head's weights to the workspace, then its groups of the result."""
        result, writes = ring_writes(self.output, self.frame, self.rows, self._result), []
        if self.shape.product:
            return result
        share = len(result) // self.shape.heads
        for head, weights in enumerate(self._stored_weights):
            padded = pad_channels(weights.reshape(*self.shape.size, -1), self.token_groups)
            writes += ring_writes(self.workspace, self.frame, self.rows, padded)
            writes += result[head * share :][:share]
        return writes


class AttentionCoverage(Covergroup):
    def __init__(self, name: str, parent: uvm_component) -> None:
        tokens = {"one": 1, "whole_groups": lambda n: n % LANES == 0}
        tokens["ragged_groups"] = lambda n: n > LANES and n % LANES > 0
        several = dict.fromkeys(("blocks", "heads", "key_groups", "value_groups"), BOOL)
        keys = {"fewer": -1, "as_many": 0, "more": 1}  # than the map has queries
        flags = dict.fromkeys(("wrapped", "unused_pixels", "product"), BOOL)
        super().__init__(name, parent, tokens=tokens, keys=keys, **flags, **several)
        self.cross("key_groups", "value_groups")

    def sample_band(self, band: AttentionBand) -> None:
        several = {n: band.body[n] > 1 for n in ("heads", "key_groups", "value_groups")}
        shape = band.shape
        flags = {
            "wrapped": band.wrapped,
            "unused_pixels": shape.unused > 0,
            "product": shape.product,
        }
        keys = int(np.sign(band.tokens - math.prod(shape.size)))
        self.sample(tokens=band.tokens, keys=keys, blocks=band.blocks > 1, **flags, **several)
