"""How agents and monitors hand each transfer to those who listen."""

from collections.abc import Callable
from typing import Any

from pyuvm import uvm_analysis_port, uvm_component

from quadring_dv.tb.scoreboard import note_observer
from quadring_dv.tb.transcript import Transcript


class Publisher(uvm_component):
    _transcript: Transcript | None = None
    """None if what it publishes is made of transfers that others have recorded."""

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self.analysis_port = uvm_analysis_port("analysis_port", self)
        self._observers: list[Callable[[Any], object]] = []

    def observe(self, callback: Callable[[Any], object]) -> None:
        """Calls back with the item of every transfer."""
        note_observer(callback)
        self._observers.append(callback)

    def publish(self, item: Any) -> None:
        """Gives a transfer to the observers and the analysis port."""
        if self._transcript:
            self._transcript.add(item)
        for observer in self._observers:
            observer(item)
        self.analysis_port.write(item)
