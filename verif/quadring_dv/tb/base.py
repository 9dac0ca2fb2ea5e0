"""The base classes of every environment and test."""

import functools
import re
import sys
import typing
from collections.abc import Coroutine, Mapping
from random import Random
from types import ModuleType
from typing import Any, ClassVar, Generic, NoReturn, Self, TypeVar

import cocotb
from cocotb.task import Task
from cocotb.triggers import gather
from pyuvm import ObjectionHandler, uvm_analysis_port, uvm_component, uvm_env, uvm_test

from quadring_dv.tb import checks
from quadring_dv.tb.agent import Agent
from quadring_dv.tb.bench import SIMULATORS, Value
from quadring_dv.tb.checks import SkipTest
from quadring_dv.tb.clocking import RESET_CYCLES, ClockDomain, default_clock_port, domain_of
from quadring_dv.tb.context import context
from quadring_dv.tb.factory import path_below, watched_instance, watcher_prefix
from quadring_dv.tb.fsm import FsmMonitor
from quadring_dv.tb.scoreboard import AnalysisExport, Scoreboard, note_observer
from quadring_dv.tb.signals import (
    InstancePins,
    Pins,
    Signal,
    clear_inputs,
    find_handle,
    find_signal,
)
from quadring_dv.tb.toggles import discard_start_up_toggles
from quadring_dv.tb.watchdog import watch
from quadring_dv.tb.watched_clock import WatchedClock

ComponentT = TypeVar("ComponentT")

DEFINED_TESTS: dict[ModuleType | None, list[type]] = {}
"""Every test class by its module, so that the runner can tell when one has lost its name."""


class _BenchComponent(uvm_component):
    """What environments and tests both need."""

    pins = Pins()

    @property
    def dut(self) -> Any:
        """cocotb's handle of the top."""
        return cocotb.top

    @property
    def simulator(self) -> str:
        """`verilator` or `icarus`."""
        return cocotb.SIM_NAME.split()[0].lower()

    @functools.cached_property
    def rng(self) -> Random:
        return context.rng(self.get_full_name())

    def parameter(self, name: str) -> Any:
        """The value of a parameter of the top, as it was built: an integer, a real or a string."""
        if instance := watched_instance(self):
            return context.instance_parameters[instance][name]
        if name in context.parameters:
            return context.parameters[name]
        return int(find_handle(name).value)

    def signal(self, name: str, lane: int | None = None, lanes: int = 1) -> Signal:
        """As `find_signal`, but of the watched instance if there is one."""
        return find_signal(path_below(self, name), lane, lanes)

    def check(self, actual: Any, expected: Any, what: str) -> None:
        checks.check(actual, expected, self.message_prefix + what)

    @functools.cached_property
    def message_prefix(self) -> str:
        """What a message starts with: in a passive environment, its class and its instance."""
        return watcher_prefix(self)

    def components(self, kind: type[ComponentT]) -> list[ComponentT]:
        return [component for component in self.hierarchy if isinstance(component, kind)]

    def _driven_domains(self) -> list[ClockDomain]:
        return [domain for domain in self.components(ClockDomain) if domain.is_driven]

    def reset_models(self) -> None:
        """Clears the scoreboards and resets the environments below, and leaves the design alone."""
        for scoreboard in self.components(Scoreboard):
            scoreboard.clear()
        for env in self.components(Env):
            env.on_reset()


class Env(_BenchComponent, uvm_env):
    """Holds a bench's clocks, agents, scoreboards and cover groups.

    Make them in `build_phase`, and connect them there or in `connect_phase`.

    Example:
        ```python
        # In build_phase:
        self.source, self.words = StreamSource("in", self), Scoreboard("words", self)
        self.source.observe(self.words.expect)
        StreamSink("out", self).observe(self.words.actual)
        ```
    """

    @classmethod
    def watching(
        cls, instance: str, parent: uvm_component, *, clock: ClockDomain | None = None
    ) -> Self:
        """The environment's passive form, bound to an instance below the parent's own top.

        Its agents only watch, and its ports, `pins` and parameters are those of the instance, which
        the bench's `probes` must name. It is called after the instance. For an instance with a
        clock or a reset of its own, give it a `WatchedClock`.

            self.input_fifo = FifoEnv.watching("u_input_fifo", self)
        """
        env = cls.create(re.sub(r"\W", "_", instance), parent)
        env._watched_instance = path = path_below(parent, instance)
        context.probed_ports(path)  # refuses any other instance
        env.pins, env.clock = InstancePins(path), domain_of(env, clock)
        if isinstance(env.clock, WatchedClock):
            env.clock.when_reset(env.reset_models)
        return env

    @property
    def is_passive(self) -> bool:
        """Whether it only watches, and so must leave the pins alone."""
        return bool(watched_instance(self))

    @functools.cached_property
    def clock(self) -> ClockDomain:
        """The agents' default domain: the first that was made, or one for the top's clock."""
        domains = self._driven_domains()
        return domains[0] if domains else ClockDomain(default_clock_port(), self)

    def on_reset(self) -> None:
        """Override this to put a model in its reset state. It also runs before the first cycle."""


