"""The operands of the two hand-written kernels: attention and the end-to-end tail."""

from enum import IntEnum
from typing import Any

from quadring.spec.layout import Field, Layout, layout
from quadring.spec.machine import (
    ADDRESS_BITS,
    DESCRIPTOR_BITS,
    FRAME_BITS,
    GROUP_BITS,
    LANES,
    ROW_BITS,
)
from quadring.spec.norm import norm_fields, with_norm_apart
from quadring.spec.uop import (
    BODY_BITS,
    COMPUTE_BODY,
    COMPUTE_OPCODES,
    EXTERNAL_BODY,
    TRANSFER_BODY,
    UOP,
    Opcode,
)

MAX_QUERIES = 256
TOKEN_BITS = 12
MAX_TOKENS = (1 << TOKEN_BITS) - 1
MAX_HEADS = 31
RECIPROCAL_BITS = 32
WEIGHTED_MEAN_FRACTION_BITS = 16

RANK_BITS = 9
MAX_KEPT = (1 << RANK_BITS) - 1
ANCHOR_BITS = 16
MAX_ANCHORS = 1 << ANCHOR_BITS
CLASS_BITS = 11
MAX_CLASSES = (1 << CLASS_BITS) - 1


class Pass(IntEnum):
    """The passes that the array makes for each head: the first three, or `PRODUCT` alone."""

    MAXIMUM = 0
    EXPONENT = 1
    MIX = 2
    PRODUCT = 3


ATTENTION_BODY = layout(
    "attention_body",
    "The operands of `ATTENTION`, whose band is at most `MaxQueries` pixels of the query.",
    Field(
        "source",
        DESCRIPTOR_BITS,
        "the first of four descriptors: Q, K, V and the workspace",
        top_bit=113,
    ),
    Field("destination", DESCRIPTOR_BITS, "descriptor of O", top_bit=114),
    Field("tokens", TOKEN_BITS, "keys and values, which are the first pixels of K and V"),
    Field("heads", 5, "heads, side by side in the groups of Q, K, V and O"),
    Field("key_groups", GROUP_BITS, "groups of Q and K in one head"),
    Field("value_groups", GROUP_BITS, "groups of V and O in one head"),
    Field("exponent_parameters", ADDRESS_BITS, "parameters of the weights, for each 16 tokens"),
    Field("table_address", ADDRESS_BITS, "address of the exponential's table"),
    Field("parameters", ADDRESS_BITS, "parameters of O"),
    Field("tag", 8, "the profile entry to charge"),
    Field("product", 1, "O is Q times K, with a channel for each token; only Q and K are read"),
)

PASS_JOB = layout(
    "pass_job",
    "One pass of one head over a band of queries.",
    Field("kind", 2, "see `Pass`"),
    Field("key_group", GROUP_BITS, "the head's first group of Q and K"),
    Field("value_group", GROUP_BITS, "the head's first group of V and O"),
    Field("frame", FRAME_BITS, "frame number"),
    Field("row", ROW_BITS, "the band's first row"),
    Field("rows", ROW_BITS, "rows in the band"),
    Field("body", ATTENTION_BODY, "the UOP's operands"),
)

TILE_JOB = layout(
    "tile_job",
    "The tiles of one pass, which are 16 tokens of one group of K or V.",
    Field("values", 1, "V, after a run of tiles of ones that sums the weights; otherwise K"),
    Field("base", ADDRESS_BITS, "address of the ring buffer of the head's first group"),
    Field("plane_words", ADDRESS_BITS, "words in one group's ring buffer"),
    Field("offset", ADDRESS_BITS, "where the first token lies in that ring buffer"),
    Field("groups", GROUP_BITS, "groups in the head"),
    Field("tokens", TOKEN_BITS, "tokens"),
    Field("blocks", 3, "blocks of queries in the band"),
)

SOFTMAX_JOB = layout(
    "softmax_job",
    "What the softmax unit does to a band's sums.",
    Field("kind", 2, "see `Pass`"),
    Field("pixels", MAX_QUERIES.bit_length(), "vectors in each group"),
    Field("groups", GROUP_BITS + 1, "groups of sums that arrive; `MIX` has one more than V"),
    Field("last_lanes", 4, "`MAXIMUM`: tokens in the last group, less one"),
)

