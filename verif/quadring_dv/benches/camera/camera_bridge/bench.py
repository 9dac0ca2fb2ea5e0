"""Each frame on the pins fills a buffer exactly, or is dropped and counted; the next is clean."""

from dataclasses import replace
from itertools import product

from quadring.run.model.camera import bridge_output
from quadring.run.sensor import SensorFrame, blanking
from quadring.spec.camera import CAMERA_SETTINGS, CAMERA_STATUS, STORED_LINES, DropCause
from quadring_dv import (
    Bench,
    BenchTest,
    ClockDomain,
    Covergroup,
    DvpSensor,
    Env,
    Fsm,
    Scoreboard,
    StreamSink,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.camera_frames import pixel_words, random_frame
from quadring_dv.benches._shared.promises import within

STATES = {
    "Idle": ["Receiving"],
    "Receiving": ["Draining", "Restarting", "Idle"],
    "Draining": ["Idle"],
    "Restarting": ["Idle"],
}
BENCH = Bench(
    fsms=[Fsm("state_q", STATES)],
    probes=ram_checks.PROBES,
    watches=["token_valid", "pair_valid", "pairs_q"],
)

REOPEN_CYCLES = 2


class BridgeEnv(Env):
    """Stands in for the input engine, whose buffer closes with its last pixel."""

    def build_phase(self) -> None:
        ClockDomain("clk_i", self)  # first, so that it is the default
        self.pixel_clock = ClockDomain("dvp_pclk_i", self, period_ns=self.rng.uniform(11, 30))
        self.sensor = DvpSensor("dvp", self, clock=self.pixel_clock)
        self.sink = StreamSink("out", self, rate=0.95, may_retract=True)
        self.buffers = Scoreboard("buffers", self)
        self.outcomes = Scoreboard("outcomes", self)
        self.cover = Covergroup("frame", self, outcome=list(DropCause), after=list(DropCause))
        self.cover.cross("outcome", "after", ignore=lambda outcome, after: outcome != "NONE")
        self.aborts = Covergroup("abort", self, state={name: n for n, name in enumerate(STATES)})

    def connect_phase(self) -> None:
        self.sink.observe(self.store)
        self.clock.each_cycle(self.follow_bridge)

    def on_reset(self) -> None:
        self.pixels: list[int] = []
        self.room = self.closed_for = 0
        self.previous = DropCause.NONE

    def store(self, pixel: int) -> None:
        self.check(self.pins.buffer_open_i, 1, "a buffer for the pixel")
        self.pixels.append(pixel)
        if len(self.pixels) == self.room:
            self.buffers.actual(self.pixels)
            self.pixels, self.room = [], 0

    def follow_bridge(self) -> None:
        pins = self.pins
        self.closed_for = max(self.closed_for - 1, 0)
        if pins.restart_o:
            self.pixels, self.closed_for = [], REOPEN_CYCLES
        pins.buffer_open_i = self.room > 0 and not self.closed_for
        if pins.abort_i:
            self.aborts.sample(state=pins.state_q)
        if pins.taken_o:
            self.outcomes.actual(DropCause.NONE)
        if pins.dropped_o:
            cause = DropCause(CAMERA_STATUS.unpack(pins.status_o)["last_drop"])
            self.outcomes.actual(cause)

    def expect(self, outcome: DropCause) -> None:
        self.outcomes.expect(outcome)
        self.cover.sample(outcome=outcome, after=self.previous)
        self.previous = outcome


class BridgeTest(BenchTest[BridgeEnv]):
    async def prepare(self, frame: SensorFrame, buffer: bool = True) -> list[bytes]:
        await self.drain()
        self.pins.settings_i = frame.settings.packed
        self.env.room = buffer * frame.settings.canvas[0] * frame.settings.canvas[1]
        await self.env.pixel_clock.cycles(32)
        self.check(CAMERA_STATUS.unpack(self.pins.status_o)["buffer_free"], buffer, "buffer_free")
        return [line.tobytes() for line in frame.lines]

    async def send_whole(self, frame: SensorFrame) -> None:
        self.env.expect(DropCause.NONE)
        self.env.buffers.expect(pixel_words(bridge_output(*frame)))
        await self.env.sensor.send_frame(map(bytes, frame.lines), *blanking(frame.settings))


class WholeFrames(BridgeTest):
    """Every format and shape. Settings that change during a frame do not touch it."""

    async def stimulus(self) -> None:
        for _ in range(8):
            await self.prepare(frame := random_frame(self.rng))
            sending = self.start(self.send_whole(frame))
            await self.env.pixel_clock.cycles(16)
            junk = CAMERA_SETTINGS.unpack(self.rng.getrandbits(CAMERA_SETTINGS.width))
            junk["control"] |= {"enable": 1, "vsync_low": 0, "href_low": 0}
            self.pins.settings_i = CAMERA_SETTINGS.pack(**junk)
            await sending


class BrokenFrames(BridgeTest):
    """A wrong length in the first or the last line, or a missing line, and at once a good frame."""

    def check_column(self) -> None:
        """Past the widest line, a pair would be written outside the scaler's RAMs."""
        if self.pins.pair_valid:
            self.check(self.pins.pairs_q < 3, True, "a stored pair is within its line")

    async def stimulus(self) -> None:
        self.clock.each_cycle(self.check_column)
        for row in (0, -1):
            for change in (-4, -1, 1, 4, None):
                lines = await self.prepare(random_frame(self.rng, (6, 9), (4, 2), lanes=()))
                frame = random_frame(self.rng, (6, 9), (4, 2))
                self.pins.settings_i = frame.settings.packed
                if change is None:
                    self.env.expect(DropCause.EARLY_VSYNC)
                    lines = lines[:row]
                else:
                    self.env.expect(DropCause.LONG_LINE if change > 0 else DropCause.SHORT_LINE)
                    lines[row] = self.rng.randbytes(len(lines[row]) + change)
                await self.env.sensor.send_frame(lines, after_line=4)
                await self.send_whole(frame)


class StalledBuffer(BridgeTest):
    """Only a long stall overflows. A frame with no buffer, or behind a draining one, is skipped."""

    async def stimulus(self) -> None:
        env = self.env
        lines = await self.prepare(frame := random_frame(self.rng, (12, 12), (8, 8)))
        with env.sink.stalled():
            env.expect(DropCause.OVERFLOW)
            await env.sensor.send_frame(lines)
        await env.pixel_clock.cycles(100)
        await self.send_whole(frame)

        # One short line more than the scaler stores waits in the clock crossing.
        await self.prepare(short := random_frame(self.rng, (4, STORED_LINES + 1), (16, 20)))
        with env.sink.stalled():
            await self.send_whole(short)

        lines = await self.prepare(frame, buffer=False)
        env.expect(DropCause.NO_BUFFER)
        await env.sensor.send_frame(lines[:1])
        await self.prepare(frame)
        await env.sensor.send_lines(lines[1:])
        await self.send_whole(frame)

        lines = await self.prepare(frame := random_frame(self.rng, (4, 2), (8, 8)))
        with env.sink.stalled():
            env.outcomes.expect_all([DropCause.NO_BUFFER, DropCause.NONE])
            env.buffers.expect(pixel_words(bridge_output(*frame)))
            await env.sensor.send_frame(lines)
            await env.sensor.send_frame(line[::-1] for line in lines)


class VsyncWhileWriting(BridgeTest):
    """A frame whose VSYNC comes while the last one's padding is written is still taken."""

    async def stimulus(self) -> None:
        env = self.env
        lines = await self.prepare(frame := random_frame(self.rng, (4, 2), (8, 8)))
        with env.sink.stalled():
            await self.send_whole(frame)
            await env.sensor.send_frame([])
        await self.drain()
        await self.clock.cycles(5)
        env.room = 8 * 8
        env.expect(DropCause.NONE)
        env.buffers.expect(pixel_words(bridge_output(*frame)))
        await env.sensor.send_lines(lines)


class BufferAtTheLastMoment(BridgeTest):
    """Such a frame is taken even if it may begin only in the very cycle of its first pixels."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        lines = await self.prepare(frame := random_frame(self.rng, (4, 2), (8, 8)))
        with env.sink.stalled():
            await self.send_whole(frame)
            await env.sensor.send_frame([])
            await self.clock.cycles(10)
            pins.hold_i = 1
        await self.drain()
        env.room = 8 * 8
        env.expect(DropCause.NONE)
        env.buffers.expect(pixel_words(bridge_output(*frame)))
        sending = self.start(env.sensor.send_lines(lines))
        while not pins.token_valid:
            await self.dut.clk_i.falling_edge
        pins.hold_i = 0
        await sending


class SlowBuffer(BridgeTest):
    """A frame ends only when its last pixel has been taken."""

    async def stimulus(self) -> None:
        self.env.sink.rate = 0.3
        for _ in range(10):
            await self.prepare(frame := random_frame(self.rng, (2, 2), (2, 2)))
            await self.send_whole(frame)


class ResetAndDisable(BridgeTest):
    """Nothing survives a reset in mid-frame, and a bridge that is off ignores the pins."""

    async def stimulus(self) -> None:
        for _ in range(3):
            lines = await self.prepare(frame := random_frame(self.rng, (10, 8), (6, 6)))
            await self.env.sensor.send_frame(lines[: self.rng.randrange(8)], after_line=12)
            await self.reset()
            self.check(self.pins.restart_o, 0, "restart_o after a reset")
            await self.prepare(frame)
            self.pins.settings_i = frame.settings.packed & ~1
            await self.env.sensor.send_frame(lines)
            self.check(CAMERA_STATUS.unpack(self.pins.status_o)["buffer_free"], 0, "buffer_free")
            await self.prepare(frame)
            await self.send_whole(frame)


class OtherSensors(BridgeTest):
    """Either polarity of each pin, and either order of the bytes, gives the same picture."""

    async def stimulus(self) -> None:
        env = self.env
        for swap_bytes, vsync_low, href_low in product((True, False), repeat=3):
            lines, usual = random_frame(self.rng, (6, 4), (5, 5))
            settings = replace(usual, swap_bytes=swap_bytes, vsync_low=vsync_low, href_low=href_low)
            sent = lines.view("u2").byteswap().view("u1") if swap_bytes else lines
            expected = bridge_output(lines, usual).tolist()
            self.check(bridge_output(sent, settings).tolist(), expected, "the model's picture")
            await self.drain()
            self.pins.clear_i, self.pins.settings_i = 1, settings.packed
            env.sensor.vsync_low, env.sensor.href_low = vsync_low, href_low
            await env.pixel_clock.cycles(32)
            self.pins.clear_i = 0
            await self.prepare(frame := SensorFrame(sent, settings))
            await self.send_whole(frame)


class Cleared(BridgeTest):
    """A clear in mid-frame forgets that frame without a report, and the next one is whole."""

    async def stimulus(self) -> None:
        env = self.env
        lines = await self.prepare(frame := random_frame(self.rng, (4, 4), (8, 8)))
        with env.sink.stalled():
            await env.sensor.send_frame(lines[:2], after_line=12)
            self.pins.clear_i = 1
            await self.clock.cycles(3)
            self.check(self.pins.out_valid_o, 0, "out_valid_o in a clear")
            self.pins.clear_i = 0
        await env.sensor.send_lines(lines[2:])
        await self.send_whole(frame)


class HeldAndAborted(BridgeTest):
    """A hold skips frames. An abort drops the one in hand, once, in whatever state it is."""

    async def abort(self) -> None:
        self.pins.abort_i = 1
        await within(self.clock, 1, lambda: not self.pins.out_valid_o, "no pixel after an abort")
        await self.clock.cycles(2)
        self.env.pixels = []
        self.check(CAMERA_STATUS.unpack(self.pins.status_o)["buffer_free"], 0, "buffer_free")
        self.check(self.pins.out_valid_o, 0, "out_valid_o after an abort")
        self.pins.abort_i = 0

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        for line in "hold_i", "abort_i":
            lines = await self.prepare(frame := random_frame(self.rng, (6, 4), (4, 4)))
            setattr(pins, line, 1)
            env.expect(DropCause.NO_BUFFER)
            await env.sensor.send_frame(lines)
            setattr(pins, line, 0)
            await self.send_whole(frame)

        for sent in 2, len(lines):
            lines = await self.prepare(frame := random_frame(self.rng, (4, 4), (8, 8)))
            env.expect(DropCause.ABORTED)
            with env.sink.stalled():
                await env.sensor.send_frame(lines[:sent], after_line=12)
                await self.abort()
            await self.send_whole(frame)

        # With no buffer to restart in, the bridge waits; the frame is already counted as dropped.
        lines = await self.prepare(frame)
        env.expect(DropCause.SHORT_LINE)
        await env.sensor.send_frame([], after_line=12)
        await self.clock.cycles(20)
        env.room = 0
        await env.sensor.send_lines([lines[0][:-4]])
        await self.drain()
        await self.abort()
        await self.prepare(frame)
        await self.send_whole(frame)


class RamsAnswer(BenchTest[BridgeEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("u_camera"))
