"""Drives `permit_i`, and watches `refused_o`, of a module that holds a DMA writer."""

from collections.abc import Callable, Coroutine
from typing import Any

from quadring.spec.frames import WRITE_PERMIT
from quadring.spec.machine import ADDRESS_BITS
from quadring_dv import BenchTest, Clocked, Env, WritePort


class WritePermit(Clocked):
    """After a reset all of the SRAM is permitted, and nothing may be refused."""

    def __init__(self, env: Env) -> None:
        self._env, self.may_refuse = env, False
        env.clock.attach(self)

    def set(self, **fields: int) -> None:
        self._env.pins.permit_i = WRITE_PERMIT.pack(**{"limit": 1 << ADDRESS_BITS} | fields)

    def on_reset(self) -> None:
        self.may_refuse = False
        if not self._env.is_passive:
            self.set()

    def sample(self) -> None:
        if self._env.pins.refused_o and not self.may_refuse:
            self._env.check(1, 0, "refused_o")


async def forbid_every_write(
    test: BenchTest[Any],
    permit: WritePermit,
    port: WritePort,
    traffic: Callable[[], Coroutine[Any, Any, object]],
) -> None:
    """With an empty range anywhere, `traffic` writes nothing and is refused, until a reset."""
    bound = test.rng.getrandbits(ADDRESS_BITS)
    for first in bound, ~bound % (1 << ADDRESS_BITS):
        permit.set(first=first, limit=first)
        permit.may_refuse, written = True, port.count
        task = test.start(traffic())
        await test.clock.until(lambda: test.pins.refused_o)
        await test.clock.cycles(8)
        test.check(port.count, written, "writes outside the permit")
        task.cancel()
        await test.reset()
