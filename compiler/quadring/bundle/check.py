"""Proves from a bundle's bytes that it is safe in every order in which the dies may run it.

Each UOP gets a vector clock: how far every queue, and every queue's packets, are sure to have got
when it issues. A word may be read only if its write is certain, and overwritten only if its reads
are. Every word also carries the tensor, frame and row that it holds, which exposes overlaps.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from quadring.bundle.constants import constants_read, tiles_needed
from quadring.bundle.contents import Bundle, DieImage
from quadring.bundle.external import external_words, sram_words
from quadring.bundle.footprint import Touch, footprint, row_contents
from quadring.bundle.rings import Descriptor
from quadring.bundle.rules import constant_faults, operand_faults, stream_faults
from quadring.bundle.tracking import AGENTS, Step, TrackedMemory, UnsafeBundleError, agent
from quadring.spec.kernels import decode_uop
from quadring.spec.machine import WORD_BYTES
from quadring.spec.oasm import Csr
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import ARRAY_OPCODES, STEP_BITS, Opcode, Queue
from quadring.timing.sequencer import COMPUTE_COUNTS, Sequencer

# Four frames in flight, and one more to overwrite the first.
FRAMES = 5
MOST_LOOPED_INSTRUCTIONS = 1 << 16

Streamed = dict[tuple[int, int], dict[str, range]]
"""By die and UOP, the external words of each of its constants that a fetch brings in."""


class _Die:
    def __init__(self, index: int, image: DieImage, words: int, external: TrackedMemory) -> None:
        self.index, self.external = index, external
        self.descriptors = [Descriptor.decode(w) for w in image.entries(LoadTarget.DESCRIPTOR)]
        loaded = len(image.memories[LoadTarget.SRAM]) // WORD_BYTES
        self.sram = TrackedMemory(f"die {index}'s free SRAM", loaded, words)
        self.inputs = len(image.queues[Queue.INPUT])
        self.counters: dict[int, tuple[list[int], list[np.ndarray]]] = defaultdict(lambda: ([], []))
        self.streamed: Streamed = {}

    def prefetch(
        self, step: Step, before_waits: np.ndarray, address: int, uop: dict[str, Any]
    ) -> None:
        sources = {
            field: self.sram.read_constants(step, before_waits, run)
            for field, run in constants_read(uop, self.descriptors).items()
            if run.start >= self.sram.first_free
        }
        if self.streamed.setdefault((self.index, address), sources) != sources:
            raise UnsafeBundleError(f"{step.name} finds other constants than in the frame before")

    def execute(self, step: Step, uop: dict[str, Any], frame: int, is_first: bool) -> None:
        reads, writes = footprint(uop, self.descriptors, frame, is_first)
        for touch in reads:
            self.sram.read(step, touch)
        for touch in writes:
            self.sram.write(step, touch)
        if writes and any((self.sram.holds[t.words] != t.contents).any() for t in reads + writes):
            raise UnsafeBundleError(f"{step.name} overwrites words that it still needs")

    def move(self, step: Step, uop: dict[str, Any], frame: int, queue: Queue) -> None:
        """A fetch or a spill."""
        outside = external_words(uop["body"])
        if outside.min() < self.external.first_free:
            self.sram.write_constants(step, sram_words(uop["body"]), outside)
            return
        inner = Touch.of_external(uop, frame)
        outer = Touch(outside.reshape(inner.words.shape), row_contents(0, frame, inner.rows))
        if queue == Queue.FETCH:
            self.external.read(step, outer)
            self.sram.write(step, inner)
            return
        if (self.external.holds[outer.words] >= row_contents(0, frame, range(1))).any():
            raise UnsafeBundleError(f"{step.name} spills over rows of its own frame")
        self.sram.read(step, inner)
        self.external.write(step, outer)

    def signal(self, step: Step, signal: dict[str, int], frame: int) -> None:
        if signal["enable"]:
            stamps, clocks = self.counters[signal["counter"]]
            stamp = frame << STEP_BITS | signal["step"]
            clock = step.clock()
            if stamps and (stamp <= stamps[-1] or (clocks[-1] > clock).any()):
                raise UnsafeBundleError(f"{step.name} may lower a sync counter")
            stamps.append(stamp)
            clocks.append(clock)

    def learnt_from(self, wait: dict[str, int], frame: int) -> np.ndarray | int | None:
        """What is certain once the wait is met, or None if nothing so far meets it."""
        if not wait["enable"] or frame < wait["frames_back"]:
            return 0
        stamps, clocks = self.counters[wait["counter"]]
        first = bisect_left(stamps, (frame - wait["frames_back"]) << STEP_BITS | wait["step"])
        return clocks[first] if first < len(stamps) else None


def _run_queue(
    dies: list[_Die], die: _Die, queue: Queue, uops: dict[int, dict[str, Any]]
) -> Iterator[str | None]:
    """Yields None after each UOP, and the UOP's name for as long as it has to wait."""
    certain, number = np.zeros(AGENTS, np.int32), 0
    first = next((at for at, uop in uops.items() if uop["opcode"] != Opcode.JOIN), None)
    for frame in range(FRAMES):
        for address, uop in uops.items():
            name = f"UOP {address} of die {die.index} in frame {frame}"
            before_waits = certain
            for wait in (uop["wait0"], uop["wait1"]):
                while (learnt := die.learnt_from(wait, frame)) is None:
                    yield name
                certain = np.maximum(certain, learnt)
            number += 1
            step = Step(name, agent(die.index, queue), number, certain)
            if uop["opcode"] == Opcode.EXTERNAL:
                die.move(step, uop, frame, queue)
            else:
                die.prefetch(step, before_waits, address, uop)
                die.execute(step, uop, frame, address == first)
            die.signal(step, uop["signal"], frame)
            if uop["opcode"] in (Opcode.SEND, Opcode.GRANT):
                _deliver(dies, uop, frame, step, die.index, queue)
            yield None
        # Only the input is held to the frames in flight, and a frame number has few bits.
        if (
            uops
            and queue != Queue.INPUT
            and certain[agent(0, Queue.INPUT)] <= frame * dies[0].inputs
        ):
            raise UnsafeBundleError(
                f"die {die.index}'s {queue.name.lower()} queue may run ahead of the input"
            )


