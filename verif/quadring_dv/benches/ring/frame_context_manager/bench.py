"""A context follows its frame from admission to release, and is freed only when all are done."""

from collections import deque
from dataclasses import dataclass, field

from quadring.spec.frames import (
    CONTEXTS,
    FRAME_CONTEXT,
    FRAME_EVENT,
    FRAME_FAULT,
    FaultCause,
    FrameEventKind,
    FrameState,
)
from quadring.spec.machine import FRAME_BITS, MAX_DIES
from quadring_dv import Bench, BenchTest, Config, Covergroup, Env, unpack_lanes

BENCH = Bench(configs=[Config(Dies=1), Config(Dies=4)])

FRAMES = 1 << FRAME_BITS
Party = tuple[FrameEventKind, int]
LOADER, CONSUMER = (FrameEventKind.LOADED, 0), (FrameEventKind.DELIVERED, 0)
OWN_CAUSES = {
    FrameEventKind.SHORT: FaultCause.INPUT_SHORT,
    FrameEventKind.LONG: FaultCause.INPUT_LONG,
    FrameEventKind.CANCELLED: FaultCause.HOST_ABORT,
}


@dataclass
class Frame:
    number: int
    parties: set[Party] = field(default_factory=set)  # who is still to finish
    fault: int | None = None
    own_cause: int = 0  # if it was aborted alone
    cleaned: bool = False

    @property
    def producers(self) -> int:
        return sum(1 << die for kind, die in self.parties if kind == FrameEventKind.ISSUED)

    @property
    def state(self) -> FrameState:
        if CONSUMER not in self.parties:
            return FrameState.RELEASE
        if self.fault is not None:
            return FrameState.CLEANUP if self.cleaned else FrameState.ABORT
        if LOADER in self.parties:
            return FrameState.LOAD
        return FrameState.COMPUTE if self.producers else FrameState.COMPLETE

    def packed(self) -> int:
        return FRAME_CONTEXT.pack(
            state=self.state,
            frame=self.number,
            loading=LOADER in self.parties,
            producers=self.producers,
            consumer=CONSUMER in self.parties,
            fault=self.own_cause if self.fault is None else self.fault,
        )


class ManagerEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup(
            "frame",
            self,
            in_flight=range(CONTEXTS + 1),
            aborted_in=list(FrameState)[1:],
            own_cause=list(OWN_CAUSES.values()),
        )
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.frames: deque[Frame] = deque()
        self.next = 0

    def follow(self) -> None:
        pins, frames = self.pins, self.frames
        contexts = {frame.number % CONTEXTS: frame.packed() for frame in frames}
        shown = unpack_lanes(pins.contexts_o, CONTEXTS, FRAME_CONTEXT.width)
        self.check(shown, [contexts.get(index, 0) for index in range(CONTEXTS)], "contexts_o")
        room, releases = len(frames) < CONTEXTS, bool(frames) and not frames[0].parties
        self.check(
            [pins.next_frame_o, pins.oldest_frame_o, pins.in_flight_o],
            [self.next, (self.next - len(frames)) % FRAMES, len(frames)],
            "the next and oldest frames, and those in flight",
        )
        self.check([pins.admit_ready_o, pins.released_o], [room, releases], "ready and released")
        self.cover.sample(in_flight=len(frames))
        if releases:
            frames.popleft()
        for frame in frames:
            self.advance(frame)
        if pins.admit_valid_i and room:
            dies = {(FrameEventKind.ISSUED, die) for die in range(self.parameter("Dies"))}
            loader = set() if pins.admit_loaded_i else {LOADER}
            frames.append(Frame(self.next, dies | loader | {CONSUMER}))
            self.next = (self.next + 1) % FRAMES

    def advance(self, frame: Frame) -> None:
        pins, event = self.pins, FRAME_EVENT.unpack(self.pins.event_i)
        if pins.abort_i:
            self.cover.sample(aborted_in=frame.state)
        if pins.event_valid_i and event["frame"] == frame.number:
            die = event["die"] if event["kind"] == FrameEventKind.ISSUED else 0
            ends_input = event["kind"] in (FrameEventKind.SHORT, FrameEventKind.LONG)
            frame.parties -= {LOADER if ends_input else (event["kind"], die)}
            frame.own_cause = frame.own_cause or OWN_CAUSES.get(event["kind"], 0)
            self.cover.sample(own_cause=frame.own_cause)
        if frame.fault is not None and pins.cleaned_i:
            frame.cleaned = True
            frame.parties &= {CONSUMER}
        if frame.fault is None and pins.abort_i:
            frame.fault = pins.fault_i


class RandomLives(BenchTest[ManagerEnv]):
    """Events come in any order, also for frames with no context, among aborts and resets."""

    async def stimulus(self) -> None:
        rng, pins = self.rng, self.pins
        for admit_rate, abort_rate in (0.9, 0), (0.1, 0.02), (0.5, 0.03), (0.9, 0.2):
            for _ in range(600):
                due = [(f.number, *party) for f in self.env.frames for party in sorted(f.parties)]
                number = rng.choice([rng.randrange(FRAMES), (self.env.next - 1) % FRAMES])
                stray = number, rng.randrange(8), rng.randrange(MAX_DIES)
                frame, kind, die = rng.choice(due) if due and rng.random() < 0.8 else stray
                pins.event_i = FRAME_EVENT.pack(frame=frame, kind=kind, die=die)
                pins.event_valid_i = rng.random() < 0.7
                pins.admit_valid_i = rng.random() < admit_rate
                pins.admit_loaded_i = rng.random() < 0.3
                pins.abort_i, pins.cleaned_i = rng.random() < abort_rate, rng.random() < 0.1
                cause = rng.choice(list(FaultCause)[1:])
                pins.fault_i = FRAME_FAULT.pack(cause=cause, die=rng.randrange(MAX_DIES))
                await self.clock.cycles(1)
            await self.reset()
