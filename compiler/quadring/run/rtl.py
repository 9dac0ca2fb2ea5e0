"""Runs a bundle on the Verilated RTL, through the C++ harness."""

import struct
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Self

from quadring.bundle import Bundle
from quadring.errors import QuadringError
from quadring.run.camera import CameraSettings
from quadring.run.driver import Expect, Writes, camera_writes, start_sequence
from quadring.run.sensor import SensorFrame, waveform
from quadring.spec.camera import CAMERA_STATUS, DropCause
from quadring.spec.machine import WORD_BYTES
from quadring.spec.registers import REGISTERS

SLICE_CYCLES = 20_000
POLL_TRIES = 200


class _Command(IntEnum):
    WRITE = 0
    READ = 1
    FEED = 2
    RUN = 3
    EXPOSE = 4


class RtlError(QuadringError):
    """The RTL did not do what the bundle needs."""


class FrameResult(NamedTuple):
    """Cycles are those of the frame's first input beat, or VSYNC, and of its last result beat."""

    data: bytes
    start_cycle: int | None = None
    end_cycle: int | None = None
    aborted: str | None = None  # the cause, if the dies gave the frame up


class RtlMachine:
    """A simulator process. Registers and RAMs start at random, as `seed` chooses."""

    def __init__(self, program: Path, seed: int = 1) -> None:
        arguments = ["+verilator+rand+reset+2", f"+verilator+seed+{seed}"]
        self._process = subprocess.Popen(
            [str(program), *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.__exit__(None, None, None)

    def _send(self, command: _Command, argument: int, data: bytes = b"") -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(struct.pack("<II", command, argument) + data)
            self._process.stdin.flush()
        except BrokenPipeError:
            raise self._stopped() from None

    def _receive(self, layout: str) -> tuple:
        assert self._process.stdout
        data = self._process.stdout.read(struct.calcsize(layout))
        if len(data) < struct.calcsize(layout):
            raise self._stopped()
        return struct.unpack(layout, data)

    def _stopped(self) -> RtlError:
        return RtlError(f"The simulator stopped with status {self._process.wait()}.")

    def write(self, address: int, value: int) -> None:
        self._write_all(struct.pack("<II", address, value))

    def _write_all(self, pairs: bytes) -> None:
        self._send(_Command.WRITE, len(pairs) // 8, pairs)
        if refused := self._receive("<I")[0]:
            raise RtlError(f"The dies refused {refused} register writes.")

    def read(self, address: int) -> int:
        self._send(_Command.READ, address)
        response, value = self._receive("<II")
        if response:
            raise RtlError(f"The dies refused a read of register {address:#x}.")
        return int(value)

    def total(self, register: str, dies: int) -> int:
        return sum(self.read(REGISTERS[register].address(die)) for die in range(dies))

    def profile(self, die: int, tag: int) -> tuple[int, int]:
        """A layer's cycles on the compute engine, and the words that it consumed."""
        self.write(REGISTERS["PROFILE_TAG"].address(die), tag)
        cycles, beats = (REGISTERS[f"PROFILE_{name}"].address(die) for name in ("CYCLES", "BEATS"))
        return self.read(cycles), self.read(beats)

    def start(self, bundle: Bundle, camera: CameraSettings | None = None) -> None:
        for step in start_sequence(bundle, camera):
            match step:
                case Writes(pairs):
                    self._write_all(pairs.tobytes())
                case Expect(address, value, meaning, poll):
                    if all(self.read(address) != value for _ in range(POLL_TRIES if poll else 1)):
                        raise RtlError(f"Could not start the bundle: {meaning}.")

    def _offer(self, frame: bytes | SensorFrame) -> bool:
        """False if the frame has to wait: the sensor starts only once it has a buffer."""
        if isinstance(frame, bytes):
            self._send(_Command.FEED, len(frame) // WORD_BYTES, frame)
            return True
        if not self._camera_status()["buffer_free"]:
            return False
        self._write_all(camera_writes(frame.settings).pairs.tobytes())
        pins = waveform(frame)
        self._send(_Command.EXPOSE, len(pins), pins.tobytes())
        return True

    def _camera_status(self) -> dict[str, int]:
        status = CAMERA_STATUS.unpack(self.read(REGISTERS["CAMERA_STATUS"].address(0)))
        if cause := DropCause(status["last_drop"]):
            raise RtlError(f"The camera bridge dropped a frame ({cause.name}).")
        return status

    def run(
        self,
        frames: Iterable[bytes | SensorFrame],
        patience: int,
        on_cycles: Callable[[int], None] = lambda cycles: None,
    ) -> Iterator[FrameResult]:
        """Streams frames back to back. It fails if `patience` cycles pass without a result."""
        upcoming = iter(frames)
        pending = queued = waited = 0
        frame = next(upcoming, None)
        from_camera = isinstance(frame, SensorFrame)
        while pending or frame is not None:
            if frame is not None and not queued and self._offer(frame):
                frame, pending = next(upcoming, None), pending + 1
            self._send(_Command.RUN, SLICE_CYCLES)
            cycle, queued, ended = self._receive("<QII")
            on_cycles(cycle)
            waited = 0 if from_camera and queued else waited + SLICE_CYCLES
            if ended:
                start, words = self._receive("<QI")
                pending, waited = pending - 1, 0
                yield FrameResult(self._receive(f"{words * WORD_BYTES}s")[0], start, cycle)
            elif waited > patience:
                self._camera_status()
                raise RtlError(f"The RTL gave no result in {patience:,} cycles.")
