"""Clocks and resets, and the one loop per clock that steps every agent on it.

Waking a coroutine costs far more than calling a function. So agents do not await edges: their
domain wakes once a cycle, lets all of them sample, and then lets all of them drive.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from cocotb.clock import Clock
from cocotb.simtime import convert, get_sim_time
from cocotb.triggers import Event, First, Timer, Trigger
from pyuvm import uvm_component

from quadring_dv.tb.context import context
from quadring_dv.tb.factory import watched_instance
from quadring_dv.tb.ports import Port, main_clock, reset_of
from quadring_dv.tb.signals import Signal, find_handle, signal_of, top_names

RESET_CYCLES = 4
_CYCLES_BETWEEN_SLEEPS = 6


class Clocked:
    """Something that a clock domain steps on each edge, once it is attached to that domain.

    Example:
        ```python
        class NeverFull(Clocked):
            def sample(self):
                check(Pins().in_ready_o, 1, "in_ready_o")

        # In build_phase:
        domain_of(self).attach(NeverFull())
        ```
    """

    only_samples = False
    """Whether `drive` is left out."""

    def sample(self) -> None:
        """Reads what the clock edge sees."""

    def drive(self) -> None:
        """Writes what the next edge will see."""

    def sample_in_reset(self) -> None:
        """Takes the place of `sample` and `drive` on an edge during reset."""

    def on_reset(self) -> None:
        """Drops the work in flight and drives idle values."""

    def quiet_until(self) -> Sequence[Trigger] | None:
        """None while busy. Otherwise, the triggers that would mean new work."""
        return ()


class ClockDomain(uvm_component):
    """A clock, and the reset that goes with it.

    A top without `clk_i` gets a clock that drives no pin.

    Args:
        name: The clock's port.
        parent: The environment that holds it.
        reset: The reset's port, if it is not the one that is named like the clock.
        period_ns: The clock's period.
        in_hdl: Whether a wrapper makes the clock. Its period is then measured.
        reset_level: The level at which the reset is active, if the design does not show it.

    Example:
        ```python
        # In build_phase:
        self.main_clock = ClockDomain("clk_i", self, reset="rst_ni", period_ns=7.3)
        # In stimulus:
        await self.env.main_clock.cycles(10)
        ```
    """

    is_driven: ClassVar[bool] = True
    """Whether the bench drives the reset."""

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        reset: str | None = None,
        period_ns: float = 10,
        in_hdl: bool = False,
        reset_level: int | None = None,
    ) -> None:
        super().__init__(re.sub(r"\W", "_", name), parent)
        if self.is_driven and (instance := watched_instance(parent)):
            raise ValueError(
                f"{self.get_full_name()} would drive a clock, but its environment only watches "
                f"{instance}. Take the enclosing environment's domain, or a WatchedClock"
            )
        self.port = name
        self.period_ns = period_ns
        self.in_reset = True
        self._in_hdl = in_hdl
        self._pin = None if name == "clk_i" and name not in top_names() else find_handle(name)
        ports = {**dict.fromkeys(top_names(), Port()), **context.top_ports}
        reset = reset or reset_of(name, ports)
        found_level = ports.get(reset or "", Port()).active
        self._reset_level = (found_level or 0) if reset_level is None else reset_level
        self._released_at = -1
        self._reset_pin: Signal | None = signal_of(find_handle(reset)) if reset else None
        self._members: list[Clocked] = []
        self._callbacks: list[Callable[[], object]] = []
        self._conditions: dict[Event, Callable[[], object]] = {}
        self._waiters: list[Event] = []
        self._activity = Event()
        self._started = Event()
        self._first_edge = 0
        self._last_edge = -1

    @property
    def period_ps(self) -> int:
        return 2 * round(self.period_ns * 1000 / 2)

    @property
    def period_steps(self) -> int:
        """The period in the simulator's own unit of time, which the design's timescales set."""
        return 2 * round(self.period_ns * _steps_per_ns() / 2)

    @property
    def has_reset(self) -> bool:
        return self._reset_pin is not None

    @property
    def was_just_released(self) -> bool:
        """True if the reset ended in this very instant."""
        return self._released_at == _now()

    @property
    def cycle(self) -> int:
        """The number of the latest rising edge. It does not restart on reset."""
        return (_now() - self._first_edge) // self.period_steps

    @property
    def at_edge(self) -> bool:
        """True if the agents have just been stepped, so a write still belongs to this cycle."""
        return self._last_edge == _now() and not self.in_reset

    def attach(self, member: Clocked) -> None:
        """Members are stepped in the order in which they were last attached."""
        if member in self._members:
            self._members.remove(member)
        self._members.append(member)

    def each_cycle(self, callback: Callable[[], object]) -> None:
        """Calls back on every rising edge outside reset, after the agents have sampled."""
        self._callbacks.append(callback)
        self.wake()

    def wake(self) -> None:
        self._activity.set()

    async def cycles(self, count: int = 1) -> None:
        """Returns on the `count`th rising edge from now."""
        if not self._started.is_set():
            await self._started.wait()
        target = self.cycle + count
        if count > 2:
            await Timer(self._first_edge + (target - 1) * self.period_steps + 1 - _now(), "step")
        while self.cycle < target:
            self._waiters.append(waiter := Event())
            self.wake()
            await waiter.wait()

    async def until(self, condition: Callable[[], object]) -> None:
        """Returns on the next rising edge, outside reset, at which `condition` holds."""
        waiter = Event()
        self._conditions[waiter] = condition
        self.wake()
        try:
            await waiter.wait()
        finally:
            self._conditions.pop(waiter, None)

    async def reset(self, cycles: int = RESET_CYCLES) -> None:
        """Resets this domain and its agents alone. Scoreboards are left as they are."""
        self.assert_reset()
        await self.cycles(cycles)
        await self.release_reset()

    def assert_reset(self) -> None:
        self.in_reset = True
        if self._reset_pin:
            self._reset_pin.write(self._reset_level)
        for member in self._members:
            member.on_reset()

    async def release_reset(self) -> None:
        await self.cycles(1)
        if self._reset_pin:
            self._reset_pin.write(1 - self._reset_level)
        self._released_at = _now()
        self.in_reset = False

    async def run_phase(self) -> None:
        # The edge of a reset clears the random initial state before any clock edge can see it.
        if self._reset_pin:
            self._reset_pin.preset(1 - self._reset_level)
        self.assert_reset()
        await self._start_clock()
        rising = Timer(self.period_steps, "step") if self._pin is None else self._pin.rising_edge
        # Verilator reports the edge of an HDL clock only after the flip-flops have moved.
        sampling = self._pin.falling_edge if self._in_hdl and self._pin is not None else rising
        may_sleep = context.bench.system and self._pin is not None
        while True:
            for _ in range(_CYCLES_BETWEEN_SLEEPS):
                await sampling
                if self.in_reset:
                    for member in self._members:
                        member.sample_in_reset()
                else:
                    self._sample()
                if self._in_hdl:
                    await rising
                self._drive()
            if may_sleep:
                await self._sleep()

    async def _start_clock(self) -> None:
        if self._pin is not None:
            if self._in_hdl:
                await Timer(1, "step")
                await self._pin.rising_edge
                start = _now()
                await self._pin.rising_edge
                self.period_ns = (_now() - start) / _steps_per_ns()
            else:
                signal_of(self._pin).preset(0)
                signal_of(self._pin).write(0)
                await Timer(self.period_steps // 2, "step")
                Clock(self._pin, self.period_steps, "step", impl="gpi").start()
                await self._pin.rising_edge
        self._first_edge = _now()
        self._started.set()

    def _sample(self) -> None:
        for member in self._members:
            member.sample()
        for callback in self._callbacks:
            callback()
        if self._conditions:
            for waiter in [w for w, condition in self._conditions.items() if condition()]:
                del self._conditions[waiter]
                self._waiters.append(waiter)

    def _drive(self) -> None:
        self._last_edge = _now()
        if not self.in_reset:
            for member in self._members:
                if not member.only_samples:
                    member.drive()
        self._release_waiters()

    def _release_waiters(self) -> None:
        if self._waiters:
            for waiter in self._waiters:
                waiter.set()
            self._waiters.clear()

    async def _sleep(self) -> None:
        """Leaves the simulator to run alone for as long as no agent has work."""
        recently_woken = self._activity.is_set()
        self._activity.clear()
        if recently_woken or self.in_reset or self._callbacks or self._conditions:
            return
        triggers: list[Trigger] = [self._activity.wait()]
        for member in self._members:
            if (wanted := member.quiet_until()) is None:
                return
            triggers += wanted
        await First(*triggers)


def default_clock_port() -> str:
    """`clk_i`, or else the top's only clock."""
    return "clk_i" if "clk_i" in top_names() else main_clock(context.top_ports) or "clk_i"


def domain_of(component: Any, clock: ClockDomain | None = None) -> ClockDomain:
    """Returns `clock` if it is given, or else that of the nearest component around `component`."""
    while clock is None:
        component = component.get_parent()
        clock = getattr(component, "clock", None)
    return clock


@functools.cache
def _steps_per_ns() -> int:
    return convert(1, "ns", to="step")


def _now() -> int:
    return int(get_sim_time("step"))
