"""Requantisation parameters in SRAM, and what the compute engine's parts hand each other."""

from quadring.spec.layout import Field, layout
from quadring.spec.machine import (
    ADDRESS_BITS,
    GROUP_BITS,
    LANES,
    ROW_BITS,
    ROW_WORDS_BITS,
    TABLE_SEGMENTS,
    WORD_BITS,
)
from quadring.spec.uop import WINDOW

MULTIPLIER_BITS = 24
SHIFT_BITS = 6
MEAN_FRACTION_BITS = 22
MEAN_MAX_TAPS = 255
PHASE_BITS = 3
MOST_PHASE_SHIFT = 4
GROUP_PARAMETER_WORDS = LANES + 1
TABLE_WORDS = TABLE_SEGMENTS * 32 // WORD_BITS

CHANNEL_PARAMETERS = layout(
    "channel_parameters",
    "One SRAM word for each output channel.",
    Field("bias", 32, "added to the accumulator", signed=True),
    Field(
        "multiplier",
        MULTIPLIER_BITS + 1,
        "scales the accumulator to the pre-activation; its top bit is a two's complement sign",
        signed=True,
        top_bit=124,
    ),
    Field("shift", SHIFT_BITS, "fraction bits of `multiplier`"),
    Field("post_multiplier", MULTIPLIER_BITS, "scales the activation to the output"),
    Field("residual_multiplier", MULTIPLIER_BITS, "scales the residual to the output"),
    Field("post_shift", SHIFT_BITS, "fraction bits of those two"),
    Field("zero_point", 8, "added to the output", signed=True),
)

LAYER_PARAMETERS = layout(
    "layer_parameters",
    "The SRAM word after each group's channels.",
    Field("pre_offset", 24, "added to the pre-activation", signed=True),
    Field("pre_low", 16, "the pre-activation's lower clamp", signed=True),
    Field("pre_high", 16, "the pre-activation's upper clamp", signed=True),
    Field("low", 16, "the output's lower clamp", signed=True),
    Field("high", 16, "the output's upper clamp", signed=True),
)

TABLE_ENTRY = layout(
    "table_entry",
    "One linear piece of an activation table; an SRAM word holds four.",
    Field("left", 16, "the value where the piece starts", signed=True),
    Field("right", 16, "the value where the next one starts", signed=True),
)

SEGMENT = layout(
    "segment",
    "Where the window reader finds one input tensor.",
    Field("base", ADDRESS_BITS, "address of the first group's ring buffer"),
    Field("plane_words", ADDRESS_BITS, "words in one group's ring buffer"),
    Field("offset", ADDRESS_BITS, "where `row` starts in that ring buffer"),
    Field("row", ROW_BITS, "the first stored row that the band reads"),
    Field("row_words", ROW_WORDS_BITS, "words in a stored row"),
    Field("groups", GROUP_BITS, "16-channel groups"),
    Field("upsample", 4, "right shift from window coordinates to stored ones"),
    Field("zero_point", 8, "the stored value that means 0", signed=True),
)

READ_JOB = layout(
    "read_job",
    "One band for the window reader.",
    Field("opcode", 4, "see `Opcode`"),
    Field("window", WINDOW, "the window's geometry"),
    Field("top", ROW_BITS + 2, "the input row of the first window's first tap", signed=True),
    Field("rows", ROW_BITS, "output rows"),
    Field("width", ROW_BITS, "output columns"),
    Field("groups", GROUP_BITS, "output groups"),
    Field("segments", 4, "input tensors"),
    Field("input_height", ROW_BITS, "input rows, after upsampling"),
    Field("input_width", ROW_BITS, "input columns, after upsampling"),
    Field("nine_taps", 1, "`DEPTHWISE_WINDOW`: one tile holds a 3x3 kernel"),
    Field("block_rows", ROW_BITS, "`DEPTHWISE_WINDOW`: output rows in a block"),
    Field("holds_factor", 1, "`PRODUCT`: read the second source only for a group's first pixel"),
    Field("phase_shift", PHASE_BITS, "log2 of the phases each way; `rows` and `width` are of one"),
    Field("twice", 1, "read the whole band again, for the normaliser"),
)

