"""What a host does over AXI4-Lite to load a bundle and start it, whatever carries the accesses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from quadring.bundle import Bundle
from quadring.errors import QuadringError
from quadring.run.camera import CameraSettings
from quadring.run.external_traffic import longest_transfer_cycles
from quadring.spec.crc import crc32c
from quadring.spec.external import EXTERNAL_STATE, PAGE_WORDS, ExternalPort
from quadring.spec.frames import RingState
from quadring.spec.machine import WORD_BYTES
from quadring.spec.registers import (
    CONTROL,
    HARDWARE_VERSION,
    IDENTITY,
    LOAD_POINTER,
    REGISTERS,
    STATUS,
    LoadTarget,
)
from quadring.spec.ring_registers import RING_COMMAND, RING_REGISTERS, RING_STATUS
from quadring.spec.uop import QUEUE_RANGE, Queue
from quadring.timing.loop_length import timed_cycles

EXTERNAL_BASE = 0x8000_0000
DEFAULT_PORT = ExternalPort()
SILENT_CYCLES = 1 << 14


class Writes(NamedTuple):
    """Rows of (address, value), which may be pipelined but not reordered."""

    pairs: np.ndarray


class Image(NamedTuple):
    """Bytes for the external memory, which the host reaches by a way of its own.

    The dies use `words` words from `address`, and those after the image may hold anything.
    """

    address: int
    data: bytes
    words: int


class Expect(NamedTuple):
    """A register whose `mask` bits must read as `value`: at once, or with `poll` after a while."""

    address: int
    value: int
    meaning: str
    poll: bool = False
    mask: int = 0xFFFF_FFFF


def ring_writes(**values: int) -> Writes:
    """Sets the supervisor's registers, by name and in this order."""
    pairs = [(RING_REGISTERS[name].address(), value) for name, value in values.items()]
    return Writes(np.array(pairs, "<u4"))


def _await_state(state: RingState, meaning: str) -> Expect:
    mask = RING_STATUS.pack(state=RING_STATUS["state"].limits[1])
    return Expect(RING_REGISTERS["RING_STATUS"].address(), state, meaning, poll=True, mask=mask)


def frame_timeout(bundle: Bundle, port: ExternalPort = DEFAULT_PORT) -> int:
    """Host cycles. It is generous, so that dies on a quarter of the host's clock still meet it."""
    # With rows that nothing reads, a frame goes on long after its result.
    cycles = max(int(bundle.report[f"predicted_{each}"]) for each in ("latency", "interval"))
    # Sequences of the user's own may outlast the work, and the dies may run theirs in turn.
    timed = sum(timed_cycles(die.entries(LoadTarget.OASM)) for die in bundle.dies)
    external = longest_transfer_cycles(bundle, port)
    return min(8 * max(cycles, timed, external) + 100_000, 0xFFFF_FFFF)


def patience_for(bundle: Bundle, port: ExternalPort = DEFAULT_PORT) -> int:
    """Cycles without a result, after which not even the dies' own timeout is working."""
    return frame_timeout(bundle, port) + 1_000_000


def _write_each(name: str, values: list[int]) -> Writes:
    register = REGISTERS[name]
    return Writes(np.array([(register.address(die), v) for die, v in enumerate(values)], "<u4"))


