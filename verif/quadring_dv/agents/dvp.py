"""An image sensor on a DVP port."""

from collections import deque
from collections.abc import Iterable, Sequence

from cocotb.triggers import Event, Trigger
from pyuvm import uvm_agent, uvm_component

from quadring_dv.tb.clocking import ClockDomain, Clocked, domain_of
from quadring_dv.tb.context import context
from quadring_dv.tb.naming import styled
from quadring_dv.tb.ports import Direction
from quadring_dv.tb.signals import find_signal


class DvpSensor(uvm_agent, Clocked):
    """Drives `<name>_vsync_i`, `<name>_href_i` and `<name>_data_i`, and never waits.

    Lines may have any length and number, so broken frames are sent like whole ones. The data pins
    carry junk during blanking.
    """

    def __init__(
        self,
        name: str,
        parent: uvm_component,
        *,
        clock: ClockDomain | None = None,
        naming: str = "{name}_{field}_{dir}",
    ) -> None:
        super().__init__(name, parent)
        self.clock = domain_of(self, clock)
        self.rng = context.rng(self.get_full_name())
        self._pins = [
            find_signal(styled(naming, name, pin, Direction.IN))
            for pin in ("vsync", "href", "data")
        ]
        self._cycles: deque[tuple[int, int, int]] = deque()
        self._sent = Event()
        self._busy = False
        self.clock.attach(self)

    async def send_frame(
        self, lines: Iterable[bytes], after_line: int = 8, after_vsync: int = 8, vsync: int = 3
    ) -> None:
        """VSYNC, then the lines. The other arguments are lengths, in periods of PCLK."""
        self._blank(vsync, vsync=1)
        self._blank(after_vsync)
        await self.send_lines(lines, after_line)

    async def send_lines(self, lines: Iterable[bytes], after_line: int = 8) -> None:
        """Returns as the last cycle is driven, so that whatever is sent next follows at once."""
        for line in lines:
            self._cycles += [(0, 1, byte) for byte in line]
            self._blank(after_line)
        if self._cycles:
            self._sent.clear()
            self.clock.wake()
            await self._sent.wait()

    def _blank(self, cycles: int, vsync: int = 0) -> None:
        self._cycles += [(vsync, 0, self.rng.getrandbits(8)) for _ in range(cycles)]

    def drive(self) -> None:
        self._busy = bool(self._cycles)
        levels = self._cycles.popleft() if self._busy else (0, 0, 0)
        for pin, level in zip(self._pins, levels, strict=True):
            pin.update(level)
        if self._busy and not self._cycles:
            self._sent.set()

    def on_reset(self) -> None:
        self._cycles.clear()
        self._sent.set()
        self.drive()

    def quiet_until(self) -> Sequence[Trigger] | None:
        return None if self._cycles or self._busy else ()

    def backlog(self) -> str | None:
        return f"{self.get_name()} is still sending a frame" if self._cycles else None
