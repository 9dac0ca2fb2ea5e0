"""What a probe reports from inside a die. `probe.sv` has the same numbers."""

from enum import IntEnum

import numpy as np

from quadring.spec.machine import WORD_BYTES
from quadring.spec.uop import Queue


class EventKind(IntEnum):
    """Within one cycle of a die, they come in this order."""

    WRITE = 0  # an SRAM port has stored a word
    ISSUE = 1  # a queue has started its next UOP
    DONE = 2  # its oldest has completed


EVENT = np.dtype(
    [
        ("cycle", "<u8"),
        ("die", "u1"),
        ("kind", "u1"),
        ("unit", "<u2"),  # the write port, or the queue
        ("address", "<u4"),
        ("word", "i1", WORD_BYTES),
    ]
)

WRITE_PORTS = (Queue.COMPUTE, None, Queue.INPUT, Queue.TAIL, Queue.FETCH)
"""The queue behind each of the engines' write ports. The second is the link's.

Only a die with external memory has the last.
"""
