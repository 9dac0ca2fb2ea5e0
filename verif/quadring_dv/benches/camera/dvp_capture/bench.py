"""The pins become tokens in order, and a token says so whenever others were lost before it."""

from quadring.spec.camera import DVP_TOKEN, PAIR_BYTES, DvpEvent
from quadring_dv import BOOL, Beat, Bench, BenchTest, Covergroup, DvpSensor, Env, StreamSink

BENCH = Bench()

START = {"kind": DvpEvent.FRAME_START, "lost": 0}


def tokens_of(line: bytes) -> list[dict[str, int]]:
    pairs, spare = divmod(len(line), PAIR_BYTES)
    words = [int.from_bytes(line[PAIR_BYTES * n :][:PAIR_BYTES], "little") for n in range(pairs)]
    tokens = [{"kind": DvpEvent.PAIR, "data": word, "lost": 0} for word in words]
    return [*tokens, {"kind": DvpEvent.LINE_END, "data": spare, "lost": 0}]


class CaptureEnv(Env):
    def build_phase(self) -> None:
        self.sensor = DvpSensor("dvp", self)
        self.sink = StreamSink("out", self, layouts={"token": DVP_TOKEN}, rate=1.0)
        self.cover = Covergroup("token", self, kind=list(DvpEvent), lost=BOOL)
        self.cover.cross("kind", "lost")

    def connect_phase(self) -> None:
        self.sink.observe(self.sample_token)

    def sample_token(self, token: Beat) -> None:
        self.cover.sample(kind=DvpEvent(token.kind), lost=token.lost)


class CaptureTest(BenchTest[CaptureEnv]):
    async def check_tokens(self, expected: list[dict[str, int]]) -> None:
        await self.clock.cycles(6)
        self.check(list(self.env.sink.items), expected, "tokens")
        self.env.sink.items.clear()


class AnyTiming(CaptureTest):
    """Lines of any length, with the least blanking, or cut by the next VSYNC."""

    async def stimulus(self) -> None:
        rng, expected = self.rng, []
        for _ in range(40):
            lines = [rng.randbytes(rng.randint(1, 21)) for _ in range(rng.randint(1, 4))]
            expected += [START, *(token for line in lines for token in tokens_of(line))]
            timing = rng.randint(1, 3), rng.randint(0, 2), rng.randint(1, 3)
            await self.env.sensor.send_frame(lines[:-1], *timing)
            await self.env.sensor.send_lines(lines[-1:], after_line=rng.randint(0, 1))
        await self.check_tokens(expected)


class Overflow(CaptureTest):
    """Whatever follows a loss is marked, and a frame's start survives a stall."""

    async def stimulus(self) -> None:
        sensor, sink = self.env.sensor, self.env.sink
        sink.monitor.may_retract = True
        for length in (1, 9):
            line = self.rng.randbytes(length)
            first, *rest = tokens_of(line)
            with sink.stalled():
                await sensor.send_frame([line])
            await sensor.send_lines([line])
            await self.check_tokens([START, first | {"lost": 1}, *rest])
            with sink.stalled():
                await sensor.send_lines([line])
                await sensor.send_frame([])
            await sensor.send_lines([line])
            await self.check_tokens([START | {"lost": 1}, first, *rest])


class ResetUnderTraffic(CaptureTest):
    """Neither half a pair, nor a stalled token, nor a loss is remembered across a reset."""

    async def stimulus(self) -> None:
        sensor, sink = self.env.sensor, self.env.sink
        sink.monitor.may_retract = True
        for cycles in range(2, 22, 3):
            with sink.stalled():
                self.start(sensor.send_frame([self.rng.randbytes(20)], after_vsync=1))
                await self.clock.cycles(cycles)
                await self.reset()
            await sensor.send_lines([line := self.rng.randbytes(6)])
            await self.check_tokens(tokens_of(line))


class VsyncAtReset(CaptureTest):
    """VSYNC that is high in the first cycle after a reset starts a frame, and hides any bytes."""

    async def stimulus(self) -> None:
        self.pins.dvp_vsync_i = 1
        await self.check_tokens([START])
        for _ in range(2 * PAIR_BYTES):  # the idle sensor lowers the pins in every cycle
            self.pins.dvp_vsync_i = self.pins.dvp_href_i = 1
            await self.clock.cycles(1)
        await self.check_tokens([START])
