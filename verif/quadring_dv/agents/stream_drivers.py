"""The drivers of a stream's two sides."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from cocotb.triggers import Event

from quadring_dv.agents.sequences import Driver

if TYPE_CHECKING:
    from quadring_dv.agents.stream import StreamSink, StreamSource


class StreamDriver(Driver):
    """Drives valid and the payload, for a source's sequences and for its `send` alike.

    Override `encode` to change what is sent, and `offer` or `idle` to change how.

    Example:
        ```python
        from pyuvm import uvm_factory

        class QuietIdle(StreamDriver):
            def idle(self):
                self.agent.bus.write([0] * len(self.agent.bus.payload))

        # In build_phase:
        uvm_factory().set_type_override_by_type(StreamDriver, QuietIdle)
        self.source = StreamSource("in", self)
        # In stimulus:
        await self.env.source.send([7])
        ```
    """

    agent: StreamSource

    def __init__(self, name: str, parent: StreamSource) -> None:
        super().__init__(name, parent)
        self._beats: deque[list[int]] = deque()
        self._offering = False
        self._offer_decided = False
        self._senders: deque[tuple[int, Event]] = deque()

    def encode(self, item: Any) -> list[int]:
        """The value of each payload signal."""
        return self.agent.bus.encode(item)

    def offer(self, values: Sequence[int]) -> None:
        """Writes the payload of a beat, in the cycle in which valid rises for it."""
        self.agent.bus.write(values)

    def idle(self) -> None:
        """Writes the payload when valid falls."""
        bus = self.agent.bus
        bus.write([self.agent.rng.getrandbits(signal.width) for signal in bus.payload.values()])

    async def perform(self, value: Any) -> None:
        await self.agent.send([value])

    @property
    def unsent(self) -> int:
        return len(self._beats)

    @property
    def has_beat_to_offer(self) -> bool:
        return bool(self._beats) and not self._offering

    def queue(self, items: Iterable[Any]) -> None:
        agent, clock = self.agent, self.agent.clock
        self._beats.extend(self.encode(item) for item in items)
        clock.wake()
        # AMBA lets valid rise only after a clock edge has seen the reset released.
        may_offer = clock.at_edge and not (agent.bus.channel and clock.was_just_released)
        # Offering now, not at the next edge, keeps consecutive sends back to back.
        if self.has_beat_to_offer and not self._offer_decided and may_offer:
            agent.drive()

    async def sent(self) -> None:
        """Returns once all that is queued now has been taken or dropped."""
        if self._beats:
            self._senders.append((self.agent.monitor.count + len(self._beats), done := Event()))
            await done.wait()

    def clear(self) -> None:
        self._beats.clear()
        self._offering = self._offer_decided = False
        self.agent.bus.valid.update(0)
        while self._senders:
            self._senders.popleft()[1].set()

    def sample(self) -> None:
        if self._offering and self.agent.monitor.fired:
            self._beats.popleft()
            self._offering = False

    def drive(self) -> None:
        agent = self.agent
        while self._senders and self._senders[0][0] <= agent.monitor.count:
            self._senders.popleft()[1].set()
        if self._offering:
            return
        self._offer_decided = bool(self._beats)
        if self._beats and agent.willing():
            self._offering = True
            self.offer(self._beats[0])
        elif agent.bus.valid.driven:
            self.idle()
        agent.bus.valid.update(self._offering)


class ReadyDriver(Driver):
    """Drives a sink's ready. Each item of a sequence is its level for one cycle.

    While no sequence runs, `is_ready` decides, and follows the agent's pace.
    """

    agent: StreamSink
    _level: bool | None = None

    def is_ready(self) -> bool:
        return self.agent.willing()

    async def perform(self, value: Any) -> None:
        self.agent.refuse_if_passive()
        self._level = bool(value)
        self.agent.pace_changed()
        await self.agent.clock.cycles(1)
        self._level = None
        self.agent.pace_changed()

    def drive(self) -> None:
        if ready := self.agent.bus.ready:
            ready.update(self.is_ready() if self._level is None else self._level)
