"""A frame's life: its context, the faults that end it early, and the sideband that reports them."""

from enum import IntEnum

from quadring.spec.layout import Field, layout
from quadring.spec.machine import ADDRESS_BITS, DIE_BITS, FRAME_BITS, MAX_DIES
from quadring.spec.packet import EPOCH_BITS

CONTEXTS = 4
RETRAIN_BITS = 4


class FaultCause(IntEnum):
    """Why frames were aborted. docs/faults.md describes each."""

    NONE = 0
    NO_SLOT = 1
    FRAMING = 2
    HEADER_CRC = 3
    EPOCH = 4
    SEQUENCE = 5
    ROUTE = 6
    TRAILER_CRC = 7
    PAYLOAD_CRC = 8
    PACKET_REFUSED = 9
    SLOT_OWNER = 10
    BAD_UOP = 11
    BAD_DESCRIPTOR = 12
    BAD_ADDRESS = 13
    TIMEOUT = 14
    LINK_DOWN = 15
    STOPPED = 16
    HOST_ABORT = 17
    DESCRIPTOR_SWAP = 18
    INPUT_SHORT = 19
    INPUT_LONG = 20
    LOST_DATA = 21
    LOST_BUNDLE = 22
    EXTERNAL_READ = 23
    EXTERNAL_WRITE = 24
    EXTERNAL_TIMEOUT = 25
    EXTERNAL_ADDRESS = 26


# The host asks for these clean-ups, so they are no faults.
ASKED_FOR = (FaultCause.STOPPED, FaultCause.HOST_ABORT, FaultCause.DESCRIPTOR_SWAP)


class FrameState(IntEnum):
    """Where a context's frame has got to."""

    FREE = 0
    LOAD = 1
    COMPUTE = 2
    COMPLETE = 3
    ABORT = 4
    CLEANUP = 5
    RELEASE = 6


class RingState(IntEnum):
    """What the recovery watchdog is doing."""

    STOPPED = 0
    FLUSH = 1
    TRAIN = 2
    RUN = 3
    DOWN = 4


class FrameEventKind(IntEnum):
    """Who has finished with a frame, whether its length was wrong, or that the host gave it up."""

    LOADED = 0
    ISSUED = 1
    DELIVERED = 2
    SHORT = 3
    LONG = 4
    CANCELLED = 5


CAUSE_BITS = max(FaultCause).bit_length()

FRAME_FAULT = layout(
    "frame_fault",
    "A fault, and where it was noticed.",
    Field("cause", CAUSE_BITS, "see `FaultCause`"),
    Field("die", DIE_BITS, "the die that noticed it, or did not answer; otherwise 0"),
)

FRAME_CONTEXT = layout(
    "frame_context",
    "One frame in flight. In a free context every field is zero.",
    Field("state", max(FrameState).bit_length(), "see `FrameState`"),
    Field("frame", FRAME_BITS, "frames admitted before this one"),
    Field("loading", 1, "the tensor port has more of it"),
    Field("producers", MAX_DIES, "a bit for each die that has more of its UOPs to issue"),
    Field("consumer", 1, "the host has yet to take its last result beat"),
    Field("fault", FRAME_FAULT, "why it was aborted, alone or with the others"),
)

FRAME_EVENT = layout(
    "frame_event",
    "A producer or the consumer has finished with a frame, or the host has given it up.",
    Field("kind", 3, "see `FrameEventKind`"),
    Field("die", DIE_BITS, "`ISSUED`: the die"),
    Field("frame", FRAME_BITS, "the context's `frame`"),
)

ABORT_RECORD = layout(
    "abort_record",
    "The result beat that ends an aborted frame, with TLAST and TUSER high.",
    Field("cause", 8, "see `FaultCause`"),
    Field("die", 8, "as in `frame_fault`"),
    Field("reserved", 16, "zero"),
    Field("frame", 32, "frames that ended before this one, since reset"),
)

DIE_COMMAND = layout(
    "die_command",
    "The sideband, from the supervisor to every die.",
    Field("go", 1, "0 holds the engines and the link in reset"),
    Field("epoch", EPOCH_BITS, "rises with each clean-up"),
    Field("admit", 1, "the camera may claim frames"),
    Field("camera_limit", FRAME_BITS, "the `camera_frames` at which the contexts are full"),
)

DIE_REPORT = layout(
    "die_report",
    "The sideband, from a die to the supervisor.",
    Field("running", 1, "`CONTROL.run`"),
    Field("epoch", EPOCH_BITS, "that of the latest command"),
    Field("flushed", 1, "the engines and the link are in reset, and their wires have emptied"),
    Field("up", 1, "the link has trained and the program runs"),
    Field("cause", CAUSE_BITS, "the link epoch's first fault; see `FaultCause`"),
    Field("wants_swap", 1, "the descriptor banks wait to be swapped"),
    Field("unused", 1, "the die has no UOPs"),
    Field("issued_frames", FRAME_BITS, "frames of this link epoch whose every UOP has issued"),
    Field("camera_frames", FRAME_BITS, "frames that the camera has stored since reset"),
)

WRITE_PERMIT = layout(
    "write_permit",
    "What a DMA writer may write.",
    Field("first", ADDRESS_BITS, "the lowest address"),
    Field("limit", ADDRESS_BITS + 1, "the first address beyond"),
    Field("aborted", 1, "the frames in flight are aborted, so nothing"),
)

SLOT_OWNER = layout(
    "slot_owner",
    "Whose packet a receiver's slot holds.",
    Field("frame", FRAME_BITS, "the header's frame"),
    Field("epoch", EPOCH_BITS, "the header's link epoch"),
)

ENUMS = (FaultCause, FrameState, RingState, FrameEventKind)
CONSTANTS = {
    "Contexts": (CONTEXTS, "frames in flight"),
    "CauseBits": (CAUSE_BITS, "bits in a `FaultCause`"),
    "FaultCauses": (max(FaultCause) + 1, "values of `FaultCause`"),
    "RetrainBits": (RETRAIN_BITS, "bits in `RETRAIN_LIMIT`"),
}
LAYOUTS = (
    FRAME_FAULT,
    FRAME_CONTEXT,
    FRAME_EVENT,
    ABORT_RECORD,
    DIE_COMMAND,
    DIE_REPORT,
    WRITE_PERMIT,
    SLOT_OWNER,
)
