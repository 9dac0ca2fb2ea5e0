"""Watches a valid/ready stream, and holds it to the rules of its protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack, cast

from cocotb.triggers import Trigger
from pyuvm import uvm_component, uvm_monitor

from quadring_dv.agents.binding import Binding, bind_stream
from quadring_dv.agents.excuses import Excuse
from quadring_dv.agents.stream_bus import Layout, StreamBus
from quadring_dv.tb.agent import BaseAgent
from quadring_dv.tb.checks import CheckError, describe
from quadring_dv.tb.clocking import ClockDomain, Clocked, domain_of
from quadring_dv.tb.factory import Overridable, agent_options, path_below
from quadring_dv.tb.ports import Direction
from quadring_dv.tb.publisher import Publisher
from quadring_dv.tb.transcript import Transcript

_DIRECTIONS = {"_i": Direction.IN, "_o": Direction.OUT}


class StreamOptions(Binding, total=False):
    """The keyword arguments that every stream agent takes."""

    clock: ClockDomain | None
    layouts: Mapping[str, Layout] | None
    """Fields that are packed structs, to be handled as dictionaries."""
    lane: int | None
    """Which stream this is, when each port is an array of them."""
    may_retract: bool
    """Allows valid to fall, or the payload to change, before ready."""
    amba: bool
    """Whether AMBA's further rules apply. By default they do if the ports have AMBA's names."""


class StreamMonitor(Overridable, uvm_monitor, Publisher, Clocked):
    """Publishes each transfer, and fails the test if a stalled beat does not hold still.

    Args:
        name: The prefix of the ports.
        parent: The environment that holds it.
        suffixes: Which way the stream may go, as endings of its valid, with the likeliest first.
        **options: See `StreamOptions`.

    Example:
        ```python
        # In build_phase:
        self.seen = []
        StreamMonitor("out", self).observe(self.seen.append)
        ```
    """

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        suffixes: Sequence[str] = ("_o", "_i", ""),
        **options: Unpack[StreamOptions],
    ) -> None:
        if unknown := options.keys() - StreamOptions.__annotations__.keys():
            raise TypeError(f"a stream agent has no option {min(unknown)}")
        lane = options.get("lane")
        super().__init__(self.component_name(name, lane), parent)
        if not isinstance(parent, BaseAgent):  # which has read them for it
            options = cast(
                StreamOptions, options | agent_options(self, StreamOptions.__annotations__)
            )
        options["instance"] = path_below(self, options.get("instance") or "")
        directions = [_DIRECTIONS[suffix] for suffix in suffixes if suffix in _DIRECTIONS]
        ports = bind_stream(name, directions or [*_DIRECTIONS.values()], options)
        if "amba" in options:
            ports = replace(ports, channel=(ports.channel or "t") if options["amba"] else "")
        self.bus = StreamBus(name, ports, options.get("layouts"), lane)
        self._clock = clock = domain_of(self, options.get("clock"))
        self._excuse = Excuse(ports, lane, clock.port)
        self._edges_in_reset = 0
        self._may_retract = options.get("may_retract", False)
        self.fired = False
        """Whether the latest edge saw a transfer."""
        self.count = 0
        self._stalled_on: list[int] | None = None
        self._transcript = Transcript(parent if isinstance(parent, BaseAgent) else self)
        clock.attach(self)

    @classmethod
    def component_name(cls, name: str, lane: int | None = None) -> str:
        return super().component_name(name or "stream", lane)

    @property
    def is_stalled(self) -> bool:
        """Whether the latest edge saw a beat that was offered and not taken."""
        return self._stalled_on is not None

    @property
    def may_retract(self) -> bool:
        return self._may_retract

    @may_retract.setter
    def may_retract(self, allowed: bool) -> None:
        self._may_retract = allowed
        self._excuse.set(allowed)

    def sample(self) -> None:
        bus = self.bus
        self._excuse.set(self._may_retract)
        values = bus.read() if bus.valid.read() else None
        if bus.channel:
            self._check_amba(is_valid=values is not None)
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
            self.publish(bus.decode(values))

    def sample_in_reset(self) -> None:
        # A synchronous reset needs one edge to act.
        self._edges_in_reset += 1
        if self.bus.channel and self._clock.has_reset and self._edges_in_reset > 1:
            self._refuse_valid("during reset")

    def _check_amba(self, *, is_valid: bool) -> None:
        if self._edges_in_reset and self._clock.has_reset:
            self._refuse_valid("before the first clock edge after reset")
        self._edges_in_reset = 0
        if self.bus.ready:
            self.bus.ready.read()  # it must be known even while nothing is offered
        payload = self.bus.payload
        has_both = "keep" in payload and "strb" in payload
        if is_valid and has_both and payload["strb"].read() & ~payload["keep"].read():
            raise CheckError(f"{self.get_name()} has TSTRB high in a byte whose TKEEP is low")

    def _refuse_valid(self, when: str) -> None:
        if "1" in self.bus.valid.bits():
            raise CheckError(f"{self.bus.valid.name} is high {when}")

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
