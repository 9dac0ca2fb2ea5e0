"""Runs a bundle on the Verilated RTL, through the C++ harness."""

import os
import struct
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import Self

import numpy as np

from quadring.bundle import Bundle
from quadring.run.camera import CameraSettings
from quadring.run.diagnosis import EVENT
from quadring.run.driver import DEFAULT_PORT, Expect, Image, Writes, camera_writes, start_sequence
from quadring.run.ledger import FrameResult, Ledger, Progress, RtlError, aborted_frame
from quadring.run.sensor import SensorFrame, waveform
from quadring.spec.activity import ACTIVITY_SELECT, LAYER_TOTALS, EngineActivity
from quadring.spec.camera import DropCause
from quadring.spec.external import EXTERNAL_STATE, ExternalPort
from quadring.spec.frames import ABORT_RECORD
from quadring.spec.machine import WORD_BYTES
from quadring.spec.ram_access import READ_POINTER
from quadring.spec.registers import REGISTERS, Register
from quadring.spec.ring_registers import RING_REGISTERS
from quadring.spec.uop import Queue

__all__ = ["FrameResult", "RtlError", "RtlMachine"]

SLICE_CYCLES = 20_000
FINISH_CYCLES = 100
POLL_TRIES = 200


class Refused(RtlError):
    """A register access failed, or its die did not answer."""


class _Command(IntEnum):
    WRITE = 0
    READ = 1
    FEED = 2
    RUN = 3
    EXPOSE = 4
    TRACE = 5
    SPIN = 6
    EVENTS = 7
    RECORD = 8
    STOP = 9
    PLACE = 10
    DUMP = 11


