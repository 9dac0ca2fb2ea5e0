"""What crosses the wires between a die and the hub, which holds the ring's ports to the host."""

from quadring.spec.frames import DIE_COMMAND, DIE_REPORT
from quadring.spec.layout import Field, layout
from quadring.spec.machine import WORD_BITS
from quadring.spec.registers import HOST_REQUEST, HOST_RESPONSE
from quadring.spec.wires import ack_wires, flit_wires

ACCESS_WINDOW = 16

DIE_NEWS = layout(
    "die_news",
    "All that the hub is told of a die's state.",
    Field("report", DIE_REPORT, "for the supervisor"),
    Field("irq", 1, "the die's interrupt"),
    Field("retries", 3, "times that the die has sent the hub flits again"),
)

# A stream's flit is its word, with a parity bit above it for its time in the RAMs at both ends.
REQUEST_BITS, RESPONSE_BITS = HOST_REQUEST.width + 1, HOST_RESPONSE.width + 1
TENSOR_BITS, RESULT_BITS = WORD_BITS + 1, WORD_BITS + 2

HUB_TO_DIE = layout(
    "hub_to_die",
    "The wires from the hub to a die. Each field is one word, with its own CRC and valid bit.",
    Field("requests", flit_wires(REQUEST_BITS), "a `host_request`"),
    Field("response_acks", ack_wires(DIE_COMMAND.width), "they also carry the `die_command`"),
    Field("tensors", flit_wires(TENSOR_BITS), "a word of an input, to die 0 alone"),
    Field("result_acks", ack_wires(1), "to the last die alone"),
)

DIE_TO_HUB = layout(
    "die_to_hub",
    "The wires from a die to the hub. Each field is one word, with its own CRC and valid bit.",
    Field("responses", flit_wires(RESPONSE_BITS), "a `host_response`"),
    Field("request_acks", ack_wires(DIE_NEWS.width), "they also carry the `die_news`"),
    Field("results", flit_wires(RESULT_BITS), "a word of a result, and whether it is the last"),
    Field("tensor_acks", ack_wires(1), "used from die 0 alone"),
)

CONSTANTS = {
    "AccessWindow": (ACCESS_WINDOW, "register accesses that a sender holds until acknowledged"),
}
LAYOUTS = (DIE_NEWS, HUB_TO_DIE, DIE_TO_HUB)
