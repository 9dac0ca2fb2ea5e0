"""The walker lists a band's taps in the engines' order, with the right flags on each."""

from typing import Any

from quadring.quantize.graph import Window
from quadring.spec.compute import BEAT_TAG, READ_JOB
from quadring.spec.machine import MAX_SEGMENTS
from quadring.spec.uop import COMPUTE_OPCODES, Opcode
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    pack_lanes,
    reset_under_traffic,
)
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.compute_bands import Band, mixed_bands
from quadring_dv.benches._shared.random_layers import TALL, Shape, normalizing, transposed
from quadring_dv.benches._shared.sram_workspace import Workspace

BENCH = Bench(top="walker_with_segments")
OPCODES = tuple(opcode for opcode in COMPUTE_OPCODES if opcode != Opcode.DEPTHWISE_WINDOW)


class WalkerEnv(Env):
    def build_phase(self) -> None:
        self.taps = CheckedSink("tap", self, layouts={"tag": BEAT_TAG})
        opcodes = {opcode.name: opcode for opcode in OPCODES}
        self.cover = Covergroup("walk", self, opcode=opcodes, padding=BOOL)
        self.cover.cross("opcode", "padding", ignore=lambda o, p: (o, p) == ("PRODUCT", "yes"))

    def on_reset(self) -> None:
        self.pins.job_valid_i = 0


class WalkerTest(BenchTest[WalkerEnv]):
    async def walk(self, band: Band) -> None:
        for tap in band.taps():
            expected: dict[str, Any] = {"segment": tap.segment, "group": tap.group}
            expected |= tap.place
            self.env.taps.expect(expected | {"tag": tap.tag | {"zero_point": 0}})
            self.env.cover.sample(opcode=band.opcode, padding=bool(tap.tag["padding"]))
        self.pins.groups_i = pack_lanes([source.groups for source in band.sources], 9)
        self.pins.job_i, self.pins.job_valid_i = READ_JOB.pack(**band.read_job()), 1
        await self.clock.until(lambda: self.pins.job_ready_o)
        # A job that is offered during the walk must not disturb it.
        self.pins.job_i = self.rng.getrandbits(READ_JOB.width)
        await self.clock.cycles(1)
        self.pins.job_valid_i = 0
        await self.drain()


class EveryOpcode(WalkerTest):
    """Random windows for every opcode, under backpressure."""

    async def stimulus(self) -> None:
        for band in mixed_bands(Workspace(self.rng), 36, OPCODES):
            await self.walk(band)


class LongLoops(WalkerTest):
    """Blocks that end within a row and on its end, every segment, and high row numbers."""

    async def stimulus(self) -> None:
        self.full_speed()
        space, window = Workspace(self.rng), Window((2, 1), pad=(1, 0))
        for size in ((5, 27), (4, 32), (1, 65)):
            await self.walk(Band(space, Shape(Opcode.CONV, window, size, 20, segments=1)))
        await self.walk(Band(space, Shape(Opcode.CONV, window, (2, 2), segments=MAX_SEGMENTS)))
        await self.walk(Band(space, TALL))


class HeldFactor(WalkerTest):
    """A broadcast factor is read once for each group, and any other for each pixel."""

    async def stimulus(self) -> None:
        for broadcast in True, False, True:
            shape = Shape(Opcode.PRODUCT, size=(2, 3), channels=40, broadcast=broadcast)
            await self.walk(Band(Workspace(self.rng), shape))


class Phases(WalkerTest):
    """Each phase of a transposed convolution is walked in turn, in blocks of its own."""

    async def stimulus(self) -> None:
        self.full_speed()
        long = {"window": Window((2, 3), spacing=2), "size": (10, 26), "last_rows": None}
        most = {"window": Window(spacing=16), "size": (16, 16), "last_rows": None}
        for pinned in {}, {}, {"channels": 20}, long | {"channels": 1}, most | {"channels": 1}:
            shape = transposed(self.rng, input_channels=1, **pinned)
            await self.walk(Band(Workspace(self.rng), shape))


class Twice(WalkerTest):
    """A band for the normaliser is walked twice, and only its second round ends the job."""

    async def stimulus(self) -> None:
        for size, channels in ((1, 1), 1), ((2, 3), 40), ((5, 13), 20):
            await self.walk(Band(Workspace(self.rng), normalizing(size=size, channels=channels)))


class ResetUnderTraffic(WalkerTest):
    """A walk that a reset cuts short is forgotten."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=40)

    async def traffic(self) -> None:
        await self.walk(Band(Workspace(self.rng), Shape(Opcode.CONV, size=(3, 4))))
