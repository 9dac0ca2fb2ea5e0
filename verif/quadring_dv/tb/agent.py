"""Decides in which cycles an agent offers, accepts or grants."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyuvm import uvm_agent, uvm_component

from quadring_dv.tb.clocking import ClockDomain, Clocked, domain_of
from quadring_dv.tb.context import context

_BURST_RATES = (1.0, 1.0, 0.9, 0.5, 0.5, 0.15)
_LONGEST_BURST = 48


class Paced(uvm_agent, Clocked):
    """An agent that is willing in some cycles and not in others."""

    def __init__(
        self, name: str, parent: uvm_component, clock: ClockDomain | None, rate: float | None
    ) -> None:
        super().__init__(name, parent)
        self.clock = domain_of(self, clock)
        self.rng = context.rng(self.get_full_name())
        self.rate = rate
        """The chance of being willing in a cycle. None mixes fast and slow bursts."""
        self._stalls = 0
        self._burst_rate = 1.0
        self._burst_left = 0

    @contextmanager
    def stalled(self) -> Iterator[None]:
        """The agent starts no transfer inside this block."""
        self._stalls += 1
        self.pace_changed()
        try:
            yield
        finally:
            self._stalls -= 1
            self.clock.wake()

    def pace_changed(self) -> None:
        self.clock.wake()

    def willing(self) -> bool:
        if self._stalls:
            return False
        rate = self.rate
        if rate is None:
            if not self._burst_left:
                self._burst_rate = self.rng.choice(_BURST_RATES)
                self._burst_left = self.rng.randint(1, _LONGEST_BURST)
            self._burst_left -= 1
            rate = self._burst_rate
        return rate >= 1 or self.rng.random() < rate
