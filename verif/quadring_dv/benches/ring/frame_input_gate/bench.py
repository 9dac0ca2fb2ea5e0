"""Each frame takes its own beats of the host's stream: they pass whole, or are swallowed."""

from dataclasses import dataclass

from quadring.spec.machine import FRAME_BITS
from quadring_dv import Bench, BenchTest, Covergroup, Env, Fsm, Scoreboard, StreamSink, StreamSource
from quadring_dv.benches._shared.promises import throughout, within

ARCS = {
    "Idle": ["Pass"],
    "Pass": ["Idle", "Loaded", "Discard", "Pad", "Cut"],
    "Pad": ["Idle", "Loaded"],
    "Cut": ["Idle", "Loaded"],
    "Discard": ["Idle"],
    "Loaded": ["Idle"],
}
ENDINGS = ["loaded", "swallowed", "restarted", "short", "long"]
BENCH = Bench(fsms=[Fsm("state_q", ARCS)])


@dataclass
class Frame:
    number: int
    taken: int = 0  # beats from the host
    passed: int = 0  # beats to the dies
    padded: int = 0  # those of them that the gate made up


def event(frame: Frame, excess: int = 0) -> dict[str, int]:
    return {"frame": frame.number, "short": excess < 0, "long": excess > 0}


class GateEnv(Env):
    """Charges each beat to the frame that was admitted last."""

    def build_phase(self) -> None:
        self.host = StreamSource("in", self)
        self.dies = StreamSink("out", self, may_retract=True)
        self.contexts = StreamSink("admit", self, may_retract=True)
        self.events, self.loaded = StreamSink("loaded", self), Scoreboard("loaded_frames", self)
        self.cover = Covergroup("frame", self, ending=ENDINGS)

    def connect_phase(self) -> None:
        self.host.observe(self.take)
        self.dies.observe(self.pass_on)
        self.contexts.observe(self.admit)
        self.events.observe(self.loaded.actual)

    def on_reset(self) -> None:
        self.frames: list[Frame] = []

    def admit(self, _: object) -> None:
        self.check(self.pins.in_valid_i, 1, "a beat on offer when a context is taken")
        self.frames.append(Frame(self.pins.admit_frame_i))
        self.pins.admit_frame_i = self.rng.getrandbits(FRAME_BITS)

    def take(self, _: object) -> None:
        self.check(bool(self.frames), True, "a context for the beat")
        self.frames[-1].taken += 1

    def pass_on(self, _: object) -> None:
        # The data goes round the gate, so the dies can only get the beat that the host gives up.
        is_padding = self.pins.padding_o
        self.check(self.host.monitor.fired, not is_padding, "the host's beat is taken as it passes")
        self.frames[-1].passed += 1
        self.frames[-1].padded += is_padding


class GateTest(BenchTest[GateEnv]):
    async def send(self, beats: int) -> None:
        """With marks at random, which mean nothing unless they are checked."""
        await self.env.host.send(self.rng.getrandbits(1) for _ in range(beats))

    async def whole_frames(self, count: int, words: int) -> None:
        """They come back to back, and each is reported once, after its last beat."""
        env, first = self.env, len(self.env.frames)
        self.pins.frame_words_i = words
        await self.send(count * words)
        frames = env.frames[first:]
        self.check([(f.taken, f.passed) for f in frames], [(words, words)] * count, "beats")
        env.loaded.expect_all(event(frame) for frame in frames)
        await self.drain()
        env.cover.sample(ending="loaded")

    async def pulse(self, pin: str) -> None:
        setattr(self.pins, pin, 1)
        await self.clock.cycles(1)
        setattr(self.pins, pin, 0)


class RandomFrames(GateTest):
    """Frames of a few beats pass whole, however the host, the dies and the contexts stall."""

    async def stimulus(self) -> None:
        for words in [1, 2, 3, 5, 9, 17] * 4:
            await self.whole_frames(self.rng.randint(1, 4), words)


