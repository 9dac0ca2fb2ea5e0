"""Any fault starts a clean-up, retrains are bounded, and a ring that is down stays so."""

from quadring.spec.frames import FRAME_FAULT, FaultCause, RingState
from quadring.spec.packet import EPOCH_BITS
from quadring_dv import Bench, BenchTest, Config, Fsm
from quadring_dv.benches._shared.promises import throughout, within

from .dies import LONGEST_DELAY
from .env import WatchdogEnv

ARCS = {
    "Stopped": ["Flush"],
    "Flush": ["Stopped", "Train", "Down"],
    "Train": ["Flush", "Run"],
    "Run": ["Flush"],
    "Down": ["Flush"],
}
BENCH = Bench(configs=[Config(Dies=1), Config(Dies=4)], fsms=[Fsm("state_q", ARCS)])

STOPPED, FLUSH, TRAIN, RUN, DOWN = RingState
FROM_DIES = [FaultCause(cause) for cause in range(1, FaultCause.TIMEOUT)]
FROM_DIES += [cause for cause in FaultCause if cause >= FaultCause.LOST_DATA]
ROUND_TRIP = LONGEST_DELAY + 4
"""Enough for an order to reach every die, and for the watchdog to act on the answers."""
TRAIN_TIMEOUT = 2 * ROUND_TRIP
GRACE = 2
"""Cycles from a time-out's count to the change of state."""


class WatchdogTest(BenchTest[WatchdogEnv]):
    async def start_ring(self, retrain_limit: int = 15) -> None:
        self.pins.retrain_limit_i, self.pins.train_timeout_i = retrain_limit, TRAIN_TIMEOUT
        self.pins.empty_i = 1
        for die in self.env.dies:
            await self.stays(STOPPED)
            die.running = True
        await self.goes([FLUSH, TRAIN, RUN])

    async def goes(
        self, states: list[RingState], *faults: tuple[int, int], retrains: int = 0
    ) -> None:
        """Checks all that the host is told from the last call until the ring has settled."""
        env = self.env
        patience = len(states) * (TRAIN_TIMEOUT + ROUND_TRIP)
        await within(self.clock, patience, lambda: len(env.states) >= len(states), f"{states}")
        self.check(env.states, states, "the ring's states")
        self.check([env.faults, env.retrains], [list(faults), retrains], "faults and retrains")
        if faults:
            cause, die = faults[-1]
            self.check(self.pins.fault_o, FRAME_FAULT.pack(cause=cause, die=die), "the last fault")
        env.forget()

    async def stays(self, state: RingState, cycles: int = ROUND_TRIP) -> None:
        await throughout(self.clock, cycles, lambda: self.pins.state_o == state, state.name)

    async def pulse(self, pin: str) -> None:
        setattr(self.pins, pin, 1)
        await self.clock.cycles(1)
        setattr(self.pins, pin, 0)

    def break_a_die(self, cause: FaultCause = FaultCause.FRAMING) -> tuple[int, int]:
        index = self.rng.randrange(len(self.env.dies))
        self.env.dies[index].cause = cause
        return cause, index

    async def survives(self, faults: int) -> None:
        for _ in range(faults):
            await self.goes([FLUSH, TRAIN, RUN], self.break_a_die(), retrains=1)

    async def stop_ring(self) -> None:
        for die in self.env.dies:
            die.running = False
        await self.goes([FLUSH, STOPPED], (FaultCause.STOPPED, 0))


class EveryFault(WatchdogTest):
    """Each fault is reported once, with its die, and costs one flush and one training."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        self.check([pins.fault_o, pins.silent_o], [0, 0], "the status after reset")
        await self.start_ring()
        for cause in FROM_DIES * 2:
            fault = self.break_a_die(cause)
            for later in env.dies[fault[1] + 1 :]:  # the lowest die's fault outranks the others
                later.cause = self.rng.choice([FaultCause.NONE, FaultCause.EPOCH])
            await self.goes([FLUSH, TRAIN, RUN], fault, retrains=1)
            self.check(pins.admit_o, 1, "frames are admitted again")
            await self.pulse("exact_i")


class AbortedFramesLeaveFirst(WatchdogTest):
    """Training waits for the aborted frames to leave, however long, and a fault then counts too."""

    async def stimulus(self) -> None:
        await self.start_ring()
        self.pins.empty_i = 0
        await self.goes([FLUSH, TRAIN], self.break_a_die(), retrains=1)
        await self.pulse("abort_i")  # there is nothing more to abort
        await self.stays(TRAIN, 2 * TRAIN_TIMEOUT)
        await self.goes([FLUSH, TRAIN], self.break_a_die(), retrains=1)
        self.pins.empty_i = 1
        await self.goes([RUN])


class AskedFor(WatchdogTest):
    """An abort, a swap and a stop flush the ring, and use none of the allowance of retrains."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        await self.start_ring(retrain_limit=0)
        await self.pulse("abort_i")
        await self.goes([FLUSH, TRAIN, RUN], (FaultCause.HOST_ABORT, 0))
        for index, die in enumerate(env.dies):
            pins.empty_i, die.wants_swap = 0, True
            await within(self.clock, 2, lambda: not pins.admit_o, "admission closes for a swap")
            await self.stays(RUN)
            pins.empty_i = 1
            await self.goes([FLUSH, TRAIN, RUN], (FaultCause.DESCRIPTOR_SWAP, 0))
            die.running = False
            await self.goes([FLUSH, STOPPED], (FaultCause.STOPPED, index))
            await self.stays(STOPPED, 2 * TRAIN_TIMEOUT)
            die.running = True
            await self.goes([FLUSH, TRAIN, RUN])
            die.running = False
            await self.clock.cycles(2)
            die.running = True  # before the flush has ended
            await self.goes([FLUSH, TRAIN, RUN], (FaultCause.STOPPED, index))


