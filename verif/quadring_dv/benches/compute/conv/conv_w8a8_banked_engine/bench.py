"""Words and tiles of real layers go in, and the integer reference's sums must come out."""

from itertools import product

from quadring.quantize.graph import Window
from quadring.spec.compute import BEAT_TAG
from quadring.spec.machine import ACCUMULATORS, BLOCK_PIXELS, LANES
from quadring.spec.uop import ARRAY_OPCODES, Opcode
from quadring_dv import BOOL, Beat, Bench, BenchTest, Covergroup, Env, StreamSink, StreamSource
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.compute_bands import Band, mixed_bands, with_junk
from quadring_dv.benches._shared.random_layers import Shape
from quadring_dv.benches._shared.sram_workspace import Workspace
from quadring_dv.benches._shared.sum_scoreboard import SumScoreboard

from .array_model import ArrayModel

BENCH = Bench(probes=ram_checks.PROBES)
LATENCY = 8
TILE_RELEASE = 3


class ConvEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        self.beats = StreamSource("beat", self, layouts={"tag": BEAT_TAG})
        self.tiles = StreamSource("tile", self)
        self.results = StreamSink("result", self, fields=["data"])
        self.sums, self.model = SumScoreboard("sums", self, self.results), ArrayModel()
        self.beats.observe(self.predict)
        self.room_rate = 0.8
        self.clock.each_cycle(self.watch_flow_control)
        self.cover = Covergroup(
            "layer",
            self,
            mode={opcode.name: opcode for opcode in ARRAY_OPCODES},
            kernel={"1": 1, "3": 3, "larger": range(4, 8)},
            stride=[1, 2],
            padded=BOOL,
            ragged=BOOL,
            pixels={"one": 1, "a block": BLOCK_PIXELS, "more": lambda n: n > BLOCK_PIXELS},
        )
        self.cover.cross(
            "kernel",
            "stride",
            "padded",
            "ragged",
            ignore=lambda k, s, p, r: (k, p) == ("1", "yes"),
        )

    def on_reset(self) -> None:
        self.last_beat = self.tile_began = -LATENCY - 1
        self.row_began = self.last_beat
        self.sum_cycles: list[int] = []  # under this tile

    def predict(self, beat: Beat) -> None:
        if beat.tag.tile_start:
            self.model.start_tile(self.pins.tile_data_i)
        self.sums.expect_sums(self.model.add(beat))

    def watch_flow_control(self) -> None:
        pins, cycle = self.pins, self.clock.cycle
        if pins.busy_o:
            self.check(cycle - self.last_beat <= LATENCY, True, "busy only after a beat")
        if pins.result_valid_o or cycle - self.last_beat < LATENCY:
            self.check(pins.busy_o, 1, "busy_o with a beat or a result in flight")
        if pins.beat_valid_i:
            tag = BEAT_TAG.unpack(pins.beat_tag_i)
            # An accumulator is read again no sooner than three cycles later.
            written = all(cycle + slot - then >= 3 for slot, then in enumerate(self.sum_cycles[:2]))
            released = cycle - self.tile_began > TILE_RELEASE
            next_tile = pins.tile_valid_i and released and written
            if tag["last_tile"] and not pins.result_room_i:
                self.check(pins.beat_ready_o, 0, "beat_ready_o with no room for the sum")
            elif tag["line"]["start"] and cycle - self.row_began == 1:
                self.check(pins.beat_ready_o, 0, "beat_ready_o before the line buffer is written")
            elif next_tile or not tag["tile_start"]:
                self.check(pins.beat_ready_o, 1, "beat_ready_o with nothing to wait for")
            if self.beats.monitor.fired:
                if tag["tile_start"]:
                    self.tile_began, self.sum_cycles = cycle, []
                if tag["line"]["start"]:
                    self.row_began = cycle
                if not tag["line"]["partial"]:
                    self.sum_cycles.append(cycle)
                self.last_beat = cycle
        if not self.is_passive:
            pins.result_room_i = self.rng.random() < self.room_rate


