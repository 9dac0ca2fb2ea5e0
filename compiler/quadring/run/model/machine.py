"""The ring of dies: queues, sync counters and packets, without clocks.

Engines take turns at random. A UOP reads when it issues and writes when it completes, and packets
linger on the link, so a missing wait in a bundle shows as a wrong result.
"""

import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from quadring.bundle import Bundle, DieImage
from quadring.bundle.external import external_words, sram_words
from quadring.bundle.rings import Descriptor
from quadring.errors import QuadringError
from quadring.run.model.compute import compute_band
from quadring.run.model.kernels import Collection, Tail, attend_band
from quadring.run.model.memory import DieMemory
from quadring.spec.frames import CONTEXTS
from quadring.spec.input import fold_pixels, gather_patches, input_beats
from quadring.spec.kernels import decode_uop
from quadring.spec.machine import FRAME_BITS, LANES, Machine
from quadring.spec.oasm import Csr
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import (
    COMPUTE_OPCODES,
    STAMP,
    STEP_BITS,
    Opcode,
    Queue,
)
from quadring.timing.sequencer import Sequencer

OPEN_UOPS = 4
Action = Callable[[], None]


class UopRun(NamedTuple):
    """One UOP in one frame."""

    die: int
    address: int
    frame: int


class Write(NamedTuple):
    """Rows that a UOP stores through a descriptor, on its own die or on another."""

    by: UopRun
    die: int
    descriptor: int
    rows: range
    pixels: np.ndarray  # `[row, x, channel]`


class ModelError(QuadringError):
    """The bundle cannot run to its end."""


def stamp(frame: int, step: int) -> int:
    return (frame % (1 << FRAME_BITS)) << STEP_BITS | step


def is_met(wait: dict[str, int], frame: int, counters: list[int]) -> bool:
    if not wait["enable"]:
        return True
    lead = counters[wait["counter"]] - stamp(frame - wait["frames_back"], wait["step"])
    return not lead >> (STAMP.width - 1) & 1


@dataclass
class _Queue:
    uops: list[dict[str, Any]]
    first: int  # the address of its first UOP
    fetched: int = 0
    completions: deque[list[Action]] = field(default_factory=deque)

    @property
    def head(self) -> tuple[int, dict[str, Any]]:
        frame, index = divmod(self.fetched, len(self.uops))
        return frame, self.uops[index]


class _Die:
    def __init__(self, image: DieImage, machine: Machine, junk: np.random.Generator) -> None:
        sram = junk.integers(-128, 128, (machine.sram_words, LANES), np.int8)
        constants = np.frombuffer(image.memories[LoadTarget.SRAM], np.int8).reshape(-1, LANES)
        sram[: len(constants)] = constants
        self.memory = DieMemory(sram, image.entries(LoadTarget.DESCRIPTOR))
        self.counters = [0] * machine.sync_counters
        uops = [decode_uop(word) for word in image.entries(LoadTarget.UOP)]
        self.queues = {
            q: _Queue(uops[r.start : r.stop], r.start) for q, r in image.queues.items() if r
        }
        engines = sum(1 << queue for queue in self.queues)
        self.sequencer = Sequencer(image.entries(LoadTarget.OASM), engines, patient=True)
        self.tail = Tail(self.memory)
        self.issued = self.fetches = 0

    def signal(self, signal: dict[str, int], frame: int) -> None:
        if signal["enable"]:
            self.counters[signal["counter"]] = stamp(frame, signal["step"])

    def may_issue(self, queue: Queue) -> bool:
        """As far as the OASM program is concerned."""
        counts = self.sequencer.counts
        leads = {
            Queue.COMPUTE: min(counts[Csr.LOAD], counts[Csr.PLAY]) - self.issued,
            Queue.FETCH: counts[Csr.FETCH] - self.fetches,
        }
        return leads.get(queue, 1) > 0 and bool(self.sequencer.enabled_engines >> queue & 1)


