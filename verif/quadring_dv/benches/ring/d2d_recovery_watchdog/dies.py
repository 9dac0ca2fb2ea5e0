"""Stands in for the dies' end of the sideband. Each hears the watchdog late, at its own delay."""

from collections import deque
from dataclasses import dataclass, field
from random import Random

from quadring.spec.frames import DIE_REPORT, FaultCause, RingState

LONGEST_DELAY = 7
ECHO_LEAD = 3
"""Cycles by which a die echoes an epoch before it has obeyed that epoch's order."""


@dataclass
class Die:
    """A test makes it misbehave through the first six fields."""

    running: bool = False
    cause: int = FaultCause.NONE  # kept until the die hears of a flush
    wants_swap: bool = False
    is_deaf: bool = False
    can_train: bool = True
    echo_error: int = 0  # bits that are flipped in the epoch that it reports
    epoch: int = 0
    go: bool = False
    orders: deque[tuple[int, bool]] = field(default_factory=deque)

    @property
    def is_up(self) -> bool:
        return self.go and self.can_train and not self.cause

    def step(self, state: RingState, epoch: int, rng: Random) -> int:
        """Takes this cycle's order, and returns the die's report."""
        self.orders.append((epoch, state in (RingState.TRAIN, RingState.RUN)))
        _, go = self.orders.popleft()
        if not self.is_deaf:
            self.epoch, self.go = self.orders[ECHO_LEAD - 1][0], go
        if not self.go:
            self.cause, self.wants_swap = FaultCause.NONE, False
        elif not self.running:
            self.cause = self.cause or FaultCause.STOPPED
        report = DIE_REPORT.unpack(rng.getrandbits(DIE_REPORT.width))  # progress is not its concern
        report.update(epoch=self.epoch ^ self.echo_error, flushed=not self.go, up=self.is_up)
        report.update(running=self.running, cause=self.cause, wants_swap=self.wants_swap)
        return DIE_REPORT.pack(**report)


def stopped_die(rng: Random) -> Die:
    return Die(orders=deque([(0, False)] * rng.randint(ECHO_LEAD, LONGEST_DELAY)))
