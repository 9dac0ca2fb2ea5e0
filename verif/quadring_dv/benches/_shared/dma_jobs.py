"""Stands in for a DMA reader (`read_*`, `in_*`) and a DMA writer (`write_*`, `out_*`)."""

from collections import deque

import numpy as np
from pyuvm import uvm_component

from quadring.spec.memory import DMA_JOB
from quadring_dv import (
    Beat,
    Memory,
    Pins,
    Scoreboard,
    StreamSink,
    StreamSource,
    check,
    domain_of,
)


def walk(job: Beat) -> list[int]:
    ring = job.plane_words
    return [
        job.base + plane * ring + (job.offset + turn * job.burst + word) % ring
        for turn, plane, word in np.ndindex(job.words // job.burst, job.planes, job.burst)
    ]


class DmaJobs(Scoreboard):
    """Its items are the writes, as `addr` and `wdata`, and then each cycle's `done` pulse."""

    pins = Pins()

    def __init__(self, name: str, parent: uvm_component, words: dict[int, int]) -> None:
        super().__init__(name, parent)
        self._memory = Memory("memory", parent)
        self._memory.words = words
        self._reader = StreamSource("in", parent)
        self._addresses: deque[int] = deque()
        StreamSink("read", parent, layouts={"job": DMA_JOB}).observe(self._read)
        StreamSink("write", parent, layouts={"job": DMA_JOB}).observe(self._open)
        StreamSink("out", parent).observe(self._write)
        domain_of(parent).each_cycle(self._watch_done)

    def clear(self) -> None:
        super().clear()
        self._addresses.clear()

    def _read(self, job: Beat) -> None:
        words = [self._memory[address] for address in walk(job)]
        beats = [{"data": word} for word in words]
        if "last" in self._reader.bus.payload:
            beats[-1]["last"] = 1
        self._reader.queue(beats)

    def _open(self, job: Beat) -> None:
        check(len(self._addresses), 0, "words that the job before left unwritten")
        self._addresses += walk(job)

    def _write(self, word: int) -> None:
        check(bool(self._addresses), True, "a job is open for the word")
        self.actual({"addr": self._addresses.popleft(), "wdata": word})

    def _watch_done(self) -> None:
        if self.pins.done_o:
            self.actual({"done": 1})
