"""Between a host and stand-in dies, every frame ends once and in order, exact or aborted."""

from collections.abc import Iterable

from quadring.spec.frames import (
    ABORT_RECORD,
    CONTEXTS,
    FRAME_CONTEXT,
    FRAME_FAULT,
    FaultCause,
    FrameState,
    RingState,
)
from quadring.spec.registers import HOST_REQUEST, HOST_RESPONSE
from quadring.spec.ring_registers import RING_COMMAND, RING_INTERRUPTS, RING_REGISTERS, RING_STATUS
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    StreamSink,
    StreamSource,
    unpack_lanes,
)
from quadring_dv.benches._shared.host_port import HostPort

from .dies import FRAME_WORDS, FRAMES, StandInDies, results_of

BENCH = Bench(configs=[Config(Dies=1), Config(Dies=4)])

TIMEOUT = 400


def marks(beats: int) -> list[int]:
    """TLAST is all that the supervisor sees of a beat."""
    return [0] * (beats - 1) + [1]


class SupervisorEnv(Env):
    def build_phase(self) -> None:
        self.port = HostPort("port", self)
        self.tensors = StreamSource("tensor_t", self)
        self.sink = StreamSink("result_t", self)
        self.dies = StandInDies("dies", self)
        states = [FrameState.LOAD, FrameState.COMPUTE, FrameState.COMPLETE, FrameState.RELEASE]
        self.cover = Covergroup("frames", self, aborted_in=states, in_flight=range(CONTEXTS + 1))
        self.sink.observe(self.collect)
        self.clock.each_cycle(self.sample_contexts)

    def on_reset(self) -> None:
        self.endings: list[tuple[FaultCause, int] | None] = []
        self.words: list[int] = []
        self.sent = 0

    def backlog(self) -> str | None:
        return None if len(self.endings) == self.sent else "frames have not ended"

    def send(self, frames: int) -> None:
        self.sent += frames
        self.tensors.queue(marks(FRAME_WORDS) * frames)

    def collect(self, beat: Beat) -> None:
        number = len(self.endings)
        self.words.append(beat.data)
        if beat.user:
            record = ABORT_RECORD.unpack(beat.data)
            self.check([beat.last, record["frame"]], [1, number], "an abort record's marks")
            self.endings.append((FaultCause(record["cause"]), record["die"]))
        elif beat.last:
            self.check(self.words, results_of(number), "a frame's results")
            self.endings.append(None)
        if beat.last:
            self.words = []

    def sample_contexts(self) -> None:
        words = unpack_lanes(self.pins.contexts, CONTEXTS, FRAME_CONTEXT.width)
        self.cover.sample(in_flight=sum(map(bool, words)))
        if self.pins.faulted:
            for word in words:
                self.cover.sample(aborted_in=FRAME_CONTEXT.unpack(word)["state"])


class SupervisorTest(BenchTest[SupervisorEnv]):
    timeout_cycles = 60_000

    async def access(self, name: str, data: int | None = None) -> int:
        offset = RING_REGISTERS[name].offset
        request = HOST_REQUEST.pack(write=data is not None, offset=offset, data=data or 0)
        response = HOST_RESPONSE.unpack((await self.env.port.exchange([request]))[0])
        self.check(response["error"], 0, f"refusal of an access to {name}")
        return int(response["data"])

    async def reach(self, state: RingState) -> dict[str, int]:
        deadline = self.clock.cycle + 5 * TIMEOUT
        while (status := RING_STATUS.unpack(await self.access("RING_STATUS")))["state"] != state:
            self.check(self.clock.cycle < deadline, True, f"reaching {state.name} in time")
        return status

    async def start_ring(self, frame_words: int = FRAME_WORDS) -> None:
        for name in "FRAME_WORDS", "FRAME_TIMEOUT", "TRAIN_TIMEOUT":
            await self.access(name, value := self.rng.getrandbits(32))
            self.check(await self.access(name), value, name)
        await self.access("FRAME_WORDS", frame_words)
        await self.access("FRAME_TIMEOUT", TIMEOUT)
        await self.access("TRAIN_TIMEOUT", 60)
        self.env.dies.running = True
        await self.reach(RingState.RUN)

    async def frames_end(self, endings: Iterable[tuple[FaultCause, int] | None]) -> None:
        """The last frames' endings, with nothing left behind."""
        await self.drain()
        await self.clock.cycles(60)
        env, expected = self.env, list(endings)
        self.check(env.endings[len(env.endings) - len(expected) :], expected, "endings")
        exact = env.endings.count(None)
        counts = {"ADMITTED": env.sent, "COMPLETED": exact, "ABORTED": env.sent - exact}
        for name, count in counts.items():
            self.check(await self.access(f"FRAMES_{name}"), count, f"FRAMES_{name}")
        self.check(self.pins.contexts, 0, "the contexts at rest")
        self.check(self.pins.event_valid, 0, "an event at rest")


