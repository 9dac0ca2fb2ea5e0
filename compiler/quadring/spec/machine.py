"""The machine's sizes: those fixed by the encodings, and those that are RTL parameters."""

from dataclasses import dataclass

from quadring.errors import QuadringError

LANES = 16
WORD_BITS = 8 * LANES
WORD_BYTES = LANES
BANKS = 16
MAX_DIES = 4
MAX_SEGMENTS = 8
BLOCK_PIXELS = 64
ACCUMULATORS = 256
TILE_ROWS = 3
TILE_COLUMNS = 5
LINE_WORDS = 512
FOLD_PAIRS = 1024
PATCH_LANES = 3
PATCH_GROUPS = 2
FOLD_ENTRIES = FOLD_PAIRS // 2 * 3 // 2
PIXEL_LANES = LANES // 4
PACKED_PIXELS = LANES // PIXEL_LANES
TABLE_SEGMENTS = 256
LAYER_TAGS = 256
SRAM_READ_LATENCY = 4

ADDRESS_BITS = 18
ROW_BITS = 12
ROW_WORDS_BITS = 13
GROUP_BITS = 9
FRAME_BITS = 4
DESCRIPTOR_BITS = 9
COUNTER_BITS = 8
DIE_BITS = 2
UOP_ADDRESS_BITS = 12
EXTERNAL_ADDRESS_BITS = 28

CONSTANTS = {
    "Lanes": (LANES, "channels in a word; the array has this many rows and columns"),
    "WordBits": (WORD_BITS, "bits in an SRAM word and in a flit"),
    "Banks": (BANKS, "word-interleaved SRAM banks"),
    "MaxDies": (MAX_DIES, "dies in the largest ring"),
    "MaxSegments": (MAX_SEGMENTS, "tensors that one convolution can read"),
    "BlockPixels": (BLOCK_PIXELS, "pixels that pass under one weight tile"),
    "Accumulators": (ACCUMULATORS, "pixels that pass under one tile of `DEPTHWISE_WINDOW`"),
    "TileRows": (TILE_ROWS, "rows of a kernel that such a tile holds"),
    "TileColumns": (TILE_COLUMNS, "columns of a kernel that it holds"),
    "LineWords": (LINE_WORDS, "longest padded row of a nine-tap depthwise layer"),
    "FoldPairs": (FOLD_PAIRS, "pixel pairs in the longest row that the input can fold"),
    "PatchLanes": (PATCH_LANES, "lanes of each pixel that a 3x3 patch keeps"),
    "FoldEntries": (FOLD_ENTRIES, "words that hold one and a half such rows, at four pixels each"),
    "TableSegments": (TABLE_SEGMENTS, "linear pieces of an activation table"),
    "LayerTags": (LAYER_TAGS, "layers that a die profiles apart"),
    "SramReadLatency": (SRAM_READ_LATENCY, "cycles from a granted read to its data"),
    "AddressBits": (ADDRESS_BITS, "bits in an SRAM word address"),
    "RowBits": (ROW_BITS, "bits in a row number"),
    "RowWordsBits": (ROW_WORDS_BITS, "bits in a row's length"),
    "GroupBits": (GROUP_BITS, "bits in a count of 16-channel groups"),
    "FrameBits": (FRAME_BITS, "low bits of the frame number that the hardware keeps"),
    "DescriptorBits": (DESCRIPTOR_BITS, "bits in a descriptor number"),
    "CounterBits": (COUNTER_BITS, "bits in a sync counter's number"),
    "DieBits": (DIE_BITS, "bits in a die id"),
    "UopAddressBits": (UOP_ADDRESS_BITS, "bits in a UOP RAM address"),
    "ExternalAddressBits": (EXTERNAL_ADDRESS_BITS, "bits in a word address of external memory"),
}


def groups_of(channels: int) -> int:
    """Words that hold one pixel's channels."""
    return -(-channels // LANES)


@dataclass(frozen=True)
class Machine:
    """The parameters of `quadring_ring`. A bundle is compiled for one of these."""

    dies: int = 4
    bank_depth: int = 11264
    uops: int = 2048
    descriptors: int = 512
    oasm_words: int = 4096
    sync_counters: int = 256
    external_memory: bool = False

    def __post_init__(self) -> None:
        if self.dies not in (1, 2, 4):
            raise QuadringError(f"A ring has 1, 2 or 4 dies, not {self.dies}.")
        limits = {
            "bank_depth": (1 << ADDRESS_BITS) // BANKS - 1,
            "uops": 1 << UOP_ADDRESS_BITS,
            "descriptors": 1 << DESCRIPTOR_BITS,
            "oasm_words": 1 << 16,
            "sync_counters": 1 << COUNTER_BITS,
        }
        for name, most in limits.items():
            if not 2 <= getattr(self, name) <= most:
                raise QuadringError(f"{name} is {getattr(self, name)}; choose 2 to {most}.")

    @property
    def sram_words(self) -> int:
        return BANKS * self.bank_depth

    @property
    def multipliers(self) -> int:
        return self.dies * LANES * LANES

    @property
    def parameters(self) -> dict[str, int]:
        """The same sizes under their RTL names."""
        return {
            "Dies": self.dies,
            "BankDepth": self.bank_depth,
            "UopDepth": self.uops,
            "Descriptors": self.descriptors,
            "OasmWords": self.oasm_words,
            "SyncCounters": self.sync_counters,
            "ExternalMemory": int(self.external_memory),
        }
