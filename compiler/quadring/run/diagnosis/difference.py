"""Follows the RTL's writes beside the machine model's, up to the first that differs."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from quadring.bundle import Bundle
from quadring.bundle.footprint import Touch, footprint
from quadring.run.diagnosis.events import WRITE_PORTS, EventKind
from quadring.run.diagnosis.external import ExpectedMemory
from quadring.run.diagnosis.program import Engine, Program
from quadring.run.diagnosis.replay_store import first_wrong_anchor
from quadring.run.model import Collection, MachineModel, UopRun, Write
from quadring.spec.frames import CONTEXTS
from quadring.spec.machine import LANES
from quadring.spec.uop import Opcode, Queue

_NEVER = -1
# One group of a row, since each may have another writer: die, ring, row and first address.
_RowPart = tuple[int, int, int, int]


@dataclass(frozen=True)
class Difference:
    """`text` starts with "First difference:". It happened between the two cycles."""

    uop: UopRun
    text: str
    first_cycle: int
    last_cycle: int


class _Sram:
    """A die's, as its write ports have left it."""

    def __init__(self, words: int) -> None:
        self.words = np.zeros((words, LANES), np.int8)
        self.cycles = np.full(words, _NEVER)
        self.ports = np.zeros(words, np.uint8)
        self.tail_words: list[np.ndarray] = []  # since the tail's last UOP completed

    def store(self, writes: np.ndarray) -> None:
        self.tail_words.extend(writes["word"][writes["unit"] == WRITE_PORTS.index(Queue.TAIL)])
        writes = writes[writes["address"] < len(self.words)]
        at = writes["address"]
        self.words[at], self.cycles[at], self.ports[at] = (
            writes["word"],
            writes["cycle"],
            writes["unit"],
        )


