"""Proves from a bundle's bytes that it is safe in every order in which the dies may run it.

Each UOP gets a vector clock: how far every queue, and every queue's packets, are sure to have got
when it issues. A word may be read only if its write is certain, and overwritten only if its reads
are. Every word also carries the tensor, frame and row that it holds, which exposes overlaps.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quadring.bundle.constants import constants_read, tiles_needed
from quadring.bundle.contents import Bundle, DieImage
from quadring.bundle.footprint import Touch, footprint
from quadring.bundle.rings import Descriptor
from quadring.bundle.rules import constant_faults, operand_faults, stream_faults
from quadring.errors import QuadringError
from quadring.spec.kernels import decode_uop
from quadring.spec.machine import MAX_DIES, WORD_BYTES
from quadring.spec.oasm import Csr
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import ARRAY_OPCODES, STEP_BITS, Opcode, Queue
from quadring.timing.sequencer import COMPUTE_COUNTS, Sequencer

# Four frames in flight, and one more to overwrite the first.
FRAMES = 5
MOST_LOOPED_INSTRUCTIONS = 1 << 16
# A queue's own completions, then its packets' arrivals on each die.
_CLOCK_SHAPE = (MAX_DIES, len(Queue), 1 + MAX_DIES)


class UnsafeBundleError(QuadringError):
    """A fault of the compiler, not of the model."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"The compiled bundle is unsafe: {problem}. Please report this.")


def _agent(die: int, queue: int, arriving_on: int = -1) -> int:
    return (die * _CLOCK_SHAPE[1] + queue) * _CLOCK_SHAPE[2] + 1 + arriving_on


@dataclass
class _Step:
    """One UOP of one frame. It is the `number`th of its `agent`."""

    name: str
    agent: int
    number: int
    certain: np.ndarray

    def clock(self) -> np.ndarray:
        clock = self.certain.copy()
        clock[self.agent] = self.number
        return clock


class _Die:
    def __init__(self, index: int, image: DieImage, words: int) -> None:
        self.index = index
        self.descriptors = [Descriptor.decode(w) for w in image.entries(LoadTarget.DESCRIPTOR)]
        self.constant_words = len(image.memories[LoadTarget.SRAM]) // WORD_BYTES
        self.inputs = len(image.queues[Queue.INPUT])
        self.holds = np.zeros(words, np.int64)
        self.writer, self.written = np.zeros(words, np.int16), np.zeros(words, np.int32)
        self.last_reads = {
            queue: np.zeros(words, np.int32) for queue in image.queues if image.queues[queue]
        }
        self.counters: dict[int, tuple[list[int], list[np.ndarray]]] = defaultdict(lambda: ([], []))

    def _words(self, step: _Step, touch: Touch) -> np.ndarray:
        if touch.words.min() < self.constant_words or touch.words.max() >= len(self.holds):
            raise UnsafeBundleError(
                f"{step.name} uses a ring buffer outside die {self.index}'s free SRAM"
            )
        return touch.words

    def read(self, step: _Step, queue: Queue, touch: Touch) -> None:
        words = self._words(step, touch)
        holds = self.holds[words]
        if (holds != touch.contents).any():
            why = "another live buffer overlaps" if holds.all() else "nothing has written"
            raise UnsafeBundleError(f"{step.name} reads rows that {why}, or that are not there yet")
        if not touch.is_scratch and (step.certain[self.writer[words]] < self.written[words]).any():
            raise UnsafeBundleError(f"{step.name} may read rows before they are written")
        self.last_reads[queue][words] = step.number

    def write(self, step: _Step, touch: Touch) -> None:
        words = self._words(step, touch)
        # An engine's own earlier accesses are over before it writes.
        certain = step.clock()
        if (certain[self.writer[words]] < self.written[words]).any():
            raise UnsafeBundleError(f"{step.name} may write words at once with another queue")
        for queue, reads in self.last_reads.items():
            if reads[words].max() > certain[_agent(self.index, queue)]:
                raise UnsafeBundleError(
                    f"{step.name} may overwrite rows that die {self.index}'s "
                    f"{queue.name.lower()} queue has yet to read"
                )
        self.holds[words], self.writer[words] = touch.contents, step.agent
        self.written[words] = step.number

    def signal(self, step: _Step, signal: dict[str, int], frame: int) -> None:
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
    certain, number = np.zeros(int(np.prod(_CLOCK_SHAPE)), np.int32), 0
    first = next((at for at, uop in uops.items() if uop["opcode"] != Opcode.JOIN), None)
    for frame in range(FRAMES):
        for address, uop in uops.items():
            name = f"UOP {address} of die {die.index} in frame {frame}"
            for wait in (uop["wait0"], uop["wait1"]):
                while (learnt := die.learnt_from(wait, frame)) is None:
                    yield name
                certain = np.maximum(certain, learnt)
            number += 1
            step = _Step(name, _agent(die.index, queue), number, certain)
            reads, writes = footprint(uop, die.descriptors, frame, address == first)
            for touch in reads:
                die.read(step, queue, touch)
            for touch in writes:
                die.write(step, touch)
            if writes and any((die.holds[t.words] != t.contents).any() for t in reads + writes):
                raise UnsafeBundleError(f"{name} overwrites words that it still needs")
            die.signal(step, uop["signal"], frame)
            if uop["opcode"] in (Opcode.SEND, Opcode.GRANT):
                _deliver(dies, uop, frame, step, die.index, queue)
            yield None
        # Only the input is held to the frames in flight, and a frame number has few bits.
        if (
            uops
            and queue != Queue.INPUT
            and certain[_agent(0, Queue.INPUT)] <= frame * dies[0].inputs
        ):
            raise UnsafeBundleError(
                f"die {die.index}'s {queue.name.lower()} queue may run ahead of the input"
            )


