"""What a host does over AXI4-Lite to load a bundle and start it, whatever carries the accesses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from quadring.bundle import Bundle
from quadring.errors import QuadringError
from quadring.run.camera import CameraSettings
from quadring.spec.crc import crc32c
from quadring.spec.registers import (
    CONTROL,
    HARDWARE_VERSION,
    IDENTITY,
    LOAD_POINTER,
    REGISTERS,
    STATUS,
    LoadTarget,
)
from quadring.spec.uop import QUEUE_RANGE, Queue


class Writes(NamedTuple):
    """Rows of (address, value), which may be pipelined but not reordered."""

    pairs: np.ndarray


class Expect(NamedTuple):
    """A register that must read as `value`: at once, or with `poll` after a short while."""

    address: int
    value: int
    meaning: str
    poll: bool = False


def _write_each(name: str, values: list[int]) -> Writes:
    register = REGISTERS[name]
    return Writes(np.array([(register.address(die), v) for die, v in enumerate(values)], "<u4"))


def _expect_each(name: str, values: list[int], meaning: str, poll: bool = False) -> list[Expect]:
    register = REGISTERS[name]
    return [
        Expect(register.address(die), value, f"die {die}: {meaning}", poll)
        for die, value in enumerate(values)
    ]


def _interleaved_load(images: list[bytes]) -> Writes:
    """A die takes a word every four cycles, so the dies take turns."""
    words = [np.frombuffer(image, "<u4") for image in images]
    address = REGISTERS["LOAD_DATA"].address
    addresses = np.concatenate([np.full(len(w), address(die)) for die, w in enumerate(words)])
    progress = np.concatenate([np.arange(len(w)) / max(len(w), 1) for w in words])
    pairs = np.column_stack([addresses, np.concatenate(words)]).astype("<u4")
    return Writes(pairs[np.argsort(progress, kind="stable")])


def whole_frame_queue(bundle: Bundle) -> range:
    """A sensor cannot wait, so with a camera the input queue takes a frame at a time."""
    if bundle.camera_queue is None:
        raise QuadringError(
            "Die 0 has no room for a whole input frame, which a camera needs. "
            "Compile the model with a smaller --input-shape, or run it without --camera."
        )
    return bundle.camera_queue


def camera_writes(settings: CameraSettings) -> Writes:
    """Sets up the next frame, while the dies run. The formats stay as they were at the start."""
    values = settings.registers.items()
    pairs = [(REGISTERS[name].address(0), v) for name, v in values if not REGISTERS[name].locked]
    return Writes(np.array(pairs, "<u4"))


def start_sequence(
    bundle: Bundle, camera: CameraSettings | None = None
) -> Iterator[Writes | Expect]:
    """All dies stop before any starts, and all are ready before a frame may be sent."""
    machine, count = bundle.machine, bundle.machine.dies
    identities = [IDENTITY.pack(die=d, dies=count, version=HARDWARE_VERSION) for d in range(count)]
    yield from _expect_each("IDENTITY", identities, "not the machine that the bundle is for")
    yield from _expect_each("SRAM_WORDS", [machine.sram_words] * count, "SRAM of another size")
    yield _write_each("CONTROL", [0] * count)

    for target in LoadTarget:
        images = [die.memories[target] for die in bundle.dies]
        yield _write_each("LOAD_POINTER", [LOAD_POINTER.pack(target=target)] * count)
        yield _interleaved_load(images)
        meaning = f"the {target.name} image arrived damaged"
        yield from _expect_each("LOAD_CRC", [crc32c(image) for image in images], meaning)

    for queue in bundle.dies[0].queues:
        ranges = [die.queues[queue] for die in bundle.dies]
        if camera and queue == Queue.INPUT:
            ranges[0] = whole_frame_queue(bundle)
        values = [QUEUE_RANGE.pack(first=uops.start, count=len(uops)) for uops in ranges]
        yield _write_each(f"QUEUE_{queue.name}", values)

    yield _write_each("CAMERA_CONTROL", [camera.registers["CAMERA_CONTROL"] if camera else 0])
    if camera:
        yield camera_writes(camera)

    yield _write_each("CONTROL", [CONTROL.pack(run=1)] * count)
    yield from _expect_each("STATUS", [STATUS.pack(ready=1)] * count, "did not start", poll=True)
