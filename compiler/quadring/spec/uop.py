"""UOPs, their queues and the sync counters that order them."""

from enum import IntEnum

from quadring.spec.layout import Field, layout
from quadring.spec.machine import (
    ADDRESS_BITS,
    COUNTER_BITS,
    DESCRIPTOR_BITS,
    EXTERNAL_ADDRESS_BITS,
    FRAME_BITS,
    GROUP_BITS,
    MAX_DIES,
    ROW_BITS,
    UOP_ADDRESS_BITS,
)

UOP_BITS = 256
STEP_BITS = 12
BODY_BITS = 159


class Opcode(IntEnum):
    """What a UOP does."""

    JOIN = 0
    CONV = 1
    DEPTHWISE = 2
    DEPTHWISE_WINDOW = 3
    MAX = 4
    SUM = 5
    MEAN = 6
    PRODUCT = 7
    INPUT = 8
    OUTPUT = 9
    SEND = 10
    GRANT = 11
    ATTENTION = 12
    COLLECT = 13
    MERGE = 14
    EXTERNAL = 15


class Queue(IntEnum):
    """A die's in-order UOP queues, one for each engine."""

    COMPUTE = 0
    INPUT = 1
    OUTPUT = 2
    SEND = 3
    GRANT = 4
    TAIL = 5
    FETCH = 6
    SPILL = 7


# Only a machine with external memory has engines for these. Every machine has the others.
EXTERNAL_QUEUES = (Queue.FETCH, Queue.SPILL)
CORE_QUEUES = tuple(queue for queue in Queue if queue not in EXTERNAL_QUEUES)

ARRAY_OPCODES = (Opcode.CONV, Opcode.DEPTHWISE, Opcode.DEPTHWISE_WINDOW)
VECTOR_OPCODES = (Opcode.MAX, Opcode.SUM, Opcode.MEAN, Opcode.PRODUCT)
COMPUTE_OPCODES = ARRAY_OPCODES + VECTOR_OPCODES
# These read two rows of their window at once, unless it has dilation down.
POOL_OPCODES = (Opcode.MAX, Opcode.SUM, Opcode.MEAN)
# Other opcodes ignore their destination's `upsample`.
PHASED_OPCODES = (Opcode.CONV, Opcode.DEPTHWISE)

# Besides `JOIN`, which any queue may hold.
QUEUE_OPCODES = {
    Queue.COMPUTE: (*COMPUTE_OPCODES, Opcode.ATTENTION),
    Queue.INPUT: (Opcode.INPUT,),
    Queue.OUTPUT: (Opcode.OUTPUT,),
    Queue.SEND: (Opcode.SEND,),
    Queue.GRANT: (Opcode.GRANT,),
    Queue.TAIL: (Opcode.COLLECT, Opcode.MERGE),
    Queue.FETCH: (Opcode.EXTERNAL,),
    Queue.SPILL: (Opcode.EXTERNAL,),
}

# A depthwise tile is a word of zero points, then its taps from the last to the first.
# `DEPTHWISE_WINDOW` has this size for nine taps; `WindowTiling` knows its other tiles.
TILE_WORDS = {Opcode.CONV: 16, Opcode.DEPTHWISE: 2, Opcode.DEPTHWISE_WINDOW: 10}

STAMP = layout(
    "stamp",
    "The value of a sync counter. Stamps only rise, and compare by their signed difference.",
    Field("step", STEP_BITS, "progress within the frame, from 1"),
    Field("frame", FRAME_BITS, "frame number"),
)

SYNC_UPDATE = layout(
    "sync_update",
    "Raises a sync counter.",
    Field("counter", COUNTER_BITS, "the counter"),
    Field("stamp", STAMP, "its new value"),
)

WAIT = layout(
    "sync_wait",
    "Holds a UOP until a counter has reached a step of this or an earlier frame.",
    Field("enable", 1, "the wait applies"),
    Field("counter", COUNTER_BITS, "the counter"),
    Field("step", STEP_BITS, "the step to reach"),
    Field("frames_back", 3, "how many frames before the UOP's own"),
)

SIGNAL = layout(
    "sync_signal",
    "Raises a counter to a step of the UOP's frame.",
    Field("enable", 1, "the signal applies"),
    Field("counter", COUNTER_BITS, "the counter"),
    Field("step", STEP_BITS, "the step reached"),
)

UOP = layout(
    "uop",
    "One operator on one band of rows, or one transfer. `JOIN` only waits.",
    Field("opcode", 4, "see `Opcode`"),
    Field("wait0", WAIT, "first condition"),
    Field("wait1", WAIT, "second condition"),
    Field("signal", SIGNAL, "raised on this die at completion"),
    Field("row", ROW_BITS, "the band's first row, in the tensor written or moved"),
    Field("rows", ROW_BITS, "rows in the band"),
    Field("body", BODY_BITS, "a compute, transfer, external, attention or tail body, from bit 0"),
)

WINDOW = layout(
    "window",
    "Which input pixels make an output pixel. Those outside the tensor are padding.",
    Field("kernel_h", 8, "taps down"),
    Field("kernel_w", 8, "taps across"),
    Field("stride_h", 5, "rows between windows"),
    Field("stride_w", 5, "columns between windows"),
    Field("dilation_h", 5, "rows between taps"),
    Field("dilation_w", 5, "columns between taps"),
    Field("pad_top", 6, "rows of padding above"),
    Field("pad_left", 6, "columns of padding to the left"),
)

