"""UOPs in, SRAM writes out: each band equals the machine model's, and the integer graph's."""

from quadring.quantize.graph import Window
from quadring.spec.machine import LANES, SRAM_READ_LATENCY
from quadring.spec.uop import COMPUTE_OPCODES, PHASED_OPCODES, Opcode
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Memory,
    ReadPort,
    Scoreboard,
    Transactor,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.attention_bands import (
    SHAPES,
    WIDE,
    AttentionBand,
    AttentionCoverage,
    AttentionShape,
)
from quadring_dv.benches._shared.attention_passes import passes_of
from quadring_dv.benches._shared.compute_bands import Band, mixed_bands
from quadring_dv.benches._shared.lookup_server import LookupServer
from quadring_dv.benches._shared.random_layers import Shape, normalizing, transposed
from quadring_dv.benches._shared.seen_operands import SeenOperands
from quadring_dv.benches._shared.sequences.compute import EveryOpcodeAtOnce
from quadring_dv.benches._shared.sram_workspace import Workspace
from quadring_dv.benches._shared.uop_head import offer_uop
from quadring_dv.benches._shared.uop_writes import OpenUop, UopWrites, Writes, compute_writes
from quadring_dv.benches._shared.write_permit import forbid_every_write

BENCH = Bench(probes=ram_checks.PROBES)
READ_PORTS = 6
ACTIVATIONS, RESIDUAL, KEYS = 0, 3, 5


class EngineEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        memory = Memory("memory", self)
        memory.words = self.space.words
        self.reads = [
            ReadPort("read", self, memory, latency=SRAM_READ_LATENCY, lane=port)
            for port in range(READ_PORTS)
        ]
        self.operands = SeenOperands("operands", self, self.reads)
        self.writes = UopWrites("writes", self, memory, self.predict)
        LookupServer("bank", self, self.space.descriptors.__getitem__)
        opcodes = {opcode.name: opcode for opcode in COMPUTE_OPCODES}
        self.cover = Covergroup("band", self, opcode=opcodes, backpressure=BOOL)
        self.cover.cross("opcode", "backpressure")
        self.uop_beats = Scoreboard("beats", self)
        self.attention = AttentionCoverage("attention", self)
        self.clock.each_cycle(self.count_beats)

    def on_reset(self) -> None:
        if not self.is_passive:
            self.pins.head_valid_i = self.pins.issue_valid_i = 0
        self.beats = 0

    def predict(self, uop: OpenUop) -> Writes:
        return compute_writes(self.operands.in_frame(uop.frame), uop)

    def count_beats(self) -> None:
        self.beats += self.pins.beat_o
        if self.pins.beat_o and self.pins.last_beat_o and not self.is_passive:
            self.uop_beats.actual(self.beats)
            self.beats = 0


class EngineTest(BenchTest[EngineEnv]):
    def connect_phase(self) -> None:
        self.reference = Scoreboard("reference", self)
        self.env.writes.completed.connect(self.reference.actual_export)

    async def run_band(self, band: Band, wait_cycles: int = 0) -> None:
        self.env.cover.sample(opcode=band.opcode, backpressure=self.env.writes.port.rate != 1)
        self.reference.expect(band.writes())
        self.env.uop_beats.expect(len(band.taps()))
        await offer_uop(self, band.uop(), band.frame, wait_cycles)

    async def attend(self, shape: AttentionShape) -> None:
        band = AttentionBand(self.env.space, shape)
        self.env.attention.sample_band(band)
        self.reference.expect(band.writes())
        self.env.uop_beats.expect(sum(step.beats for step in passes_of(band)))
        await offer_uop(self, band.uop(), band.frame, wait_cycles=0)


class RandomStalls(EngineTest):
    """Every opcode, with every SRAM port stalling."""

    async def stimulus(self) -> None:
        for band in mixed_bands(self.env.space, 14):
            await self.run_band(band, self.rng.choice([0, 0, 90]))


class ConstrainedLayers(EngineTest):
    """Sequences of every opcode take turns, with any window that each allows."""

    def build_phase(self) -> None:
        super().build_phase()
        self.layers = Transactor("layers", self, self.run_layer)

    async def run_layer(self, shape: Shape) -> None:
        await self.run_band(Band(self.env.space, shape))

    async def stimulus(self) -> None:
        await EveryOpcodeAtOnce.run(self.env, layers=self.layers)


class BackToBack(EngineTest):
    """Bands for the array and the vector unit overlap as closely as they can."""

    async def stimulus(self) -> None:
        self.full_speed()
        # The array's band is long enough for the next to be planned before it ends.
        for opcode, size in (Opcode.CONV, (8, 16)), (Opcode.SUM, (2, 8)):
            shape = Shape(opcode, Window(), size, LANES, 1, LANES, False, False, False)
            await self.run_band(Band(self.env.space, shape))
        for band in mixed_bands(self.env.space, 14):
            await self.run_band(band)


