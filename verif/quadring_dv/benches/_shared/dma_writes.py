"""Checks an `sram_*` write port, and that `done_o` pulses in the cycle after a job's last write."""

from collections import deque
from collections.abc import Sequence

from pyuvm import uvm_component

from quadring_dv import (
    Beat,
    Clocked,
    Memory,
    Pins,
    Scoreboard,
    WritePort,
    check,
    domain_of,
)
from quadring_dv.benches._shared.write_permit import WritePermit


class DmaWrites(Scoreboard, Clocked):
    pins = Pins()

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self._ends_job: deque[bool] = deque()
        self._done_due = False
        # Attached before the port, so that `sample` knows only of earlier cycles' writes.
        domain_of(parent).attach(self)
        self.permit = WritePermit(parent)
        self.port = WritePort("sram", parent, Memory("memory", parent))
        self.port.observe(self._written)

    def expect_job(self, addresses: Sequence[int], words: Sequence[int], ends: bool = True) -> None:
        self.expect_all(
            {"addr": a, "wdata": word} for a, word in zip(addresses, words, strict=True)
        )
        self._ends_job += [ends and index == len(words) - 1 for index in range(len(words))]

    def sample(self) -> None:
        check(self.pins.done_o, self._done_due, "done_o")
        self._done_due = False

    def on_reset(self) -> None:
        self._ends_job.clear()
        self._done_due = False

    def _written(self, write: Beat) -> None:
        self.actual(write)
        self._done_due = bool(self._ends_job) and self._ends_job.popleft()
