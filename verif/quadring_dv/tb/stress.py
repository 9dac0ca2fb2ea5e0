"""Steps that the tests of many benches share."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from quadring_dv.tb.agent import Agent
from quadring_dv.tb.base import BenchTest


async def reset_under_traffic(
    test: BenchTest[Any], traffic: Callable[[], Coroutine[Any, Any, None]], longest: int = 80
) -> None:
    """Cuts `traffic` short with a reset, several times, and then lets it run to its end.

    Each reset comes within `longest` cycles.

        await reset_under_traffic(self, lambda: self.env.source.send(range(50)))
    """
    for _ in range(8):
        task = test.start(traffic())
        await test.clock.cycles(test.rng.randint(1, longest))
        task.cancel()
        await test.reset()
    await traffic()


def transfer_cycles(agent: Agent) -> list[int]:
    """A list that gains the cycle of each of the agent's transfers from now on.

    cycles = transfer_cycles(self.env.sink)
    """
    cycles: list[int] = []
    agent.observe(lambda _: cycles.append(agent.clock.cycle))
    return cycles


def runs_from(start: int, lengths: Sequence[int], gap: int = 0) -> list[int]:
    """The cycles of runs that move one item per cycle, with `gap` idle cycles after each.

    self.check(cycles, runs_from(cycles[0], [8, 8], gap=1), "cycles of two bursts")
    """
    cycles: list[int] = []
    for length in lengths:
        cycles += range(start, start + length)
        start += length + gap
    return cycles
