"""Each frame with a context gives one TLAST: on its last result, or on an abort record."""

from quadring.spec.frames import ABORT_RECORD, FRAME_CONTEXT, FRAME_FAULT, FaultCause, FrameState
from quadring.spec.machine import FRAME_BITS, WORD_BITS
from quadring_dv import (
    BenchTest,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
    random_words,
    reset_under_traffic,
    runs_from,
    transfer_cycles,
)


class GateEnv(Env):
    def build_phase(self) -> None:
        self.source = StreamSource("in", self)
        self.sink = StreamSink("out", self)
        self.delivered = StreamSink("delivered", self)
        self.beats = Scoreboard("beats", self)
        self.cover = Covergroup("frame", self, ending=["exact", "cut short", "never began"])
        self.sink.observe(self.beats.actual)

    def on_reset(self) -> None:
        self.number = 0
        self.pins.context_i = self.pins.abort_i = self.pins.checks_last_i = 0


class GateTest(BenchTest[GateEnv]):
    def show(self, state: FrameState, ahead: int = 0, consumer: int = 1, **more: int) -> None:
        frame = (self.env.number + ahead) % (1 << FRAME_BITS)
        junk = FRAME_CONTEXT.unpack(self.rng.getrandbits(FRAME_CONTEXT.width))
        fields = {"state": state, "frame": frame, "consumer": consumer, "fault": 0} | more
        self.pins.context_i = FRAME_CONTEXT.pack(**junk | fields)

    async def nothing_passes(self) -> None:
        before = self.env.source.monitor.count
        await self.clock.cycles(4)
        self.check(self.env.source.monitor.count, before, "results taken")

    async def frame(self, length: int, passing: int) -> None:
        env, rng = self.env, self.rng
        self.check(self.pins.frame_o, env.number % (1 << FRAME_BITS), "frame_o")
        words = random_words(rng, length, WORD_BITS)
        beats = [{"data": word, "last": at == length - 1} for at, word in enumerate(words)]
        env.source.queue(beats[:passing])
        for state in FrameState.COMPUTE, FrameState.CLEANUP:
            self.show(state, **rng.choice([{"ahead": 1 << rng.randrange(4)}, {"consumer": 0}]))
            await self.nothing_passes()
        env.beats.expect_all(beat | {"user": 0} for beat in beats[:passing])
        self.show(rng.choice([FrameState.LOAD, FrameState.COMPUTE, FrameState.COMPLETE]))
        await env.source.send([])
        env.source.queue([{"data": 0, "last": 1}] * (passing == length))
        if passing < length:
            await self.abort(beats[passing:])
        await env.delivered.receive()
        self.check(env.beats.pending, 0, "beats that the host lacks at the delivery")
        self.show(FrameState.RELEASE, consumer=0)
        env.source.clear()
        self.pins.abort_i = 0
        env.number = (env.number + 1) % (1 << 32)
        env.cover.sample(
            ending="exact" if passing == length else "cut short" if passing else "never began"
        )
        await self.clock.cycles(1)

    async def abort(self, rest: list[dict[str, int]]) -> None:
        self.pins.abort_i = 1
        self.env.source.queue(rest)
        fault = self.rng.getrandbits(FRAME_FAULT.width)
        self.show(FrameState.ABORT, fault=fault)
        await self.nothing_passes()
        record = ABORT_RECORD.pack(**FRAME_FAULT.unpack(fault), frame=self.env.number)
        self.env.beats.expect({"data": record, "last": 1, "user": 1})
        self.show(FrameState.CLEANUP, fault=fault)


class BackToBack(GateTest):
    """A frame's results pass at one a cycle, and the first is offered without waiting for ready."""

    async def stimulus(self) -> None:
        self.full_speed()
        cycles = transfer_cycles(self.env.sink)
        with self.env.sink.stalled():
            frame = self.start(self.frame(30, 30))
            await self.clock.cycles(15)
            self.check(self.pins.out_valid_o, 1, "out_valid_o during the stall")
        await frame
        self.check(cycles, runs_from(cycles[0], [30]), "cycles of the beats")


class AbortsAndResets(GateTest):
    """Frames end whole or at any beat, under stalls, until their numbers wrap."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)

    async def traffic(self) -> None:
        for _ in range(70):
            length = self.rng.randint(1, 6)
            await self.frame(length, self.rng.choice([length, self.rng.randrange(length)]))


class AbortedAlone(GateTest):
    """The last result waits for the input's end. A frame with a cause gives a record instead."""

    async def stimulus(self) -> None:
        env, rng = self.env, self.rng
        self.pins.checks_last_i = 1
        for cause in [*FaultCause] * 2:
            length = rng.randint(1, 5)
            words, passing = random_words(rng, length, WORD_BITS), rng.randrange(length)
            beats = [{"data": word, "last": at == length - 1} for at, word in enumerate(words)]
            self.show(FrameState.LOAD, loading=1)
            env.beats.expect_all(beat | {"user": 0} for beat in beats[:passing])
            await env.source.send(beats[:passing])
            self.show(FrameState.LOAD, loading=1, fault=cause)
            await env.source.send(beats[passing:-1])
            env.source.queue(beats[-1:])
            await self.nothing_passes()
            if cause:
                record = ABORT_RECORD.pack(cause=cause, frame=env.number)
                env.beats.expect({"data": record, "last": 1, "user": 1})
            else:
                env.beats.expect_all(beat | {"user": 0} for beat in beats[passing:])
            self.show(FrameState.COMPUTE, loading=0, fault=cause)
            await env.delivered.receive()
            env.number += 1


class FrameNumberWraps(GateTest):
    """An abort record has all 32 bits of the frame's number, which is preset just below a carry."""

    async def stimulus(self) -> None:
        for preset in 0x7FFF_FFFF, 0xFFFF_FFFF:
            self.pins.frame_q = self.env.number = preset
            await self.clock.cycles(1)
            for _ in range(2):
                await self.frame(length=2, passing=1)
