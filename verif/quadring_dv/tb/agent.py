"""The base class of agents, which decides in which cycles one offers, accepts or grants."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pyuvm import uvm_agent, uvm_analysis_port, uvm_component

from quadring_dv.tb.clocking import ClockDomain, Clocked, domain_of
from quadring_dv.tb.context import context
from quadring_dv.tb.scoreboard import note_observer

_BURST_RATES = (1.0, 1.0, 0.9, 0.5, 0.5, 0.15)
_LONGEST_BURST = 48


class Agent(uvm_agent, Clocked):
    """Drives or watches one interface. Its clock calls `sample`, and then `drive`, on each edge.

    `willing()` says whether to act in this cycle, and `publish(item)` reports a transfer. A
    `backlog()` that returns a sentence holds the test open.

        class Strobe(Agent):
            def drive(self):
                find_signal("strobe").update(self.willing())
    """

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        clock: ClockDomain | None = None,
        rate: float | None = None,
    ) -> None:
        super().__init__(name, parent)
        self.clock = domain_of(self, clock)
        self.rng = context.rng(self.get_full_name())
        self.rate = rate
        """The chance of being willing in a cycle. None mixes fast and slow bursts."""
        self._stalls = 0
        self._burst_rate = 1.0
        self._burst_left = 0
        self._observers: list[Callable[[Any], object]] = []
        self.analysis_port = uvm_analysis_port("analysis_port", self)
        self.clock.attach(self)

    def observe(self, callback: Callable[[Any], object]) -> None:
        """Calls back with the item of every transfer."""
        note_observer(callback)
        self._observers.append(callback)

    def publish(self, item: Any) -> None:
        """Gives a transfer to the observers and the analysis port."""
        context.transfers += 1
        for observer in self._observers:
            observer(item)
        self.analysis_port.write(item)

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

    def hint(self) -> str | None:
        """What this agent may have to do with a hang, for the watchdog's message."""
        return None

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
