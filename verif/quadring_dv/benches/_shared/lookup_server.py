"""Stands in for the descriptor bank."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from pyuvm import uvm_component

from quadring.bundle.rings import Descriptor
from quadring.spec.memory import CURSOR, LOOKUP, TENSOR_SHAPE
from quadring_dv import Clocked, Env, Pins, check, rng_for


def cursor_of(descriptor: Descriptor, frame: int, row: int, group: int = 0) -> dict[str, Any]:
    """The fields of `cursor` for a row of a frame, counted from reset."""
    fields = asdict(descriptor)
    return {
        "valid": 1,
        "base": descriptor.base + group * descriptor.plane_words,
        "plane_words": descriptor.plane_words,
        "offset": int(descriptor.slots(frame, [row])[0]) * descriptor.row_words,
        "shape": {field.name: fields[field.name] for field in TENSOR_SHAPE.fields},
    }


class LookupServer(uvm_component, Clocked):
    """Answers `lookup_*` after a random delay, and drives junk on the cursor at other times.

    In a passive environment it does nothing.
    """

    pins = Pins()

    def __init__(self, name: str, parent: Env, find: Callable[[int], Descriptor]) -> None:
        super().__init__(name, parent)
        self.delays = range(1, 20)
        self._find = find
        self._rng = rng_for(self.get_full_name())
        self._request: int | None = None
        self._cycles_left = 0
        if not parent.is_passive:
            parent.clock.attach(self)

    def sample(self) -> None:
        request = self.pins.lookup_request_o if self.pins.lookup_valid_o else None
        if self._request is None:
            self._request, self._cycles_left = request, self._rng.choice(self.delays)
            return
        check(request, self._request, "the lookup that is waiting")
        if self._cycles_left == 0:
            self._request = None

    def drive(self) -> None:
        self._cycles_left -= 1
        answering = self._request is not None and self._cycles_left == 0
        if self._request is not None and answering:
            lookup = LOOKUP.unpack(self._request)
            cursor = cursor_of(self._find(lookup.pop("descriptor")), **lookup)
            self.pins.lookup_cursor_i = CURSOR.pack(**cursor)
        elif self.pins.lookup_done_i:
            self.pins.lookup_cursor_i = self._rng.getrandbits(CURSOR.width)
        self.pins.lookup_done_i = answering

    def on_reset(self) -> None:
        self._request = None
        self.pins.lookup_done_i = 0
