"""Clocks and resets, and the one loop per clock that steps every agent on it.

Waking a coroutine costs far more than calling a function. So agents do not await edges: their
domain wakes once a cycle, lets all of them sample, and then lets all of them drive.
"""

from collections.abc import Callable, Sequence
from typing import Any

from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import Event, First, Timer, Trigger
from pyuvm import uvm_component

from quadring_dv.tb.context import context
from quadring_dv.tb.signals import Signal, find_handle, signal_of, top_names

PS_PER_NS = 1000  # the simulators run with a precision of 1 ps
RESET_CYCLES = 4
_CYCLES_BETWEEN_NAPS = 6


class Clocked:
    """Something that a clock domain steps. It is not stepped during reset."""

    def sample(self) -> None:
        """Reads what the clock edge sees."""

    def drive(self) -> None:
        """Writes what the next edge will see."""

    def on_reset(self) -> None:
        """Drops the work in flight and drives idle values."""

    def quiet_until(self) -> Sequence[Trigger] | None:
        """None while busy. Otherwise, the triggers that would mean new work."""
        return ()


class ClockDomain(uvm_component):
    """A clock, named after its port, and the active-low reset that goes with it.

    The reset of `x_clk_i` is `x_rst_ni` unless another is named. With `in_hdl`, a wrapper makes
    the clock and its period is measured. A top without `clk_i` gets a clock that drives no pin.
    """

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        reset: str | None = None,
        period_ns: float = 10,
        in_hdl: bool = False,
    ) -> None:
        super().__init__(name, parent)
        self.period_ns = period_ns
        self.in_reset = True
        self._in_hdl = in_hdl
        self._pin = None if name == "clk_i" and name not in top_names() else find_handle(name)
        usual_reset = name.replace("clk", "rst").removesuffix("_i") + "_ni"
        reset = reset or (usual_reset if usual_reset in top_names() else None)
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
        return 2 * round(self.period_ns * PS_PER_NS / 2)

    @property
    def cycle(self) -> int:
        """The number of the latest rising edge. It does not restart on reset."""
        return (_now() - self._first_edge) // self.period_ps

    @property
    def at_edge(self) -> bool:
        """True if the agents have just been stepped, so a write still belongs to this cycle."""
        return self._last_edge == _now() and not self.in_reset

    def attach(self, member: Clocked) -> None:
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
            await Timer(self._first_edge + (target - 1) * self.period_ps + 1 - _now(), "step")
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
            self._reset_pin.write(0)
        for member in self._members:
            member.on_reset()

    async def release_reset(self) -> None:
        await self.cycles(1)
        if self._reset_pin:
            self._reset_pin.write(1)
        self.in_reset = False

    async def run_phase(self) -> None:
        # A falling reset clears the random initial state before any clock edge can see it.
        if self._reset_pin:
            self._reset_pin.preset(1)
        self.assert_reset()
        await self._start_clock()
        rising = Timer(self.period_ps, "step") if self._pin is None else self._pin.rising_edge
        # Verilator reports the edge of an HDL clock only after the flip-flops have moved.
        sampling = self._pin.falling_edge if self._in_hdl and self._pin is not None else rising
        may_nap = context.bench.system and self._pin is not None
        while True:
            for _ in range(_CYCLES_BETWEEN_NAPS):
                await sampling
                if not self.in_reset:
                    self._sample()
                if self._in_hdl:
                    await rising
                self._drive()
            if may_nap:
                await self._nap()

    async def _start_clock(self) -> None:
        if self._pin is not None:
            if self._in_hdl:
                await Timer(1, "step")
                await self._pin.rising_edge
                start = _now()
                await self._pin.rising_edge
                self.period_ns = (_now() - start) / PS_PER_NS
            else:
                signal_of(self._pin).preset(0)
                signal_of(self._pin).write(0)
                await Timer(self.period_ps // 2, "step")
                Clock(self._pin, self.period_ps, "step", impl="gpi").start()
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
                member.drive()
        if self._waiters:
            for waiter in self._waiters:
                waiter.set()
            self._waiters.clear()

    async def _nap(self) -> None:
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


def domain_of(component: Any, clock: ClockDomain | None) -> ClockDomain:
    """`clock` if it is given, or else that of the nearest enclosing component with one."""
    while clock is None:
        component = component.get_parent()
        clock = getattr(component, "clock", None)
    return clock


def _now() -> int:
    return int(get_sim_time("step"))
