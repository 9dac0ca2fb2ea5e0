"""The first fault of an epoch freezes the die and is reported; resets follow the command."""

from quadring.spec.frames import CONTEXTS, DIE_COMMAND, DIE_REPORT, FaultCause
from quadring.spec.machine import FRAME_BITS
from quadring.spec.packet import EPOCH_BITS
from quadring.spec.uop import Queue
from quadring_dv import BOOL, Beat, BenchTest, Covergroup, Env, pack_lanes, unpack_lanes

FRAMES = 1 << FRAME_BITS
LINK_CAUSES = [cause for cause in FaultCause if FaultCause.NONE < cause <= FaultCause.SLOT_OWNER]
OWN_FAULTS = {
    "bad_uop_i": FaultCause.BAD_UOP,
    "bad_descriptor_i": FaultCause.BAD_DESCRIPTOR,
    "bad_address_i": FaultCause.BAD_ADDRESS,
}


class LifecycleEnv(Env):
    def build_phase(self) -> None:
        causes = [*LINK_CAUSES, *OWN_FAULTS.values(), FaultCause.STOPPED]
        self.cover = Covergroup("die", self, cause=causes, issues=BOOL, camera_held=BOOL)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.go = 0
        self.report = Beat(epoch=0, flushed=0, up=0, cause=0, issued_frames=0, camera_frames=0)
        self.levels = Beat(
            engines_rst_no=0, link_rst_no=0, camera_rst_no=0, quiescent_o=1, aborted_o=1
        )

    def faults(self) -> list[int]:
        """Those of this cycle, the gravest first."""
        pins = self.pins
        found = [FaultCause.STOPPED] * (not pins.run_i) + [pins.link_cause_i] * pins.link_error_i
        return found + [cause for name, cause in OWN_FAULTS.items() if getattr(pins, name)]

    def follow(self) -> None:
        pins, report = self.pins, self.report
        command = Beat(DIE_COMMAND.unpack(pins.command_i))
        passed_on = {"running": pins.run_i, "wants_swap": pins.wants_swap_i}
        passed_on["unused"] = not pins.has_uops_i
        self.check(DIE_REPORT.unpack(pins.report_o), {**report, **passed_on}, "report_o")
        self.check({name: getattr(pins, name) for name in self.levels}, self.levels, "outputs")
        room = (command.camera_limit - report.camera_frames) % FRAMES
        held = not (command.admit and 0 < room <= CONTEXTS)
        self.check(pins.camera_hold_o, held, "camera_hold_o")

        heads = unpack_lanes(pins.head_frames_i, len(Queue), FRAME_BITS)
        heads = [frame for queue, frame in enumerate(heads) if pins.has_uops_i >> queue & 1]
        issues = bool(heads) and report.issued_frames not in heads and not self.levels.aborted_o
        cause = (report.cause or next(iter(self.faults()), 0)) * self.go
        self.cover.sample(cause=cause, issues=issues, camera_held=held)
        report.update(
            epoch=command.epoch,
            flushed=not self.go,
            up=pins.ready_i and not self.levels.aborted_o,
            cause=cause,
            issued_frames=(report.issued_frames + issues) % FRAMES * self.go,
            camera_frames=(report.camera_frames + pins.camera_take_i) % FRAMES,
        )
        self.go, works = command.go, command.go and pins.run_i
        self.levels.update(
            engines_rst_no=works,
            link_rst_no=command.go,
            camera_rst_no=pins.run_i,
            quiescent_o=not works,
            aborted_o=bool(cause or not works),
        )


class ManyEpochs(BenchTest[LifecycleEnv]):
    """Epochs of any length end in no fault, one, or several at once."""

    async def stimulus(self) -> None:
        for epoch in range(240):
            fault_rate = self.rng.choice([0, 0.05, 0.5])
            for go in [0] * self.rng.randint(1, 3) + [1] * self.rng.choice([4, 8, 30]):
                self.drive(epoch % (1 << EPOCH_BITS), go, fault_rate)
                await self.clock.cycles(1)
            if epoch % 30 == 0:
                await self.reset()

    def drive(self, epoch: int, go: int, fault_rate: float) -> None:
        rng, pins, report = self.rng, self.pins, self.env.report
        limit = (report.camera_frames + rng.randint(-1, CONTEXTS + 2)) % FRAMES
        admit = rng.random() < 0.8
        pins.command_i = DIE_COMMAND.pack(go=go, epoch=epoch, admit=admit, camera_limit=limit)
        pins.run_i = rng.random() >= fault_rate / 3
        for name in *OWN_FAULTS, "link_error_i":
            setattr(pins, name, rng.random() < fault_rate)
        pins.link_cause_i = rng.choice(LINK_CAUSES)
        pins.ready_i, pins.wants_swap_i, pins.camera_take_i = (rng.getrandbits(1) for _ in "abc")
        pins.has_uops_i = rng.choice([0, 1 << rng.choice(list(Queue)), rng.getrandbits(len(Queue))])
        heads = [(report.issued_frames + rng.choice([0, 1, 2, 5])) % FRAMES for _ in Queue]
        pins.head_frames_i = pack_lanes(heads, FRAME_BITS)
