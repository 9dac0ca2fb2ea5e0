"""What crosses the wires between two dies: numbered flits one way, acknowledgements the other."""

from quadring.spec.crc import crc32c
from quadring.spec.layout import Field, Layout, layout
from quadring.spec.packet import CREDIT_BITS, EPOCH_BITS, FLIT, VCS

MAX_FLIGHT = 32
REPLAY_FLITS = 128
FLIT_NUMBER_BITS = REPLAY_FLITS.bit_length()
RETRY_CYCLES = 128
RETRY_LIMIT = 16
ACK_CYCLES = 16
DRAIN_CYCLES = MAX_FLIGHT + 8
COPIES = 3

NUMBERED = layout(
    "d2d_numbered",
    "A flit, with what lets the receiver take it just once.",
    Field("flit", FLIT, "the flit"),
    Field("number", FLIT_NUMBER_BITS, "flits before this one in this link epoch"),
    Field("epoch", EPOCH_BITS, "the sender's link epoch"),
)

ACK = layout(
    "d2d_ack",
    "An acknowledgement. Its counts run from the start of the link epoch, so any may be lost.",
    Field("taken", FLIT_NUMBER_BITS, "flits that the receiver has passed on"),
    Field("credits", VCS * CREDIT_BITS, "packet slots freed: a Gray count per virtual channel"),
    Field("stalled", 1, "the receiver has a flit that it cannot pass on, so none need be resent"),
    Field("epoch", EPOCH_BITS, "the receiver's link epoch"),
)


def _wires(name: str, doc: str, word: Layout) -> Layout:
    return layout(
        name,
        doc,
        Field("word", word, "what they carry"),
        Field("crc", 32, "CRC-32C of `word`'s bytes, lowest first, without the final inversion"),
        Field("valid", 1, "the wires carry a word in this cycle"),
    )


FORWARD = _wires("d2d_forward", "The wires from a die to the next.", NUMBERED)
RETURN = _wires("d2d_return", "The wires from a die back to the previous one.", ACK)


def flit_wires(bits: int) -> int:
    """Wires that carry a flit of so many bits."""
    return FORWARD.width - FLIT.width + bits


def ack_wires(status_bits: int) -> int:
    """Wires that carry an acknowledgement, with so many bits in the place of the credits."""
    return RETURN.width - VCS * CREDIT_BITS + status_bits


def on_wires(word: int, width: int) -> int:
    """The levels of the wires while they carry this word."""
    crc = crc32c(word.to_bytes(-(-width // 8), "little")) ^ 0xFFFF_FFFF
    return (1 << 32 | crc) << width | word


CONSTANTS = {
    "MaxFlight": (MAX_FLIGHT, "cycles that the wires between dies may take, each way"),
    "DrainCycles": (DRAIN_CYCLES, "cycles after which nothing is left on a silent sender's wires"),
    "WireCopies": (COPIES, "wires for each bit of the trigger, and of the answer to it"),
    "ReplayFlits": (REPLAY_FLITS, "flits that a sender holds until they are acknowledged"),
    "FlitNumberBits": (FLIT_NUMBER_BITS, "bits in a flit's number"),
    "RetryCycles": (RETRY_CYCLES, "cycles without progress, after which flits are sent again"),
    "RetryLimit": (RETRY_LIMIT, "retries in a row, after which a link counts as dead"),
    "AckCycles": (ACK_CYCLES, "most cycles from one acknowledgement to the next"),
}
LAYOUTS = (NUMBERED, ACK, FORWARD, RETURN)
