"""Checks a `write_*` port, and that `done_o` pulses after each band's last write."""

from typing import Protocol

from quadring_dv import Clocked, Env, Memory, Pins, Scoreboard, WritePort, domain_of
from quadring_dv.benches._shared.write_permit import WritePermit


class Written(Protocol):
    def writes(self) -> list[dict[str, int]]: ...


class BandWrites(Scoreboard, Clocked):
    pins = Pins()

    def __init__(self, name: str, parent: Env, memory: Memory) -> None:
        super().__init__(name, parent)
        # Attached before the port, so that a write in the cycle of a pulse counts as after it.
        domain_of(parent).attach(self)
        self.permit = WritePermit(parent)
        self.port = WritePort("write", parent, memory)
        self.port.observe(self.actual)

    def expect_band(self, band: Written) -> None:
        self.expect_all([*band.writes(), {"done": 1}])

    def sample(self) -> None:
        if self.pins.done_o:
            self.actual({"done": 1})
