"""The registers of the whole ring, which are on the host's clock, at `RING_BASE`."""

from dataclasses import dataclass

from quadring.spec.frames import (
    CONTEXTS,
    FRAME_CONTEXT,
    FRAME_FAULT,
    RETRAIN_BITS,
    FaultCause,
    RingState,
)
from quadring.spec.layout import Field, layout
from quadring.spec.machine import FRAME_BITS, MAX_DIES
from quadring.spec.packet import EPOCH_BITS
from quadring.spec.registers import DIE_STRIDE, Access, Register

RING_BASE = MAX_DIES * DIE_STRIDE
ACCESS_TIMEOUT = 1 << 14


@dataclass(frozen=True)
class RingRegister(Register):
    """One that is `locked` takes writes only while the ring is stopped or down."""

    def address(self, die: int = 0) -> int:
        return RING_BASE + self.offset


RING_COMMAND = layout(
    "ring_command",
    "The `RING_COMMAND` register.",
    Field("flush", 1, "aborts the frames in flight, and cleans up"),
    Field("retry", 1, "leaves `DOWN`, with a new allowance of retrains"),
)

RING_STATUS = layout(
    "ring_status",
    "The `RING_STATUS` register.",
    Field("state", max(RingState).bit_length(), "see `RingState`"),
    Field("link_down", 1, "the state is `DOWN`; it stays so until `RING_COMMAND.retry`"),
    Field("in_flight", CONTEXTS.bit_length(), "contexts in use"),
    Field("epoch", EPOCH_BITS, "the links' epoch"),
    Field("silent", MAX_DIES, "a bit for each die that missed the last flush or training"),
)

RING_INTERRUPTS = layout(
    "ring_interrupts",
    "The `RING_INTERRUPT_STATUS` and `RING_INTERRUPT_ENABLE` registers.",
    Field("fault", 1, "a fault started a clean-up; see `LAST_FAULT`"),
    Field("frame_aborted", 1, "the host has taken an `abort_record`"),
    Field("link_down", 1, "the ring has given up retraining"),
)

CAUSES_SEEN = layout(
    "causes_seen",
    "The `CAUSES_SEEN` register.",
    Field("causes", max(FaultCause) + 1, "a bit for each `FaultCause`"),
)

RETRAIN_LIMIT = layout(
    "retrain_limit",
    "The `RETRAIN_LIMIT` register.",
    Field("retrains", RETRAIN_BITS, "retrains allowed with no exact frame between them"),
)

RING_HOLD = layout(
    "ring_hold",
    "The `RING_HOLD` register.",
    Field("hold", 1, "no frame is admitted, from the tensor port or from the camera"),
)

FRAME_CHECK = layout(
    "frame_check",
    "The `FRAME_CHECK` register.",
    Field("tlast", 1, "TLAST ends each frame, and one that has not `FRAME_WORDS` beats is aborted"),
)

FRAME_ABORT = layout(
    "frame_abort",
    "The `FRAME_ABORT` register.",
    Field("frame", FRAME_BITS, "as in `frame_context`; a frame that is not in flight is ignored"),
)

_RO, _RW, _W1C = Access.READ_ONLY, Access.READ_WRITE, Access.WRITE_ONE_TO_CLEAR

RING_REGISTERS = {
    register.name: register
    for register in (
        RingRegister("RING_COMMAND", 0x00, Access.WRITE_ONLY, "acts once", RING_COMMAND),
        RingRegister("RING_STATUS", 0x04, _RO, "what the ring is doing", RING_STATUS),
        RingRegister("RING_INTERRUPT_STATUS", 0x08, _W1C, "events seen", RING_INTERRUPTS),
        RingRegister(
            "RING_INTERRUPT_ENABLE", 0x0C, _RW, "events that raise the interrupt", RING_INTERRUPTS
        ),
        RingRegister(
            "FRAME_WORDS",
            0x10,
            _RW,
            "tensor beats in a frame; 0 closes the port. After a write, the next beat starts one",
            locked=True,
        ),
        RingRegister(
            "FRAME_TIMEOUT",
            0x14,
            _RW,
            "host cycles that the oldest frame may take, less waits for the host; 0 is no limit",
            reset=1 << 28,
        ),
        RingRegister(
            "TRAIN_TIMEOUT",
            0x18,
            _RW,
            "host cycles that a flush or a training may take; 0 is no limit",
            reset=1 << 16,
        ),
        RingRegister("RETRAIN_LIMIT", 0x1C, _RW, "when to give up", RETRAIN_LIMIT, reset=4),
        RingRegister("FRAMES_ADMITTED", 0x20, _RO, "frames that were given a context"),
        RingRegister("FRAMES_COMPLETED", 0x24, _RO, "exact frames that the host has taken"),
        RingRegister("FRAMES_ABORTED", 0x28, _RO, "abort records that the host has taken"),
        RingRegister("FAULTS", 0x2C, _RO, "faults that started a clean-up"),
        RingRegister("RETRAINS", 0x30, _RO, "trainings that followed a fault"),
        RingRegister("LAST_FAULT", 0x34, _RO, "the cause of the latest clean-up", FRAME_FAULT),
        RingRegister("CAUSES_SEEN", 0x38, _W1C, "the causes of all clean-ups", CAUSES_SEEN),
        RingRegister("RING_HOLD", 0x3C, _RW, "keeps frames out", RING_HOLD),
        *(
            RingRegister(f"CONTEXT{index}", 0x40 + 4 * index, _RO, "a frame", FRAME_CONTEXT)
            for index in range(CONTEXTS)
        ),
        RingRegister("FRAME_CHECK", 0x50, _RW, "how input frames end", FRAME_CHECK, locked=True),
        RingRegister("FRAME_ABORT", 0x54, Access.WRITE_ONLY, "aborts one frame alone", FRAME_ABORT),
        RingRegister("HUB_RETRIES", 0x58, _RO, "times that flits to or from the hub were resent"),
    )
}

CONSTANTS = {
    f"Default{register.name.title().replace('_', '')}": (
        register.reset,
        f"`{register.name}` after reset",
    )
    for register in RING_REGISTERS.values()
    if register.reset
} | {"AccessTimeout": (ACCESS_TIMEOUT, "host cycles after which an access to a die fails")}
LAYOUTS = (
    RING_COMMAND,
    RING_STATUS,
    RING_INTERRUPTS,
    CAUSES_SEEN,
    RETRAIN_LIMIT,
    RING_HOLD,
    FRAME_CHECK,
    FRAME_ABORT,
)
