"""Agents for valid/ready streams."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Unpack, cast

from cocotb.triggers import Event, Trigger
from pyuvm import uvm_component

from quadring_dv.agents.sequences import Sequencer
from quadring_dv.agents.stream_drivers import ReadyDriver, StreamDriver
from quadring_dv.agents.stream_monitor import StreamMonitor, StreamOptions
from quadring_dv.tb.agent import Agent
from quadring_dv.tb.context import rng_for
from quadring_dv.tb.factory import agent_options

_OWN_OPTIONS = ("rate", "waits_for_valid")
_WAITING_CHANCE = 0.25
_LONGEST_WAITING_SPELL = 16


class _StreamAgent(Agent):
    """A monitor, a sequencer and a driver. The clock steps the driver through its agent."""

    _has_driver = True
    _unnamed: ClassVar[str]

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        suffix: str,
        rate: float | None,
        options: StreamOptions,
    ) -> None:
        instance = self.component_name(name, options.get("lane"))
        super().__init__(instance, parent, options.get("clock"), rate)
        self._configured = agent_options(self, [*StreamOptions.__annotations__, *_OWN_OPTIONS])
        for_monitor = {n: value for n, value in self._configured.items() if n not in _OWN_OPTIONS}
        options = cast(StreamOptions, options | for_monitor)
        self.monitor = StreamMonitor(name, self, suffixes=(suffix, ""), **options)
        self.bus, self.analysis_port = self.monitor.bus, self.monitor.analysis_port
        self.sequencer = Sequencer("sequencer", self)
        self.clock.attach(self)  # again, so that it is stepped after its monitor

    @classmethod
    def component_name(cls, name: str, lane: int | None = None) -> str:
        return super().component_name(name or cls._unnamed, lane)

    def observe(self, callback: Callable[[Any], object]) -> None:
        """Calls back with the item of every transfer."""
        self.monitor.observe(callback)


class StreamSource(_StreamAgent):
    """Drives a stream into the design. Between beats the payload holds junk.

    An item is an integer if the payload has one field, and otherwise a `Beat`.

    Args:
        name: The prefix of the ports.
        parent: The environment that holds it.
        rate: The chance of offering a beat in a cycle. None mixes fast and slow bursts.
        **options: See `StreamOptions`.

    Example:
        ```python
        # In build_phase:
        self.source = StreamSource("in", self)  # in_valid_i, in_ready_o, in_data_i
        # In stimulus:
        await self.env.source.send([1, 2])
        ```
    """

    _unnamed = "source"

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        rate: float | None = None,
        **options: Unpack[StreamOptions],
    ) -> None:
        super().__init__(name, parent, "_i", rate, options)
        self.driver = StreamDriver("driver", self)

    @property
    def unsent(self) -> int:
        return self.driver.unsent

    def queue(self, items: Iterable[Any]) -> None:
        """Adds items to those waiting to be sent, and returns at once."""
        if isinstance(items, Mapping):
            raise TypeError(f"{self.get_name()} takes a list of items: put this one in a list")
        self.refuse_if_passive()
        self.driver.queue(items)

    async def send(self, items: Iterable[Any]) -> None:
        """Returns when the design has taken the last item, or a reset has dropped it."""
        self.queue(items)
        await self.driver.sent()

    def clear(self) -> None:
        """Drops everything that is not sent yet, even a beat on offer."""
        if not self.is_passive:
            self.driver.clear()
        self.monitor.on_reset()

    def backlog(self) -> str | None:
        return f"{self.get_name()} has {self.unsent} beats unsent" if self.unsent else None

    def sample(self) -> None:
        self.driver.sample()

    def drive(self) -> None:
        if not self.is_passive:
            self.driver.drive()

    def on_reset(self) -> None:
        self.clear()

    def quiet_until(self) -> Sequence[Trigger] | None:
        return None if self.driver.has_beat_to_offer and not self._stalls else ()


class StreamSink(_StreamAgent):
    """Takes a stream from the design, with backpressure if the stream has a ready.

    Args:
        name: The prefix of the ports.
        parent: The environment that holds it.
        rate: The chance of being ready in a cycle. None mixes fast and slow bursts.
        waits_for_valid: Raises ready only after valid, so a design that waits for ready hangs. By
            default a sink on AMBA ports does that now and then, unless its `rate` is 1.
        **options: See `StreamOptions`.

    Example:
        ```python
        # In build_phase:
        self.source, self.sink = StreamSource("in", self), StreamSink("out", self, rate=0.5)
        # In stimulus:
        self.env.source.queue([1, 2])
        self.check(await self.env.sink.receive(2), [1, 2], "the words")
        ```
    """

    _unnamed = "sink"

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        rate: float | None = None,
        waits_for_valid: bool | None = None,
        **options: Unpack[StreamOptions],
    ) -> None:
        super().__init__(name, parent, "_o", rate, options)
        self.items: deque[Any] = deque()
        """Transfers since the last reset that `receive` has not returned yet."""
        self._arrival = Event()
        self.observe(self.items.append)
        self.driver = ReadyDriver("driver", self)
        self.waits_for_valid = self._configured.get("waits_for_valid", waits_for_valid)
        self._spells = rng_for(f"{self.get_full_name()}.spells")
        self._in_waiting_spell, self._beats_in_spell = True, 1
        self._sees_an_offer = False

    async def receive(self, count: int = 1) -> list[Any]:
        """The next `count` items, oldest first."""
        while len(self.items) < count:
            self._arrival.clear()
            await self._arrival.wait()
        return [self.items.popleft() for _ in range(count)]

    @property
    def is_waiting_for_valid(self) -> bool:
        if self.bus.ready is None or self.is_passive or self._sees_an_offer:
            return False
        if self.waits_for_valid is None:
            return bool(self.bus.channel) and self._in_waiting_spell and (self.rate or 0) < 1
        return self.waits_for_valid

    def hint(self) -> str | None:
        if not self.is_waiting_for_valid:
            return None
        return f"{self.get_name()} waits for valid before it raises ready: valid must not wait too"

    def willing(self) -> bool:
        return super().willing() and not self.is_waiting_for_valid

    def sample(self) -> None:
        self._sees_an_offer = self.monitor.is_stalled
        if self.monitor.fired and self.bus.channel:
            self._beats_in_spell -= 1
            if not self._beats_in_spell:
                self._in_waiting_spell = self._spells.random() < _WAITING_CHANCE
                self._beats_in_spell = self._spells.randint(1, _LONGEST_WAITING_SPELL)

    def drive(self) -> None:
        if self.monitor.fired:
            self._arrival.set()
        if not self.is_passive:
            self.driver.drive()

    def pace_changed(self) -> None:
        super().pace_changed()
        if self.clock.at_edge and not self.is_passive:
            self.driver.drive()

    def on_reset(self) -> None:
        self.items.clear()
        self._in_waiting_spell, self._beats_in_spell = True, 1
        self._sees_an_offer = False
        if self.bus.ready and not self.is_passive:
            self.bus.ready.update(0)

    def quiet_until(self) -> Sequence[Trigger] | None:
        return None if self.bus.valid.bits() != "0" and not self._stalls else ()
