"""Keeps track of the frames that a host has sent to the RTL, until each has ended."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from quadring.errors import QuadringError
from quadring.spec.frames import FaultCause

_NO_DIE = (
    FaultCause.TIMEOUT,
    FaultCause.HOST_ABORT,
    FaultCause.DESCRIPTOR_SWAP,
    FaultCause.INPUT_SHORT,
    FaultCause.INPUT_LONG,
)


class RtlError(QuadringError):
    """The RTL did not do what the bundle needs."""


class FrameResult(NamedTuple):
    """Cycles are those of the frame's first input beat, or VSYNC, and of its last result beat."""

    data: bytes
    start_cycle: int | None = None
    end_cycle: int | None = None
    aborted: str | None = None  # the cause, if the dies gave the frame up
    die: int | None = None  # where that was noticed, if on one die


def aborted_frame(fault: Mapping[str, int], cycle: int) -> FrameResult:
    """From the fields of an `abort_record` or a `frame_fault`."""
    cause = FaultCause(fault["cause"])
    return FrameResult(b"", None, cycle, cause.name, None if cause in _NO_DIE else fault["die"])


class Progress(NamedTuple):
    """What happened in a stretch of cycles."""

    cycle: int
    queued: int  # frames that the harness has yet to send whole
    starts: list[int]
    result: FrameResult | None


@dataclass
class _Entry:
    start_cycle: int | None = None
    result: FrameResult | None = None


class Ledger:
    """Pairs the frames sent with their starts and their ends, which each come in order."""

    def __init__(self) -> None:
        self.open: deque[_Entry] = deque()
        self.cycle = 0
        self._unstarted: deque[_Entry] = deque()
        self._newest = _Entry()

    def sent(self) -> None:
        self._newest = _Entry()
        self.open.append(self._newest)
        self._unstarted.append(self._newest)

    def never_sent(self, result: FrameResult) -> None:
        self.open.append(_Entry(result=result))

    def dropped(self, result: FrameResult) -> None:
        self._newest.result = result

    def note(self, progress: Progress) -> None:
        self.cycle = progress.cycle
        for start in progress.starts:
            self._unstarted.popleft().start_cycle = start
        if progress.result:
            waiting = next((entry for entry in self.open if entry.result is None), None)
            if waiting is None:
                raise RtlError("The RTL gave a result for which it had no frame.")
            waiting.result = progress.result

    def ended(self) -> Iterator[FrameResult]:
        while self.open and (result := self.open[0].result):
            yield result._replace(start_cycle=self.open.popleft().start_cycle)
