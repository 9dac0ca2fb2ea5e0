"""The clock and the reset of an inner instance, which the design itself drives."""

from collections.abc import Callable

from pyuvm import uvm_component

from quadring_dv.tb.clocking import ClockDomain
from quadring_dv.tb.context import context
from quadring_dv.tb.factory import path_below
from quadring_dv.tb.signals import find_handle, find_signal


class WatchedClock(ClockDomain):
    """Follows two ports of an instance that the bench's `probes` name, and drives neither.

    Passive environments on it sample in the middle of each cycle, and are reset whenever the
    instance is. Instances with the same clock and reset can share one. If the instance's clock is
    gated, `clock_of` names another instance whose `clock` port runs free. The gated one has no
    falling edge in the cycle before its first pulse.

        self.fifo = FifoEnv.watching("u_fifo", self, clock=WatchedClock("u_fifo", self))
    """

    is_driven = False

    def __init__(
        self,
        instance: str,
        parent: uvm_component,
        *,
        clock: str = "clk_i",
        reset: str = "rst_ni",
        clock_of: str | None = None,
    ) -> None:
        path = path_below(parent, instance)
        ports = context.probed_ports(path)
        self._reset = find_signal(f"{path}.{reset}")
        self._active = str(ports[reset].active or 0)
        self._restarts: list[Callable[[], object]] = []
        self._cycle = 0
        super().__init__(f"{path}.{clock}", parent, reset=f"{path}.{reset}")
        self._free_clock = f"{path_below(parent, clock_of)}.{clock}" if clock_of else self.port

    @property
    def cycle(self) -> int:
        return self._cycle

    def when_reset(self, callback: Callable[[], object]) -> None:
        self._restarts.append(callback)

    async def cycles(self, count: int = 1) -> None:
        """Cycles in reset are not counted."""
        for _ in range(count):
            await self.until(lambda: True)

    def assert_reset(self) -> None:
        raise RuntimeError(f"{self._reset.name} is only watched, so it cannot be driven")

    async def run_phase(self) -> None:
        # By then everything has settled, whichever flip-flop or agent drives it.
        mid_cycle = find_handle(self._free_clock).falling_edge
        self._restart()
        await mid_cycle
        while self._reset.bits() != self._active:  # until then, the instance holds junk
            await mid_cycle
        while True:
            await mid_cycle
            self._cycle += 1
            if self._reset.bits() != self._active:
                self.in_reset = False
                self._sample()
                self._release_waiters()
                continue
            if not self.in_reset:
                self._restart()
            for member in self._members:
                member.sample_in_reset()

    def _restart(self) -> None:
        self.in_reset = True
        for member in self._members:
            member.on_reset()
        for restart in self._restarts:
            restart()
