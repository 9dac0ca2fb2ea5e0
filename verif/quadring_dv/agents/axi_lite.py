"""An AXI4-Lite manager, made of five streams.

cocotb-bus has one too, but it holds BREADY and RREADY high and ignores reset. This one paces
every channel on its own, so W may lead AW and responses are stalled.
"""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cocotb.triggers import Event
from pyuvm import uvm_component

from quadring_dv.agents.axi_lite_monitor import AxiLiteMonitor, AxiResponse, as_beat
from quadring_dv.agents.sequences import Driver, Sequencer
from quadring_dv.agents.stream import StreamSink, StreamSource
from quadring_dv.tb.agent import BaseAgent
from quadring_dv.tb.checks import CheckError, is_allowed
from quadring_dv.tb.clocking import ClockDomain
from quadring_dv.tb.context import context
from quadring_dv.tb.factory import agent_options
from quadring_dv.tb.naming import AXI_FIELDS
from quadring_dv.tb.values import Beat


@dataclass
class _Access:
    address: int
    expected: AxiResponse | None
    data: int = 0
    response: AxiResponse | None = None
    done: Event = field(default_factory=Event)


class AxiLiteDriver(Driver):
    """Carries out the accesses of a sequence. Each channel has a driver of its own below it."""

    async def perform(self, value: Beat) -> None:
        await self.agent.perform(value)


