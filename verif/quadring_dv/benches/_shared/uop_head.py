"""Stands in for a UOP queue."""

from typing import Any

from quadring.spec.uop import UOP
from quadring_dv import BenchTest


async def offer_uop(test: BenchTest[Any], uop: int, frame: int, wait_cycles: int) -> None:
    """Shows a UOP at the head, lets it issue after `wait_cycles`, and returns once it has."""
    pins = test.pins
    pins.head_uop_i, pins.head_frame_i, pins.head_valid_i = uop, frame, 1
    await test.clock.cycles(wait_cycles)
    pins.issue_valid_i = 1
    await test.clock.until(lambda: pins.issue_ready_o)
    pins.head_valid_i = pins.issue_valid_i = 0
    pins.head_uop_i = test.rng.getrandbits(UOP.width)
    await test.clock.cycles(1)
