"""Operations at the far end of some field. Most are slow, so a program has at most one."""

from collections.abc import Callable

from quadring.spec.kernels import MAX_CLASSES, MAX_HEADS, MAX_KEPT, MAX_QUERIES, MAX_TOKENS
from quadring.spec.machine import ACCUMULATORS, BLOCK_PIXELS, FOLD_PAIRS, GROUP_BITS, LINE_WORDS
from quadring.spec.norm import MAX_NORM_PIXELS
from quadring.spec.uop import COMPUTE_OPCODES, WINDOW, Opcode
from quadring_dv.programs.dataflow import Dataflow
from quadring_dv.programs.draft import Size
from quadring_dv.programs.draws import chance
from quadring_dv.programs.kernels import AttentionShape, TailShape, add_attention, add_tail
from quadring_dv.programs.layers import (
    BROADCASTS,
    MOST_ROWS,
    Axis,
    LayerShape,
    add_layer,
    normalizing,
)

Extreme = Callable[[Dataflow, int], None]  # adds its operations on that die
MOST_GROUPS = (1 << GROUP_BITS) - 1
_ONE_TAP = Axis(), Axis()
_PER_TAP = [each for each in COMPUTE_OPCODES if each not in (Opcode.CONV, Opcode.DEPTHWISE_WINDOW)]


def _layer(flow: Dataflow, die: int, size: Size, wide: bool = False) -> None:
    opcode = flow.rng.choice(_PER_TAP)
    add_layer(flow, die, LayerShape(opcode, size, size._replace(wide=wide), _ONE_TAP, 0))


def tall(flow: Dataflow, die: int) -> None:
    """Its ring can be deeper than it is tall, which makes `frame_step` large."""
    _layer(flow, die, Size(flow.rng.randint(MOST_ROWS // 2 + 1, MOST_ROWS * 5 // 8), 1, 1))


def tallest(flow: Dataflow, die: int) -> None:
    _layer(flow, die, Size(MOST_ROWS, 1, 1))


def long_rows(flow: Dataflow, die: int) -> None:
    _layer(flow, die, Size(1, MOST_ROWS, 1), wide=True)


def longest_fold(flow: Dataflow, die: int) -> None:
    _layer(flow, die, Size(3, FOLD_PAIRS, 1))


def many_groups(flow: Dataflow, die: int) -> None:
    _layer(flow, die, Size(1, 2, MOST_GROUPS))


def full_line_buffer(flow: Dataflow, die: int) -> None:
    """And then rows that are too long for it, or for the accumulators."""
    for side, width in (3, LINE_WORDS - 2), (3, LINE_WORDS - 1), (5, ACCUMULATORS + 1):
        size, window = Size(2, width, 1), (Axis(side, pad=1), Axis(side, pad=1))
        add_layer(flow, die, LayerShape(Opcode.DEPTHWISE_WINDOW, size, size, window, 0))


def long_sum(flow: Dataflow, die: int) -> None:
    """Of one pixel, which a broadcast repeats."""
    size, window = Size(1, 1, 1), (Axis(255), Axis(255))
    add_layer(flow, die, LayerShape(Opcode.SUM, size, size, window, BROADCASTS[0]))


def largest_norms(flow: Dataflow, die: int) -> None:
    for size in Size(1, MAX_NORM_PIXELS, 2), Size(1, 2, MOST_GROUPS):
        add_layer(flow, die, normalizing(size))


def many_queries(flow: Dataflow, die: int) -> None:
    width = flow.rng.choice([BLOCK_PIXELS + 1, MAX_QUERIES - 1, MAX_QUERIES])
    add_attention(flow, die, AttentionShape((1, width), (3, 6)))


def many_tokens(flow: Dataflow, die: int) -> None:
    add_attention(flow, die, AttentionShape((1, 2), (1, MAX_TOKENS)))


def many_heads(flow: Dataflow, die: int) -> None:
    add_attention(flow, die, AttentionShape((1, 2), (1, 3), heads=MAX_HEADS))


def long_keys(flow: Dataflow, die: int) -> None:
    add_attention(flow, die, AttentionShape((1, 2), (1, 3), key_groups=MOST_GROUPS))


def long_values(flow: Dataflow, die: int) -> None:
    add_attention(flow, die, AttentionShape((1, 2), (1, 3), value_groups=MOST_GROUPS))


def many_kept(flow: Dataflow, die: int) -> None:
    add_tail(flow, die, TailShape(((24, 24),), 2, MAX_KEPT, MAX_KEPT))


def many_classes(flow: Dataflow, die: int) -> None:
    add_tail(flow, die, TailShape(((2, 2),), MAX_CLASSES, 3, 20))


def many_tiles(flow: Dataflow, die: int) -> None:
    """Its weights fill half of the largest SRAM, so every other constant's address is large."""
    size, window = Size(1, 1, 2), (Axis(182), Axis(182))
    add_layer(flow, die, LayerShape(Opcode.DEPTHWISE, size, size, window, BROADCASTS[0]))
    add_layer(flow, die, LayerShape(Opcode.CONV, table=True))
    add_attention(flow, die, AttentionShape.small(flow.rng))
    add_tail(flow, die, TailShape.small(flow.rng))


def far_windows(flow: Dataflow, die: int) -> None:
    """Each has one large field, and an input so long that a wrong top bit reads other pixels."""
    rng = flow.rng
    for field in Axis._fields:
        highest = WINDOW["pad_top" if field == "pad" else f"{field}_h"].limits[1]
        far = Axis(kernel=2)._replace(**{field: rng.randint(highest // 2 + 1, highest)})
        opcodes = [Opcode.MAX, Opcode.SUM, Opcode.MEAN]
        opcodes += [] if field == "kernel" else [Opcode.CONV, Opcode.DEPTHWISE]
        outputs = 3 + far.pad
        source, result = Size(far.taps(range(outputs)).stop, 1, 1), Size(outputs, 1, 1)
        window = far, Axis()
        if chance(rng, 0.5):
            source, result, window = Size(1, source.height, 1), Size(1, outputs, 1), (Axis(), far)
        add_layer(flow, die, LayerShape(rng.choice(opcodes), source, result, window, 0))


def beyond_the_compiler(flow: Dataflow, die: int) -> None:
    """Quick, and with what the compiler never uses, so that only this holds the model to the RTL.

    That is: clamps for each group, zero points for each tile, a PRODUCT with a stride, a norm
    with weights in its idle lanes, keys and values of different shapes, and a 16-bit input.
    """
    size, padded, strided = Size(3, 3, 2), (Axis(2, pad=1), Axis(2)), (Axis(stride=2),) * 2
    add_layer(flow, die, LayerShape(Opcode.DEPTHWISE, size, size, padded, 0, table=False))
    add_layer(flow, die, LayerShape(Opcode.PRODUCT, size, Size(2, 2, 2), strided, 0, table=False))
    add_layer(flow, die, normalizing(size, upsample=1))
    add_attention(flow, die, AttentionShape((1, 2), keys=(2, 3), values=(3, 2)))
    add_tail(flow, die, TailShape(((2, 3),), classes=3, keep=4, results=5))


EXTREMES: tuple[Extreme, ...] = (
    tall,
    tallest,
    long_rows,
    longest_fold,
    many_groups,
    full_line_buffer,
    long_sum,
    many_queries,
    many_tokens,
    many_heads,
    long_keys,
    long_values,
    many_kept,
    many_classes,
    largest_norms,
)
"""The campaign takes these in turn. It has `many_tiles` more seldom, which loads far longer."""
