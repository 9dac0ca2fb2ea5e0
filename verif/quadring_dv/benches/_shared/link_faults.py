"""Commands the faulty channels of `models/ring_rig`."""

from enum import IntEnum
from typing import NamedTuple

from pyuvm import uvm_agent, uvm_component

from quadring.spec.layout import Field, layout
from quadring.spec.packet import FLIT, VCS, FlitKind
from quadring.spec.wires import FORWARD, NUMBERED, on_wires
from quadring_dv import Pins, rng_for


class LinkFault(IntEnum):
    FLIP = 0  # one wire, as one flit passes
    BURST = 1  # many wires, as consecutive flits pass
    DROP = 2  # a whole packet
    TRUNCATE = 3  # some flits of a packet, or all from one on
    REPEAT = 4  # a packet arrives twice
    REORDER = 5  # a packet arrives after the next
    UPSET = 6  # one bit of a flit under a right CRC, as if it had flipped in the sender's RAM
    LOST_ACKS = 7  # and with them the credits
    DAMAGED_ACKS = 8
    DEAD = 9  # nothing gets through, either way


WHOLE_PACKET = (LinkFault.DROP, LinkFault.REPEAT, LinkFault.REORDER)
UNTIL_HEALED = 0

_ORDER = layout(
    "link_order",
    "As in `link_fault_pkg.sv`.",
    Field("fault", 4, ""),
    Field("vc", 1, ""),
    Field("position", 2, ""),
    Field("skip", 4, ""),
    Field("length", 16, ""),
    Field("mask", FORWARD.width, ""),
)


class Target(NamedTuple):
    link: int  # the die that sends on it
    vc: int
    position: FlitKind


class LinkFaultAgent(uvm_agent):
    """Each link carries out one order at a time, and several links may do so at once."""

    pins = Pins()

    def __init__(self, name: str, parent: uvm_component, links: int) -> None:
        super().__init__(name, parent)
        self.rng = rng_for(self.get_full_name())
        self._links = links
        self._armed = 0

    @property
    def has_struck(self) -> bool:
        """Whether every order so far has met its flit."""
        return bool(self.pins.fault_struck_o == self._armed)

    @property
    def is_over(self) -> bool:
        return self.has_struck and not self.pins.fault_busy_o

    def targets(self, fault: LinkFault) -> list[Target]:
        """The places on idle links that traffic has passed."""
        traffic, busy = self.pins.fault_traffic_o, self.pins.fault_busy_o
        return [
            Target(link, vc, position)
            for link in range(self._links)
            for vc in range(VCS)
            for position in ([FlitKind.HEADER] if fault in WHOLE_PACKET else FlitKind)
            if traffic >> 8 * link + 4 * vc + position & 1 and not busy >> link & 1
        ]

    def arm(self, fault: LinkFault, target: Target, length: int | None = None) -> None:
        """`length` counts cycles from LOST_ACKS on, and flits before. It is random if None."""
        rng, wires = self.rng, FORWARD.width
        if fault == LinkFault.FLIP:
            mask, usual = 1 << rng.randrange(wires), 1
        elif fault == LinkFault.UPSET:
            # The top bit is the channel, which the receiver reads only in a header.
            bit = 1 << rng.randrange(FLIT.width - (target.position != FlitKind.HEADER))
            mask, usual = on_wires(bit, NUMBERED.width) ^ on_wires(0, NUMBERED.width), 1
        elif fault < LinkFault.LOST_ACKS:
            mask = (rng.getrandbits(40) | 1) << rng.randrange(wires - 40)
            usual = rng.choice([1, 2, 3, 8] if fault == LinkFault.TRUNCATE else [2, 3, 8])
        else:
            mask = sum(1 << wire for wire in rng.sample(range(wires), rng.randint(1, 12)))
            usual = rng.choice([3, 30, 150, 400])
        self.pins.fault_order_i = _ORDER.pack(
            fault=fault,
            vc=target.vc,
            position=target.position,
            skip=rng.randrange(12 if target.position == FlitKind.PAYLOAD else 3),
            length=usual if length is None else length,
            mask=mask,
        )
        self._armed ^= 1 << target.link
        self.pins.fault_armed_i, self.pins.fault_heal_i = self._armed, 0

    def heal(self) -> None:
        """Ends the faults of length `UNTIL_HEALED`."""
        self.pins.fault_heal_i = 1
