"""Steps that the tests of many benches share."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from quadring_dv import BenchTest, ReadPort, StreamSink, StreamSource, WritePort


async def reset_under_traffic(
    test: BenchTest[Any], traffic: Callable[[], Coroutine[Any, Any, None]], longest: int = 80
) -> None:
    """Cuts `traffic` short with a reset, several times, and then lets it run to its end."""
    for _ in range(8):
        task = test.start(traffic())
        await test.clock.cycles(test.rng.randint(1, longest))
        task.cancel()
        await test.reset()
    await traffic()


async def load_during_reset(test: BenchTest[Any], port: str, entries: Sequence[int]) -> None:
    """Fills a RAM from entry 0 through `load_valid_i`, `load_index_i` and the data port `port`."""
    pins = test.pins
    reset = test.start(test.reset(len(entries)))
    for index, entry in enumerate(entries):
        pins.load_valid_i, pins.load_index_i = 1, index
        setattr(pins, port, entry)
        await test.clock.cycles(1)
    pins.load_valid_i = 0
    setattr(pins, port, ~entries[-1] & 0xFFFF)
    await reset


def transfer_cycles(agent: StreamSource | StreamSink | ReadPort | WritePort) -> list[int]:
    """A list that gains the cycle of each of the agent's transfers from now on."""
    cycles: list[int] = []
    agent.observe(lambda _: cycles.append(agent.clock.cycle))
    return cycles


def runs_from(start: int, lengths: Sequence[int], gap: int = 0) -> list[int]:
    """The cycles of runs that move one item a cycle, with `gap` idle cycles after each."""
    cycles: list[int] = []
    for length in lengths:
        cycles += range(start, start + length)
        start += length + gap
    return cycles
