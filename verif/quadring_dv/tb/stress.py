"""Steps that the tests of many benches share."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from quadring_dv.tb.agent import Agent
from quadring_dv.tb.base import BenchTest


async def reset_under_traffic(
    test: BenchTest[Any], traffic: Callable[[], Coroutine[Any, Any, None]], longest: int = 80
) -> None:
    """Cuts traffic short with a reset eight times, and then lets it run to its end.

    Args:
        test: The running test.
        traffic: The coroutine function that sends it.
        longest: The most cycles before each reset.

    Example:
        ```python
        # In stimulus:
        await reset_under_traffic(self, lambda: self.env.source.send(range(50)))
        ```
    """
    for _ in range(8):
        task = test.start(traffic())
        await test.clock.cycles(test.rng.randint(1, longest))
        task.cancel()
        await test.reset()
    await traffic()


def transfer_cycles(agent: Agent) -> list[int]:
    """Returns a list that gains the cycle of each of the agent's transfers from now on.

    Example:
        ```python
        # In stimulus:
        self.full_speed()
        cycles = transfer_cycles(self.env.sink)
        await self.env.source.send(range(8))
        await self.drain()
        self.check(cycles, runs_from(cycles[0], [8]), "one word per cycle")
        ```
    """
    cycles: list[int] = []
    agent.observe(lambda _: cycles.append(agent.clock.cycle))
    return cycles


def runs_from(start: int, lengths: Sequence[int], gap: int = 0) -> list[int]:
    """Returns the cycles of runs that move one item per cycle, to compare with `transfer_cycles`.

    Args:
        start: The cycle of the first item.
        lengths: The items in each run.
        gap: The idle cycles after each run.

    Example:
        ```python
        assert runs_from(10, [2, 2], gap=1) == [10, 11, 13, 14]
        ```
    """
    cycles: list[int] = []
    for length in lengths:
        cycles += range(start, start + length)
        start += length + gap
    return cycles
