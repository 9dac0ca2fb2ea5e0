"""Stands in for the dies: they obey the sideband late, and turn frames into results."""

from collections import deque
from random import Random
from typing import Any

from pyuvm import uvm_component

from quadring.spec.frames import CONTEXTS, DIE_COMMAND, DIE_REPORT, FaultCause
from quadring.spec.machine import FRAME_BITS, WORD_BITS
from quadring_dv import (
    Beat,
    Clocked,
    Pins,
    StreamSink,
    StreamSource,
    pack_lanes,
)

FRAME_WORDS = 3
FRAMES = 1 << FRAME_BITS
LONGEST_LAG = 24  # cycles before a die reports its frames; the tests wait a fixed time for that


def results_of(frame: int) -> list[int]:
    rng = Random(frame)
    return [rng.getrandbits(WORD_BITS) for _ in range(1 + frame % 4)]


class StandInDies(uvm_component, Clocked):
    pins = Pins()

    def __init__(self, name: str, parent: Any) -> None:
        super().__init__(name, parent)
        self.clock, self.rng = parent.clock, parent.rng
        parent.tensors.observe(self._count_frames)
        self.count: int = parent.parameter("Dies")
        self.loads = StreamSink("load", self, may_retract=True)
        self.loads.observe(self._load)
        self.results = StreamSource("unload", self)
        self.clock.attach(self)

    def on_reset(self) -> None:
        self.running = self.still_flushing = False
        self.lagging: set[int] = set()
        self.unused: set[int] = set()
        self.untrainable: set[int] = set()
        self.pictures = self.camera_frames = self._stored = self._beats = self._frames_begun = 0
        self.in_frame = False
        self._issued, self._causes = [0] * self.count, [0] * self.count
        self._commands = [deque([0] * self.rng.randint(1, 6)) for _ in range(self.count)]
        self._go = 0
        self.pins.reports_i = 0

    async def fail(self, cause: FaultCause, die: int) -> None:
        """Returns once the clean-up has begun."""
        self._causes[die] = cause
        await self.clock.until(lambda: not any(self._causes))

    def _store(self, frame: int) -> None:
        words = results_of(frame)
        self.results.queue({"data": word, "last": word == words[-1]} for word in words)
        self._stored += 1

    def _count_frames(self, is_last: int) -> None:
        self._frames_begun += not self.in_frame
        self.in_frame = not is_last

    def _load(self, _: object) -> None:
        self._beats += 1
        if self._go and self._beats % FRAME_WORDS == 0:
            self._store(self.camera_frames + self._frames_begun - 1)

    def _take_picture(self, command: Beat) -> None:
        room = (command.camera_limit - self.camera_frames) % FRAMES
        may = command.go and command.admit and 0 < room <= CONTEXTS and not self._causes[0]
        if may and self.camera_frames < self.pictures and self.rng.random() < 0.2:
            self.store_picture()

    def store_picture(self) -> None:
        self._store(self.camera_frames)
        self.camera_frames += 1

    def drive(self) -> None:
        reports, is_due = [], self.clock.cycle % LONGEST_LAG == 0
        for die, commands in enumerate(self._commands):
            commands.append(self.pins.command_o)
            command = Beat(DIE_COMMAND.unpack(commands.popleft()))
            if die == 0:
                self._go = command.go
                self._take_picture(command)
            if not command.go:
                self._issued[die] = self._causes[die] = self._stored = self._beats = 0
                self.results.clear()
            elif die not in self.lagging and (self.rng.random() < 0.1 or is_due):
                self._issued[die] = self._stored
            reports.append(
                DIE_REPORT.pack(
                    running=self.running,
                    epoch=command.epoch,
                    flushed=not command.go and not self.still_flushing,
                    up=command.go and die not in self.untrainable,
                    cause=self._causes[die],
                    unused=die in self.unused,
                    issued_frames=self._issued[die] % FRAMES,
                    camera_frames=self.rng.randrange(FRAMES)
                    if die
                    else self.camera_frames % FRAMES,
                )
            )
        self.pins.reports_i = pack_lanes(reports, DIE_REPORT.width)