class Follower:
    """Checks a UOP's operands when it issues, and its output when it completes.

    A SEND's rows are checked as soon as they have all arrived, and again when they are read. So
    rows that the link delivers wrong are blamed on their SEND, and not on their reader.
    """

    def __init__(self, bundle: Bundle, frames: Iterable[bytes]) -> None:
        """`frames` are those of the input stream, from the dies' last reset."""
        self.program = Program(bundle)
        self.cycle = 0
        self._srams = [_Sram(bundle.machine.sram_words) for _ in bundle.dies]
        self._collections: dict[UopRun, Collection] = {}
        model = MachineModel(bundle, 0, self._expect, self._collections.__setitem__)
        self._model = model.run(frames)
        self._results: deque[bytes] = deque()
        self._results_seen = 0
        self._issue_cycles: dict[int, dict[UopRun, int]] = defaultdict(dict)  # by frame
        self._done_cycles: dict[int, dict[UopRun, int]] = defaultdict(dict)
        self._own_writes: dict[int, dict[UopRun, Write]] = defaultdict(dict)
        self._row_writes: dict[int, dict[_RowPart, Write]] = defaultdict(dict)
        self._remote_writes: dict[UopRun, list[Write]] = {}
        self._in_transit: list[Write] = []
        self._external = ExpectedMemory(bundle)
        self._fetched = set(self._fetched_parts())

    def follow(self, events: np.ndarray) -> Difference | None:
        """Takes the next `EVENT` records, in order of time."""
        start = 0
        for at in np.flatnonzero(events["kind"] != EventKind.WRITE).tolist():
            self._store(events[start:at])
            event, start = events[at], at + 1
            self.cycle, engine = int(event["cycle"]), (int(event["die"]), Queue(event["unit"]))
            step = self._issue if event["kind"] == EventKind.ISSUE else self._complete
            if difference := self._check_arrivals():
                return difference
            if engine in self.program.issuing and (difference := step(engine)):
                return difference
        self._store(events[start:])
        return None

    def check_result(self, data: bytes) -> Difference | None:
        """The next frame of the result stream. With every write right, an OUTPUT is at fault."""
        self._results.extend([] if self._results else islice(self._model, 1))
        if not self._results:
            return None
        want, frame, bundle = self._results.popleft(), self._results_seen, self.program.bundle
        self._results_seen += 1
        for table in (self._issue_cycles, self._done_cycles, self._own_writes, self._row_writes):
            table.pop(frame - CONTEXTS, None)
        if data == want:
            return None
        whole = data[: len(want)].ljust(len(want), b"\0")
        got, wanted = (bundle.split_results(each, padded=True) for each in (whole, want))
        engine = (bundle.machine.dies - 1, Queue.OUTPUT)
        for band, (output, _) in enumerate(bundle.result_bands):
            run = self.program.nth(engine, frame * len(bundle.result_bands) + band)
            uop = self.program.uop(run)
            rows = slice(uop["row"], uop["row"] + uop["rows"])
            if len(wrong := np.argwhere(got[output][rows] != wanted[output][rows])):
                row, *rest = wrong[0].tolist()
                at = (rows.start + row, *rest)
                return self._blame(run, _values(at, str(got[output][at]), wanted[output][at]))
        return self._blame(run, f"the RTL gave {len(data):,} bytes, and the model {len(want):,}")

    def _fetched_parts(self) -> Iterator[_RowPart]:
        """They are checked as they arrive, and lie in the same place in every frame."""
        for die, uops in enumerate(self.program.uops):
            for address in self.program.issuing.get((die, Queue.FETCH), ()):
                if uops[address]["body"]["address"] >= self._external.image_words:
                    yield from _row_parts(die, Touch.of_external(uops[address], 0))

    def _expect(self, write: Write) -> None:
        frame, view = write.by.frame, self.program.descriptors[write.die][write.descriptor]
        if write.die == write.by.die:
            self._own_writes[frame][write.by] = write
        else:
            self._remote_writes.setdefault(write.by, []).append(write)
        self._row_writes[frame] |= dict.fromkeys(
            _row_parts(write.die, Touch.of(view, frame, write.rows)), write
        )

    def _from_model(self, table: dict, key: object) -> Any:
        """Runs the model on, for as long as it has not got that far."""
        while key not in table and (result := next(self._model, None)) is not None:
            self._results.append(result)
        return table.get(key)

    def _store(self, writes: np.ndarray) -> None:
        for die, sram in enumerate(self._srams if len(writes) else ()):
            sram.store(writes[writes["die"] == die])

    def _issue(self, engine: Engine) -> Difference | None:
        program = self.program
        run = program.nth(engine, program.issued[engine])
        program.issued[engine] += 1
        self._issue_cycles[run.frame][run] = self.cycle
        reads, _ = footprint(program.uop(run), program.descriptors[run.die], run.frame, False)
        if engine[1] == Queue.SPILL:
            reads = [Touch.of_external(program.uop(run), run.frame)]
            self._external.spill(run, program.uop(run)["body"], self._srams[run.die].words)
        checked = None
        parts = (part for touch in reads for part in _row_parts(run.die, touch))
        for part in (part for part in parts if part not in self._fetched):
            write, row = self._from_model(self._row_writes[run.frame], part), part[2]
            if write is None or checked == (write.by, row):
                continue
            checked = write.by, row
            if found := self._first_wrong(write, range(row, row + 1)):
                return self._blame_operand(run, write, *found)
        if program.uop(run)["opcode"] == Opcode.SEND and self._from_model(self._remote_writes, run):
            self._in_transit += self._remote_writes.pop(run)
        return None

    def _check_arrivals(self) -> Difference | None:
        travelling = []
        for write in self._in_transit:
            ring = self.program.descriptors[write.die][write.descriptor]
            cycles = self._srams[write.die].cycles[ring.addresses(write.by.frame, write.rows)]
            if cycles.min() < self._issue_cycles[write.by.frame].get(write.by, self.cycle):
                travelling.append(write)
            elif found := self._first_wrong(write, write.rows):
                return self._blame(write.by, f"on die {write.die}, {found[0]}")
        self._in_transit = travelling
        return None

    def _complete(self, engine: Engine) -> Difference | None:
        program = self.program
        run = program.nth(engine, program.completed[engine])
        program.completed[engine] += 1
        self._done_cycles[run.frame][run] = self.cycle
        if engine[1] not in WRITE_PORTS:
            return None
        if engine[1] == Queue.FETCH:
            return self._check_fetch(run)
        if engine[1] == Queue.TAIL:
            sram = self._srams[run.die]
            written, sram.tail_words = np.array(sram.tail_words, np.int8), []
            if program.uop(run)["opcode"] == Opcode.COLLECT:
                return self._check_collect(run, written)
        write = self._from_model(self._own_writes[run.frame], run)
        if write and (found := self._first_wrong(write, write.rows)):
            return self._blame(run, found[0])
        return None

    def _check_fetch(self, run: UopRun) -> Difference | None:
        """The probes do not see the bus, so a word's spill is named too."""
        sram = self._srams[run.die]
        is_fresh = sram.cycles >= self._issue_cycles[run.frame][run]
        found = self._external.first_wrong(self.program.uop(run)["body"], sram.words, is_fresh)
        if not found:
            return None
        text, spill = found
        return self._blame(
            run, f"{text}, as left by {self.program.describe(spill)}" if spill else text
        )

    def _check_collect(self, run: UopRun, written: np.ndarray) -> Difference | None:
        if not self._from_model(self._collections, run):
            return None
        body, sram = self.program.uop(run)["body"], self._srams[run.die]
        wrong = first_wrong_anchor(body, self._collections.pop(run), written, sram.words)
        return self._blame(run, wrong) if wrong else None

    def _first_wrong(self, write: Write, rows: range) -> tuple[str, int] | None:
        """The element with both values, and the address of its word."""
        ring, sram = self.program.descriptors[write.die][write.descriptor], self._srams[write.die]
        addresses = ring.addresses(write.by.frame, rows)
        want = write.pixels[rows.start - write.rows.start : rows.stop - write.rows.start]
        stale = sram.cycles[addresses] < self._issue_cycles[write.by.frame].get(
            write.by, self.cycle
        )
        got = ring.pixels_of(sram.words[addresses])
        if not stale.any() and np.array_equal(got, want):
            return None
        unwritten = ring.pixels_of(np.repeat(stale[..., None], LANES, 3).astype(np.int8)) != 0
        at = row, x, channel = tuple(np.argwhere(unwritten | (got != want))[0].tolist())
        written = "nothing" if unwritten[at] else str(got[at])
        address = addresses[row, x << ring.wide, channel // LANES]
        channel += self.program.first_channel(write.die, write.descriptor)
        return _values((rows[row], x, channel), written, want[at]), int(address)

    def _blame_operand(self, reader: UopRun, write: Write, values: str, address: int) -> Difference:
        program, sram = self.program, self._srams[write.die]
        if not program.has_completed(write.by):
            early = (
                f"it issued before {program.describe(write.by)} had written its operand, {values}"
            )
            return self._blame(reader, early)
        queue = WRITE_PORTS[sram.ports[address]]
        cycle = int(sram.cycles[address])
        is_later = cycle > self._done_cycles[write.by.frame][write.by]
        if queue is None:
            other = self._arriving(write, cycle)
        else:
            other = self._running(write.die, queue, cycle) if is_later else None
        if other:
            return self._blame(other, f"it overwrote {program.describe(write.by)}, {values}")
        return self._blame(write.by, f"on die {write.die}, {values}")

    def _arriving(self, spoilt: Write, cycle: int) -> UopRun | None:
        """If those rows had arrived whole, the oldest SEND that was on its way there by then."""
        sends = [write.by for write in self._in_transit if write.die == spoilt.die]
        issued = (send for send in sends if self._issue_cycles[send.frame].get(send, 0) <= cycle)
        return None if spoilt.by in sends else next(issued, None)

    def _running(self, die: int, queue: Queue, cycle: int) -> UopRun | None:
        """The engine's oldest open UOP in that cycle."""
        runs = (self.program.nth((die, queue), n) for n in range(self.program.issued[die, queue]))
        known = (run for run in runs if run in self._issue_cycles.get(run.frame, ()))
        return next((r for r in known if self._done_cycles[r.frame].get(r, cycle) >= cycle), None)

    def _blame(self, run: UopRun, what: str) -> Difference:
        text = f"First difference: {self.program.describe(run)}: {what}."
        start = self._issue_cycles[run.frame].get(run, self.cycle)
        is_send = self.program.uop(run)["opcode"] == Opcode.SEND  # its packets arrive later
        end = self.cycle if is_send else self._done_cycles[run.frame].get(run, self.cycle)
        return Difference(run, text, start, end)


def _row_parts(die: int, touch: Touch) -> Iterator[_RowPart]:
    if touch.ring is not None:
        for row, starts in zip(touch.rows, touch.words[:, : touch.groups].tolist(), strict=True):
            yield from ((die, touch.ring, row, start) for start in starts)


def _values(element: tuple[int, ...], got: str, want: int) -> str:
    row, column, channel = element
    return (
        f"element [row {row}, column {column}, channel {channel}] is {got} on the RTL "
        f"and {want} on the model"
    )