def _deliver(
    dies: list[_Die], uop: dict[str, Any], frame: int, step: Step, source: int, queue: Queue
) -> None:
    body = uop["body"]
    for remote in (die for die in dies if body["dies"] >> die.index & 1):
        arrival = replace(step, agent=agent(source, queue, remote.index))
        if uop["opcode"] == Opcode.SEND:
            rows = range(uop["row"], uop["row"] + uop["rows"])
            remote.sram.write(
                arrival, Touch.of(remote.descriptors[body["remote_descriptor"]], frame, rows)
            )
        remote.signal(arrival, body["remote_signal"], frame)


def _check_queues(bundle: Bundle) -> Streamed:
    image_words = len(bundle.external_image) // WORD_BYTES
    external = TrackedMemory("the area for spills", image_words, bundle.external_words)
    words = bundle.machine.sram_words
    dies = [_Die(index, image, words, external) for index, image in enumerate(bundle.dies)]
    running = []
    for die, image in zip(dies, bundle.dies, strict=True):
        uops = image.entries(LoadTarget.UOP)
        for queue, addresses in image.queues.items():
            running.append(
                _run_queue(dies, die, queue, {a: decode_uop(uops[a]) for a in addresses})
            )
    while running:
        waiting = {queue: next(queue, "") for queue in running}
        if all(waiting.values()):
            raise UnsafeBundleError(f"it deadlocks at {', '.join(map(str, waiting.values()))}")
        running = [queue for queue, name in waiting.items() if name != ""]
    return {uop: sources for die in dies for uop, sources in die.streamed.items()}


def _engines(image: DieImage) -> int:
    return sum(1 << queue for queue, addresses in image.queues.items() if addresses)


