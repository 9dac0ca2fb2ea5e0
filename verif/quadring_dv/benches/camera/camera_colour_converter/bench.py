"""Levels become RGB888 or stored values as the camera model has them."""

from dataclasses import replace
from itertools import product

import numpy as np

from quadring.run.camera import CameraSettings, Lane
from quadring.run.model.camera import convert
from quadring.spec.camera import CAMERA_SETTINGS, LANE, Colour, PixelFormat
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
from quadring_dv.benches._shared.camera_frames import pixel_words, random_frame, random_lanes

BENCH = Bench()
LATENCY = 5
GEOMETRY = ("sensor", "canvas", "corner", "window", "step_x", "step_y")  # of no concern here


class ConverterEnv(Env):
    def build_phase(self) -> None:
        self.source = StreamSource("in", self)
        self.sink = StreamSink("out", self)
        self.pixels = Scoreboard("pixels", self)
        self.cover = Covergroup("run", self, format=list(PixelFormat), a8=BOOL, colour=list(Colour))
        self.cover.cross("format", "a8")

    def connect_phase(self) -> None:
        self.sink.observe(self.pixels.actual)


class ConverterTest(BenchTest[ConverterEnv]):
    async def convert(self, settings: CameraSettings, levels: np.ndarray) -> None:
        env, rng = self.env, self.rng
        fields = CAMERA_SETTINGS.unpack(settings.packed)
        junk = CAMERA_SETTINGS.unpack(rng.getrandbits(CAMERA_SETTINGS.width))
        self.pins.settings_i = CAMERA_SETTINGS.pack(**fields | {n: junk[n] for n in GEOMETRY})
        env.cover.sample(format=settings.format, a8=bool(settings.lanes))
        for lane in settings.lanes:
            env.cover.sample(colour=lane.colour)
        padding = np.array([rng.random() < 0.1 for _ in levels])
        expected = pixel_words(convert(levels[None], padding[None], settings))
        for word, pad, lanes in zip(pixel_words(levels), padding, expected, strict=True):
            last = rng.getrandbits(1)
            env.source.queue([{"levels": word, "pad": int(pad), "last": last}])
            env.pixels.expect({"lanes": lanes, "last": last})
        await self.drain()


class Extremes(ConverterTest):
    """The corners of the colour cube, under the largest gains and offsets."""

    async def stimulus(self) -> None:
        corners = np.array(list(product((0, 1, 128, 255), repeat=3)))
        offsets = (-(1 << 31), 0, (1 << 31) - 1)
        for format, gain in product(PixelFormat, LANE["gain"].limits):
            lanes = tuple(Lane(self.rng.choice(list(Colour)), gain, offset) for offset in offsets)
            settings = replace(random_frame(self.rng).settings, format=format, lanes=lanes)
            await self.convert(settings, corners)


class StallsAndResets(ConverterTest):
    """Random pixels in every format."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        for format, a8, _ in product(PixelFormat, (False, True), range(3)):
            lanes = random_lanes(self.rng) if a8 else ()
            settings = replace(random_frame(self.rng).settings, format=format, lanes=lanes)
            levels = np.array(list(self.rng.randbytes(3 * 60))).reshape(-1, 3)
            await self.convert(settings, levels)


class FullSpeed(ConverterTest):
    """A pixel a cycle leaves five cycles after it came, and its valid does not wait for ready."""

    async def stimulus(self) -> None:
        self.full_speed()
        settings = random_frame(self.rng).settings
        levels = np.array(list(self.rng.randbytes(3 * 20))).reshape(-1, 3)
        came, left = transfer_cycles(self.env.source), transfer_cycles(self.env.sink)
        await self.convert(settings, levels)
        self.check(left, runs_from(came[0] + LATENCY, [len(levels)]), "cycles of the pixels")
        with self.env.sink.stalled():
            pixels = self.start(self.convert(settings, levels))
            await self.clock.cycles(2 * LATENCY)
            self.check(self.pins.out_valid_o, 1, "out_valid_o during the stall")
        await pixels
