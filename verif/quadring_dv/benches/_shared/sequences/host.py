"""What a host does: register accesses, and frames."""

from collections.abc import Iterable, Sequence

from constrainedrandom import RandObj

from quadring.spec.registers import REGISTERS
from quadring_dv import (
    AxiResponse,
    Beat,
    ConstrainedSequence,
    StallBursts,
    Transactor,
    VirtualSequence,
    check,
)


class Accesses(ConstrainedSequence):
    """Reads and writes with each of the `outcomes`, mostly back to back."""

    count = 150
    outcomes: Sequence[str] = ()

    def constrain(self, item: RandObj) -> None:
        item.add_rand_var("write", domain=[False, True])
        item.add_rand_var("outcome", domain={n: 4 if n == "done" else 1 for n in self.outcomes})
        item.add_rand_var("gap", domain={0: 6, range(1, 12): 1})
        item.add_constraint(
            lambda write, outcome: write or outcome != "partial", ("write", "outcome")
        )


class AccessesAgainstStalls(VirtualSequence):
    """The host's response channels and the dies' request channels all stall in bursts."""

    outcomes: Sequence[str] = ()

    async def body(self) -> None:
        sinks = self.env.bus.b, self.env.bus.r, *self.env.inboxes
        await self.together(
            Accesses.run(self.env.accesses, outcomes=self.outcomes),
            *(StallBursts.run(sink, count=10) for sink in sinks),
        )


class Frames(ConstrainedSequence):
    """Each frame's values lie from `low` to `high`, which are often extreme or equal."""

    count = 4

    def constrain(self, item: RandObj) -> None:
        for name in ("low", "high"):
            item.add_rand_var(name, domain={-128: 2, 127: 2, range(-127, 127): 1})
        item.add_rand_var("gap", domain={0: 2, range(1, 400): 1})
        item.add_constraint(lambda low, high: low <= high, ("low", "high"))


class StatusPolls(ConstrainedSequence):
    """Reads counters of any die while it runs. No count may fall, and no link may err."""

    count = 40
    dies = 1

    def constrain(self, item: RandObj) -> None:
        item.add_rand_var("die", domain=range(self.dies))
        item.add_rand_var("register", domain=["FRAMES_DONE", "LINK_ERRORS", "DEADLINE_MISSES"])

    def items(self) -> Iterable[Beat]:
        frames = [0] * self.dies
        for poll in self.solutions():
            read = Beat(write=False, address=REGISTERS[poll.register].address(poll.die))
            yield read
            what = f"{poll.register} of die {poll.die}"
            check(read.response, AxiResponse.OKAY, f"the response to a read of {what}")
            if poll.register == "FRAMES_DONE":
                check(read.data >= frames[poll.die], True, f"whether {what} has not fallen")
                frames[poll.die] = read.data
            else:
                check(read.data, 0, what)


class BusyHost(VirtualSequence):
    """Sends frames, polls the dies and stalls the results, all at once."""

    frames: Transactor | None = None

    async def body(self) -> None:
        await self.together(
            Frames.run(self.frames),
            StatusPolls.run(self.env.bus, dies=self.env.machine.dies),
            StallBursts.run(self.env.sink, count=12, longest=200),
        )
