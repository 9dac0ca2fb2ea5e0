"""A fault freezes the die until a flush, and its reports never claim more than has happened."""

from quadring.spec.external import EXTERNAL_STATUS
from quadring.spec.frames import CONTEXTS, DIE_COMMAND, DIE_REPORT, FaultCause
from quadring.spec.machine import FRAME_BITS
from quadring.spec.packet import EPOCH_BITS
from quadring.spec.uop import Queue
from quadring.spec.wires import DRAIN_CYCLES, MAX_FLIGHT
from quadring_dv import BOOL, Beat, BenchTest, Covergroup, Env, pack_lanes
from quadring_dv.benches._shared.promises import throughout, within

FRAMES = 1 << FRAME_BITS
LINK_CAUSES = [cause for cause in FaultCause if FaultCause.NONE < cause <= FaultCause.SLOT_OWNER]
FAULT_PINS = dict.fromkeys(LINK_CAUSES, "link_error_i") | {
    FaultCause.BAD_UOP: "bad_uop_i",
    FaultCause.BAD_DESCRIPTOR: "bad_descriptor_i",
    FaultCause.BAD_ADDRESS: "bad_address_i",
    FaultCause.LOST_DATA: "lost_data_i",
    FaultCause.LOST_BUNDLE: "lost_bundle_i",
}
EXTERNAL_FIELDS = {
    FaultCause.EXTERNAL_READ: "read_error",
    FaultCause.EXTERNAL_WRITE: "write_error",
    FaultCause.EXTERNAL_TIMEOUT: "timed_out",
    FaultCause.EXTERNAL_ADDRESS: "bad_address",
}
FAULT_PINS |= dict.fromkeys(EXTERNAL_FIELDS, "external_i")


class LifecycleEnv(Env):
    def build_phase(self) -> None:
        causes = [*FAULT_PINS, FaultCause.STOPPED]
        self.cover = Covergroup("die", self, cause=causes, camera_held=BOOL)
        self.clock.each_cycle(self.check_safety)

    @property
    def report(self) -> Beat:
        return Beat(DIE_REPORT.unpack(self.pins.report_o))

    def on_reset(self) -> None:
        self.flushing = 0

    def check_safety(self) -> None:
        pins, report = self.pins, self.report
        if not pins.engines_rst_no or report.cause:
            self.check(pins.aborted_o, 1, "frozen in reset and after a fault")
        if report.flushed:
            self.check(self.flushing > MAX_FLIGHT, True, "the wires have drained before the report")
        self.flushing = self.flushing + 1 if pins.flush_o else 0


class LifecycleTest(BenchTest[LifecycleEnv]):
    """Plays the supervisor."""

    def configure(self) -> None:
        self.command = Beat(go=0, epoch=0, admit=0, camera_limit=0)

    def order(self, **fields: int) -> None:
        self.command.update(fields)
        self.pins.command_i = DIE_COMMAND.pack(**self.command)

    async def new_epoch(self) -> None:
        """A flush that the die reports has wiped the last epoch, and the die then runs again."""
        env, pins = self.env, self.pins
        epoch = (self.command.epoch + 1) % (1 << EPOCH_BITS)
        self.order(go=0, epoch=epoch)
        pins.run_i, pins.ready_i = 1, 0
        await within(self.clock, 1, lambda: env.report.epoch == epoch, "the epoch")
        await within(self.clock, DRAIN_CYCLES + 2, lambda: env.report.flushed, "the answer")
        self.check([pins.engines_rst_no, pins.flush_o], [0, 1], "the resets in a flush")
        self.check(pins.stopped_o, 0, "stopped_o in a flush")
        self.check(env.report, {"up": 0, "cause": 0, "issued_frames": 0}, "the flushed report")
        self.order(go=1)
        await within(self.clock, 3, lambda: not env.report.flushed, "the end of the flush")
        await throughout(self.clock, 3, self.is_working, "working after the flush")
        self.check(env.report, {"running": 1, "up": 0}, "the report before the die is ready")
        pins.ready_i = 1
        await within(self.clock, 2, lambda: env.report.up, "up")

    def is_working(self) -> bool:
        pins = self.pins
        return bool(pins.engines_rst_no) and not any([pins.flush_o, pins.stopped_o, pins.aborted_o])

    async def inject(self, *causes: FaultCause) -> None:
        """For one cycle. At most one of the causes is on each pin."""
        for cause in causes:
            field = EXTERNAL_FIELDS.get(cause)
            setattr(
                self.pins, FAULT_PINS[cause], EXTERNAL_STATUS.pack(**{field: 1}) if field else 1
            )
            if cause in LINK_CAUSES:
                self.pins.link_cause_i = cause
        await self.clock.cycles(1)
        for cause in causes:
            setattr(self.pins, FAULT_PINS[cause], 0)


class ManyEpochs(LifecycleTest):
    """The first fault freezes the die in the next cycle, and is reported until the flush."""

    async def stimulus(self) -> None:
        env, pins, rng = self.env, self.pins, self.rng
        for cause in [*FAULT_PINS] * 3:
            await self.new_epoch()
            others = [other for other in FAULT_PINS if FAULT_PINS[other] != FAULT_PINS[cause]]
            first = [cause, *rng.sample(others, rng.random() < 0.25)]
            await self.inject(*first)
            await within(self.clock, 0, lambda: pins.aborted_o, "frozen")
            await within(self.clock, 2, lambda: not env.report.up, "no longer up")
            reported = env.report.cause
            self.check(reported in first, True, f"cause {reported} is among {first}")
            env.cover.sample(cause=reported)
            for later in rng.sample([*FAULT_PINS], 3):
                await self.inject(later)
            await self.clock.cycles(3)
            self.check(env.report, {"cause": reported, "up": 0}, "the report after later faults")
            self.check([pins.engines_rst_no, pins.flush_o], [1, 0], "resets before the flush")