class FifthFrameWaits(SupervisorTest):
    """Stalls of either host port, however long, abort nothing, and hold four frames at most."""

    async def stimulus(self) -> None:
        env = self.env
        await self.start_ring()
        with env.sink.stalled():
            env.send(20)
            await self.clock.cycles(2 * TIMEOUT)
            self.check(env.tensors.monitor.count, CONTEXTS * FRAME_WORDS, "beats taken")
            self.check((await self.reach(RingState.RUN))["in_flight"], CONTEXTS, "in flight")
        await self.frames_end([None] * 20)
        await env.tensors.send([0])
        await self.clock.cycles(2 * TIMEOUT)
        env.sent += 1
        env.tensors.queue(marks(FRAME_WORDS - 1))
        await self.frames_end([None] * 21)


class LaggingDie(SupervisorTest):
    """A frame keeps its context until every die that has UOPs has issued them."""

    async def stimulus(self) -> None:
        env = self.env
        await self.start_ring()
        for die in range(self.parameter("Dies")):
            env.dies.lagging = {die}
            env.send(2)
            await self.drain()
            await self.clock.cycles(40)
            context = FRAME_CONTEXT.unpack(await self.access(f"CONTEXT{2 * die % CONTEXTS}"))
            self.check(context, {"state": FrameState.RELEASE, "producers": 1 << die}, "context")
            env.dies.lagging = set()
            await self.frames_end([None] * 2)
        env.dies.lagging = env.dies.unused = {0}
        env.send(6)
        await self.frames_end([None] * 6)


class FaultsAtAnyMoment(SupervisorTest):
    """Aborted frames carry the fault and its die, and later ones are exact."""

    async def stimulus(self) -> None:
        env, rng = self.env, self.rng
        await self.start_ring()
        await self.access("RING_INTERRUPT_ENABLE", RING_INTERRUPTS.pack(fault=1))
        for count in range(1, 31):
            fault = FaultCause(rng.randrange(1, FaultCause.TIMEOUT)), rng.randrange(env.dies.count)
            first = env.sent
            env.send(rng.randint(1, 6))
            await self.clock.cycles(rng.randint(1, 60))
            await env.dies.fail(*fault)
            await self.reach(RingState.RUN)
            env.send(1)
            await self.frames_end([None])
            self.check({*env.endings[first:]} <= {None, fault}, True, "the aborted frames' cause")
            self.check([await self.access("FAULTS"), self.pins.irq_o], [count, 1], "count and irq")
            last = FRAME_FAULT.pack(cause=fault[0], die=fault[1])
            self.check(await self.access("LAST_FAULT"), last, "LAST_FAULT")
        self.check(await self.access("RETRAINS"), count, "RETRAINS")


class TimeoutsAndLinkDown(SupervisorTest):
    """A frame that never ends times out. A die that never trains takes the ring down."""

    async def stimulus(self) -> None:
        env, die = self.env, self.rng.randrange(self.parameter("Dies"))
        await self.start_ring()
        await self.clock.cycles(2 * TIMEOUT)
        with env.dies.results.stalled():
            env.send(2)
            await self.frames_end([(FaultCause.TIMEOUT, 0)] * 2)
            env.send(1)
            await self.clock.cycles(100)
            env.dies.untrainable = {die}
            await self.access("RING_COMMAND", RING_COMMAND.pack(flush=1))
            await self.frames_end([(FaultCause.HOST_ABORT, 0)])
        status = await self.reach(RingState.DOWN)
        self.check(status, {"link_down": 1, "silent": 1 << die}, "RING_STATUS")
        env.dies.untrainable = set()
        env.send(6)
        await self.frames_end([(FaultCause.LINK_DOWN, die)] * 6)

        # Half a frame is forgotten when FRAME_WORDS is written.
        env.sent += 1
        await env.tensors.send([0])
        await self.access("FRAME_WORDS", FRAME_WORDS)
        env.dies.in_frame = False
        await self.access("RING_COMMAND", RING_COMMAND.pack(retry=1))
        await self.reach(RingState.RUN)
        env.send(2)
        await self.frames_end([(FaultCause.LINK_DOWN, die), None, None])


