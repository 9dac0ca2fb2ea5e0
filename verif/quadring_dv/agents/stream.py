"""Agents for valid/ready streams."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from cocotb.triggers import Event, Trigger
from pyuvm import (
    uvm_analysis_port,
    uvm_component,
    uvm_driver,
    uvm_monitor,
    uvm_sequence_item,
    uvm_sequencer,
)

from quadring_dv.agents.excuses import Excuse
from quadring_dv.agents.stream_bus import Layout, StreamBus
from quadring_dv.tb.agent import Paced
from quadring_dv.tb.checks import CheckError, describe
from quadring_dv.tb.clocking import ClockDomain, Clocked, domain_of
from quadring_dv.tb.context import context


class StreamOptions(TypedDict, total=False):
    clock: ClockDomain | None
    fields: Sequence[str] | None
    """The payload, if it is not every port that shares the stream's prefix and direction."""
    layouts: Mapping[str, Layout] | None
    """Fields that are packed structs, to be handled as dictionaries."""
    lane: int | None
    """Which stream this is, when each port is an array of them."""
    may_retract: bool
    """Allows valid to fall, or the payload to change, before ready."""


class StreamMonitor(uvm_monitor, Clocked):
    """Publishes each transfer, and fails the test if a stalled beat does not hold still."""

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        suffixes: Sequence[str] = ("_o", "_i", ""),
        **options: Unpack[StreamOptions],
    ) -> None:
        lane = options.get("lane")
        super().__init__(_instance_name(name, lane), parent)
        self.bus = StreamBus(name, suffixes, options.get("fields"), options.get("layouts"), lane)
        clock, ports = domain_of(self, options.get("clock")), self.bus.ports
        self._excuse = Excuse(ports["valid"], lane, ports.values(), clock.get_name())
        self._may_retract = options.get("may_retract", False)
        self.analysis_port = uvm_analysis_port("analysis_port", self)
        self.fired = False
        """Whether the latest edge saw a transfer."""
        self.count = 0
        self._observers: list[Callable[[Any], object]] = []
        self._stalled_on: list[int] | None = None
        clock.attach(self)

    @property
    def may_retract(self) -> bool:
        return self._may_retract

    @may_retract.setter
    def may_retract(self, allowed: bool) -> None:
        self._may_retract = allowed
        self._excuse.set(allowed)

    def observe(self, callback: Callable[[Any], object]) -> None:
        """Calls back with the item of every transfer."""
        self._observers.append(callback)

    def sample(self) -> None:
        bus = self.bus
        self._excuse.set(self._may_retract)
        values = bus.read() if bus.valid.read() else None
        if self._stalled_on is not None and values != self._stalled_on and not self.may_retract:
            raise CheckError(
                f"{self.get_name()} did not hold its beat until ready\n"
                f"  expected: {describe(bus.decode(self._stalled_on))}\n"
                f"  actual:   {'valid low' if values is None else describe(bus.decode(values))}"
            )
        self.fired = values is not None and (bus.ready is None or bus.ready.read() == 1)
        self._stalled_on = None if self.fired else values
        if self.fired and values is not None:
            self.count += 1
            context.transfers += 1
            item = bus.decode(values)
            for observer in self._observers:
                observer(item)
            self.analysis_port.write(item)

    def on_reset(self) -> None:
        self.fired = False
        self._stalled_on = None
        self._excuse.set(True)  # until the next sample

    def quiet_until(self) -> Sequence[Trigger] | None:
        bus = self.bus
        if self.fired:
            return None
        if bus.valid.bits() == "0":
            return [bus.valid.handle.value_change]
        if self._stalled_on is None or bus.ready is None or bus.ready.bits() != "0":
            return None
        return [pin.handle.value_change for pin in (bus.valid, bus.ready, *bus.payload.values())]


class _StreamAgent(Paced):
    def __init__(
        self,
        name: str,
        parent: uvm_component,
        suffix: str,
        rate: float | None,
        options: StreamOptions,
    ) -> None:
        instance = _instance_name(name, options.get("lane"))
        super().__init__(instance, parent, options.get("clock"), rate)
        self.monitor = StreamMonitor(name, self, suffixes=(suffix, ""), **options)
        self.bus = self.monitor.bus
        self.clock.attach(self)

    def observe(self, callback: Callable[[Any], object]) -> None:
        """Calls back with the item of every transfer."""
        self.monitor.observe(callback)


class StreamSource(_StreamAgent):
    """Drives a stream into the design. Between beats the payload holds junk."""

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
        # Offering now, not at the next edge, keeps consecutive sends back to back.
        if self._beats and not self._offering and not self._offer_decided and self.clock.at_edge:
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
    """Takes a stream from the design, with backpressure if the stream has a ready."""

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        rate: float | None = None,
        **options: Unpack[StreamOptions],
    ) -> None:
        super().__init__(name, parent, "_o", rate, options)
        self.items: deque[Any] = deque()
        """Transfers since the last reset that `receive` has not returned yet."""
        self._arrival = Event()
        self.observe(self.items.append)

    async def receive(self, count: int = 1) -> list[Any]:
        """The next `count` items, oldest first."""
        while len(self.items) < count:
            self._arrival.clear()
            await self._arrival.wait()
        return [self.items.popleft() for _ in range(count)]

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


def _instance_name(name: str, lane: int | None) -> str:
    return name if lane is None else f"{name}{lane}"
