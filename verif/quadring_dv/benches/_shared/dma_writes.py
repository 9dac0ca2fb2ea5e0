"""Checks an `sram_*` write port, and that `done_o` pulses in the cycle after a job's last write."""

from collections import deque

from quadring_dv import (
    Beat,
    Clocked,
    Env,
    Memory,
    Scoreboard,
    WritePort,
    check,
)
from quadring_dv.benches._shared.write_permit import WritePermit


class DmaWrites(Scoreboard, Clocked):
    def __init__(self, name: str, parent: Env) -> None:
        super().__init__(name, parent)
        self.pins = parent.pins
        self._ends_job: deque[bool] = deque()
        self._done_due = False
        # Attached before the port, so that `sample` knows only of earlier cycles' writes.
        parent.clock.attach(self)
        self.permit = WritePermit(parent)
        self.port = WritePort("sram", parent, Memory("memory", parent))
        self.port.observe(self._written)

    def expect_word(self, address: int, word: int, ends_job: bool) -> None:
        self.expect({"addr": address, "wdata": word})
        self._ends_job.append(ends_job)

    def sample(self) -> None:
        check(self.pins.done_o, self._done_due, "done_o")
        self._done_due = False

    def on_reset(self) -> None:
        self._ends_job.clear()
        self._done_due = False

    def _written(self, write: Beat) -> None:
        self.actual(write)
        self._done_due = bool(self._ends_job) and self._ends_job.popleft()