class RtlMachine:
    """A simulator process. Registers and RAMs start at random, as `seed` chooses.

    `link_errors` is the chance that a bit flips between dies, in a program that was built `noisy`.
    The dies are shared among `threads`, or else among all the cores, and no result depends on that.
    `port` is the speed of the external memory, for a machine that has one.
    """

    def __init__(
        self,
        program: Path,
        seed: int = 1,
        link_errors: float = 0.0,
        threads: int | None = None,
        port: ExternalPort = DEFAULT_PORT,
    ) -> None:
        arguments = [str(threads or len(os.sched_getaffinity(0)))]
        arguments += ["+verilator+rand+reset+2", f"+verilator+seed+{seed}"]
        arguments.append(f"+link_errors={link_errors:e}")
        self._process = subprocess.Popen(
            [str(program), *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._camera_drops = 0
        self._port = port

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
            raise Refused(f"The dies refused {refused} register writes.")

    def read(self, address: int) -> int:
        self._send(_Command.READ, address)
        response, value = self._receive("<II")
        if response:
            raise Refused(f"The dies refused a read of register {address:#x}.")
        return int(value)

    def total(self, register: str, dies: int) -> int:
        return sum(self.read(REGISTERS[register].address(die)) for die in range(dies))

    def gated_cycles(self, die: int, queue: Queue) -> int:
        self.write(REGISTERS["ACTIVITY_SELECT"].address(die), ACTIVITY_SELECT.pack(engine=queue))
        return self.read(REGISTERS["GATED_CYCLES"].address(die))

    def link_retries(self, dies: int) -> int:
        return self.total("LINK_RETRIES", dies) + self.read(RING_REGISTERS["HUB_RETRIES"].address())

    def layer_totals(self, die: int, tag: int) -> dict[str, int]:
        """A layer's entry in the profile, by the fields of `layer_totals`."""
        self.write(REGISTERS["PROFILE_TAG"].address(die), tag)
        names = (field.name for field in LAYER_TOTALS.fields)
        return {n: self.read(REGISTERS[f"PROFILE_{n.upper()}"].address(die)) for n in names}

    def read_back(self, die: int, ram: int, entry: int, words: int) -> bytes:
        """So many 32-bit words of a stopped die's RAM, from the start of this entry."""
        self.write(REGISTERS["READ_POINTER"].address(die), READ_POINTER.pack(ram=ram, entry=entry))
        found = [self.read(REGISTERS["READ_DATA"].address(die)) for _ in range(words)]
        return struct.pack(f"<{words}I", *found)

    def external_memory(self) -> bytes:
        """All that the bundle uses of it, as it is now."""
        self._send(_Command.DUMP, 0)
        (data,) = self._receive(f"{WORD_BYTES * self._receive('<I')[0]}s")
        return bytes(data)

    def external_counts(self, die: int, patience: int) -> tuple[int, int]:
        """The words that the die's port has moved and its completed fetches, once it is idle."""

        def counts() -> tuple[int, ...]:
            names = "FETCHED_WORDS", "SPILLED_WORDS", "FETCHES_DONE"
            return tuple(self.read(REGISTERS[name].address(die)) for name in names)

        for _ in range(0, patience, FINISH_CYCLES):
            fetched, spilled, fetches = before = counts()
            state = EXTERNAL_STATE.unpack(self.read(REGISTERS["EXTERNAL_STATE"].address(die)))
            if not state["busy"] and counts() == before:
                return fetched + spilled, fetches
        raise RtlError(f"The external port of die {die} is still busy after {patience:,} cycles.")

    def profile(self, die: int, tag: int) -> tuple[int, int]:
        """A layer's cycles on the compute engine, and the words that it consumed."""
        totals = self.layer_totals(die, tag)
        return totals["cycles"], totals["beats"]

    def activity(self, die: int, queue: Queue, activity: EngineActivity) -> int:
        select = ACTIVITY_SELECT.pack(engine=queue, activity=activity)
        self.write(REGISTERS["ACTIVITY_SELECT"].address(die), select)
        return self.read(REGISTERS["ACTIVITY_CYCLES"].address(die))

    def trace(self) -> np.ndarray:
        """Rows of (cycle, pins), for each cycle since the last call in which a pin was high.

        `trace_o` starts at bit 0, and `external_trace_o` after room for four dies' of that.
        """
        self._send(_Command.TRACE, 0)
        (data,) = self._receive(f"{16 * self._receive('<I')[0]}s")
        return np.frombuffer(data, "<u8").reshape(-1, 2)

    def events(self) -> np.ndarray:
        """The probes' `EVENT` records since the last call. Only `probed_program` has any."""
        self._send(_Command.EVENTS, 0)
        (data,) = self._receive(f"{EVENT.itemsize * self._receive('<I')[0]}s")
        return np.frombuffer(data, EVENT)

    @contextmanager
    def recording(self, file: Path, cycles: range) -> Iterator[None]:
        """Those cycles go into an FST file. It needs `recording_program`, and then ends it."""
        name = os.fsencode(file) + bytes(4 - len(os.fsencode(file)) % 4)
        window = struct.pack("<QQ", cycles.start, cycles.stop - 1)
        self._send(_Command.RECORD, len(name) // 4, window + name)
        try:
            yield
        finally:
            with suppress(RtlError):
                self._send(_Command.STOP, 0)
            self._process.wait()

    def start(self, bundle: Bundle, camera: CameraSettings | None = None) -> None:
        self._camera_drops = 0
        for step in start_sequence(bundle, camera, with_tlast=True, port=self._port):
            match step:
                case Writes(pairs):
                    self._write_all(pairs.tobytes())
                case Image(address, data, words):
                    speed = self._port.bytes_per_cycle, int(self._port.latency)
                    layout = struct.pack("<IIdI", address, words, *speed)
                    self._send(_Command.PLACE, len(data) // WORD_BYTES, layout + data)
                case Expect(address, value, meaning, poll, mask):
                    tries = range(POLL_TRIES if poll else 1)
                    if all(self.read(address) & mask != value for _ in tries):
                        raise RtlError(f"Could not start the bundle: {meaning}.")

    def advance(self, cycles: int) -> Progress:
        """Stops early when a frame ends, or when the last one queued has been taken."""
        self._send(_Command.RUN, cycles)
        cycle, queued, started = self._receive("<QII")
        *starts, ended = self._receive(f"<{started}QI")
        if not ended:
            return Progress(cycle, queued, starts, None)
        aborted, words = self._receive("<II")
        (data,) = self._receive(f"{words * WORD_BYTES}s")
        if not aborted:
            return Progress(cycle, queued, starts, FrameResult(data, end_cycle=cycle))
        record = ABORT_RECORD.unpack(int.from_bytes(data[-WORD_BYTES:], "little"))
        return Progress(cycle, queued, starts, aborted_frame(record, cycle))

    def spin(self, frame: bytes, cycles: int) -> int:
        """The result beats of a frame in a bare clock loop, against which `run` is timed."""
        self._send(_Command.FEED, len(frame) // WORD_BYTES, frame)
        self._send(_Command.SPIN, cycles)
        return int(self._receive("<Q")[0])

    def _fields(self, register: Register) -> dict[str, int]:
        assert register.fields
        return register.fields.unpack(self.read(register.address(0)))

    def _last_fault(self, cycle: int) -> FrameResult:
        return aborted_frame(self._fields(RING_REGISTERS["LAST_FAULT"]), cycle)

    def _offer(self, frame: bytes | SensorFrame, ledger: Ledger) -> bool:
        """False if the frame has to wait: the sensor starts only once it has a buffer."""
        if isinstance(frame, bytes):
            self._send(_Command.FEED, len(frame) // WORD_BYTES, frame)
            ledger.sent()
        elif self._fields(REGISTERS["CAMERA_STATUS"])["buffer_free"]:
            self._note_drop(ledger)
            self._write_all(camera_writes(frame.settings).pairs.tobytes())
            pins = waveform(frame)
            self._send(_Command.EXPOSE, len(pins), pins.tobytes())
            ledger.sent()
        elif self._fields(RING_REGISTERS["RING_STATUS"])["link_down"]:
            self._note_drop(ledger)
            ledger.never_sent(self._last_fault(ledger.cycle))
        else:
            return False
        return True

    def _note_drop(self, ledger: Ledger) -> None:
        """A frame that the camera bridge drops is never admitted, so the result port is silent."""
        drops = self.total("CAMERA_DROPPED", 1)
        if drops == self._camera_drops:
            return
        self._camera_drops = drops
        cause = DropCause(self._fields(REGISTERS["CAMERA_STATUS"])["last_drop"])
        if cause in (DropCause.ABORTED, DropCause.NO_BUFFER):
            ledger.dropped(self._last_fault(ledger.cycle))
        else:
            ledger.dropped(FrameResult(b"", None, ledger.cycle, cause.name, die=0))

    def run(
        self,
        frames: Iterable[bytes | SensorFrame],
        patience: int,
        on_cycles: Callable[[int], None] = lambda cycles: None,
    ) -> Iterator[FrameResult]:
        """Streams frames back to back. It fails if `patience` cycles pass and no frame ends."""
        upcoming, ledger = iter(frames), Ledger()
        queued = waited = 0
        frame = next(upcoming, None)
        from_camera = isinstance(frame, SensorFrame)
        while ledger.open or queued or frame is not None:
            if frame is not None and not queued and self._offer(frame, ledger):
                frame = next(upcoming, None)
            progress = self.advance(SLICE_CYCLES)
            queued = progress.queued
            ledger.note(progress)
            on_cycles(progress.cycle)
            if from_camera and not queued:
                self._note_drop(ledger)
            waited = 0 if from_camera and queued else waited + SLICE_CYCLES
            for result in ledger.ended():
                waited = 0
                yield result
            if waited > patience:
                raise RtlError(f"The RTL gave no result in {patience:,} cycles.")

    def finish(self, dies: int, patience: int) -> None:
        """Waits for the work on rows that nothing reads, which may outlast the last result."""
        working = EngineActivity.MOVING, EngineActivity.PIPELINE
        before = None
        for _ in range(0, patience, FINISH_CYCLES):
            # A frame counts as in flight only until its last UOP has issued.
            in_flight = self._fields(RING_REGISTERS["RING_STATUS"])["in_flight"]
            busy = [self.activity(d, Queue.COMPUTE, each) for d in range(dies) for each in working]
            if not in_flight and busy == before:
                return
            before = busy
            self.advance(FINISH_CYCLES)
        raise RtlError(f"The RTL did not finish its last frame in {patience:,} cycles.")
