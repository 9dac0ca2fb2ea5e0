"""Lets an agent excuse its stream from the checker that the build put on it."""

from typing import Any

import cocotb

from quadring_dv.tb.context import context
from quadring_dv.tb.naming import HARNESS, StreamPorts, excuse_name, stream_around
from quadring_dv.tb.ports import Direction, clock_of
from quadring_dv.tb.signals import Signal, signal_of, top_names


class Excuse:
    """Does nothing for a stream without a checker, such as one that the bench drives."""

    def __init__(self, stream: StreamPorts, lane: int | None, clock: str) -> None:
        ports = context.top_ports
        is_output = stream.valid in ports and ports[stream.valid].direction == Direction.OUT
        self._signal = _find(excuse_name(stream.valid, lane)) if is_output else None
        self._standing = False
        if self._signal:
            # The agent knows better than the names do, and checks the same rules itself. But on
            # an AMBA port the names are the standard's, and every field must hold.
            checked = stream_around(stream.valid, ports)
            has_every_field = {*stream.payload.values()} >= {*checked.payload.values()}
            self._standing = not (
                clock == clock_of(checked.prefix, lane, ports)
                and stream.ready == checked.ready
                and (has_every_field or checked.channel)
                and (stream.channel or not checked.channel)
            )

    def set(self, excused: bool) -> None:
        if self._signal:
            self._signal.update(excused or self._standing)


def _find(name: str) -> Signal | None:
    # Verilator binds the harness inside the top, and Icarus makes it a second root.
    top: Any = cocotb.top
    harness = top[HARNESS] if HARNESS in top_names() else cocotb.tops.get(HARNESS)
    handle = None if harness is None else getattr(harness, name, None)
    return None if handle is None else signal_of(handle)
