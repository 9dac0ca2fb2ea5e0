"""Frames are scaled and letterboxed as the camera model does it, however either side stalls."""

from dataclasses import replace
from itertools import product

from quadring.run.model.camera import scale
from quadring.run.sensor import SensorFrame
from quadring.spec.camera import MAX_SENSOR, PixelFormat
from quadring.spec.ram_access import RAM_RESPONSE
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.camera_frames import pixel_words, random_frame
from quadring_dv.benches._shared.ram_backdoor import set_parity

BENCH = Bench(probes=ram_checks.PROBES)


class ScalerEnv(Env):
    def build_phase(self) -> None:
        self.pairs = StreamSource("in", self)
        self.sink = StreamSink("out", self)
        self.pixels = Scoreboard("pixels", self)
        self.cover = Covergroup(
            "frame", self, format=list(PixelFormat), enlarges=BOOL, bars=["none", "beside", "above"]
        )
        self.cover.cross("format", "enlarges")

    def connect_phase(self) -> None:
        self.sink.observe(self.pixels.actual)


class ScalerTest(BenchTest[ScalerEnv]):
    async def scale(self, frame: SensorFrame) -> None:
        env, settings = self.env, frame.settings
        self.pins.settings_i, self.pins.lines_i = settings.packed, 0
        await self.reset()
        levels, padding = scale(*frame)
        env.pixels.expect_all(
            {"levels": word, "pad": int(pad), "last": int(at == padding.size - 1)}
            for at, (word, pad) in enumerate(zip(pixel_words(levels), padding.flat, strict=True))
        )
        bars = "above" if padding[-1].all() else "beside" if padding.any() else "none"
        env.cover.sample(format=settings.format, enlarges=settings.steps[0] < 1 << 16, bars=bars)
        for count, line in enumerate(frame.lines.view("<u4").tolist(), 1):
            await env.pairs.send({"column": at, "pair": pair} for at, pair in enumerate(line))
            if count == len(frame.lines):
                await self.clock.cycles(10)
                self.check(env.pixels.pending > 0, True, "the last pixel waits for the last line")
            self.pins.lines_i = count
        await self.drain()


class RandomFrames(ScalerTest):
    """Up and down, from a single pixel on."""

    async def stimulus(self) -> None:
        await self.scale(random_frame(self.rng, (1, 1), (5, 5)))
        for format, picture in product(PixelFormat, ((4, 6), (24, 8))):
            frame = random_frame(self.rng, picture, (10, 10))
            await self.scale(SensorFrame(frame.lines, replace(frame.settings, format=format)))
        for _ in range(16):
            await self.scale(random_frame(self.rng))


class LargestSensor(ScalerTest):
    """The longest line fills the RAMs; the tallest frame has many lines after the last one used."""

    async def stimulus(self) -> None:
        self.full_speed()
        await self.scale(random_frame(self.rng, (MAX_SENSOR[0], 4), (1100, 2)))
        await self.scale(random_frame(self.rng, (4, MAX_SENSOR[1]), (1, 9)))


class FullSpeed(ScalerTest):
    """Once its lines are there, a picture is offered, and leaves at a pixel a cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        cycles = transfer_cycles(self.env.sink)
        with self.env.sink.stalled():
            picture = self.start(self.scale(random_frame(self.rng, (4, 1), (16, 4))))
            await self.clock.cycles(40)
            self.check(self.pins.out_valid_o, 1, "out_valid_o during the stall")
        await picture
        self.check(cycles, runs_from(cycles[0], [64]), "cycles of the pixels")


class ResetUnderTraffic(ScalerTest):
    """A frame that is cut short at any point leaves nothing in the next."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        await self.scale(random_frame(self.rng, (8, 6), (7, 7)))


class DamagedRams(ScalerTest):
    """Each RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("scaler")
        await ram_checks.check_rams(self, self.one_frame, rams)
        await ram_checks.ask_every_ram(self, rams)

    async def one_frame(self) -> None:
        await self.scale(random_frame(self.rng, (12, 6), (7, 7)))


class OnlyTappedBanks(ScalerTest):
    """Damage is reported in each bank that a pixel is blended from, and in no other."""

    simulators = ("verilator",)

    async def spoil(self, bank: int) -> None:
        """Keeps the parity of its first word wrong."""
        while True:
            await self.dut.clk_i.falling_edge
            set_parity(f"gen_bank[{bank}].u_lines.u_ram", [0], is_right=False)

    async def stimulus(self) -> None:
        alarms: list[int] = []
        self.clock.each_cycle(
            lambda: alarms.append(RAM_RESPONSE.unpack(self.pins.ram_o)["lost_data"])
        )
        for size, canvas, tapped in (
            ((2, 1), (8, 8), {0}),
            ((4, 1), (8, 8), {0, 1}),
            ((2, 2), (8, 8), {0, 2}),
            ((4, 2), (8, 8), {0, 1, 2, 3}),
            ((4, 2), (1, 1), {0, 1, 2, 3}),  # each bank holds one tap of the only pixel
        ):
            for bank in range(4):
                spoiling = self.start(self.spoil(bank))
                alarms.clear()
                await self.scale(random_frame(self.rng, size, canvas))
                spoiling.cancel()
                set_parity(f"gen_bank[{bank}].u_lines.u_ram", [0], is_right=True)
                self.check(any(alarms), bank in tapped, f"an alarm from bank {bank} for {size}")
