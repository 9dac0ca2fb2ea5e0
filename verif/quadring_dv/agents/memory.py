"""A word-addressed memory, and the request/grant ports through which the design reaches it."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import SupportsInt, TypedDict, Unpack, cast

import cocotb
from cocotb.triggers import Trigger
from cocotb_bus.bus import Bus
from pyuvm import uvm_component, uvm_driver, uvm_monitor

from quadring_dv.tb.agent import Agent
from quadring_dv.tb.checks import CheckError, describe
from quadring_dv.tb.clocking import ClockDomain
from quadring_dv.tb.context import context
from quadring_dv.tb.factory import Overridable, agent_options, watched_instance
from quadring_dv.tb.naming import spelt, styled
from quadring_dv.tb.ports import Direction
from quadring_dv.tb.signals import find_handle, lane_of, top_names
from quadring_dv.tb.values import Beat


class Memory(uvm_component):
    """Sparse storage that outlasts reset. A word that was never written holds fixed junk.

    Args:
        name: Its name among its parent's children.
        parent: The environment that holds it.
        width: The bits in a word.
        size: The number of words, if addresses are to be checked against it.

    Example:
        ```python
        # In build_phase:
        self.memory = Memory("memory", self, width=8, size=256)
        self.memory.load(16, [1, 2, 3])
        ReadPort("rd", self, self.memory, latency=2)  # rd_req_o, rd_addr_o, rd_gnt_i, ...
        WritePort("wr", self, self.memory)
        ```
    """

    def __init__(
        self, name: str, parent: uvm_component, *, width: int = 128, size: int | None = None
    ) -> None:
        super().__init__(name, parent)
        self.width = width
        self.size = size
        """An access at or above this word address fails the test."""
        self.words: dict[int, int] = {}
        """Every word that has been written, by address."""

    def __getitem__(self, address: int) -> int:
        self._check_range(address)
        if address in self.words:
            return self.words[address]
        return context.rng(f"{self.get_full_name()}[{address}]").getrandbits(self.width)

    def __setitem__(self, address: int, word: int) -> None:
        self._check_range(address)
        self.words[address] = word

    def load(self, address: int, words: Iterable[SupportsInt]) -> None:
        """Stores the words, from `address` on."""
        for offset, word in enumerate(words):
            self[address + offset] = int(word)

    def dump(self, address: int, count: int) -> list[int]:
        """Returns `count` words, from `address` on."""
        return [self[address + offset] for offset in range(count)]

    def load_bytes(self, address: int, data: bytes) -> None:
        """Byte 0 goes in the low bits of the first word. A last, partial word is zero-padded."""
        step = self.width // 8
        starts = range(0, len(data), step)
        self.load(address, (int.from_bytes(data[at : at + step], "little") for at in starts))

    def dump_bytes(self, address: int, count: int) -> bytes:
        """The bytes of `count` words."""
        return b"".join(w.to_bytes(self.width // 8, "little") for w in self.dump(address, count))

    def _check_range(self, address: int) -> None:
        if address < 0 or (self.size is not None and address >= self.size):
            raise CheckError(f"word {address:#x} is outside {self.get_name()} ({self.size} words)")


class PortOptions(TypedDict, total=False):
    clock: ClockDomain | None
    rate: float | None
    lane: int | None
    """Which port this is, when each signal is an array of them."""
    may_retract: bool
    """Allows a request to fall or change before it is granted."""
    naming: str
    """The style of the ports' names, if it is not `{name}_{field}_{dir}`."""
    ports: Mapping[str, str]
    """Ports with other names, by role: `req`, `gnt`, `addr`, `rvalid`, `rdata` or `wdata`."""


class PortMonitor(Overridable, uvm_monitor):
    """Publishes each granted request, and fails the test if one does not hold until its grant."""

    def __init__(self, name: str, parent: "_Port") -> None:
        super().__init__(name, parent)
        self.agent = parent
        self.granted: Beat | None = None
        """The request that the latest edge saw granted."""
        self._waiting: Beat | None = None
        self._payload = {r: s for r, s in parent.signals.items() if r in ("addr", "wdata")}

    def sample(self) -> None:
        agent, request = self.agent, None
        if agent.signals["req"].read():
            request = Beat({role: signal.read() for role, signal in self._payload.items()})
        if self._waiting is not None and request != self._waiting and not agent.may_retract:
            raise CheckError(
                f"{agent.get_name()} did not hold its request until the grant\n"
                f"  expected: {describe(self._waiting)}\n"
                f"  actual:   {'no request' if request is None else describe(request)}"
            )
        is_granted = agent.signals["gnt"].read()
        self.granted, self._waiting = (request, None) if is_granted else (None, request)
        if self.granted is not None:
            agent.count += 1
            self.publish(self.granted)

    def publish(self, request: Beat) -> None:
        self.agent.publish(request)

    def on_reset(self) -> None:
        self.granted = self._waiting = None


class GrantDriver(Overridable, uvm_driver):
    """Grants a request in its own cycle if `is_open`, and never grants without one."""

    def __init__(self, name: str, parent: "_Port") -> None:
        super().__init__(name, parent)
        self.agent = parent
        self._request, self._grant = parent.signals["req"], parent.signals["gnt"]
        self._open = False

    def is_open(self) -> bool:
        """Asked once per cycle."""
        return self.agent.willing()

    async def run_phase(self) -> None:
        while not self.agent.is_passive:
            await self._request.handle.value_change
            self._follow_request()

    def drive(self) -> None:
        self._open = self.is_open()
        self._follow_request()

    def on_reset(self) -> None:
        self._open = False
        self._grant.update(0)

    def _follow_request(self) -> None:
        self._grant.update(self._open and self._request.bits() == "1")


