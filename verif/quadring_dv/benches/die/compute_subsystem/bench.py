"""Each engine has its own ports and its own clock, and tells the truth about what it does."""

from cocotb.triggers import gather

from quadring.quantize.graph import Window
from quadring.spec.frames import WRITE_PERMIT
from quadring.spec.machine import ADDRESS_BITS, LANES
from quadring.spec.ram_access import Ram
from quadring.spec.subsystems import COMPUTE_WORK
from quadring.spec.uop import Opcode
from quadring_dv import Bench, BenchTest, Env
from quadring_dv.benches._shared.attention_bands import AttentionBand, AttentionShape
from quadring_dv.benches._shared.compute_bands import Band
from quadring_dv.benches._shared.promises import within
from quadring_dv.benches._shared.random_layers import Shape
from quadring_dv.benches._shared.sram_workspace import Workspace
from quadring_dv.benches._shared.subsystem_ports import (
    SLEEP_CYCLES,
    Engine,
    MemoryStandIn,
    Struct,
    rams_that_answer,
    under_icarus,
)
from quadring_dv.benches._shared.tail_frames import TailFrame, TailShape

BENCH = Bench(configs=under_icarus())
COMPUTE_READS, TAIL_READ = 0b011_1111, 0b100_0000
LAYER = Shape(Opcode.CONV, Window(), (1, 3), LANES, 1, LANES, residual=True, table=True)
DETECTOR = TailShape("random", 3, keep=2, results=2, levels=((1, 3),))


class ComputeEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        self.memory = MemoryStandIn(self, self.space.words, self.space.descriptors.__getitem__)
        self.compute, self.tail = Engine("compute", self), Engine("tail", self)
        self.work = Struct("work_o", COMPUTE_WORK)
        self.accesses, self.beats = 0, [0]
        self.clock.each_cycle(self.check_reports)

    def on_reset(self) -> None:
        self.pins.permit_i = WRITE_PERMIT.pack(limit=1 << ADDRESS_BITS)

    def check_reports(self) -> None:
        memory, reads, writes = self.memory, self.pins.reads_granted_i, self.pins.writes_granted_i
        lost_reads = memory.wanted(memory.reads) & ~reads
        lost_writes = memory.wanted(memory.writes) & ~writes
        lost = lost_reads & COMPUTE_READS | lost_writes & 1
        self.compute.check_activity(moves=reads & 1, refused=lost)
        self.check(bool(lost and self.compute.response["gated"]), False, "a request in its sleep")
        lost = lost_reads & TAIL_READ | lost_writes & 2
        self.tail.check_activity(moves=reads & TAIL_READ | writes & 2, refused=lost)
        self.check(self.work["accesses"], self.accesses, "the last cycle's accesses")
        self.accesses = (reads & COMPUTE_READS).bit_count() + (writes & 1)
        if self.work["beat"]:
            self.beats[-1] += 1
            self.beats += [0] * self.work["last_beat"]


class ComputeTest(BenchTest[ComputeEnv]):
    timeout_cycles = 3000

    def gates(self) -> list[int]:
        return [engine.response["gated"] for engine in (self.env.compute, self.env.tail)]

    async def compute(self, band: Band | AttentionBand, shown_cycles: int = 1) -> None:
        env = self.env
        env.memory.written[0].clear()
        await env.compute.issue(band.uop(), band.frame, shown_cycles)
        await env.compute.finish()
        self.check(env.memory.written[0], band.writes(), "the compute engine's writes")

    async def detect(self) -> None:
        env, frame = self.env, TailFrame(self.env.space, DETECTOR)
        for band in (*frame.collects, frame.merge):
            env.memory.written[1].clear()
            await env.tail.issue(band.uop(), frame.frame)
            await env.tail.finish()
        self.check(env.memory.written[1], frame.writes(), "the tail's results")


class EachWakesAlone(ComputeTest):
    """Both clocks stop. Each then runs for its own engine's work, a long prefetch included."""

    async def stimulus(self) -> None:
        await self.clock.cycles(SLEEP_CYCLES)
        self.check(self.gates(), [1, 1], "the gates when idle")
        computing = self.start(self.compute(band := Band(self.env.space, LAYER), shown_cycles=120))
        await within(self.clock, 2, lambda: self.gates() == [0, 1], "a clock to plan a shown UOP")
        await computing
        self.check(self.gates(), [0, 1], "the gates after a band")
        self.check(self.env.beats, [len(band.taps()), 0], "the band's beats")
        await self.detect()
        self.check(self.gates(), [1, 0], "the gates after the tail's frame")
        await self.clock.cycles(SLEEP_CYCLES)
        self.check(self.gates(), [1, 1], "the gates when idle again")


class BothAtOnce(ComputeTest):
    """Attention runs beside the tail, and each gets its own words and lookups."""

    async def stimulus(self) -> None:
        band = AttentionBand(self.env.space, AttentionShape((1, 2), 1))
        await gather(self.compute(band), self.detect())


class Forbidden(ComputeTest):
    """Each engine reports its own write outside the permit."""

    async def stimulus(self) -> None:
        engines = self.env.compute, self.env.tail
        self.pins.permit_i = WRITE_PERMIT.pack(limit=0)

        def refusals() -> list[int]:
            return [engine.response["bad_write"] for engine in engines]

        self.start(self.detect())
        await within(self.clock, 200, lambda: refusals() == [0, 1], "the tail's refusal")
        self.start(self.compute(Band(self.env.space, LAYER)))
        await within(self.clock, 400, lambda: refusals() == [1, 1], "the compute engine's")
        self.check(self.env.memory.written, [[], []], "the writes")


class RamsAnswer(ComputeTest):
    """Both engines' RAMs answer the host, while their clocks run in reset."""

    async def stimulus(self) -> None:
        self.pins.rst_ni = 0
        rams = [*range(Ram.ACCUMULATORS, Ram.INPUT_FOLD), *range(Ram.TABLES, Ram.CAMERA_LINES)]
        self.check(await rams_that_answer(self), [*rams, Ram.NORM], "the RAMs that answer")
