"""Checks of what a module promises over time, for benches that do not model it cycle by cycle."""

from collections.abc import Callable

from quadring_dv import ClockDomain, check


async def within(clock: ClockDomain, cycles: int, holds: Callable[[], object], what: str) -> None:
    """Returns on the first edge that shows `holds`, which is at most `cycles` after the next one.

    So 0 is for a combinational answer to what the test has just driven, and 1 for a registered one.
    """
    for _ in range(cycles + 1):
        await clock.cycles(1)
        if holds():
            break
    check(bool(holds()), True, f"{what} within {cycles} cycles")


async def throughout(
    clock: ClockDomain, cycles: int, holds: Callable[[], object], what: str
) -> None:
    """Fails unless each of the next `cycles` edges shows `holds`."""
    for _ in range(cycles):
        await clock.cycles(1)
        check(bool(holds()), True, what)
