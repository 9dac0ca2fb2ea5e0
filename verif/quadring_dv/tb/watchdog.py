"""Ends a test that will never finish, as soon as that can be known."""

import math
from collections.abc import Callable, Sequence

from cocotb.triggers import Timer

from quadring_dv.tb.checks import CheckError
from quadring_dv.tb.clocking import ClockDomain
from quadring_dv.tb.context import context
from quadring_dv.tb.scoreboard import Scoreboard

_USUAL_MARGIN_CYCLES = 1000
USUAL_LENGTHS = 4
"""Against a mutant, a test may take this many times as long as it does on sound RTL."""
_FIRST_LOOK_CYCLES = 16
_LOOKS_PER_STALL = 8


async def watch(
    slowest: Callable[[], ClockDomain],
    backlogs: Callable[[], Sequence[str]],
    scoreboards: Sequence[Scoreboard],
    timeout_cycles: int,
    hints: Callable[[], Sequence[str]],
) -> None:
    """Fails when the test runs too long.

    Against a mutant the test's usual length is known. It then also fails if, for all that time,
    it waits for the same things while no agent moves, or holds an item that nothing expects.
    That tells a broken design from a slow one.
    """
    cycles = still = 0
    before: object = None
    step = _FIRST_LOOK_CYCLES  # the period of a clock made in HDL is not known at the start
    while True:
        await Timer(slowest().period_steps * step, "step")
        cycles += step
        waiting = backlogs()
        now = (context.transfers, waiting)
        still, before = still + step if waiting and now == before else 0, now
        timeout = stall = timeout_cycles
        if context.usual_ns is not None:
            stall = math.ceil(context.usual_ns / slowest().period_ns) + _USUAL_MARGIN_CYCLES
            timeout = min(timeout, USUAL_LENGTHS * stall)
            for scoreboard in scoreboards:
                scoreboard.refuse_unexpected(older_than_ns=stall * slowest().period_ns)
        if cycles >= timeout:
            heading = f"watchdog: the test is still running after {timeout} cycles"
            raise CheckError("\n".join([heading, *waiting, *hints()]))
        if still >= stall:
            raise CheckError(f"deadlock for {stall} cycles: " + "\n".join(waiting))
        step = max(1, min(stall // _LOOKS_PER_STALL, timeout - cycles))