class AttentionBetweenBands(EngineTest):
    """Attention takes the engine over from an ordinary band or from itself, and hands it back."""

    async def stimulus(self) -> None:
        before, between, after = mixed_bands(self.env.space, 3, (Opcode.CONV, Opcode.SUM))
        await self.run_band(before)
        for shape in SHAPES[:2]:
            await self.attend(shape)
        await self.run_band(between)
        self.full_speed()
        for shape in (*SHAPES[2:], WIDE):
            await self.attend(shape)
        await self.run_band(after)


class BlockedWrites(EngineTest):
    """With no write granted, the FIFO of sums fills and stops the reader, and nothing is lost."""

    async def stimulus(self) -> None:
        self.full_speed()
        for opcode in (Opcode.CONV, Opcode.SUM):
            shape = Shape(opcode, Window(), (10, 12), LANES, 1, LANES, table=False)
            with self.env.writes.port.stalled():
                await self.run_band(Band(self.env.space, shape))
                await self.clock.cycles(250)
            await self.drain()


class NoActivationBeforeIssue(EngineTest):
    """While a UOP waits, only its constants are read."""

    async def stimulus(self) -> None:
        band = Band(self.env.space, Shape(Opcode.CONV, residual=True, table=True))
        running = self.start(self.run_band(band, wait_cycles=900))
        await self.clock.cycles(890)
        touched = [port.count > 0 for port in self.env.reads]
        expected = [port not in (ACTIVATIONS, RESIDUAL, KEYS) for port in range(READ_PORTS)]
        self.check(touched, expected, "ports that have read")
        await running


class ArrayStaysBusy(EngineTest):
    """A 3x3 layer keeps the array fed for over 90% of its cycles."""

    async def stimulus(self) -> None:
        self.full_speed()
        shape = Shape(Opcode.CONV, Window((3, 3), pad=(1, 1)), (4, 16), 32, 1, LANES, table=True)
        band = Band(self.env.space, shape)
        await self.run_band(band)
        start = self.clock.cycle
        await self.clock.until(lambda: self.pins.done_o)
        self.check(len(band.taps()) > 0.9 * (self.clock.cycle - start), True, "busy")


class Phases(EngineTest):
    """Transposed convolutions, dense and depthwise, take turns with ordinary bands."""

    async def stimulus(self) -> None:
        for opcode in PHASED_OPCODES:
            shape = transposed(self.rng, opcode=opcode, table=False, input_channels=LANES)
            await self.run_band(Band(self.env.space, shape))
            await self.run_band(Band(self.env.space, Shape(Opcode.SUM, table=False)))


class NormsBetweenBands(EngineTest):
    """The normaliser takes its own bands' sums and no others, also after itself or attention."""

    async def stimulus(self) -> None:
        space = self.env.space
        for shape in normalizing(), Shape(Opcode.SUM, table=False), normalizing(channels=40):
            await self.run_band(Band(space, shape))
        self.full_speed()
        plain = Shape(Opcode.CONV, Window(), (4, 16), LANES, 1, LANES, table=False)
        for shape in normalizing(size=(7, 10), table=False), plain, normalizing(table=False):
            await self.run_band(Band(space, shape))
        await self.attend(SHAPES[0])
        await self.run_band(Band(space, normalizing(size=(1, 1), table=False)))


class ResetUnderTraffic(EngineTest):
    """Nothing of a band, or of attention, that a reset cuts short reaches the next."""

    async def stimulus(self) -> None:
        space = self.env.space
        shapes = Shape(Opcode.CONV, size=(3, 6)), normalizing(size=(3, 6), table=False)
        bands: list[Band | AttentionBand] = [Band(space, shape) for shape in shapes]
        for band in [*bands, AttentionBand(space, SHAPES[1])]:
            if isinstance(band, Band):
                self.env.uop_beats.expect(len(band.taps()))
            await offer_uop(self, band.uop(), band.frame, wait_cycles=0)
            await self.clock.until(lambda: self.pins.write_gnt_i)
            await self.reset()
        await self.run_band(Band(space, Shape(Opcode.CONV)))


class Forbidden(EngineTest):
    """A write outside the permitted range is refused."""

    async def stimulus(self) -> None:
        writes = self.env.writes
        await forbid_every_write(self, writes.permit, writes.port, self.traffic)

    async def traffic(self) -> None:
        await self.run_band(Band(self.env.space, Shape(Opcode.SUM, table=False)))


class RamsAnswer(BenchTest[EngineEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("u_compute.u_compute"))