def run_one_pass(image: DieImage) -> tuple[Sequencer, list[int]]:
    """The OASM program until it returns to its start or stops, and the words that it ran."""
    program, executed = image.entries(LoadTarget.OASM), []
    sequencer = Sequencer(program, _engines(image), patient=True)
    for _ in range(len(program) + MOST_LOOPED_INSTRUCTIONS):
        executed += program[sequencer.address : sequencer.address + 1]
        sequencer.step()
        if sequencer.is_armed:
            sequencer.trigger(sequencer.awaited_code)
        released = min(sequencer.counts[Csr.LOAD], sequencer.counts[Csr.PLAY])
        sequencer.wake(issued=released, armed=-1)
        if not sequencer.running or sequencer.address == 0:
            break
    return sequencer, executed


def _check_program(index: int, image: DieImage) -> None:
    """One pass of the loop must release a frame's compute UOPs, and await none before that."""
    words = image.entries(LoadTarget.UOP)
    uops, fetches = (
        sum(decode_uop(words[a])["opcode"] != Opcode.JOIN for a in image.queues.get(queue, ()))
        for queue in (Queue.COMPUTE, Queue.FETCH)
    )
    sequencer, _ = run_one_pass(image)
    loops = sequencer.address == 0 or not uops
    if sequencer.faults or not loops or {sequencer.counts[c] for c in COMPUTE_COUNTS} != {uops}:
        raise UnsafeBundleError(f"die {index}'s program does not release its {uops} UOPs a frame")
    if sequencer.counts[Csr.FETCH] != fetches or (fetches and not uops):
        raise UnsafeBundleError(f"die {index}'s program does not release its {fetches} fetches")
    if sequencer.enabled_engines != _engines(image):
        raise UnsafeBundleError(f"die {index}'s program leaves an engine disabled")


def _check_constants(index: int, image: DieImage) -> None:
    """The runs that UOPs name must tile the loaded words, and a layer's bands agree on them.

    On a die that fetches, those above the loaded words are followed through the queues instead.
    """
    descriptors = [Descriptor.decode(word) for word in image.entries(LoadTarget.DESCRIPTOR)]
    loaded = len(image.memories[LoadTarget.SRAM]) // WORD_BYTES
    of_layer: dict[int, dict[str, range]] = {}
    names: dict[range, str] = {}
    for address, uop in enumerate(map(decode_uop, image.entries(LoadTarget.UOP))):
        name, body = f"UOP {address} of die {index}", uop["body"]
        if uop["opcode"] in ARRAY_OPCODES and body["tiles"] != tiles_needed(uop, descriptors):
            raise UnsafeBundleError(f"{name} has more or fewer tiles than its window takes")
        runs = constants_read(uop, descriptors)
        if runs and of_layer.setdefault(body["destination"], runs) != runs:
            raise UnsafeBundleError(f"{name} names other constants than its layer's first band")
        for field, run in runs.items():
            if run.start < loaded or not image.queues.get(Queue.FETCH):
                names.setdefault(run, f"the {field} of {name}")
    end = 0
    for run in sorted(names, key=lambda run: run.start):
        if run.start != end or run.stop > loaded:
            raise UnsafeBundleError(f"{names[run]} is not the address of a loaded constant")
        end = run.stop
    if end != loaded:
        raise UnsafeBundleError(f"no UOP of die {index} reads its last constant")


def _refuse_first(faults: Iterator[str]) -> None:
    if fault := next(faults, None):
        raise UnsafeBundleError(fault)


def check_bundle(bundle: Bundle) -> None:
    """No deadlock, no read before its write, no overlap of live buffers, and no stray constant.

    Every UOP also keeps the rules of its engine, which `quadring.bundle.rules` lists.
    """
    variants = [bundle, bundle.with_camera()] if bundle.camera_queue else [bundle]
    for variant in variants:
        _refuse_first(operand_faults(variant))
    for index, image in enumerate(bundle.dies):
        _check_program(index, image)
        _check_constants(index, image)
    for variant in variants:
        _refuse_first(constant_faults(variant, _check_queues(variant)))
        _refuse_first(stream_faults(variant))