TAIL_BODY = layout(
    "tail_body",
    "The operands of `COLLECT`, for a band of one level, and of `MERGE`, which ends a frame.",
    Field(
        "source",
        DESCRIPTOR_BITS,
        "`COLLECT`: descriptors of the class logits, then the boxes",
        top_bit=118,
    ),
    Field(
        "destination",
        DESCRIPTOR_BITS,
        "`MERGE`: descriptor of the results, `rows` of them",
        top_bit=119,
    ),
    Field("store", ADDRESS_BITS, "address of the replay store: `keep + 1` slots"),
    Field("keep", RANK_BITS, "anchor points that survive stage one"),
    Field("classes", CLASS_BITS, "classes"),
    Field("first_anchor", ANCHOR_BITS, "`COLLECT`: the number of the band's first anchor point"),
    Field("origin", 15, "`COLLECT`: the coordinate of the level's first anchor point"),
    Field("step", 15, "`COLLECT`: the distance between anchor points"),
    Field("table_address", ADDRESS_BITS, "`MERGE`: address of the table from logit to score"),
)

SLOT_HEADER = layout(
    "slot_header",
    "The first word of a replay slot. The anchor point's class logits follow, eight per word.",
    Field("box", 64, "left, top, right and bottom, 16 bits each"),
    Field("best", 16, "the anchor point's highest logit", signed=True),
    Field("anchor", ANCHOR_BITS, "the anchor point's number"),
)

CANDIDATE = layout(
    "candidate",
    "What the top-k heap ranks. The larger number wins, so indices are stored inverted.",
    Field("slot", RANK_BITS, "the replay slot, which never decides"),
    Field("inverted_class", CLASS_BITS, "the lower class wins"),
    Field("inverted_anchor", ANCHOR_BITS, "before that, the lower anchor point"),
    Field("best", 16, "before that, the anchor point's highest logit, plus 32768"),
    Field("logit", 16, "before that, the logit, plus 32768"),
    Field("standing", 2, "before that: 0 for an empty place, 1 for a candidate, 2 once output"),
)


def body_layout(opcode: Opcode) -> Layout:
    """How a UOP with this opcode reads its `body`."""
    if opcode == Opcode.EXTERNAL:
        return EXTERNAL_BODY
    kernels = {Opcode.ATTENTION: ATTENTION_BODY, Opcode.COLLECT: TAIL_BODY, Opcode.MERGE: TAIL_BODY}
    return kernels.get(opcode, COMPUTE_BODY if opcode in COMPUTE_OPCODES else TRANSFER_BODY)


def decode_uop(word: int) -> dict[str, Any]:
    """A UOP's fields, with those of its body under `body`."""
    uop = UOP.unpack(word)
    opcode = Opcode(uop["opcode"])
    body = body_layout(opcode).unpack(uop["body"])
    if opcode == Opcode.DEPTHWISE:
        body = with_norm_apart(body)
    return uop | {"opcode": opcode, "body": body}


def encode_body(opcode: Opcode, body: dict[str, Any]) -> int:
    """From what `decode_uop` gives under `body`."""
    if "norm" in body:
        body = body | norm_fields(body["norm"])
        del body["norm"]
    return body_layout(opcode).pack(**body)


def slot_words(classes: int) -> int:
    """Words in a replay slot."""
    return 1 + 2 * -(-classes // LANES)


assert max(ATTENTION_BODY.width, TAIL_BODY.width) <= BODY_BITS

ENUMS = (Pass,)
CONSTANTS = {
    "MaxQueries": (MAX_QUERIES, "pixels in a band of attention"),
    "TokenBits": (TOKEN_BITS, "bits in a count of tokens"),
    "ReciprocalBits": (RECIPROCAL_BITS, "fraction bits of the reciprocal of a sum of weights"),
    "WeightedMeanFractionBits": (WEIGHTED_MEAN_FRACTION_BITS, "fraction bits of attention's mean"),
    "RankBits": (RANK_BITS, "bits in a count of kept anchor points or results"),
    "AnchorBits": (ANCHOR_BITS, "bits in an anchor point's number"),
    "ClassBits": (CLASS_BITS, "bits in a count of classes"),
}
LAYOUTS = (ATTENTION_BODY, PASS_JOB, TILE_JOB, SOFTMAX_JOB, TAIL_BODY, SLOT_HEADER, CANDIDATE)