class ConvTest(BenchTest[ConvEnv]):
    def configure(self) -> None:
        self.reference = SumScoreboard("reference", self, self.env.results)

    def queue(self, band: Band) -> None:
        env, window = self.env, band.operation.window
        env.cover.sample(
            mode=band.opcode,
            kernel=max(window.kernel),
            stride=max(window.stride),
            padded=any(window.pad),
            ragged=band.layer.output.channels % LANES != 0,
            pixels=band.pixels,
        )
        self.reference.expect_sums(band.sums())
        env.tiles.queue(band.tiles())
        env.beats.queue(with_junk(self.rng, beat) for beat in band.beats())


class RandomLayers(ConvTest):
    """Random dense and depthwise layers follow one another, with stalls on every side."""

    async def stimulus(self) -> None:
        for band in mixed_bands(self.env.space, 18, ARRAY_OPCODES):
            self.queue(band)


class KernelsAndStrides(ConvTest):
    """Kernel, stride, padding and ragged channels, crossed."""

    async def stimulus(self) -> None:
        self.full_speed()
        for side, stride, padded, channels in product((1, 3, 7), (1, 2), (0, 1), (LANES, 9)):
            window = Window((side, min(side, 2)), (stride, stride), pad=(padded * side // 2, 0))
            self.queue(Band(self.env.space, Shape(Opcode.CONV, window, (2, 2), channels, 1, 11)))


class BlockEdges(ConvTest):
    """Blocks of one pixel reuse an accumulator as soon as possible; long ones use them all."""

    async def stimulus(self) -> None:
        self.full_speed()
        self.env.room_rate = 1
        for opcode, size in product(ARRAY_OPCODES[:2], ((1, 1), (4, 16), (5, 13))):
            self.queue(Band(self.env.space, Shape(opcode, Window((1, 3)), size, LANES, 1, LANES)))


class WindowsOfSeveralTiles(ConvTest):
    """Sums wait between tiles in blocks of one window, of one column, and of every accumulator."""

    async def stimulus(self) -> None:
        self.full_speed()
        self.env.room_rate = 1
        for kernel, stride, size in (
            *(((1, 6), 1, (1, width)) for width in (1, 2, 3)),
            ((7, 1), 1, (3, 1)),
            ((3, 3), 2, (3, 2)),
            ((5, 5), 2, (2, 3)),
            ((7, 7), 1, (2, 2)),
            ((2, 1), 2, (ACCUMULATORS // 16 + 1, 16)),
        ):
            shape = Shape(Opcode.DEPTHWISE_WINDOW, Window(kernel, (stride, stride)), size, LANES)
            self.queue(Band(self.env.space, shape))


class ResetUnderTraffic(ConvTest):
    """Nothing of a layer that a reset cuts short reaches the next."""

    async def stimulus(self) -> None:
        for _ in range(3):
            for band in mixed_bands(self.env.space, 3, ARRAY_OPCODES):
                self.queue(band)
            await self.clock.cycles(self.rng.randint(10, 60))
            await self.reset()
        for band in mixed_bands(self.env.space, 3, ARRAY_OPCODES):
            self.queue(band)


class LateLastPixel(ConvTest):
    """A short block's last pixel is late, and the next tile's follows as closely as it may."""

    async def stimulus(self) -> None:
        self.full_speed()
        env = self.env
        env.room_rate = 1
        for pixels, pause in product((1, 2, 3), range(1, 8)):
            band = Band(env.space, Shape(Opcode.CONV, Window((1, 3)), (1, pixels), 4, 1, LANES))
            self.reference.expect_sums(band.sums())
            env.tiles.queue(band.tiles())
            beats = list(band.beats())
            await env.beats.send(beats[: pixels - 1])
            await self.clock.cycles(pause)
            await env.beats.send(beats[pixels - 1 :])


class DamagedRams(RandomLayers):
    """Each RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("convolution")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, super().stimulus, rams)
