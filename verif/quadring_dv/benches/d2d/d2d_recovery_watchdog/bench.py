"""Any fault starts a clean-up, retrains are bounded, and a ring that is down stays so."""

from quadring.spec.frames import DIE_REPORT, FRAME_FAULT, FaultCause, RingState
from quadring.spec.packet import EPOCH_BITS
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Fsm,
    pack_lanes,
    unpack_lanes,
)

ARCS = {
    "Stopped": ["Flush"],
    "Flush": ["Stopped", "Train", "Down"],
    "Train": ["Flush", "Run"],
    "Run": ["Flush"],
    "Down": ["Flush"],
}
BENCH = Bench(configs=[Config(Dies=1), Config(Dies=4)], fsms=[Fsm("state_q", ARCS)])

STOPPED, FLUSH, TRAIN, RUN, DOWN = RingState
ASKED_FOR = (FaultCause.STOPPED, FaultCause.HOST_ABORT, FaultCause.DESCRIPTOR_SWAP)
FROM_DIES = [*range(1, FaultCause.TIMEOUT), FaultCause.STOPPED]


class WatchdogEnv(Env):
    def build_phase(self) -> None:
        self.dies = self.parameter("Dies")
        self.cover = Covergroup(
            "recovery", self, cause=list(FaultCause)[1:], down=["no answer", "too many retrains"]
        )
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.failures = self.waited = 0
        self.expired = self.failed = False
        self.outputs = Beat(
            state_o=STOPPED, epoch_o=0, fault_o=0, faulted_o=0, retrained_o=0, silent_o=0
        )

    def fault(self, reports: list[Beat], late: list[int]) -> tuple[int, int] | None:
        """The cause and the die of the gravest."""
        pins, state, faults = self.pins, self.outputs.state_o, []
        if state in (TRAIN, RUN):
            faults += [(r.cause, die) for die, r in enumerate(reports) if r.cause and r.current]
        if self.expired:
            faults += [(FaultCause.LINK_DOWN, die) for die in late]
        if state == RUN:
            faults += [(FaultCause.TIMEOUT, 0)] * self.expired
            faults += [(FaultCause.HOST_ABORT, 0)] * pins.abort_i
            if pins.empty_i and any(report.wants_swap for report in reports):
                faults += [(FaultCause.DESCRIPTOR_SWAP, 0)]
        return faults[0] if faults else None

    def next_state(self, running: bool, faults: bool, late: list[int]) -> RingState:
        pins, state = self.pins, RingState(self.outputs.state_o)
        if state == FLUSH and (faults or not late):
            if faults or (running and self.failures > pins.retrain_limit_i):
                self.cover.sample(down="no answer" if faults else "too many retrains")
                return DOWN
            return TRAIN if running else STOPPED
        if faults or (state == STOPPED and running) or (state == DOWN and pins.retry_i):
            return FLUSH
        return RUN if state == TRAIN and not late and pins.empty_i else state

    def follow(self) -> None:
        pins, outputs, state = self.pins, self.outputs, self.outputs.state_o
        words = unpack_lanes(pins.reports_i, self.dies, DIE_REPORT.width)
        reports = [Beat(DIE_REPORT.unpack(word)) for word in words]
        for report in reports:
            report["current"] = report.epoch == outputs.epoch_o
        self.check({name: getattr(pins, name) for name in outputs}, outputs, "outputs")
        admits = state == RUN and not any(report.wants_swap for report in reports)
        self.check(pins.admit_o, admits, "admit_o")

        awaited = {FLUSH: "flushed", TRAIN: "up"}.get(state)
        late = [d for d, r in enumerate(reports) if awaited and not (r.current and r[awaited])]
        fault = self.fault(reports, late)
        following = self.next_state(all(r.running for r in reports), bool(fault), late)
        outputs.update(
            state_o=following,
            epoch_o=(outputs.epoch_o + (following == FLUSH != state)) % (1 << EPOCH_BITS),
            faulted_o=bool(fault),
            retrained_o=(state, following) == (FLUSH, TRAIN) and self.failed,
        )
        self.failed &= state == FLUSH
        if fault:
            self.cover.sample(cause=fault[0])
            outputs["fault_o"] = FRAME_FAULT.pack(cause=fault[0], die=fault[1])
            self.failed |= fault[0] not in ASKED_FOR
            self.failures += fault[0] not in ASKED_FOR
        if (self.expired and late) or state == RUN:
            outputs["silent_o"] = sum(1 << die for die in late)
        if pins.retry_i or pins.exact_i or state == STOPPED:
            self.failures = 0
        self.keep_time(state, following)

    def keep_time(self, state: RingState, following: RingState) -> None:
        pins = self.pins
        if following != state or (state == RUN and (pins.empty_i or pins.released_i)):
            self.waited, self.expired = 0, False
        elif not self.expired and not (state == RUN and pins.host_stalls_i):
            limit = pins.frame_timeout_i if state == RUN else pins.train_timeout_i
            self.expired, self.waited = 0 < limit <= self.waited, self.waited + 1