class CameraFrames(SupervisorTest):
    """The camera may store as many frames as there are free contexts, and each is admitted."""

    async def stimulus(self) -> None:
        env = self.env
        await self.start_ring(frame_words=0)
        with env.sink.stalled():
            env.dies.pictures = env.sent = 24
            await self.clock.cycles(300)
            self.check(env.dies.camera_frames, CONTEXTS, "frames stored")
            env.dies.store_picture()  # as if the host's stream had just taken its context
            await self.clock.cycles(20)
            self.check(await self.access("FRAMES_ADMITTED"), CONTEXTS, "frames admitted")
        await self.clock.cycles(self.rng.randint(20, 100))
        await env.dies.fail(FaultCause.BAD_UOP, 0)
        await self.frames_end([None])


class WhoIsTimed(SupervisorTest):
    """Each frame has the whole time-out, and only a host that holds it up stops the timer."""

    async def stimulus(self) -> None:
        env = self.env
        self.full_speed()
        await self.start_ring()
        env.send(TIMEOUT // 4)
        await self.frames_end([None] * env.sent)
        for faults, stuck in enumerate([env.dies.loads, env.dies.results], start=1):
            with stuck.stalled(), env.sink.stalled():
                env.send(1)
                await self.clock.cycles(TIMEOUT + 40)
                self.check(await self.access("FAULTS"), faults, "time-outs")
            await self.frames_end([(FaultCause.TIMEOUT, 0)])


class AbortedAlone(SupervisorTest):
    """A frame of the wrong length, or one that the host gives up, ends alone and with no flush."""

    async def stimulus(self) -> None:
        env, rng = self.env, self.rng
        await self.access("FRAME_CHECK", 1)
        await self.start_ring()
        causes = {-1: (FaultCause.INPUT_SHORT, 0), 0: None, 1: (FaultCause.INPUT_LONG, 0)}
        lengths = [rng.choice([1, 2, FRAME_WORDS, FRAME_WORDS, 4, 30]) for _ in range(40)]
        env.sent += len(lengths)
        env.tensors.queue(mark for beats in lengths for mark in marks(beats))
        await self.frames_end(causes[(n > FRAME_WORDS) - (n < FRAME_WORDS)] for n in lengths)

        for place in range(1, CONTEXTS + 1):  # the last is not yet in flight
            with env.sink.stalled():
                number = env.sent + place
                env.send(CONTEXTS + 1)
                await self.clock.cycles(100)
                await self.access("FRAME_ABORT", number % FRAMES)
                await self.clock.cycles(10)
            given_up = {place: (FaultCause.HOST_ABORT, 0)} if place < CONTEXTS else {}
            await self.frames_end(given_up.get(n) for n in range(CONTEXTS + 1))
        self.check(await self.access("FAULTS"), 0, "FAULTS")

        # The dies, and not the host, are to blame when they do not take the padding.
        env.sent += 1
        await env.tensors.send([1])
        with env.dies.loads.stalled():
            await self.frames_end([(FaultCause.TIMEOUT, 0)])


class Held(SupervisorTest):
    """While the ring is held, neither the tensor port nor the camera gets a frame in."""

    async def stimulus(self) -> None:
        env = self.env
        await self.start_ring()
        for from_camera in True, False:
            await self.access("RING_HOLD", 1)
            await self.clock.cycles(20)
            before = env.sent
            if from_camera:
                env.dies.pictures = env.sent = 2
            else:
                env.send(2)
            await self.clock.cycles(100)
            self.check(await self.access("FRAMES_ADMITTED"), before, "frames admitted in a hold")
            await self.access("RING_HOLD", 0)
            await self.frames_end([None] * 2)


class Recovery(SupervisorTest):
    """Frames wait out a clean-up, and only an exact one renews the allowance of retrains."""

    async def stimulus(self) -> None:
        env, fault = self.env, (FaultCause.BAD_UOP, 0)
        self.full_speed()
        await self.start_ring()
        await self.access("RETRAIN_LIMIT", 1)
        await env.dies.fail(*fault)
        env.send(1)
        await self.frames_end([None])
        with env.dies.results.stalled():
            env.send(1)
            await self.clock.cycles(20)
            env.dies.still_flushing = True
            await env.dies.fail(*fault)
            await self.clock.cycles(20)
            self.check(env.endings, [None], "endings while the dies still hold the frame")
            env.dies.still_flushing = False
        await self.frames_end([fault])
        await self.reach(RingState.RUN)
        await env.dies.fail(*fault)
        await self.reach(RingState.DOWN)
