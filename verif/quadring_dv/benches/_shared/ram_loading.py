"""Fills the RAMs that the host loads while a module is in reset."""

from collections.abc import Callable, Sequence
from typing import Any

from quadring_dv import BenchTest, ClockDomain, Clocked


class EveryEdge(Clocked):
    """Calls back in every cycle, even in reset, which is when the RAMs are loaded."""

    def __init__(self, clock: ClockDomain, callback: Callable[[], None]) -> None:
        self._callback = callback
        clock.attach(self)

    def sample(self) -> None:
        self._callback()

    sample_in_reset = sample


async def load_during_reset(
    test: BenchTest[Any], port: str, entries: Sequence[int], places: Sequence[int] = ()
) -> None:
    """Writes through `load_valid_i`, `load_index_i` and `port`, at `places` or else from 0 on."""
    pins = test.pins
    reset = test.start(test.reset(len(entries)))
    for index, entry in zip(places or range(len(entries)), entries, strict=True):
        pins.load_valid_i, pins.load_index_i = 1, index
        setattr(pins, port, entry)
        await test.clock.cycles(1)
    pins.load_valid_i = 0
    setattr(pins, port, ~entries[-1] & 0xFFFF)
    await reset