class Stop(LifecycleTest):
    """A stop resets the engines and the camera at once, and leaves the link up until the flush."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        await self.new_epoch()
        pins.run_i = 0
        await within(self.clock, 1, lambda: not pins.engines_rst_no, "the engines' reset")
        self.check(pins.stopped_o, 1, "stopped_o")
        self.check(env.report, {"running": 0, "cause": FaultCause.STOPPED}, "the report")
        env.cover.sample(cause=env.report.cause)
        await throughout(self.clock, 4, lambda: not pins.flush_o, "the link stays out of reset")
        pins.run_i = 1
        await throughout(self.clock, 4, lambda: pins.aborted_o, "frozen until the flush")
        pins.run_i = 0
        for go in 0, 1:
            self.order(go=go)
            await throughout(self.clock, 4, lambda: pins.aborted_o, "frozen while it is stopped")
        await self.new_epoch()


class OpenBursts(LifecycleTest):
    """The flush is not answered until the external port is idle."""

    async def stimulus(self) -> None:
        env = self.env
        await self.new_epoch()
        self.pins.external_i = EXTERNAL_STATUS.pack(busy=1)
        await throughout(self.clock, 3, self.is_working, "working while bursts are open")
        self.order(go=0)
        await throughout(self.clock, 2 * DRAIN_CYCLES, lambda: not env.report.flushed, "no answer")
        self.pins.external_i = 0
        await within(self.clock, 1, lambda: env.report.flushed, "the answer")


class AfterReset(LifecycleTest):
    """Reset holds everything in reset and forgets all, whatever the die was doing."""

    async def stimulus(self) -> None:
        pins = self.pins
        await self.new_epoch()
        pins.camera_take_i, pins.has_uops_i, pins.head_frames_i = 1, 1, 1
        await self.clock.cycles(3)
        pins.camera_take_i = 0
        for faults in [FaultCause.BAD_UOP], []:
            await self.inject(*faults)
            resetting = self.start(self.reset(4))
            await self.clock.cycles(3)
            resets = [pins.engines_rst_no, pins.flush_o, pins.stopped_o, pins.aborted_o]
            self.check(resets, [0, 1, 1, 1], "the outputs in reset")
            self.check(pins.report_o, DIE_REPORT.pack(running=1), "the report in reset")
            await resetting
            await self.new_epoch()


class IssuedFrames(LifecycleTest):
    """A frame counts once every queue that has UOPs is past it, unless the die is frozen."""

    async def stimulus(self) -> None:
        env, pins, rng = self.env, self.pins, self.rng
        for queues in [[], *([queue] for queue in Queue), rng.sample(list(Queue), 3), list(Queue)]:
            pins.has_uops_i = sum(1 << queue for queue in queues)
            pins.wants_swap_i = wants_swap = rng.getrandbits(1)
            heads = dict.fromkeys(queues, 0)
            self.show(heads)
            await self.new_epoch()
            self.check(env.report, {"unused": not queues, "wants_swap": wants_swap}, "the report")
            for _ in range(FRAMES + 20 if len(queues) == len(Queue) else 8):
                oldest = min(heads.values(), default=0)
                heads = {
                    q: min(head + rng.randint(0, 3), oldest + CONTEXTS) for q, head in heads.items()
                }
                self.show(heads)
                await self.clock.cycles(CONTEXTS + 2)
                issued = min(heads.values(), default=0) % FRAMES
                self.check(env.report.issued_frames, issued, "issued frames")
            await self.inject(FaultCause.BAD_UOP)
            self.show({queue: head + 1 for queue, head in heads.items()})
            await self.clock.cycles(3)
            self.check(env.report.issued_frames, issued, "issued frames of a frozen die")

    def show(self, heads: dict[Queue, int]) -> None:
        """A queue without UOPs stays at frame 0."""
        frames = [heads.get(queue, 0) % FRAMES for queue in Queue]
        self.pins.head_frames_i = pack_lanes(frames, FRAME_BITS)


class CameraAllowance(LifecycleTest):
    """An eager camera stores just the frames that have contexts, and none on a stale limit."""

    async def stimulus(self) -> None:
        env, pins, stored = self.env, self.pins, 0
        await self.new_epoch()
        while stored < FRAMES + CONTEXTS:
            room, admit = self.rng.randint(-CONTEXTS, CONTEXTS + 1), self.rng.random() < 0.8
            self.order(admit=admit, camera_limit=(stored + room) % FRAMES)
            allowed, taken = room if admit and 0 < room <= CONTEXTS else 0, 0
            await self.clock.cycles(1)
            env.cover.sample(camera_held=pins.camera_hold_o)
            while not pins.camera_hold_o and taken <= CONTEXTS:
                pins.camera_take_i, taken = 1, taken + 1
                await self.clock.cycles(1)
                pins.camera_take_i = 0
                await self.clock.cycles(1)
            stored += taken
            self.check(taken, allowed, "frames that the camera could store")
            self.check(env.report.camera_frames, stored % FRAMES, "the camera's frames")
            if self.rng.random() < 0.1:
                await self.new_epoch()  # the count runs from reset, not from the flush
