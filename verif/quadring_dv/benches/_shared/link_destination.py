"""Stands in for a receiving die's descriptor bank, DMA writer and sync counters."""

from collections.abc import Sequence
from random import Random
from typing import Any

from pyuvm import uvm_component

from quadring.spec.link import Packet
from quadring.spec.machine import ADDRESS_BITS, GROUP_BITS, MAX_DIES, ROW_BITS, ROW_WORDS_BITS
from quadring.spec.memory import CURSOR, DMA_JOB, LOOKUP
from quadring.spec.uop import SYNC_UPDATE
from quadring_dv import (
    Beat,
    CheckError,
    ClockDomain,
    Clocked,
    Fsm,
    Scoreboard,
    Signal,
    StreamSink,
    check,
    find_signal,
)
from quadring_dv.benches._shared.link_traffic import HIGHEST_ROW, flow_of

MISFITS = ("unused descriptor", "owner", "group", "row", "frame end", "ring size")
_MOST_ROWS = (1 << ROW_BITS) - 1 - HIGHEST_ROW


def committer_fsms(path: str = "") -> list[Fsm]:
    checking = {
        "Await": ["Lookup", "Checked"],
        "Lookup": ["Measure"],
        "Measure": ["Scale"],
        "Scale": ["Compare"],
        "Compare": ["Checked"],
        "Checked": ["Await"],
    }
    committing = {
        "Idle": ["Job", "Signal", "Refuse"],
        "Job": ["Write"],
        "Write": ["Signal", "Idle"],
        "Signal": ["Idle"],
        "Refuse": ["Idle"],
    }
    return [
        Fsm(f"{path}check_q", checking, module="d2d_packet_committer"),
        Fsm(f"{path}state_q", committing, module="d2d_packet_committer"),
    ]


def random_cursor(rng: Random, packet: Packet, end: int, misfit: str | None) -> dict[str, Any]:
    """A tensor with room for `end` words from the packet's row, often exactly, or just without."""

    def at_least(lowest: int, bits: int) -> int:
        return rng.choice((lowest, rng.randrange(lowest, 1 << bits)))

    room = end - 1 if misfit == "frame end" else at_least(end, ADDRESS_BITS)
    heights = [rows for rows in range(1, _MOST_ROWS) if -(-room // rows) < 1 << ROW_WORDS_BITS]
    rows = rng.choice([rows for rows in heights if room % rows == 0] or heights)
    plane_words = end - 1 if misfit == "ring size" else at_least(end, ADDRESS_BITS)
    wrap = plane_words - packet.offset
    offset = rng.choice((rng.randint(0, plane_words), wrap - 1, wrap))
    cursor = CURSOR.unpack(rng.getrandbits(CURSOR.width))
    cursor.update(
        valid=int(misfit != "unused descriptor"),
        base=cursor["base"] // MAX_DIES * MAX_DIES + packet.route.source,
        plane_words=plane_words,
        offset=offset % max(plane_words, 1),
    )
    cursor["shape"].update(
        owner=packet.route.source ^ (rng.randrange(1, MAX_DIES) if misfit == "owner" else 0),
        groups=packet.group if misfit == "group" else at_least(packet.group + 1, GROUP_BITS),
        height=rng.randint(0, packet.row) if misfit == "row" else packet.row + rows,
        row_words=room // rows if misfit == "frame end" else -(-room // rows),
    )
    return cursor


class Destination(uvm_component, Clocked):
    """Answers lookups, takes writes and signals, and checks them against the packets expected.

    With `by_flow`, order is checked only within each source's bands and within its grants.
    """

    def __init__(
        self,
        name: str,
        parent: Any,
        clock: ClockDomain,
        *,
        lane: int | None = None,
        by_flow: bool = False,
    ) -> None:
        super().__init__(name, parent)
        self.rng: Random = parent.rng
        self.clock = clock
        self.lookup_cycles: Sequence[int] = (5, 5, 5, 6, 12, 60)
        self.done_cycles: Sequence[int] = (1, 2, 2, 9)
        self.jobs = StreamSink("write_job", self, lane=lane)
        self.words = StreamSink("write", self, lane=lane, fields=["data"])
        self.syncs = StreamSink("sync", self, lane=lane, layouts={"update": SYNC_UPDATE})
        self.commits = Scoreboard("commits", self, key=lambda item: by_flow and item.flow)
        self._cursors: dict[int, dict[str, Any]] = {}

        def pin(name: str) -> Signal:
            return find_signal(name, lane, find_signal("lookup_valid_o").width)

        self._asking, self._request = pin("lookup_valid_o"), pin("lookup_request_o")
        self._answered, self._cursor = pin("lookup_done_i"), pin("lookup_cursor_i")
        self._done = pin("write_done_i")
        self.jobs.observe(self._start_job)
        self.words.observe(self._take_word)
        self.syncs.observe(
            lambda update: self.commits.actual(Beat(flow=flow_of(update.counter), sync=update))
        )
        clock.attach(self)

    def expect(self, packets: Sequence[Packet], misfit: str | None = None) -> int:
        """Invents a tensor for one message's packets, and returns how many it must refuse."""
        end = max(packet.offset + len(packet.payload) for packet in packets)
        refused = 0
        for packet in packets:
            if packet.payload:
                request = LOOKUP.pack(**{f.name: getattr(packet, f.name) for f in LOOKUP.fields})
                if request not in self._cursors:
                    self._cursors[request] = random_cursor(self.rng, packet, end, misfit)
                if not (job := packet.write_job(self._cursors[request])):
                    refused += 1
                    continue
                self.commits.expect(Beat(flow=packet.route.source, job=job, words=packet.payload))
            if update := packet.sync_update():
                self.commits.expect(Beat(flow=flow_of(update["counter"]), sync=update))
        return refused

    def on_reset(self) -> None:
        self._asked: int | None = None
        self._commit: Beat | None = None
        self._answer_in = self._done_in = 0
        self._answered.update(0)
        self._done.update(0)

    def sample(self) -> None:
        request = self._request.read() if self._asking.read() else None
        if self._asked is not None:
            check(request, self._asked, "the held lookup request")
        elif request is not None:
            if request not in self._cursors:
                raise CheckError(f"no packet explains the lookup of {LOOKUP.unpack(request)}")
            self._asked, self._answer_in = request, self.rng.choice(self.lookup_cycles)
        if self._answered.driven:
            self._asked = None
        if self._commit is not None and self.syncs.bus.valid.read():
            raise CheckError("sync_valid_o is high before write_done_i")
        if self._commit is not None and self._done.driven:
            self.commits.actual(self._commit)
            self._commit = None

    def drive(self) -> None:
        if self._answer_in == 1 and self._asked is not None:
            self._cursor.write(CURSOR.pack(**self._cursors[self._asked]))
        elif self._answered.driven:
            self._cursor.write(self.rng.getrandbits(CURSOR.width))
        self._answered.update(self._answer_in == 1)
        self._done.update(self._done_in == 1)
        self._answer_in, self._done_in = max(self._answer_in - 1, 0), max(self._done_in - 1, 0)

    def _start_job(self, word: int) -> None:
        if self._commit is not None:
            raise CheckError("a write job started before the last one was done")
        job = DMA_JOB.unpack(word)
        self._commit = Beat(flow=job["base"] % MAX_DIES, job=job, words=[])

    def _take_word(self, word: int) -> None:
        if self._commit is None:
            raise CheckError("a word was written outside a job")
        self._commit.words.append(word)
        if len(self._commit.words) == self._commit.job["words"]:
            self._done_in = self.rng.choice(self.done_cycles)
