"""Commands the faulty wires of `models/wires`, in the lanes that a bench's wrapper gives them."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from pyuvm import uvm_agent, uvm_component

from quadring.spec.hub import DIE_TO_HUB, HUB_TO_DIE
from quadring.spec.layout import Field, Layout, layout
from quadring.spec.oasm import TRIGGER, TRIGGER_ANSWER
from quadring.spec.wires import COPIES, FORWARD, RETURN
from quadring_dv import Pins, pack_lanes, rng_for

PATTERN_BITS = 24

_ORDER = layout(
    "wire_order",
    "As in `wire_fault_pkg.sv`.",
    Field("pattern", PATTERN_BITS, ""),
    Field("first", 10, ""),
    Field("valid", 10, ""),
    Field("waits", 1, ""),
    Field("mutes", 1, ""),
    Field("length", 8, ""),
    Field("toggle", 1, ""),
)


class Wire(NamedTuple):
    number: int
    valid: int | None  # the wire that says this one carries a word, if it does not always


def _word(first: int, width: int) -> list[Wire]:
    return [Wire(first + n, first + width - 1) for n in range(width)]


def _levels(width: int) -> list[Wire]:
    return [Wire(n, None) for n in range(width)]


def _words(wires: Layout, *unused: str) -> list[Wire]:
    return [w for at, f in wires.placed() if f.name not in unused for w in _word(at, f.width)]


def hub_lanes(die: int, dies: int) -> dict[str, list[Wire]]:
    """The wires that are in use between the hub and this die."""
    unused = ["tensors", "tensor_acks"] if die else []
    unused += ["results", "result_acks"] if die < dies - 1 else []
    return {"from hub": _words(HUB_TO_DIE, *unused), "to hub": _words(DIE_TO_HUB, *unused)}


def ring_lanes(die: int, dies: int) -> dict[str, list[Wire]]:
    """In the order of `ring_rig`'s lanes."""
    return {
        **hub_lanes(die, dies),
        "flits": _word(0, FORWARD.width),
        "acknowledgements": _word(0, RETURN.width),
        "trigger": _levels(COPIES * TRIGGER.width) if die else [],
        "answer": _levels(COPIES * TRIGGER_ANSWER.width) if die else [],
    }


def share_of(wires: list[Wire], seed: int, shares: int) -> list[Wire]:
    """Any `shares` consecutive seeds have each wire once between them."""
    return wires[seed % shares :: shares]


class WireFaultAgent(uvm_agent):
    """Each lane takes one order at a time, and goes through all of its wires in a random order."""

    pins = Pins()

    def __init__(self, name: str, parent: uvm_component, lanes: Sequence[list[Wire]]) -> None:
        super().__init__(name, parent)
        self.rng = rng_for(self.get_full_name())
        self.lanes = lanes
        self.flipped: list[set[int]] = [set() for _ in lanes]
        self._victims = [self._in_turn(wires) for wires in lanes]
        self._owed: list[list[Wire]] = [[] for _ in lanes]
        self._orders, self._toggles = [0] * len(lanes), 0

    def _in_turn(self, wires: list[Wire]) -> Iterator[Wire]:
        for _ in count():
            yield from self.rng.sample(wires, len(wires))

    def take_share(self, seed: int, shares: int) -> None:
        """Each lane's next flips go to this seed's share of its wires."""
        self._owed = [share_of(wires, seed, shares) for wires in self.lanes]

    @property
    def owes_flips(self) -> bool:
        return any(self._owed)

    @property
    def is_over(self) -> bool:
        return bool(self.pins.wires_done_o == self._toggles)

    def idle_lanes(self) -> list[int]:
        busy = self.pins.wires_done_o ^ self._toggles
        return [lane for lane, wires in enumerate(self.lanes) if wires and not busy >> lane & 1]

    def flip(self, lane: int) -> None:
        """The lane's next wire, as it carries a word."""
        wire = self._owed[lane].pop() if self._owed[lane] else next(self._victims[lane])
        self.flipped[lane].add(wire.number)
        self._order(lane, wire, pattern=1, length=1)

    def burst(self, lane: int) -> None:
        """Neighbouring wires, for a few cycles."""
        wire = self.rng.choice(self.lanes[lane])
        # Copies vote, so a burst that can reach all of a level's copies could be believed.
        bits = PATTERN_BITS if wire.valid else COPIES - 1
        self._order(
            lane, wire, pattern=self.rng.getrandbits(bits) | 1, length=self.rng.randint(1, 8)
        )

    def mute(self, lane: int, cycles: int) -> None:
        self._order(lane, Wire(0, None), mutes=1, length=cycles)

    def _order(self, lane: int, wire: Wire, **harm: int) -> None:
        self._toggles ^= 1 << lane
        place = {"first": wire.number, "valid": wire.valid or 0, "waits": wire.valid is not None}
        self._orders[lane] = _ORDER.pack(toggle=self._toggles >> lane & 1, **place, **harm)
        self.pins.wire_orders_i = pack_lanes(self._orders, _ORDER.width)
