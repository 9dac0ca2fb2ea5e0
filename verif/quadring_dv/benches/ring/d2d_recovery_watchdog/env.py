"""Records what the watchdog tells the host, and checks what must hold whatever the dies do."""

from quadring.spec.frames import DIE_REPORT, FRAME_FAULT, FaultCause, RingState
from quadring.spec.packet import EPOCH_BITS
from quadring_dv import Covergroup, Env, pack_lanes

from .dies import stopped_die

# A frame of the wrong length ends alone, and the watchdog never hears of it.
RING_CAUSES = sorted(
    {*FaultCause} - {FaultCause.NONE, FaultCause.INPUT_SHORT, FaultCause.INPUT_LONG}
)


class WatchdogEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup(
            "recovery", self, cause=RING_CAUSES, down=["no answer", "too many retrains"]
        )
        self.clock.each_cycle(self.record)
        self.clock.each_cycle(self.step_dies)

    def on_reset(self) -> None:
        self.dies = [stopped_die(self.rng) for _ in range(self.parameter("Dies"))]
        self.pins.reports_i = 0
        self.state, self.flushes = RingState.STOPPED, 0
        self.forget()

    def forget(self) -> None:
        self.states: list[RingState] = []
        self.faults: list[tuple[int, int]] = []  # cause and die
        self.retrains = 0

    def record(self) -> None:
        pins, state = self.pins, RingState(self.pins.state_o)
        if state != self.state:
            self.flushes += state == RingState.FLUSH
            self.check_entry(state)
            self.states.append(state)
            self.state = state
        self.check(pins.epoch_o, self.flushes % (1 << EPOCH_BITS), "an epoch for each flush")
        if pins.admit_o:
            self.check(state, RingState.RUN, "the state while frames are admitted")
        if pins.faulted_o:
            fault = FRAME_FAULT.unpack(pins.fault_o)
            self.faults.append((fault["cause"], fault["die"]))
            self.cover.sample(cause=fault["cause"])
        self.retrains += pins.retrained_o

    def check_entry(self, state: RingState) -> None:
        """Held against the dies themselves, so an answer from an older epoch does not do."""
        has_timed_out = state == RingState.DOWN and self.pins.faulted_o
        if state != RingState.FLUSH and not has_timed_out:
            wanted = (self.pins.epoch_o, state == RingState.RUN)
            heard = [(die.epoch, die.go) for die in self.dies]
            self.check(heard, [wanted] * len(heard), f"the dies' epoch and go at {state.name}")

    def step_dies(self) -> None:
        reports = [die.step(self.state, self.pins.epoch_o, self.rng) for die in self.dies]
        self.pins.reports_i = pack_lanes(reports, DIE_REPORT.width)