def _deliver(
    dies: list[_Die], uop: dict[str, Any], frame: int, step: _Step, source: int, queue: Queue
) -> None:
    body = uop["body"]
    for remote in (die for die in dies if body["dies"] >> die.index & 1):
        arrival = replace(step, agent=_agent(source, queue, remote.index))
        if uop["opcode"] == Opcode.SEND:
            rows = range(uop["row"], uop["row"] + uop["rows"])
            remote.write(
                arrival, Touch.of(remote.descriptors[body["remote_descriptor"]], frame, rows)
            )
        remote.signal(arrival, body["remote_signal"], frame)


def _check_queues(bundle: Bundle) -> None:
    dies = [_Die(i, image, bundle.machine.sram_words) for i, image in enumerate(bundle.dies)]
    running = []
    for die, image in zip(dies, bundle.dies, strict=True):
        words = image.entries(LoadTarget.UOP)
        for queue, addresses in image.queues.items():
            running.append(
                _run_queue(dies, die, queue, {a: decode_uop(words[a]) for a in addresses})
            )
    while running:
        waiting = {queue: next(queue, "") for queue in running}
        if all(waiting.values()):
            raise UnsafeBundleError(f"it deadlocks at {', '.join(map(str, waiting.values()))}")
        running = [queue for queue, name in waiting.items() if name != ""]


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
    uops = sum(decode_uop(words[a])["opcode"] != Opcode.JOIN for a in image.queues[Queue.COMPUTE])
    sequencer, _ = run_one_pass(image)
    loops = sequencer.address == 0 or not uops
    if sequencer.faults or not loops or {sequencer.counts[c] for c in COMPUTE_COUNTS} != {uops}:
        raise UnsafeBundleError(f"die {index}'s program does not release its {uops} UOPs a frame")
    if sequencer.enabled_engines != _engines(image):
        raise UnsafeBundleError(f"die {index}'s program leaves an engine disabled")


def _check_constants(index: int, image: DieImage) -> None:
    """The runs that UOPs name must tile the loaded words, and a layer's bands agree on them."""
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
    _refuse_first(constant_faults(bundle))
    for variant in variants:
        _check_queues(variant)
        _refuse_first(stream_faults(variant))
