"""Tensor descriptors, and the requests that move tensors in and out of SRAM."""

from quadring.spec.layout import Field, layout
from quadring.spec.machine import (
    ADDRESS_BITS,
    DESCRIPTOR_BITS,
    DIE_BITS,
    FRAME_BITS,
    GROUP_BITS,
    ROW_BITS,
    ROW_WORDS_BITS,
)

TENSOR_SHAPE = layout(
    "tensor_shape",
    "What a reader or writer knows of a tensor, wherever it lies.",
    Field("height", ROW_BITS, "rows in a frame"),
    Field("row_words", ROW_WORDS_BITS, "words in one group's row: the width, doubled if `wide`"),
    Field("groups", GROUP_BITS, "16-channel groups"),
    Field("wide", 1, "elements have 16 bits, so a pixel of a group takes two words"),
    Field("upsample", 4, "readers shift their coordinates right by this; 12 or more broadcasts"),
    Field("zero_point", 8, "the stored value that means 0", signed=True),
    Field("owner", DIE_BITS, "the die that produces the tensor"),
)

DESCRIPTOR = layout(
    "descriptor",
    "A view of a ring buffer of rows. "
    "Row `y` of frame `f` lies in slot `(f * frame_step + y) mod ring_rows`.",
    Field("valid", 1, "the entry is in use"),
    Field("base", ADDRESS_BITS, "address of the view's first group"),
    Field("ring_rows", ROW_BITS, "slots in the ring buffer"),
    Field("frame_step", ROW_BITS, "slots that it moves on by in each frame, below `ring_rows`"),
    Field("shape", TENSOR_SHAPE, "the view's shape"),
)

DESCRIPTOR_ENTRY = layout(
    "descriptor_entry",
    "A descriptor as the host loads it.",
    Field("descriptor", DESCRIPTOR, "what the die keeps"),
    Field("ring", 16, "which of the die's ring buffers it views, for the bundle's static check"),
)

LOOKUP = layout(
    "lookup",
    "Asks the descriptor bank where a row lies.",
    Field("descriptor", DESCRIPTOR_BITS, "the tensor view"),
    Field("frame", FRAME_BITS, "frame number"),
    Field("row", ROW_BITS, "row within the frame"),
    Field("group", GROUP_BITS, "the first group wanted"),
)

CURSOR = layout(
    "cursor",
    "The descriptor bank's answer.",
    Field("valid", 1, "the descriptor exists and is in use; if not, the other fields are zero"),
    Field("base", ADDRESS_BITS, "address of the wanted group's ring buffer"),
    Field("plane_words", ADDRESS_BITS, "words in one group's ring buffer"),
    Field("offset", ADDRESS_BITS, "where the wanted row starts in that ring buffer"),
    Field("shape", TENSOR_SHAPE, "the view's shape"),
)

DMA_JOB = layout(
    "dma_job",
    "A walk over ring buffers. Word `i` of plane `p` is at "
    "`base + p * plane_words + (offset + i) mod plane_words`.",
    Field("base", ADDRESS_BITS, "address of the first plane"),
    Field("plane_words", ADDRESS_BITS, "words in a plane"),
    Field("offset", ADDRESS_BITS, "the first word's place in each plane, below `plane_words`"),
    Field("words", ADDRESS_BITS, "words to move in each plane, at least 1"),
    Field("burst", ADDRESS_BITS, "words of a plane before the next has its turn; divides `words`"),
    Field("planes", GROUP_BITS, "planes, at least 1"),
)

LAYOUTS = (TENSOR_SHAPE, DESCRIPTOR, DESCRIPTOR_ENTRY, LOOKUP, CURSOR, DMA_JOB)
