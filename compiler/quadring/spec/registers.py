"""The host's view of a die. Die `d` has these registers at `d * DIE_STRIDE`."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from quadring.spec.activity import ACTIVITY_SELECT
from quadring.spec.camera import CAMERA_SETTINGS, CAMERA_STATUS
from quadring.spec.external import EXTERNAL_BASE, EXTERNAL_SIZE, EXTERNAL_STATE, EXTERNAL_TIMEOUT
from quadring.spec.layout import Field, Layout, layout
from quadring.spec.machine import ADDRESS_BITS, DIE_BITS, LAYER_TAGS, MAX_DIES, WORD_BITS
from quadring.spec.oasm import SEQUENCER_STATUS
from quadring.spec.packet import LINK_STATUS
from quadring.spec.ram_access import READ_POINTER
from quadring.spec.uop import QUEUE_RANGE, UOP_BITS, Queue

REGISTER_ADDRESS_BITS = 12
DIE_STRIDE = 1 << REGISTER_ADDRESS_BITS
HARDWARE_VERSION = 1
SCRUB_CYCLES = 64


class Access(StrEnum):
    """What reads and writes do to a `Register`."""

    READ_ONLY = "RO"
    READ_WRITE = "RW"
    WRITE_ONLY = "WO"
    WRITE_ONE_TO_CLEAR = "W1C"


class LoadTarget(IntEnum):
    """The memory that `LOAD_DATA` fills."""

    SRAM = 0
    UOP = 1
    DESCRIPTOR = 2
    OASM = 3


LOAD_ENTRY_BITS = {
    LoadTarget.SRAM: WORD_BITS,
    LoadTarget.UOP: UOP_BITS,
    LoadTarget.DESCRIPTOR: WORD_BITS,
    LoadTarget.OASM: 32,
}


@dataclass(frozen=True)
class Register:
    """A 32-bit register.

    Attributes:
        name: Its key in a register model.
        offset: Its address, in bytes.
        access: What reads and writes do to it.
        doc: What it means.
        fields: Its `layout`, if it is not one 32-bit value.
        locked: Whether it refuses writes while a die runs.
        reset: Its value after reset.
    """

    name: str
    offset: int
    access: Access
    doc: str
    fields: Layout | None = None
    locked: bool = False
    reset: int = 0

    def address(self, die: int) -> int:
        return die * DIE_STRIDE + self.offset


IDENTITY = layout(
    "die_identity",
    "The `IDENTITY` register.",
    Field("die", 8, "this die's id"),
    Field("dies", 8, "dies in the ring"),
    Field("version", 8, "version of the registers and encodings"),
)

CONTROL = layout(
    "die_control",
    "The `CONTROL` register.",
    Field("run", 1, "0 aborts the ring's frames and zeroes this die's counts; memories are kept"),
)

STATUS = layout(
    "die_status",
    "The `STATUS` register.",
    Field("ready", 1, "the die's link has trained, and its program runs"),
    Field("swap_pending", 1, "`DESCRIPTOR_SWAP` waits until no frame is in flight"),
)

INTERRUPTS = layout(
    "die_interrupts",
    "The `INTERRUPT_STATUS` and `INTERRUPT_ENABLE` registers.",
    Field("frame_done", 1, "a frame's last result has left this die"),
    Field("link_error", 1, "the link dropped a packet"),
    Field("deadline_miss", 1, "a UOP was issued later than its OASM program allows"),
    Field("sequencer_fault", 1, "the OASM program met a fault; see `SEQUENCER_STATUS`"),
    Field("camera_drop", 1, "the camera bridge dropped a frame"),
    Field("corrected", 1, "a flipped bit in the SRAM was corrected"),
    Field("reload", 1, "a word of the bundle is damaged beyond repair, so load it again"),
)

LOAD_POINTER = layout(
    "load_pointer",
    "The `LOAD_POINTER` register.",
    Field("entry", ADDRESS_BITS, "the next entry to fill"),
    Field("target", 2, "see `LoadTarget`"),
)

CONSTANT_WORDS = layout(
    "constant_words",
    "The `CONSTANT_WORDS` register.",
    Field("words", ADDRESS_BITS, "words from address 0 that only the host may write"),
)

SCRUB_INTERVAL = layout(
    "scrub_interval",
    "The `SCRUB_INTERVAL` register.",
    Field("cycles", 16, "cycles of rest after each word; 0 stops the scrubber"),
)

PROFILE_SELECT = layout(
    "profile_select",
    "The `PROFILE_TAG` register.",
    Field("tag", (LAYER_TAGS - 1).bit_length(), "the `tag` of a layer's UOPs"),
)

HOST_REQUEST = layout(
    "host_request",
    "One register access, on its way from the AXI4-Lite port to a die or the supervisor.",
    Field("write", 1, "a write, not a read"),
    Field("offset", REGISTER_ADDRESS_BITS, "byte offset of the register"),
    Field("data", 32, "the value to write"),
)

HOST_RESPONSE = layout(
    "host_response",
    "The answer to a `host_request`.",
    Field("error", 1, "the access was refused, and changed nothing"),
    Field("data", 32, "the value read; 0 for a write or an error"),
)

_RO, _RW = Access.READ_ONLY, Access.READ_WRITE

REGISTERS = {
    register.name: register
    for register in (
        Register("IDENTITY", 0x00, _RO, "which die this is", IDENTITY),
        Register("SRAM_WORDS", 0x04, _RO, "words of tensor SRAM"),
        Register("CONTROL", 0x08, _RW, "starts and stops the die", CONTROL),
        Register("STATUS", 0x0C, _RO, "what the die is doing", STATUS),
        Register("INTERRUPT_STATUS", 0x10, Access.WRITE_ONE_TO_CLEAR, "events seen", INTERRUPTS),
        Register("INTERRUPT_ENABLE", 0x14, _RW, "events that raise the interrupt", INTERRUPTS),
        Register(
            "LOAD_POINTER",
            0x20,
            _RW,
            "where `LOAD_DATA` goes; a write restarts `LOAD_CRC` and drops a partial entry",
            LOAD_POINTER,
        ),
        Register(
            "LOAD_DATA",
            0x24,
            Access.WRITE_ONLY,
            "the next 32 bits of an entry, lowest first; refused beyond the memory's end. "
            "Descriptors go to the shadow bank, also while running, unless a swap is pending",
            locked=True,
        ),
        Register("LOAD_CRC", 0x28, _RO, "CRC-32C of the bytes loaded since `LOAD_POINTER` was set"),
        Register(
            "DESCRIPTOR_SWAP",
            0x2C,
            Access.WRITE_ONLY,
            "any write exchanges the active and shadow banks, once no frame is in flight",
        ),
        Register(
            "CONSTANT_WORDS",
            0x30,
            _RW,
            "SRAM that holds weights, parameters and tables",
            CONSTANT_WORDS,
            locked=True,
        ),
        Register(
            "READ_POINTER",
            0x34,
            _RW,
            "where `READ_DATA` comes from; a write fetches that word",
            READ_POINTER,
            locked=True,
        ),
        Register(
            "READ_DATA",
            0x38,
            _RO,
            "the word at `READ_POINTER`, which then moves on; refused while the die runs, "
            "and beyond the RAM's end",
        ),
        Register(
            "SCRUB_INTERVAL",
            0x3C,
            _RW,
            "how fast the SRAM's constants are checked",
            SCRUB_INTERVAL,
            reset=SCRUB_CYCLES,
        ),
        *(
            Register(
                f"QUEUE_{queue.name}",
                0x40 + 4 * queue,
                _RW,
                f"the UOPs of the {queue.name.lower()} queue",
                QUEUE_RANGE,
                locked=True,
            )
            for queue in Queue
        ),
        Register("FRAMES_DONE", 0x80, _RO, "frames whose last result has left this die"),
        Register("DEADLINE_MISSES", 0x84, _RO, "deadlines missed"),
        Register("LINK_ERRORS", 0x88, _RO, "packets dropped"),
        Register("SEQUENCER_STATUS", 0x8C, _RO, "the OASM program's faults", SEQUENCER_STATUS),
        Register("LINK_STATUS", 0x90, _RO, "the link's credits and slots", LINK_STATUS),
        Register("LINK_RETRIES", 0x94, _RO, "times that flits were sent to the next die again"),
        Register("CORRECTED_WORDS", 0x98, _RO, "SRAM reads in which a flipped bit was corrected"),
        Register("PROFILE_TAG", 0xA0, _RW, "the layer that `PROFILE_*` describe", PROFILE_SELECT),
        Register("PROFILE_CYCLES", 0xA4, _RO, "cycles for which the layer held the compute engine"),
        Register("PROFILE_BEATS", 0xA8, _RO, "words that it fed to the array or the vector unit"),
        Register("PROFILE_ACCESSES", 0xAC, _RO, "SRAM words that the engine read or wrote for it"),
        Register("ACTIVITY_SELECT", 0xB0, _RW, "what the next one counts", ACTIVITY_SELECT),
        Register("ACTIVITY_CYCLES", 0xB4, _RO, "such cycles since the die started to run"),
        Register("GATED_CYCLES", 0xB8, _RO, "cycles for which that engine's clock was stopped"),
        Register("PROFILE_GATED", 0xBC, _RO, "cycles that the engine slept, waiting for the layer"),
        Register("CAMERA_STATUS", 0xC0, _RO, "what the camera bridge is doing", CAMERA_STATUS),
        Register("CAMERA_TAKEN", 0xC4, _RO, "camera frames stored whole"),
        Register("CAMERA_DROPPED", 0xC8, _RO, "camera frames dropped"),
        Register(
            "EXTERNAL_BASE", 0xD0, _RW, "where the external image lies", EXTERNAL_BASE, locked=True
        ),
        Register(
            "EXTERNAL_CONSTANTS",
            0xD4,
            _RW,
            "external words that no spill may write",
            EXTERNAL_SIZE,
            locked=True,
        ),
        Register(
            "EXTERNAL_WORDS",
            0xD8,
            _RW,
            "external words that fetches and spills may touch, those constants included",
            EXTERNAL_SIZE,
            locked=True,
        ),
        Register(
            "EXTERNAL_TIMEOUT",
            0xDC,
            _RW,
            "when the memory counts as silent; 0 is no limit",
            EXTERNAL_TIMEOUT,
        ),
        Register("EXTERNAL_STATE", 0xE0, _RO, "what the external port is doing", EXTERNAL_STATE),
        Register("FETCHED_WORDS", 0xE4, _RO, "words of 16 bytes that fetches have moved"),
        Register("SPILLED_WORDS", 0xE8, _RO, "words of 16 bytes that spills have moved"),
        Register("FETCHES_DONE", 0xEC, _RO, "fetch UOPs that have completed"),
        *(
            Register(
                f"CAMERA_{field.name.upper()}",
                0x100 + 4 * index,
                _RW,
                field.doc,
                field.shape if isinstance(field.shape, Layout) else None,
                locked=field.name == "control",
            )
            for index, field in enumerate(CAMERA_SETTINGS.fields)
        ),
    )
}

assert MAX_DIES == 1 << DIE_BITS

ENUMS = (LoadTarget,)
CONSTANTS = {
    "HardwareVersion": (HARDWARE_VERSION, "version of the registers and encodings"),
    "DefaultScrubInterval": (SCRUB_CYCLES, "`SCRUB_INTERVAL` after reset"),
    "RegisterAddressBits": (REGISTER_ADDRESS_BITS, "address bits within one die's registers"),
    "HostAddressBits": (REGISTER_ADDRESS_BITS + DIE_BITS + 1, "AXI4-Lite address bits"),
    "LoadBits": (max(LOAD_ENTRY_BITS.values()), "bits in the widest entry that the host loads"),
    **{
        f"{target.name.title()}EntryWords": (bits // 32, f"words that load one {target.name} entry")
        for target, bits in LOAD_ENTRY_BITS.items()
    },
}
LAYOUTS = (
    IDENTITY,
    CONTROL,
    STATUS,
    INTERRUPTS,
    LOAD_POINTER,
    CONSTANT_WORDS,
    SCRUB_INTERVAL,
    PROFILE_SELECT,
    HOST_REQUEST,
    HOST_RESPONSE,
)
