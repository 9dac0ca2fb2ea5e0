"""Agents for valid/ready streams."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

from cocotb.triggers import Event, Trigger
from pyuvm import (
    uvm_component,
    uvm_driver,
    uvm_sequence_item,
    uvm_sequencer,
)

from quadring_dv.agents.stream_monitor import StreamMonitor, StreamOptions, instance_name
from quadring_dv.tb.agent import Agent
from quadring_dv.tb.context import rng_for

_WAITING_CHANCE = 0.25
_LONGEST_WAITING_SPELL = 16


class _StreamAgent(Agent):
    def __init__(
        self,
        name: str,
        parent: uvm_component,
        suffix: str,
        rate: float | None,
        options: StreamOptions,
    ) -> None:
        instance = instance_name(name, options.get("lane"), "source" if suffix == "_i" else "sink")
        super().__init__(instance, parent, options.get("clock"), rate)
        self.monitor = StreamMonitor(name, self, suffixes=(suffix, ""), **options)
        self.bus, self.analysis_port = self.monitor.bus, self.monitor.analysis_port
        self.clock.attach(self)  # again, so that it is stepped after its monitor

    def observe(self, callback: Callable[[Any], object]) -> None:
        """Calls back with the item of every transfer."""
        self.monitor.observe(callback)


class StreamSource(_StreamAgent):
    """Drives a stream into the design. Between beats the payload holds junk.

    source = StreamSource("s_axis", self)
    await source.send([Beat(data=1), Beat(data=2, last=1)])
    """

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        rate: float | None = None,
        **options: Unpack[StreamOptions],
    ) -> None:
        super().__init__(name, parent, "_i", rate, options)
        self.sequencer = uvm_sequencer("sequencer", self)
        self._driver = _SequenceDriver("driver", self)
        self._beats: deque[list[int]] = deque()
        self._offering = False
        self._offer_decided = False
        self._senders: deque[tuple[int, Event]] = deque()

    @property
    def unsent(self) -> int:
        return len(self._beats)

    def queue(self, items: Iterable[Any]) -> None:
        """Adds items to those waiting to be sent, and returns at once."""
        if isinstance(items, Mapping):
            raise TypeError(f"{self.get_name()} takes a list of items: put this one in a list")
        self._beats.extend(self.bus.encode(item) for item in items)
        self.clock.wake()
        # AMBA lets valid rise only after a clock edge has seen the reset released.
        may_offer = self.clock.at_edge and not (self.bus.channel and self.clock.was_just_released)
        # Offering now, not at the next edge, keeps consecutive sends back to back.
        if self._beats and not self._offering and not self._offer_decided and may_offer:
            self.drive()

    async def send(self, items: Iterable[Any]) -> None:
        """Returns when the design has taken the last item, or a reset has dropped it."""
        self.queue(items)
        if self._beats:
            sent = Event()
            self._senders.append((self.monitor.count + len(self._beats), sent))
            await sent.wait()

    def clear(self) -> None:
        """Drops everything that is not sent yet, even a beat on offer."""
        self._beats.clear()
        self._offer_decided = False
        self._offering = False
        self.bus.valid.update(0)
        self.monitor.on_reset()
        while self._senders:
            self._senders.popleft()[1].set()

    def backlog(self) -> str | None:
        return f"{self.get_name()} has {len(self._beats)} beats unsent" if self._beats else None

    def connect_phase(self) -> None:
        self._driver.seq_item_port.connect(self.sequencer.seq_item_export)

    def sample(self) -> None:
        if self._offering and self.monitor.fired:
            self._beats.popleft()
            self._offering = False

    def drive(self) -> None:
        while self._senders and self._senders[0][0] <= self.monitor.count:
            self._senders.popleft()[1].set()
        if self._offering:
            return
        self._offer_decided = bool(self._beats)
        if self._beats and self.willing():
            self._offering = True
            self.bus.write(self._beats[0])
        elif self.bus.valid.driven:
            self.bus.write([self.rng.getrandbits(s.width) for s in self.bus.payload.values()])
        self.bus.valid.update(self._offering)

    def on_reset(self) -> None:
        self.clear()

    def quiet_until(self) -> Sequence[Trigger] | None:
        return None if self._beats and not self._offering and not self._stalls else ()


class StreamSink(_StreamAgent):
    """Takes a stream from the design, with backpressure if the stream has a ready.

    With `waits_for_valid`, ready rises only after valid has, so a design that waits for ready
    hangs. By default a sink on AMBA ports does that now and then, unless its `rate` is 1.

        StreamSink("m_axis", self).observe(self.words.actual)
    """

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
        self.waits_for_valid = waits_for_valid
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
        if self.bus.ready is None or self._sees_an_offer:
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
        if self.bus.ready:
            self.bus.ready.update(self.willing())

    def pace_changed(self) -> None:
        super().pace_changed()
        if self.bus.ready and self.clock.at_edge:
            self.bus.ready.update(self.willing())

    def on_reset(self) -> None:
        self.items.clear()
        self._in_waiting_spell, self._beats_in_spell = True, 1
        self._sees_an_offer = False
        if self.bus.ready:
            self.bus.ready.update(0)

    def quiet_until(self) -> Sequence[Trigger] | None:
        return None if self.bus.valid.bits() != "0" and not self._stalls else ()


class StreamItem(uvm_sequence_item):
    """Carries one item of a pyuvm sequence to a source's sequencer."""

    def __init__(self, name: str = "item", value: Any = 0) -> None:
        super().__init__(name)
        self.value = value


class _SequenceDriver(uvm_driver):
    async def run_phase(self) -> None:
        while True:
            item = await self.seq_item_port.get_next_item()
            await self.get_parent().send([item.value])
            self.seq_item_port.item_done()
