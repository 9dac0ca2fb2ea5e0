"""Updates of sync counters, as they come from the link."""

from collections.abc import Awaitable, Iterable, Sequence

from constrainedrandom import RandObj

from quadring.run.model.machine import stamp
from quadring.spec.machine import FRAME_BITS
from quadring.spec.uop import STEP_BITS, SYNC_UPDATE
from quadring_dv import ConstrainedSequence, StallBursts, VirtualSequence


class UnawaitedUpdates(ConstrainedSequence):
    """Any stamp, on counters that no UOP waits for, so that none of them may wake a queue."""

    count = 60
    counters: Sequence[int] = ()

    def constrain(self, item: RandObj) -> None:
        item.add_rand_var("counter", domain=list(self.counters))
        item.add_rand_var("frame", bits=FRAME_BITS)
        item.add_rand_var("step", bits=STEP_BITS, constraints=(lambda step: step > 0,))

    def items(self) -> Iterable[int]:
        for update in self.solutions():
            yield SYNC_UPDATE.pack(counter=update.counter, stamp=stamp(update.frame, update.step))


class NoisyLinkAndSlowEngines(VirtualSequence):
    """Runs `frames` while other updates crowd the link, and every engine stalls in bursts."""

    frames: Awaitable[None] | None = None
    spare_counters: Sequence[int] = ()

    async def body(self) -> None:
        assert self.frames is not None
        await self.together(
            self.frames,
            UnawaitedUpdates.run(self.env.link, counters=self.spare_counters),
            *(StallBursts.run(engine, count=6) for engine in self.env.engines),
        )
