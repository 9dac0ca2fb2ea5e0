"""Puts the five channels of an AXI4-Lite port together into accesses."""

from collections import deque
from enum import IntEnum
from typing import Any

from pyuvm import uvm_component, uvm_monitor

from quadring_dv.tb.clocking import Clocked
from quadring_dv.tb.factory import Overridable
from quadring_dv.tb.publisher import Publisher
from quadring_dv.tb.values import Beat


class AxiResponse(IntEnum):
    """The values of BRESP and RRESP."""

    OKAY = 0
    EXOKAY = 1
    SLVERR = 2
    DECERR = 3


def as_beat(channel: Any, item: Any) -> Beat:
    """A channel with one field gives a bare number."""
    return item if isinstance(item, Beat) else Beat(dict.fromkeys(channel.bus.payload, item))


class AxiLiteMonitor(Overridable, uvm_monitor, Publisher, Clocked):
    """Publishes a `Beat(write, address, data, response)` for each access that the pins show."""

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self._seen = {letters: deque[Beat]() for letters in ("aw", "w", "b", "ar", "r")}
        for letters, beats in self._seen.items():
            self._collect(getattr(parent, letters), beats)
        parent.clock.attach(self)

    @staticmethod
    def _collect(channel: Any, beats: deque[Beat]) -> None:
        channel.observe(lambda item: beats.append(as_beat(channel, item)))

    def sample(self) -> None:
        aw, w, b, ar, r = self._seen.values()
        if b and aw and w:
            self._finish(True, aw.popleft(), w.popleft(), b.popleft())
        if r and ar:
            self._finish(False, ar.popleft(), r[0], r.popleft())

    def _finish(self, write: bool, request: Beat, data: Beat, response: Beat) -> None:
        answer = AxiResponse(response.get("resp") or 0)
        self.publish(Beat(write=write, address=request.addr, data=data.data, response=answer))

    def on_reset(self) -> None:
        for beats in self._seen.values():
            beats.clear()