class NothingToAdmit(GateTest):
    """A beat waits while frames have no length, while there is no context, and during a restart."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        self.full_speed()
        env.host.queue([0])
        await throughout(self.clock, 8, lambda: not pins.admit_valid_o, "no request of 0 words")
        pins.frame_words_i = pins.restart_i = 1
        await throughout(self.clock, 8, lambda: not pins.admit_valid_o, "no request in a restart")
        with env.contexts.stalled():
            pins.restart_i = 0
            await throughout(self.clock, 8, lambda: env.host.unsent, "the beat waits for a context")
        await within(self.clock, 4, lambda: not env.host.unsent, "the beat is taken")
        env.loaded.expect(event(env.frames[0]))


class AbortedFrames(GateTest):
    """The rest of an aborted frame is taken while the dies are stuck, and the next one is whole."""

    async def stimulus(self) -> None:
        env, rng = self.env, self.rng
        for _ in range(24):
            self.pins.frame_words_i = words = rng.randint(2, 9)
            await self.send(before := rng.randint(1, words - 1))
            self.pins.frame_words_i = rng.randint(1, 9)  # this is for later frames only
            await self.pulse("abort_i")
            env.dies.rate = rng.choice([0, 1])
            await self.send(words - before)
            env.dies.rate = None
            frame = env.frames[-1]
            self.check([frame.taken, frame.passed], [words, before], "beats taken and passed")
            env.cover.sample(ending="swallowed")
            await self.whole_frames(1, rng.randint(1, 3))


class ForgottenFrames(GateTest):
    """A restart or a reset ends a frame that is too long to finish, aborted or not."""

    async def stimulus(self) -> None:
        env, rng = self.env, self.rng
        for bit in range(2, 32):
            self.pins.frame_words_i = 1 << bit | rng.getrandbits(1)
            await self.send(3)
            self.check(env.frames[-1].passed, 3, "beats of the long frame")
            if rng.random() < 0.5:
                await self.pulse("abort_i")
            await (self.reset() if bit % 5 == 0 else self.pulse("restart_i"))
            env.cover.sample(ending="restarted")
            await self.whole_frames(1, rng.randint(1, 3))


class MarkedFrames(GateTest):
    def configure(self) -> None:
        self.pins.checks_last_i = 1

    async def marked(self, words: int, *lengths: int) -> None:
        """Back to back. The dies get `words` beats of each."""
        env, first = self.env, len(self.env.frames)
        self.pins.frame_words_i = words
        await env.host.send(at == beats - 1 for beats in lengths for at in range(beats))
        for frame, beats in zip(env.frames[first:], lengths, strict=True):
            env.loaded.expect(event(frame, beats - words))
        await self.drain()
        for frame, beats in zip(env.frames[first:], lengths, strict=True):
            counts = [frame.taken, frame.passed, frame.padded]
            self.check(counts, [beats, words, max(words - beats, 0)], "taken, passed and padded")
            if beats != words:
                env.cover.sample(ending="short" if beats < words else "long")


class WrongLengths(MarkedFrames):
    """A short frame is padded and a long one is cut, and each leaves the next in its place."""

    async def stimulus(self) -> None:
        for words in [1, 2, 3, 6] * 4:
            await self.marked(words, *(self.rng.randint(1, words + 3) for _ in range(5)), words)


class WrongLengthsAreInterrupted(MarkedFrames):
    """An aborted frame ends at its mark. An abort ends the padding, and a restart the cutting."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        for rest in 1, 2, 5:
            pins.frame_words_i = 4
            await env.host.send([0, 0])
            await self.pulse("abort_i")
            await env.host.send([0] * (rest - 1) + [1])
            self.check(env.frames[-1].passed, 2, "beats of the aborted frame")
            await self.marked(3, 3)
        for pin, words, last in ("abort_i", 99, 1), ("restart_i", 99, 1), ("restart_i", 1, 0):
            pins.frame_words_i = words
            await env.host.send([last])
            await self.pulse(pin)
            await throughout(self.clock, 3, lambda: not pins.out_valid_o, "no more padding")
            await self.marked(3, 3)