class BoundedRetrains(WatchdogTest):
    """The limit's worth of retrains is allowed anew after an exact frame, a stop and a retry."""

    async def stimulus(self) -> None:
        for limit in 15, 0, 1, 2:
            await self.start_ring(limit)
            await self.survives(min(limit, 2))
            await self.stop_ring()
            await self.start_ring(limit)
            await self.survives(min(limit, 2))
            await self.pulse("exact_i")
            for _ in range(1 if limit > 2 else 2):
                await self.survives(limit)
                await self.goes([FLUSH, DOWN], self.break_a_die())
                self.env.cover.sample(down="too many retrains")
                await self.stays(DOWN, 2 * TRAIN_TIMEOUT)
                await self.pulse("retry_i")
                await self.goes([FLUSH, TRAIN, RUN])
            await self.reset()


class UnreliableDies(WatchdogTest):
    """A die that cannot train uses up the retrains, and one that is deaf takes the ring down."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        await self.start_ring(retrain_limit=1)
        for index, die in enumerate(env.dies):
            silence = (FaultCause.LINK_DOWN, index)
            for trouble in "cannot train", "is deaf":
                die.can_train, die.is_deaf = trouble != "cannot train", trouble == "is deaf"
                await self.pulse("abort_i")
                abort = (FaultCause.HOST_ABORT, 0)
                # These restart or pause only the frames' time-out.
                pins.host_stalls_i = pins.released_i = 1
                if die.is_deaf:
                    await self.goes([FLUSH, DOWN], abort, silence)
                    env.cover.sample(down="no answer")
                    await self.pulse("retry_i")  # the die still answers, but for an old epoch
                    await self.goes([FLUSH, DOWN], silence)
                else:
                    states = [FLUSH, TRAIN, FLUSH, TRAIN, FLUSH, DOWN]
                    await self.goes(states, abort, silence, silence, retrains=1)
                await self.stays(DOWN)
                self.check(pins.silent_o, 1 << index, "the silent die")
                die.can_train, die.is_deaf = True, False
                await self.pulse("retry_i")
                await self.goes([FLUSH, TRAIN, RUN])
                await within(self.clock, 1, lambda: not pins.silent_o, "no die is silent")


class OldAnswers(WatchdogTest):
    """What a die says of another epoch counts for nothing, and a time-out of 0 never ends."""

    async def stimulus(self) -> None:
        self.pins.empty_i = 1
        for die in self.env.dies:
            die.running = True
        (stuck := self.env.dies[-1]).is_deaf = True
        await self.goes([FLUSH])
        await self.stays(FLUSH, 4 * TRAIN_TIMEOUT)
        stuck.is_deaf = stuck.can_train = False
        await self.goes([TRAIN])
        for bit in range(EPOCH_BITS):
            stuck.echo_error, stuck.can_train = 1 << bit, True
            stuck.cause = FaultCause.FRAMING if bit % 2 else FaultCause.NONE
            await self.stays(TRAIN)
        stuck.echo_error, stuck.cause = 0, FaultCause.NONE
        await self.goes([RUN])


class FrameTimeout(WatchdogTest):
    """The oldest frame gets its whole time, not counting the host's stalls, and little more."""

    async def stimulus(self) -> None:
        pins = self.pins
        await self.start_ring()
        for limit in 1, 2, 9, 40:
            pins.frame_timeout_i = limit
            await self.stays(RUN, limit + 2 * GRACE)  # an empty ring waits for no frame
            pins.empty_i = 0
            for _ in range(3):  # each frame leaves just in time
                await self.stays(RUN, limit - 1)
                await self.pulse("released_i")
            await self.stays(RUN, limit // 2)
            pins.host_stalls_i = 1
            await self.stays(RUN, 2 * limit + 2 * GRACE)
            pins.host_stalls_i = 0
            await self.times_out(limit - limit // 2)
        pins.frame_timeout_i = pins.empty_i = 0
        await self.stays(RUN, 60)
        for bit in range(6, 32):  # such a wait is too long to simulate, so its start is skipped
            pins.train_timeout_i = TRAIN_TIMEOUT + (1 << bit)
            pins.frame_timeout_i, pins.timer_q, pins.empty_i = 1 << bit, (1 << bit) - 4, 0
            await self.times_out(4)

    async def times_out(self, cycles: int) -> None:
        await self.stays(RUN, cycles + GRACE)
        await within(self.clock, 0, lambda: self.pins.state_o == FLUSH, "the time-out's flush")
        self.pins.empty_i = 1
        await self.goes([FLUSH, TRAIN, RUN], (FaultCause.TIMEOUT, 0), retrains=1)
        await self.pulse("exact_i")