class AxiLiteMaster(BaseAgent):
    """Drives `<name>_awvalid` and the rest of an AXI4-Lite port. Concurrent calls overlap.

    An access that a reset cuts short returns at once, and a read then gives zero.

    Args:
        name: The prefix of the ports.
        parent: The environment that holds it.
        clock: Its clock domain, if not the environment's default.
        rate: Each AXI channel's chance of acting in a cycle. None mixes fast and slow bursts.
        naming: The style of the ports' names, such as `{field}_{name}`. A field is a signal's name
            in the standard, such as `awvalid`.
        ports: Ports with other names, by field.

    Example:
        ```python
        # In build_phase:
        self.bus = AxiLiteMaster("s_axi", self)
        # In stimulus:
        await self.env.bus.write(0x4, 9)
        self.check(await self.env.bus.read(0x4, expect=AxiResponse.OKAY), 9, "LIMIT")
        ```
    """

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        clock: ClockDomain | None = None,
        rate: float | None = None,
        naming: str | None = None,
        ports: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(self.component_name(name), parent, clock)
        options = agent_options(self, ("rate", "naming", "ports"))
        rate, naming = options.get("rate", rate), options.get("naming", naming)
        ports = options.get("ports", ports)
        given = dict(ports or {})

        def channel(kind: type[Any], letters: str) -> Any:
            roles = [r for r in ("valid", "ready", *AXI_FIELDS[letters]) if letters + r in given]
            return kind(
                f"{name}_{letters}".lstrip("_"),
                self,
                rate=rate,
                amba=True,
                naming=naming and naming.format(name=name, field=letters + "{field}", dir="{dir}"),
                ports={role: given.pop(letters + role) for role in sorted(roles)},
            )

        self.b: StreamSink = channel(StreamSink, "b")
        self.r: StreamSink = channel(StreamSink, "r")
        self.aw: StreamSource = channel(StreamSource, "aw")
        self.w: StreamSource = channel(StreamSource, "w")
        self.ar: StreamSource = channel(StreamSource, "ar")
        if given:
            raise ValueError(f"{min(given)} is not a signal of AXI4-Lite")
        self.sequencer = Sequencer("sequencer", self)
        """Takes a `StreamItem` of `Beat(write, address, data)`, and adds the `response`."""
        self.driver = AxiLiteDriver("driver", self)
        self.monitor = AxiLiteMonitor("monitor", self)
        self.analysis_port = self.monitor.analysis_port
        """Gets a `Beat(write, address, data, response)` for each finished access."""
        self._writes: deque[_Access] = deque()
        self._reads: deque[_Access] = deque()
        self._finished: list[_Access] = []
        self.clock.attach(self)

    async def write(
        self,
        address: int,
        data: int,
        *,
        strobe: int | None = None,
        expect: AxiResponse | None = AxiResponse.OKAY,
    ) -> AxiResponse | None:
        """Writes the bytes of `strobe`, or all of them, and returns the response.

        A response other than `expect` fails the test, and None accepts any.
        """
        access = self._queue_write(address, data, strobe, expect)
        await access.done.wait()
        return access.response

    async def write_all(self, writes: Iterable[tuple[int, int]]) -> None:
        """Issues (address, data) pairs in order, without waiting for each response."""
        accesses = [self._queue_write(a, data, None, AxiResponse.OKAY) for a, data in writes]
        if accesses:
            await accesses[-1].done.wait()

    async def read(self, address: int, *, expect: AxiResponse | None = AxiResponse.OKAY) -> int:
        """Returns the data. A response other than `expect` fails the test, and None accepts any."""
        access = self._queue_read(address, expect)
        await access.done.wait()
        return access.data

    async def perform(self, beat: Beat) -> None:
        """One access of a sequence. Its `data` and `response` are filled in."""
        if beat.write:
            access = self._queue_write(beat.address, beat.data, beat.get("strobe"), None)
        else:
            access = self._queue_read(beat.address, None)
        await access.done.wait()
        beat.update(data=access.data, response=access.response)

    def observe(self, callback: Callable[[Any], object]) -> None:
        """Calls back with each finished access."""
        self.monitor.observe(callback)

    @classmethod
    def component_name(cls, name: str, lane: int | None = None) -> str:
        return super().component_name(name or "axi_lite", lane)

    def backlog(self) -> str | None:
        for kind, accesses in (("write", self._writes), ("read", self._reads)):
            if accesses:
                return (
                    f"{self.get_name()} has no response to its {kind} of {accesses[0].address:#x}"
                )
        return None

    def sample(self) -> None:
        if self.is_passive:
            return
        self._collect(self.b, self._writes, (self.aw, self.w))
        self._collect(self.r, self._reads, (self.ar,))

    def drive(self) -> None:
        while self._finished:
            self._finished.pop(0).done.set()

    def on_reset(self) -> None:
        for accesses in (self._writes, self._reads):
            self._finished += accesses
            accesses.clear()
        self.drive()

    def _queue_write(
        self, address: int, data: int, strobe: int | None, expect: AxiResponse | None
    ) -> _Access:
        beat = Beat(data=data)
        if strobe is not None:
            beat["strb"] = strobe
        elif "strb" in self.w.bus.payload:
            beat["strb"] = (1 << self.w.bus.payload["strb"].width) - 1
        self._writes.append(access := _Access(address, expect, data))
        self.aw.queue([Beat(addr=address)])
        self.w.queue([beat])
        return access

    def _queue_read(self, address: int, expect: AxiResponse | None) -> _Access:
        self._reads.append(access := _Access(address, expect))
        self.ar.queue([Beat(addr=address)])
        return access

    def _collect(
        self, sink: StreamSink, accesses: deque[_Access], requests: Sequence[StreamSource]
    ) -> None:
        # AXI lets a response start only in a cycle after its request's handshakes.
        if sink.bus.valid.read() and any(
            len(accesses) - source.unsent - source.monitor.fired < 1 for source in requests
        ):
            message = f"{sink.bus.valid.name} is high before its request was accepted"
            if any(len(accesses) <= source.unsent for source in requests):
                raise CheckError(message)
            message += ", in the same cycle"
            if not is_allowed(message, context.bench.allowed_errors):
                raise CheckError(message)
        if not sink.items:
            return
        beat, access = as_beat(sink, sink.items.popleft()), accesses.popleft()
        access.data = beat.get("data", access.data)
        access.response = AxiResponse(beat.get("resp") or 0)
        if access.expected is not None and access.response != access.expected:
            raise CheckError(
                f"{sink.get_name()}resp for address {access.address:#x} differs\n"
                f"  expected: {access.expected.name}\n  actual:   {access.response.name}"
            )
        self._finished.append(access)