class UnreliableDies(BenchTest[WatchdogEnv]):
    """Dies answer late, never or for an old epoch, and fault at any rate, under any limits."""

    async def stimulus(self) -> None:
        rng, pins = self.rng, self.pins
        for round_ in range(60):
            pins.frame_timeout_i = rng.choice([0, 1, 4, 9, rng.getrandbits(32)])
            pins.train_timeout_i = rng.choice([0, 2, 7, 12, rng.getrandbits(32)])
            pins.retrain_limit_i = rng.choice([0, 1, 2, 3, 15])
            trouble, slowness = rng.choice([0.005, 0.03, 0.1]), rng.choice([0.05, 0.3])
            for cycle in range(100):
                self.drive(trouble, slowness)
                if cycle % 50 == 25:
                    self.skip_to_the_end_of_a_long_wait()
                await self.clock.cycles(1)
            if round_ % 10 == 9:
                await self.reset()
        await self.change_limits_in_mid_wait()

    async def change_limits_in_mid_wait(self) -> None:
        """A wait that has expired stays so, while frames in flight keep the ring in TRAIN."""
        pins = self.pins
        pins.retrain_limit_i = 15
        for _ in range(400):
            self.drive(trouble=0.005, slowness=0.05)
            training = self.env.outputs.state_o == TRAIN
            pins.train_timeout_i = self.rng.choice([0, 1, 30]) if training else 0
            pins.empty_i = self.rng.random() < 0.05
            await self.clock.cycles(1)

    def skip_to_the_end_of_a_long_wait(self) -> None:
        """Presets the timer, so that its high bits count too."""
        env, pins = self.env, self.pins
        limit = pins.frame_timeout_i if env.outputs.state_o == RUN else pins.train_timeout_i
        if limit > 100:
            pins.timer_q = env.waited = limit - 2

    def drive(self, trouble: float, slowness: float) -> None:
        rng, pins = self.rng, self.pins
        reports = []
        for _ in range(self.env.dies):
            report = DIE_REPORT.unpack(rng.getrandbits(DIE_REPORT.width))
            stale = (rng.random() < slowness) << rng.randrange(EPOCH_BITS)
            report.update(
                epoch=self.env.outputs.epoch_o ^ stale,
                running=rng.random() > trouble,
                flushed=rng.random() > slowness,
                up=rng.random() > slowness,
                wants_swap=rng.random() < trouble,
                cause=rng.choice(FROM_DIES) * (rng.random() < trouble),
            )
            reports.append(DIE_REPORT.pack(**report))
        pins.reports_i = pack_lanes(reports, DIE_REPORT.width)
        for name in "abort_i", "retry_i", "exact_i", "released_i":
            setattr(pins, name, rng.random() < 0.04)
        pins.empty_i = rng.random() < (0.1 if self.env.outputs.state_o == RUN else 0.7)
        pins.host_stalls_i = rng.random() < 0.3