def _expect_each(name: str, values: list[int], meaning: str) -> list[Expect]:
    register = REGISTERS[name]
    return [
        Expect(register.address(die), value, f"die {die}: {meaning}")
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


def _load(bundle: Bundle, target: LoadTarget) -> Iterator[Writes | Expect]:
    images = [die.memories[target] for die in bundle.dies]
    yield _write_each("LOAD_POINTER", [LOAD_POINTER.pack(target=target)] * len(images))
    yield _interleaved_load(images)
    meaning = f"the {target.name} image arrived damaged"
    yield from _expect_each("LOAD_CRC", [crc32c(image) for image in images], meaning)


def _set_up_external(bundle: Bundle, base: int) -> Iterator[Writes | Expect | Image]:
    """Only for a ring that has stopped, because until then a spill may still land."""
    count, constants = bundle.machine.dies, len(bundle.external_image) // WORD_BYTES
    present = [EXTERNAL_STATE.pack(present=1)] * count
    yield from _expect_each("EXTERNAL_STATE", present, "no port to external memory")
    yield Image(base, bundle.external_image, bundle.external_words)
    yield _write_each("EXTERNAL_BASE", [base] * count)
    yield _write_each("EXTERNAL_CONSTANTS", [constants] * count)
    yield _write_each("EXTERNAL_WORDS", [bundle.external_words] * count)
    yield _write_each("EXTERNAL_TIMEOUT", [SILENT_CYCLES] * count)


def _check_external_base(bundle: Bundle, base: int) -> None:
    size = bundle.external_words * WORD_BYTES
    if base % (PAGE_WORDS * WORD_BYTES) or not 0 <= base <= (1 << 32) - max(size, 1):
        raise QuadringError(
            f"The bundle's {size:,} bytes of external memory cannot start at {base:#x}. "
            "Choose a multiple of 4 KB that leaves them below 4 GB."
        )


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
    bundle: Bundle,
    camera: CameraSettings | None = None,
    *,
    with_tlast: bool = False,
    port: ExternalPort = DEFAULT_PORT,
    external_base: int = EXTERNAL_BASE,
) -> Iterator[Writes | Expect | Image]:
    """Aborts whatever ran before. The ring then trains by itself, and frames wait for that.

    `with_tlast` says that the host marks each frame's last beat, so that its length is checked.
    With external memory, `port` is its speed and `external_base` the byte address of the image.
    """
    _check_external_base(bundle, external_base)
    machine, count = bundle.machine, bundle.machine.dies
    identities = [IDENTITY.pack(die=d, dies=count, version=HARDWARE_VERSION) for d in range(count)]
    yield from _expect_each("IDENTITY", identities, "not the machine that the bundle is for")
    yield from _expect_each("SRAM_WORDS", [machine.sram_words] * count, "SRAM of another size")
    yield _write_each("CONTROL", [0] * count)
    yield ring_writes(RING_COMMAND=RING_COMMAND.pack(retry=1))
    yield _await_state(RingState.STOPPED, "the ring of dies does not stop")

    if machine.external_memory:
        yield from _set_up_external(bundle, external_base)
    for target in LoadTarget:
        yield from _load(bundle, target)

    yield _write_each("DESCRIPTOR_SWAP", [1] * count)
    constants = [len(die.memories[LoadTarget.SRAM]) // WORD_BYTES for die in bundle.dies]
    yield _write_each("CONSTANT_WORDS", constants)

    # Even those that the bundle does not name, which the one before it may have used.
    for queue in Queue:
        ranges = [die.queues.get(queue, range(0)) for die in bundle.dies]
        if camera and queue == Queue.INPUT:
            ranges[0] = whole_frame_queue(bundle)
        values = [QUEUE_RANGE.pack(first=uops.start, count=len(uops)) for uops in ranges]
        yield _write_each(f"QUEUE_{queue.name}", values)

    yield _write_each("CAMERA_CONTROL", [camera.registers["CAMERA_CONTROL"] if camera else 0])
    if camera:
        yield camera_writes(camera)

    frame_words = 0 if camera else bundle.input.words
    yield ring_writes(FRAME_WORDS=frame_words, FRAME_TIMEOUT=frame_timeout(bundle, port))
    yield ring_writes(FRAME_CHECK=with_tlast, RING_HOLD=0)
    yield _write_each("CONTROL", [CONTROL.pack(run=1)] * count)


def swap_sequence(bundle: Bundle) -> Iterator[Writes | Expect]:
    """Gives the running dies this bundle's descriptors, so that no frame sees a mix of two sets.

    The swap waits for the frames in flight, so the host must go on taking their results.
    """
    dies, pending = range(bundle.machine.dies), STATUS.pack(swap_pending=1)
    yield from _load(bundle, LoadTarget.DESCRIPTOR)
    yield ring_writes(RING_HOLD=1)
    for die in dies:
        yield Writes(np.array([(REGISTERS["DESCRIPTOR_SWAP"].address(die), 1)], "<u4"))
    for die in dies:
        meaning = f"die {die} does not swap its descriptors"
        yield Expect(REGISTERS["STATUS"].address(die), 0, meaning, poll=True, mask=pending)
    yield ring_writes(RING_HOLD=0)