EnvT = TypeVar("EnvT", bound=Env)


class BenchTest(_BenchComponent, uvm_test, Generic[EnvT]):
    """Resets the design, runs `stimulus`, and waits for everything that is still expected.

    Name the test's environment in brackets, as in `BenchTest[FifoEnv]`, and it becomes `self.env`.

    Example:
        ```python
        # In stimulus:
        await self.env.source.send([1, 2, 3])
        await self.drain()
        self.check(self.pins.out_valid_o, 0, "out_valid_o once all has left")
        ```
    """

    timeout_cycles: ClassVar[int] = 200_000
    """The watchdog, in cycles of the slowest clock."""
    timeout_seconds: ClassVar[float] = 300
    """The wall-clock limit, which also ends a loop that takes no simulated time."""
    settle_cycles: ClassVar[int] = 20
    """How long to watch for stray output after the last expected item."""
    simulators: ClassVar[tuple[str, ...]] = SIMULATORS
    only_with: ClassVar[Mapping[str, Value]] = {}
    """Limits the test to the configurations that give these parameters these values."""

    env: EnvT
    _has_been_reset = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        DEFINED_TESTS.setdefault(sys.modules.get(cls.__module__), []).append(cls)

    def configure(self) -> None:
        """Override this to adjust the finished environment before the clocks start."""

    async def stimulus(self) -> None:
        """Override this with what the test does. It starts when the first reset has ended."""
        raise NotImplementedError

    @property
    def clock(self) -> ClockDomain:
        return self.env.clock

    @property
    def seed(self) -> int:
        """The run's seed, for a test that shares a long list out among consecutive seeds."""
        return int(context.seed.rpartition("/")[2])

    def start(self, coroutine: Coroutine[Any, Any, Any]) -> Task[Any]:
        """Runs a coroutine in the background. An exception in it fails the test."""
        return cocotb.start_soon(coroutine)

    def skip(self, reason: str) -> NoReturn:
        """Ends the test here, and reports it as skipped for this reason."""
        raise SkipTest(reason)

    def is_tracing(self) -> bool:
        """Asks for a second run if this one fails, and is True in that second run.

        A test can then afford checks that are slow, but that find a failure nearer to its cause.
        """
        context.can_trace = True
        return context.is_tracing

    def hint(self) -> str | None:
        """Override this to add to the watchdog's message."""
        return None

    def full_speed(self) -> None:
        """Stops every agent from idling or stalling."""
        for agent in self.components(Agent):
            agent.rate = 1.0

    async def reset(self, cycles: int = RESET_CYCLES) -> None:
        """Resets every domain, agent, scoreboard and model, at any point in the traffic."""
        domains = self._driven_domains()
        for domain in domains:
            domain.assert_reset()
        self.reset_models()
        await gather(*(domain.cycles(cycles) for domain in domains))
        if context.counts_toggles and not self._has_been_reset:
            discard_start_up_toggles()
        self._has_been_reset = True
        await gather(*(domain.release_reset() for domain in domains))

    async def drain(self) -> None:
        """Waits until the agents have sent everything and the scoreboards expect nothing."""
        while self._backlogs():
            await self.clock.cycles(64 if context.bench.system else 4)

    def build_phase(self) -> None:
        self.env = self._env_type().create("env", self)

    def end_of_elaboration_phase(self) -> None:
        domains = self._driven_domains() or [self.clock]
        for index, fsm in enumerate(context.bench.fsms):
            FsmMonitor(f"fsm{index}", self, fsm, domains)
        self.configure()

    def start_of_simulation_phase(self) -> None:
        clear_inputs()
        for port in self.components(uvm_analysis_port):
            for export in port.subscribers:
                if isinstance(export, AnalysisExport):
                    note_observer(export.callback)
        boards = self.components(Scoreboard)
        limit = self.timeout_cycles
        cocotb.start_soon(watch(self._slowest_clock, self._backlogs, boards, limit, self._hints))

    async def run_phase(self) -> None:
        with self.objection():
            await self.reset()
            await self.stimulus()
            await self.drain()
            await self._slowest_clock().cycles(self.settle_cycles)
            await self.drain()

    def _slowest_clock(self) -> ClockDomain:
        return max(self._driven_domains(), key=lambda domain: domain.period_ns)

    @functools.cached_property
    def _workers(self) -> list[Any]:
        return [component for component in self.hierarchy if hasattr(component, "backlog")]

    def _backlogs(self) -> list[str]:
        return [backlog for worker in self._workers if (backlog := worker.backlog())]

    def _hints(self) -> list[str]:
        sources: list[Any] = [*self.components(Agent), *self.components(BenchTest)]
        hints = [hint for source in sources if (hint := source.hint())]
        return [*hints, *str(ObjectionHandler()).splitlines()]

    @classmethod
    def _env_type(cls) -> type[Env]:
        """The `X` of the nearest `BenchTest[X]` among the base classes."""
        for ancestor in cls.__mro__:
            for base in vars(ancestor).get("__orig_bases__", ()):
                for argument in typing.get_args(base):
                    if isinstance(argument, type) and issubclass(argument, Env):
                        return argument
        return Env
