"""UOPs in, SRAM writes out: each frame's results equal the machine model's, and `select`."""

from unittest.mock import ANY

import numpy as np

from quadring.run.diagnosis.replay_store import first_wrong_anchor
from quadring.run.model.kernels import Collection, Tail
from quadring.spec.compute import TABLE_WORDS
from quadring.spec.kernels import slot_words
from quadring.spec.link import word_bytes
from quadring.spec.machine import ADDRESS_BITS, SRAM_READ_LATENCY, WORD_BYTES
from quadring.spec.uop import UOP, Opcode
from quadring_dv import Beat, Bench, BenchTest, CheckError, Env, Fsm, Memory, ReadPort, Scoreboard
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.lookup_server import LookupServer
from quadring_dv.benches._shared.seen_operands import SeenOperands
from quadring_dv.benches._shared.sram_workspace import Workspace, ring_writes
from quadring_dv.benches._shared.tail_frames import (
    LARGE,
    SHAPES,
    TailCoverage,
    TailFrame,
    TailShape,
)
from quadring_dv.benches._shared.uop_writes import OpenUop, UopWrites, Writes
from quadring_dv.benches._shared.write_permit import forbid_every_write

ARCS = {
    "Idle": ["FindFirst"],
    "FindFirst": ["FindBoxes", "Start"],
    "FindBoxes": ["Start"],
    "Start": ["Run"],
    "Run": ["Idle"],
}
BENCH = Bench(fsms=[Fsm("state_q", ARCS)], probes=ram_checks.PROBES)


class TailEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        memory = Memory("memory", self)
        memory.words = self.space.words
        port = ReadPort("read", self, memory, latency=SRAM_READ_LATENCY)
        self.operands = SeenOperands("operands", self, [port])
        port.observe_answers(self.extend_table)
        self.writes = UopWrites("writes", self, memory, self.predict)
        self.bank = LookupServer("bank", self, self.space.descriptors.__getitem__)
        self.stored = np.zeros((1 << ADDRESS_BITS, WORD_BYTES), np.int8)
        self.cover = TailCoverage("frame", self)
        self.clock.each_cycle(self.count_lookups)

    def on_reset(self) -> None:
        self.model, self.tensors_to_find = Tail(self.operands.in_frame(0)), 0
        if not self.is_passive:
            self.pins.issue_valid_i = 0

    def extend_table(self, read: Beat) -> None:
        """The model takes a piece's end from the next piece, whose word the engine may not read."""
        uop = self.writes.open[0]
        place = read.addr - uop.body["table_address"]
        if uop.opcode == Opcode.MERGE and 0 <= place < TABLE_WORDS - 1:
            sram = self.operands.in_frame(uop.frame).sram
            sram[read.addr + 1, :2] = sram[read.addr, -2:]

    def predict(self, uop: OpenUop) -> Writes:
        """A COLLECT chooses its own slots in the store. A MERGE writes from its last row up."""
        body, frame, memory = uop.body, uop.frame, self.operands.in_frame(uop.frame)
        if uop.opcode == Opcode.COLLECT:
            self.check_anchors(uop, self.model.collect(body, frame, uop.rows))
            words = (body["keep"] + 1) * slot_words(body["classes"])
            return [write for write in uop.writes if 0 <= write["addr"] - body["store"] < words]
        ring, values = (
            memory.descriptors[body["destination"]],
            self.model.merge(body, len(uop.rows)),
        )
        rows = [range(row, row + 1) for row in reversed(uop.rows)]
        return [write for row in rows for write in ring_writes(ring, frame, row, values)]

    def check_anchors(self, uop: OpenUop, collection: Collection) -> None:
        data = word_bytes([write["wdata"] for write in uop.writes])
        written = np.frombuffer(data, np.int8).reshape(-1, WORD_BYTES)
        for write, word in zip(uop.writes, written, strict=True):
            self.stored[write["addr"]] = word
        if wrong := first_wrong_anchor(uop.body, collection, written, self.stored):
            raise CheckError(f"{uop}: {wrong}")

    def count_lookups(self) -> None:
        pins = self.pins
        if pins.lookup_done_i:
            self.check(self.tensors_to_find > 0, True, "one lookup for each tensor")
            self.tensors_to_find -= 1
        if pins.issue_valid_i and pins.issue_ready_o:
            self.tensors_to_find = 2 if self.writes.open[-1].opcode == Opcode.COLLECT else 1


class TailTest(BenchTest[TailEnv]):
    def connect_phase(self) -> None:
        self.reference = Scoreboard("reference", self)
        self.env.writes.completed.connect(self.reference.actual_export)

    async def run_frame(self, shape: TailShape) -> None:
        pins, frame = self.pins, TailFrame(self.env.space, shape)
        self.env.cover.sample_frame(frame)
        self.reference.expect_all([*[ANY] * len(frame.collects), frame.writes()])
        for band in (*frame.collects, frame.merge):
            pins.head_uop_i, pins.head_frame_i, pins.issue_valid_i = band.uop(), frame.frame, 1
            await self.clock.until(lambda: pins.issue_ready_o)
            pins.head_uop_i, pins.issue_valid_i = self.rng.getrandbits(UOP.width), 0
            await self.clock.cycles(self.rng.choice([1, 1, 30]))


class FrameAfterFrame(TailTest):
    """Ties, rising scores, short frames and ragged classes, with both ports stalling."""

    async def stimulus(self) -> None:
        for shape in self.rng.sample(SHAPES, len(SHAPES)):
            await self.run_frame(shape)


class LargeFrames(TailTest):
    """Long rows, hundreds of slots and thousands of classes."""

    async def stimulus(self) -> None:
        self.full_speed()
        for shape in LARGE:
            await self.run_frame(shape)


class ResetInMidFrame(TailTest):
    """At full speed, anchors from before a reset do not reach the next frame's results."""

    async def stimulus(self) -> None:
        self.full_speed()
        for shape in SHAPES[:3]:
            interrupted = self.start(self.run_frame(TailShape("rising", 4, keep=5, results=5)))
            await self.clock.cycles(self.rng.randint(60, 500))
            interrupted.cancel()
            await self.reset()
            await self.run_frame(shape)
            await self.drain()


class Forbidden(TailTest):
    """A write outside the permitted range is refused."""

    async def stimulus(self) -> None:
        writes = self.env.writes
        await forbid_every_write(self, writes.permit, writes.port, self.traffic)

    async def traffic(self) -> None:
        await self.run_frame(SHAPES[0])


class MergeWaitsForTheHeap(TailTest):
    """After the quickest lookup, a MERGE finds the last anchor still sinking."""

    async def stimulus(self) -> None:
        self.full_speed()
        self.env.bank.delays = range(1, 2)
        await self.run_frame(TailShape("rising", 3, keep=200, results=4, levels=((2, 3),)))


class RamsAnswer(BenchTest[TailEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("u_tail"))
