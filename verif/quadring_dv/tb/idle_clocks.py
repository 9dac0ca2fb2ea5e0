"""Finds the clock ports that nothing drives. Behind one, any check passes on frozen outputs."""

import cocotb
from cocotb.triggers import Timer

from quadring_dv.tb.context import context
from quadring_dv.tb.ports import CLOCK_ROLES, Direction, Role
from quadring_dv.tb.signals import find_signal


class IdleClocks:
    def __init__(self) -> None:
        self._clocks = {
            name: port
            for name, port in context.top_ports.items()
            if port.direction == Direction.IN and port.role in CLOCK_ROLES and port.width
        }
        self._moved: set[str] = set()
        for name in self._clocks:
            cocotb.start_soon(self._note_when_it_moves(name))

    def complaint(self) -> str:
        """Nothing, if each clock that matters has moved or was tied off on purpose."""
        return "\n".join(
            f'nothing drives the clock port {name}. Give it a ClockDomain("{name}", self), or tie '
            f"it off with self.pins.{name} = 0"
            for name, port in self._clocks.items()
            if name not in self._moved
            and find_signal(name).driven is None
            and (port.role == Role.CLOCK or not self._moved)
        )

    async def _note_when_it_moves(self, name: str) -> None:
        await Timer(1, "step")  # the inputs are cleared at time zero
        await find_signal(name).handle.value_change
        self._moved.add(name)
