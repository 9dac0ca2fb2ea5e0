"""An image sensor on a DVP port."""

from collections import deque
from collections.abc import Iterable, Sequence

from cocotb.triggers import Event, Trigger
from pyuvm import uvm_component, uvm_monitor

from quadring_dv.agents.sequences import Driver, Sequencer
from quadring_dv.tb.agent import Agent
from quadring_dv.tb.clocking import ClockDomain
from quadring_dv.tb.factory import Overridable, agent_options, path_below
from quadring_dv.tb.naming import styled
from quadring_dv.tb.ports import Direction
from quadring_dv.tb.signals import find_signal
from quadring_dv.tb.values import Beat


class DvpDriver(Driver):
    """Drives the pins, and never waits. An item of a sequence is one frame's lines."""

    agent: "DvpSensor"

    def __init__(self, name: str, parent: "DvpSensor") -> None:
        super().__init__(name, parent)
        self.cycles: deque[tuple[int, int, int]] = deque()
        """VSYNC, HREF and data, for each cycle still to come."""
        self.is_busy = False
        self._sent = Event()

    async def perform(self, value: Iterable[bytes]) -> None:
        await self.agent.send_frame(value)

    def add_line(self, line: bytes) -> None:
        self.cycles += [(0, 1, byte) for byte in line]

    def add_blanking(self, cycles: int, vsync: int = 0) -> None:
        self.cycles += [(vsync, 0, self.agent.rng.getrandbits(8)) for _ in range(cycles)]

    async def sent(self) -> None:
        if self.cycles:
            self._sent.clear()
            self.agent.clock.wake()
            await self._sent.wait()

    def drive(self) -> None:
        self.is_busy = bool(self.cycles)
        levels = self.cycles.popleft() if self.is_busy else (0, 0, 0)
        for pin, level, idle in zip(self.agent.pins, levels, self.agent.idle, strict=True):
            pin.update(level ^ idle)
        if self.is_busy and not self.cycles:
            self._sent.set()

    def on_reset(self) -> None:
        self.cycles.clear()
        self._sent.set()
        self.drive()


class DvpMonitor(Overridable, uvm_monitor):
    """Publishes each line as a `Beat(row, data)`, where VSYNC starts the rows again from 0."""

    def __init__(self, name: str, parent: "DvpSensor") -> None:
        super().__init__(name, parent)
        self.agent = parent
        self.line, self._row = bytearray(), 0

    def sample(self) -> None:
        (vsync, href, data), idle = self.agent.pins, self.agent.idle
        if href.read() != idle[1]:
            self.line.append(data.read())
        elif self.line:
            self.publish(Beat(row=self._row, data=bytes(self.line)))
            self.line, self._row = bytearray(), self._row + 1
        if vsync.read() != idle[0]:
            self._row = 0

    def publish(self, line: Beat) -> None:
        self.agent.publish(line)

    def on_reset(self) -> None:
        self.line, self._row = bytearray(), 0


class DvpSensor(Agent):
    """An image sensor, which drives `<name>_vsync_i`, `<name>_href_i` and `<name>_data_i`.

    It never waits. Lines may have any length and number, so broken frames are sent like whole
    ones. The data pins carry junk during blanking.

    Args:
        name: The prefix of the ports.
        parent: The environment that holds it.
        clock: The domain of the pixel clock, if it is not the environment's default.
        naming: The style of the ports' names.

    Attributes:
        vsync_low: Set it if VSYNC is active low.
        href_low: The same for HREF.

    Example:
        ```python
        # In build_phase:
        self.sensor = DvpSensor("dvp", self)
        # In stimulus:
        await self.env.sensor.send_frame([bytes(8), bytes(8)])
        ```
    """

    _has_driver = True
    vsync_low = href_low = False

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        clock: ClockDomain | None = None,
        naming: str = "{name}_{field}_{dir}",
    ) -> None:
        super().__init__(name, parent, clock)
        naming = agent_options(self, ("naming", "rate")).get("naming", naming)
        ports = (styled(naming, name, pin, Direction.IN) for pin in ("vsync", "href", "data"))
        self.pins = [find_signal(path_below(self, port)) for port in ports]
        self.monitor = DvpMonitor("monitor", self)
        self.sequencer = Sequencer("sequencer", self)
        self.driver = DvpDriver("driver", self)

    @property
    def idle(self) -> tuple[int, int, int]:
        """The levels of VSYNC, HREF and the data between frames."""
        return int(self.vsync_low), int(self.href_low), 0

    async def send_frame(
        self, lines: Iterable[bytes], after_line: int = 8, after_vsync: int = 8, vsync: int = 3
    ) -> None:
        """VSYNC, then the lines. The other arguments are lengths, in periods of PCLK."""
        self.refuse_if_passive()
        self.driver.add_blanking(vsync, vsync=1)
        self.driver.add_blanking(after_vsync)
        await self.send_lines(lines, after_line)

    async def send_lines(self, lines: Iterable[bytes], after_line: int = 8) -> None:
        """Returns as the last cycle is driven, so that whatever is sent next follows at once."""
        self.refuse_if_passive()
        for line in lines:
            self.driver.add_line(line)
            self.driver.add_blanking(after_line)
        await self.driver.sent()

    def sample(self) -> None:
        self.monitor.sample()

    def drive(self) -> None:
        if not self.is_passive:
            self.driver.drive()

    def on_reset(self) -> None:
        self.monitor.on_reset()
        if not self.is_passive:
            self.driver.on_reset()

    def quiet_until(self) -> Sequence[Trigger] | None:
        if self.driver.cycles or self.driver.is_busy or self.monitor.line:
            return None
        if not self.is_passive:
            return ()
        levels = self.pins[:2]
        is_idle = tuple(pin.read() for pin in levels) == self.idle[:2]
        return [pin.handle.value_change for pin in levels] if is_idle else None

    def backlog(self) -> str | None:
        return f"{self.get_name()} is still sending a frame" if self.driver.cycles else None