class _Port(Agent):
    """A monitor and a driver. It only answers the design, so it has no sequencer.

    Observers get each granted request: `addr`, and `wdata` for a write.
    """

    _has_driver = True

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        memory: Memory,
        ports: Sequence[str],
        options: PortOptions,
    ) -> None:
        lane = options.get("lane")
        instance = self.component_name(name, lane)
        super().__init__(instance, parent, options.get("clock"), options.get("rate"))
        options = cast(PortOptions, options | agent_options(self, PortOptions.__annotations__))
        self.memory = memory
        self.may_retract = options.get("may_retract", False)
        self.count = 0
        naming, given = options.get("naming", "{name}_{field}_{dir}"), options.get("ports", {})
        within = watched_instance(self)
        names = context.ports[within] if within else top_names()
        roles = {}
        for role, _, direction in (p.partition("_") for p in ("req_o", "gnt_i", "addr_o", *ports)):
            port = given.get(role) or styled(naming, name, role, Direction(direction))
            roles[role] = spelt(port, names) or port
        scope = find_handle(within) if within else cocotb.top
        bus = Bus(scope, None, roles, case_insensitive=False)
        self.signals = {role: lane_of(getattr(bus, role), lane, len(bus.req)) for role in roles}
        self.monitor = PortMonitor("monitor", self)
        self.driver = GrantDriver("driver", self)

    def sample(self) -> None:
        self.monitor.sample()

    def drive(self) -> None:
        if not self.is_passive:
            self.driver.drive()

    def pace_changed(self) -> None:
        super().pace_changed()
        if self.clock.at_edge:
            _Port.drive(self)

    def on_reset(self) -> None:
        self.monitor.on_reset()
        if not self.is_passive:
            self.driver.on_reset()

    def quiet_until(self) -> Sequence[Trigger] | None:
        request = self.signals["req"]
        return [request.handle.value_change] if request.bits() == "0" else None


class ReadPort(_Port):
    """Answers the design's reads from a `Memory`, with the word as it was in the grant's cycle.

    Args:
        name: The prefix of the ports `req`, `gnt`, `addr`, `rvalid` and `rdata`.
        parent: The environment that holds it.
        memory: What it reads.
        latency: The cycles from a grant to its data.
        **options: `clock`, `rate`, `lane`, `may_retract`, `naming` and `ports`, as for a stream.
    """

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        memory: Memory,
        *,
        latency: int = 1,
        **options: Unpack[PortOptions],
    ) -> None:
        super().__init__(name, parent, memory, ("rvalid_i", "rdata_i"), options)
        if latency < 1:
            raise ValueError(f"{name}: the latency must be at least one cycle")
        self.latency = latency
        self._in_flight: deque[int | None] = deque()
        self._unanswered: deque[int] = deque()
        self._answer_observers: list[Callable[[Beat], object]] = []

    def observe_answers(self, callback: Callable[[Beat], object]) -> None:
        """Calls back with the `addr` and `rdata` of every read, when its word reaches the pins."""
        self._answer_observers.append(callback)

    def _watch_answers(self) -> None:
        if self._unanswered and self.signals["rvalid"].read():
            answer = Beat(addr=self._unanswered.popleft(), rdata=self.signals["rdata"].read())
            for observer in self._answer_observers:
                observer(answer)
        if self.monitor.granted is not None:
            self._unanswered.append(self.monitor.granted.addr)

    def sample(self) -> None:
        super().sample()
        if self._answer_observers:
            self._watch_answers()
        if not self.is_passive:
            granted = self.monitor.granted
            self._in_flight.append(None if granted is None else self.memory[granted.addr])

    def drive(self) -> None:
        super().drive()
        if self.is_passive:
            return
        valid, data = self.signals["rvalid"], self.signals["rdata"]
        word = self._in_flight.popleft() if len(self._in_flight) >= self.latency else None
        if word is not None:
            data.update(word)
        elif valid.driven:
            data.update(self.rng.getrandbits(data.width))
        valid.update(word is not None)

    def on_reset(self) -> None:
        super().on_reset()
        self._in_flight.clear()
        self._unanswered.clear()
        if not self.is_passive:
            self.signals["rvalid"].update(0)

    def quiet_until(self) -> Sequence[Trigger] | None:
        busy = self.signals["rvalid"].driven or any(w is not None for w in self._in_flight)
        return None if busy else super().quiet_until()


class WritePort(_Port):
    """Stores each granted word in a `Memory`. A read in the same cycle still gets the old one.

    Args:
        name: The prefix of the ports `req`, `gnt`, `addr` and `wdata`.
        parent: The environment that holds it.
        memory: What it writes.
        **options: `clock`, `rate`, `lane`, `may_retract`, `naming` and `ports`, as for a stream.
    """

    def __init__(
        self, name: str, parent: uvm_component, memory: Memory, **options: Unpack[PortOptions]
    ) -> None:
        super().__init__(name, parent, memory, ("wdata_o",), options)

    def drive(self) -> None:
        if (granted := self.monitor.granted) is not None:
            self.memory[granted.addr] = granted.wdata
        super().drive()
