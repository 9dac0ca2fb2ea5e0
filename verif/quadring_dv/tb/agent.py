"""The base class of agents, which decides in which cycles one offers, accepts or grants."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from pyuvm import ConfigDB, uvm_active_passive_enum, uvm_agent, uvm_component

from quadring_dv.tb.clocking import ClockDomain, Clocked, domain_of
from quadring_dv.tb.context import context
from quadring_dv.tb.factory import AGENT_OPTIONS, Overridable, is_set_passive, watched_instance
from quadring_dv.tb.publisher import Publisher
from quadring_dv.tb.transcript import Transcript

_BURST_RATES = (1.0, 1.0, 0.9, 0.5, 0.5, 0.15)
_LONGEST_BURST = 48


class BaseAgent(Overridable, uvm_agent, Clocked):
    """What all agents share: a clock, and UVM's `is_active`."""

    _has_driver: ClassVar[bool] = False
    is_passive: bool
    """A passive agent watches, and leaves every pin alone."""

    def __init__(self, name: str, parent: uvm_component, clock: ClockDomain | None) -> None:
        super().__init__(name, parent)
        self.clock = domain_of(self, clock)
        self.rng = context.rng(self.get_full_name())
        self._read_activity()

    def build_phase(self) -> None:
        self._read_activity()  # a bench may set it after it has made the agent

    def _read_activity(self) -> None:
        parent = self.get_parent()
        in_passive = isinstance(parent, BaseAgent) and parent.is_passive
        self.is_passive = in_passive or is_set_passive(self) or bool(watched_instance(self))
        modes = uvm_active_passive_enum
        self.is_active = modes.UVM_PASSIVE if self.is_passive else modes.UVM_ACTIVE
        # An agent with a driver switches that off, and may have other work to do in `drive`.
        self.only_samples = self.is_passive and not self._has_driver

    def refuse_if_passive(self) -> None:
        if self.is_passive:
            raise RuntimeError(f"{self.get_full_name()} is passive, so it cannot send anything")


class Agent(BaseAgent, Publisher):
    """Drives or watches one interface. Its clock calls `sample`, and then `drive`, on each edge.

    `willing()` says whether to act in this cycle, and `publish(item)` reports a transfer. A
    `backlog()` that returns a sentence keeps the test from ending. The clock never calls the
    `drive` of a passive agent.

    Args:
        name: Its name among its parent's children.
        parent: The environment that holds it.
        clock: Its clock domain, if not the environment's default.
        rate: The chance of being willing in a cycle. None mixes fast and slow bursts.

    Example:
        ```python
        class Strobe(Agent):
            def drive(self):
                find_signal("strobe_i").update(self.willing())

        # In build_phase:
        self.strobe = Strobe("strobe", self, rate=0.5)
        ```
    """

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        clock: ClockDomain | None = None,
        rate: float | None = None,
    ) -> None:
        super().__init__(name, parent, clock)
        self.rate = ConfigDB().get(self, "", AGENT_OPTIONS, {}).get("rate", rate)
        """The chance of being willing in a cycle. None mixes fast and slow bursts."""
        self._stalls = 0
        self._burst_rate = 1.0
        self._burst_left = 0
        self._transcript = Transcript(self)
        self.clock.attach(self)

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
        """Whether to act in this cycle, by the agent's rate and stalls. Ask once per cycle."""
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