class MachineModel:
    """`seed` chooses the engines' order and the SRAM's first contents. Neither may matter."""

    def __init__(
        self,
        bundle: Bundle,
        seed: int = 0,
        on_write: Callable[[Write], None] | None = None,
        on_collect: Callable[[UopRun, Collection], None] | None = None,
    ) -> None:
        self._on_write, self._on_collect = on_write, on_collect
        junk = np.random.default_rng(seed)
        self._dies = [_Die(image, bundle.machine, junk) for image in bundle.dies]
        image = np.frombuffer(bundle.external_image, np.int8).reshape(-1, LANES)
        spills = junk.integers(-128, 128, (bundle.external_words - len(image), LANES), np.int8)
        self._external = np.concatenate([image, spills])
        self._most_uops = bundle.machine.uops
        self._rng = random.Random(seed)
        self._packets: dict[tuple[_Die, _Die], deque[list[Action]]] = defaultdict(deque)
        self._input = bytearray()
        self._row_above: np.ndarray | None = None
        self._partial_result = bytearray()
        self._results: deque[bytes] = deque()

    def run(self, frames: Iterable[bytes]) -> Iterator[bytes]:
        """Each frame of the input stream gives one of the result stream.

        A result may be complete before rows that nothing reads have come in or been computed, so
        the run ends only when no engine can move.
        """
        admitted, delivered, upcoming = 0, 0, iter(frames)
        while True:
            is_held = bool(self._input) or admitted - self._finished(delivered) == CONTEXTS
            if not is_held and (data := next(upcoming, None)) is not None:
                self._input += data
                admitted += 1
            if not self._advance():
                break
            while self._results:
                delivered += 1
                yield self._results.popleft()
        if delivered < admitted or is_held or self._input:
            stuck = [
                f"die {index} {name.name.lower()} UOP {queue.fetched % len(queue.uops)}"
                for index, die in enumerate(self._dies)
                for name, queue in die.queues.items()
            ]
            raise ModelError(
                f"The bundle deadlocks at {', '.join(stuck)}. Compile the model again."
            )

    def _finished(self, delivered: int) -> int:
        """Frames that need no context any more. The limit on the rest keeps stamps comparable."""
        return min(delivered, *(q.head[0] for die in self._dies for q in die.queues.values()))

    def _advance(self) -> bool:
        """One engine, chosen at random, does all that it can: lopsided orders find more faults."""
        movers = [partial(self._finish, packets) for packets in self._packets.values()]
        for die in self._dies:
            movers.append(partial(self._run_program, die))
            for name, queue in die.queues.items():
                movers += [
                    partial(self._issue, die, name),
                    partial(self._finish, queue.completions),
                ]
        self._rng.shuffle(movers)
        for move in movers:
            if move():
                while move():
                    pass
                return True
        return False

    def _run_program(self, die: _Die) -> bool:
        """One instruction. A program that never holds is stopped once it is a frame ahead."""
        sequencer = die.sequencer
        armed = sum(each.sequencer.is_armed << index for index, each in enumerate(self._dies))
        sequencer.wake(die.issued, armed)
        lead = min(sequencer.counts[Csr.LOAD], sequencer.counts[Csr.PLAY]) - die.issued
        if not sequencer.running or lead > self._most_uops:
            return False
        effect = sequencer.step()
        if effect and effect.csr == Csr.TRIG and die is self._dies[0]:
            for slave in self._dies[1:]:
                slave.sequencer.trigger(effect.value)
                # At once, or the master could take it for armed again and the trigger be lost.
                slave.sequencer.wake(slave.issued)
        return True

    @staticmethod
    def _finish(waiting: deque[list[Action]]) -> bool:
        if not waiting:
            return False
        for action in waiting.popleft():
            action()
        return True

    def _issue(self, die: _Die, name: Queue) -> bool:
        queue = die.queues[name]
        frame, uop = queue.head
        if len(queue.completions) == OPEN_UOPS:
            return False
        if not all(is_met(uop[wait], frame, die.counters) for wait in ("wait0", "wait1")):
            return False
        if uop["opcode"] != Opcode.JOIN:
            if not die.may_issue(name):
                return False
            if name == Queue.INPUT and not self._input:
                return False
            die.issued += name == Queue.COMPUTE
            die.fetches += name == Queue.FETCH
            rows = range(uop["row"], uop["row"] + uop["rows"])
            address = queue.first + queue.fetched % len(queue.uops)
            run = UopRun(self._dies.index(die), address, frame)
            if uop["opcode"] == Opcode.EXTERNAL:
                effects = [self._move(die, name, uop["body"])]
            else:
                effects = self._execute(run, uop["opcode"], uop["body"], rows)
            queue.completions.append([*effects, partial(die.signal, uop["signal"], frame)])
        queue.fetched += 1
        return True

    def _move(self, die: _Die, queue: Queue, body: dict[str, Any]) -> Action:
        """Reads for a fetch or a spill, and returns its write."""
        sides = [(self._external, external_words(body)), (die.memory.sram, sram_words(body))]
        (source, reads), (target, writes) = sides if queue == Queue.FETCH else reversed(sides)
        return partial(target.__setitem__, writes, source.take(reads, axis=0))

    def _take_input(self, ring: Descriptor, body: dict[str, Any], rows: range) -> np.ndarray:
        size = len(rows) * ring.row_words * input_beats(body, ring.groups) * LANES
        data = np.frombuffer(self._input[:size], f"<i{1 << ring.wide}")
        del self._input[:size]
        pixels = data.reshape(len(rows) << body["fold"], ring.width << body["fold"], -1)
        if not body["patches"]:
            return fold_pixels(pixels) if body["fold"] else pixels
        above, self._row_above = self._row_above if rows.start else None, pixels[-1]
        return gather_patches(pixels, above, ring.zero_point)

    def _execute(
        self, run: UopRun, opcode: Opcode, body: dict[str, Any], rows: range
    ) -> list[Action]:
        """Does a UOP's reads, and returns its writes."""
        die, frame = self._dies[run.die], run.frame
        memory = die.memory
        pixels: np.ndarray

        def write(target: int, descriptor: int, values: np.ndarray) -> Action:
            if self._on_write:
                self._on_write(Write(run, target, descriptor, rows, values))
            return partial(self._dies[target].memory.write, descriptor, frame, rows, values)

        def layer_writes(values: np.ndarray) -> list[Action]:
            return [write(run.die, body["destination"], values)]

        if opcode in COMPUTE_OPCODES:
            return layer_writes(compute_band(memory, opcode, body, frame, rows))

        if opcode == Opcode.ATTENTION:
            return layer_writes(attend_band(memory, body, frame, rows))

        if opcode == Opcode.COLLECT:
            collection = die.tail.collect(body, frame, rows)
            if self._on_collect:
                self._on_collect(run, collection)
            return []

        if opcode == Opcode.MERGE:
            return layer_writes(die.tail.merge(body, len(rows)))

        if opcode == Opcode.INPUT:
            pixels = self._take_input(memory.descriptors[body["descriptor"]], body, rows)
            return [write(run.die, body["descriptor"], pixels)]

        if opcode == Opcode.OUTPUT:
            self._partial_result += memory.read(body["descriptor"], frame, rows).tobytes()
            if body["last"]:
                self._results.append(bytes(self._partial_result))
                self._partial_result.clear()
            return []

        for index, remote in enumerate(self._dies):
            if body["dies"] >> index & 1:
                arrival: list[Action] = [partial(remote.signal, body["remote_signal"], frame)]
                if opcode == Opcode.SEND:
                    pixels = memory.read(body["descriptor"], frame, rows)
                    arrival.insert(0, write(index, body["remote_descriptor"], pixels))
                self._packets[die, remote].append(arrival)
        return []