COMPUTE_BODY = layout(
    "compute_body",
    "The operands of the opcodes from `CONV` to `PRODUCT`.",
    Field(
        "source",
        DESCRIPTOR_BITS,
        "the first of `segments` consecutive descriptors to read",
        top_bit=156,
    ),
    Field(
        "segments",
        4,
        "1 to 8 for `CONV`, 2 for `PRODUCT`, otherwise 1; 15 makes a `DEPTHWISE` of 1 normalise",
    ),
    Field(
        "destination",
        DESCRIPTOR_BITS,
        "descriptor to write; its `upsample` is log2 of the phases each way",
        top_bit=157,
    ),
    Field("add_residual", 1, "add `residual` in the output stage"),
    Field("residual", DESCRIPTOR_BITS, "descriptor to add", top_bit=158),
    Field("window", WINDOW, "the window's geometry"),
    Field(
        "weights", ADDRESS_BITS, "address of the tiles, by output group, phase, input group and tap"
    ),
    Field("tiles", 16, "tiles in one phase of one output group"),
    Field("parameters", ADDRESS_BITS, "address of 17 words per group: 16 channels and the layer"),
    Field("use_table", 1, "pass through the activation table"),
    Field("table_address", ADDRESS_BITS, "address of the table's 64 words"),
    Field("tag", 8, "the profile entry to charge"),
)

TRANSFER_BODY = layout(
    "transfer_body",
    "The operands of `INPUT`, `OUTPUT`, `SEND` and `GRANT`.",
    Field("descriptor", DESCRIPTOR_BITS, "the local tensor; not used by `GRANT`", top_bit=43),
    Field("fold", 1, "`INPUT`: pack each 2x2 square of four-lane pixels into one word"),
    Field("last", 1, "`OUTPUT`: the frame's results end here"),
    Field("dies", MAX_DIES, "`SEND`, `GRANT`: a bit for each destination"),
    Field(
        "remote_descriptor", DESCRIPTOR_BITS, "`SEND`: the tensor on every destination", top_bit=44
    ),
    Field("remote_signal", SIGNAL, "`SEND`, `GRANT`: raised on every destination on arrival"),
    Field("packed", 1, "`INPUT` with `fold`: a beat holds four pixels of a row, the first lowest"),
    Field(
        "patches",
        1,
        "`INPUT` with `fold`: store the 3x3 patch that each square ends, in two groups",
    ),
)

EXTERNAL_BODY = layout(
    "external_body",
    "The operands of `EXTERNAL`, a fetch or a spill as its queue says. Word `i` of plane `p` is "
    "SRAM word `base + p * plane_words + (offset + i) % plane_words`, and external word "
    "`address + p * stride + i`.",
    Field("base", ADDRESS_BITS, "the first plane's address in the SRAM"),
    Field("plane_words", ADDRESS_BITS, "words in a plane, which is a ring buffer"),
    Field("offset", ADDRESS_BITS, "where the run starts in each plane; less than `plane_words`"),
    Field("words", ADDRESS_BITS, "words to move in each plane; at least 1"),
    Field("planes", GROUP_BITS, "how many planes; at least 1"),
    Field("address", EXTERNAL_ADDRESS_BITS, "the first external word, from `EXTERNAL_BASE`"),
    Field("stride", 24, "external words from one plane's run to the next"),
    Field("ring", 16, "which of the die's ring buffers it uses, for the bundle's static check"),
)

QUEUE_RANGE = layout(
    "queue_range",
    "The UOPs that a queue runs once a frame.",
    Field("first", UOP_ADDRESS_BITS, "address of the first"),
    Field("count", UOP_ADDRESS_BITS + 1, "how many; 0 leaves the engine idle"),
)

MESSAGE = layout(
    "d2d_message",
    "A band or a grant, as handed to the link. The payload follows group by group.",
    Field("dies", MAX_DIES, "a bit for each destination"),
    Field("descriptor", DESCRIPTOR_BITS, "the tensor on every destination"),
    Field("frame", FRAME_BITS, "frame number"),
    Field("row", ROW_BITS, "the band's first row"),
    Field("groups", GROUP_BITS, "groups in the band; 0 for a grant"),
    Field("words", ADDRESS_BITS, "words in each group; 0 for a grant"),
    Field("signal", SIGNAL, "raised on every destination once the whole band is in its SRAM"),
)

assert UOP.width == UOP_BITS
assert max(COMPUTE_BODY.width, TRANSFER_BODY.width, EXTERNAL_BODY.width) <= BODY_BITS

ENUMS = (Opcode, Queue)
CONSTANTS = {
    "Queues": (len(Queue), "UOP queues on a die"),
    "CoreQueues": (len(CORE_QUEUES), "those that a die without external memory has"),
    "ConvTileWords": (TILE_WORDS[Opcode.CONV], "words in a `CONV` tile"),
    "TapTileWords": (TILE_WORDS[Opcode.DEPTHWISE], "words in a `DEPTHWISE` tile"),
    "WindowTileWords": (TILE_WORDS[Opcode.DEPTHWISE_WINDOW], "words in a nine-tap tile"),
}
LAYOUTS = (
    STAMP,
    SYNC_UPDATE,
    WAIT,
    SIGNAL,
    UOP,
    WINDOW,
    COMPUTE_BODY,
    TRANSFER_BODY,
    EXTERNAL_BODY,
    QUEUE_RANGE,
    MESSAGE,
)