LINE_TAG = layout(
    "line_tag",
    "A word's place in the windows of `DEPTHWISE_WINDOW`. Other opcodes leave it zero.",
    Field("start", 1, "the first word of a row"),
    Field("partial", 1, "no window ends here, so the word makes no sum"),
    Field("rows", 2, "the window's rows, up to this word's; any above them are padding"),
    Field("columns", 3, "its columns, up to this word's"),
    Field("narrow", 1, "the tile has three words for each row of taps, and not five"),
    Field("paired", 1, "the beat holds two of the window's rows, and the line buffer the third"),
)

BEAT_TAG = layout(
    "beat_tag",
    "What travels with each activation word to the array or the vector unit.",
    Field("opcode", 4, "see `Opcode`"),
    Field("padding", 1, "the tap is outside the tensor, and the word means nothing"),
    Field("has_upper", 1, "the tap in the row above comes with it, and is not padding"),
    Field("zero_point", 8, "the word's zero point", signed=True),
    Field("tile_start", 1, "the first pixel under a new tile"),
    Field("first_tile", 1, "this pixel's sum starts here"),
    Field("last_tile", 1, "this pixel's sum ends here"),
    Field("line", LINE_TAG, "its place in a depthwise window"),
    Field("job_end", 1, "the band's last word"),
)

WEIGHT_JOB = layout(
    "weight_job",
    "One band's tiles: each group's run of tiles is read once for each block of pixels.",
    Field("streamed", 1, "the tiles come as a stream of words, and `address` is not used"),
    Field("address", ADDRESS_BITS, "address of the first tile"),
    Field("tile_pairs", 4, "pairs of words in a tile, 1 to 8"),
    Field("tiles", 16, "tiles in one group"),
    Field("blocks", ADDRESS_BITS, "blocks of pixels in the band, or in one phase of it"),
    Field("groups", GROUP_BITS, "output groups, times their phases"),
)

PARAMETER_JOB = layout(
    "parameter_job",
    "One band's table and parameters.",
    Field("parameters", ADDRESS_BITS, "address of the first group's parameters"),
    Field("groups", GROUP_BITS, "output groups"),
    Field("use_table", 1, "load a table first"),
    Field("table_address", ADDRESS_BITS, "address of the table"),
)

OUTPUT_JOB = layout(
    "output_job",
    "One band for the output stage.",
    Field("pixels", ADDRESS_BITS, "pixels in each group"),
    Field("groups", GROUP_BITS, "output groups"),
    Field("use_table", 1, "pass through the activation table"),
    Field("add_residual", 1, "add a residual word to each pixel"),
    Field("residual_zero_point", 8, "the residual's zero point", signed=True),
    Field("wide", 1, "write 16-bit elements"),
    Field("phase_shift", PHASE_BITS, "log2 of the phases each way; pixels come phase by phase"),
    Field("row_words", ROW_WORDS_BITS, "with phases, words in a row of the destination"),
)

CONSTANTS = {
    "MeanFractionBits": (MEAN_FRACTION_BITS, "fraction bits of the result of `MEAN`"),
    "PhaseBits": (PHASE_BITS, "bits in the log2 of a layer's phases each way"),
    "MostPhaseShift": (MOST_PHASE_SHIFT, "the largest value of that log2"),
    "TableWords": (TABLE_WORDS, "SRAM words in an activation table"),
}
LAYOUTS = (
    CHANNEL_PARAMETERS,
    LAYER_PARAMETERS,
    TABLE_ENTRY,
    SEGMENT,
    READ_JOB,
    LINE_TAG,
    BEAT_TAG,
    WEIGHT_JOB,
    PARAMETER_JOB,
    OUTPUT_JOB,
)
