"""The requests and responses that pass between a die's subsystems."""

from quadring.spec.camera import CAMERA_SETTINGS, CAMERA_STATUS
from quadring.spec.frames import CAUSE_BITS
from quadring.spec.layout import Field, layout
from quadring.spec.machine import ADDRESS_BITS, FRAME_BITS, WORD_BITS
from quadring.spec.memory import LOOKUP
from quadring.spec.packet import EPOCH_BITS, LINK_STATUS
from quadring.spec.registers import LOAD_ENTRY_BITS, SCRUB_INTERVAL
from quadring.spec.uop import UOP

ENGINE_REQUEST = layout(
    "engine_request",
    "A queue's next UOP, as its engine sees it.",
    Field("uop", UOP, "the UOP"),
    Field("frame", FRAME_BITS, "its frame"),
    Field("shown", 1, "the engine may plan it"),
    Field("offered", 1, "the engine may start it"),
)

ENGINE_RESPONSE = layout(
    "engine_response",
    "What an engine tells the control subsystem.",
    Field("ready", 1, "it takes a UOP that is offered"),
    Field("done", 1, "its oldest UOP completes"),
    Field("bad_write", 1, "it has a write that is not permitted"),
    Field("moves", 1, "a word of its tensor enters or leaves the SRAM"),
    Field("refused", 1, "it lost an SRAM bank to another port"),
    Field("blocked", 1, "its stream has no data, or no room"),
    Field("gated", 1, "its clock is stopped"),
)

COMPUTE_WORK = layout(
    "compute_work",
    "What the compute engine does in a cycle, for the profile.",
    Field("beat", 1, "the array or the vector unit takes a word"),
    Field("last_beat", 1, "that word is its UOP's last"),
    Field("accesses", 3, "words that it reads from the SRAM or writes there"),
)

LOOKUP_REQUEST = layout(
    "lookup_request",
    "One client's request to the descriptor bank.",
    Field("lookup", LOOKUP, "the row that it wants"),
    Field("valid", 1, "it holds until the bank answers"),
)

READ_REQUEST = layout(
    "read_request",
    "One read port of the SRAM.",
    Field("address", ADDRESS_BITS, "the word"),
    Field("valid", 1, "the port wants it"),
)

READ_RESPONSE = layout(
    "read_response",
    "The word for a `read_request` that was granted `SramReadLatency` cycles ago.",
    Field("data", WORD_BITS, "the word"),
    Field("valid", 1, "there was such a request"),
)

WRITE_REQUEST = layout(
    "write_request",
    "One write port of the SRAM.",
    Field("data", WORD_BITS, "the new word"),
    Field("address", ADDRESS_BITS, "its place"),
    Field("valid", 1, "the port wants to write it"),
)

LOAD = layout(
    "load",
    "An entry that the host has loaded, on its way to its memory.",
    Field("data", max(LOAD_ENTRY_BITS.values()), "the entry, from bit 0"),
    Field("entry", ADDRESS_BITS, "its place"),
    Field("target", 2, "see `LoadTarget`"),
    Field("valid", 1, "high for one cycle"),
)

MEMORY_COMMAND = layout(
    "memory_command",
    "What the control subsystem tells the memory subsystem.",
    Field("constants", ADDRESS_BITS, "`CONSTANT_WORDS`"),
    Field("scrub_interval", SCRUB_INTERVAL, "`SCRUB_INTERVAL`"),
    Field("swap", 1, "the host has written `DESCRIPTOR_SWAP`"),
    Field("aborted", 1, "the die is frozen, flushed or stopped"),
)

MEMORY_STATUS = layout(
    "memory_status",
    "What the memory subsystem tells the control subsystem.",
    Field("ready", 1, "lookups may start"),
    Field("swap_pending", 1, "the descriptor banks wait to be swapped"),
    Field("stray_read", 1, "a read was beyond the SRAM"),
    Field("corrected", 1, "a word was read with a flipped bit"),
    Field("scrubbed_loss", 1, "the scrubber has found a word with two"),
    Field("lost", 1, "an engine has been given such a word"),
)

TRANSFER_COMMAND = layout(
    "transfer_command",
    "What the control subsystem tells the transfer subsystem.",
    Field("camera", CAMERA_SETTINGS, "the camera's registers"),
    Field("camera_hold", 1, "the camera may take no frame"),
    Field("epoch", EPOCH_BITS, "the link epoch"),
    Field("flush", 1, "clears the link"),
    Field("stopped", 1, "clears the camera bridge"),
)

TRANSFER_STATUS = layout(
    "transfer_status",
    "What the transfer subsystem tells the control subsystem.",
    Field("link", LINK_STATUS, "`LINK_STATUS`"),
    Field("link_error", 1, "the link dropped a packet"),
    Field("link_cause", CAUSE_BITS, "why; see `FaultCause`"),
    Field("link_retry", 1, "flits are sent to the next die again"),
    Field("link_dead", 1, "that has failed too often"),
    Field("camera", CAMERA_STATUS, "`CAMERA_STATUS`"),
    Field("camera_taken", 1, "a frame is stored"),
    Field("camera_dropped", 1, "a frame is dropped"),
    Field("frame_done", 1, "a frame's last result leaves"),
)

LAYOUTS = (
    ENGINE_REQUEST,
    ENGINE_RESPONSE,
    COMPUTE_WORK,
    LOOKUP_REQUEST,
    READ_REQUEST,
    READ_RESPONSE,
    WRITE_REQUEST,
    LOAD,
    MEMORY_COMMAND,
    MEMORY_STATUS,
    TRANSFER_COMMAND,
    TRANSFER_STATUS,
)
