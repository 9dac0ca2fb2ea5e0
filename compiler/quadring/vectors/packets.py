"""Messages with the flits that leave their source."""

from dataclasses import replace
from random import Random
from typing import Any

from quadring.spec.link import packets_of
from quadring.spec.machine import WORD_BITS
from quadring.spec.packet import PACKET_WORDS
from quadring.spec.uop import MESSAGE

# Dies in the ring, source, destinations, groups and words.
_MESSAGES = {
    "no payload": (4, 2, 0b0010, 0, 0),
    "one word to the next die": (4, 0, 0b0010, 1, 1),
    "three groups to every die": (4, 1, 0b1101, 3, 2),
    "over the dateline": (4, 3, 0b0100, 1, 3),
    "a word more than a packet": (4, 0, 0b0110, 1, PACKET_WORDS + 1),
    "a ring of two": (2, 1, 0b0001, 2, 2),
}


def packet_cases() -> list[dict[str, Any]]:
    rng = Random("packets")
    cases = []
    for name, (ring, source, dies, groups, words) in _MESSAGES.items():
        message = MESSAGE.unpack(rng.getrandbits(MESSAGE.width))
        message.update(dies=dies, groups=groups, words=words)
        message["signal"]["enable"] = 1
        payload = [rng.getrandbits(WORD_BITS) for _ in range(groups * words)]
        packets = [
            [f"{flit['data']:032x}" for flit in replace(packet, sequence_number=number).flits()]
            for number, packet in enumerate(packets_of(message, payload, ring=ring, source=source))
        ]
        cases.append(
            {"name": name, "ring": ring, "source": source, "message": message, "packets": packets}
        )
    return cases
