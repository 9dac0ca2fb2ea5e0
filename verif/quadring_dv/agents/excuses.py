"""Lets an agent excuse its stream from the checker that the build put on it."""

from collections.abc import Collection
from typing import Any

import cocotb

from quadring_dv.tb.naming import HARNESS, clock_name, excuse_name, payload_ports
from quadring_dv.tb.signals import Signal, signal_of, top_names


class Excuse:
    """Does nothing for a stream without a checker, such as one that the bench drives."""

    def __init__(self, valid: str, lane: int | None, payload: Collection[str], clock: str) -> None:
        prefix, names = valid.removesuffix("valid_o"), top_names()
        self._signal = _find(excuse_name(prefix, lane)) if valid.endswith("valid_o") else None
        # The agent knows better than the names do, and checks the same rules itself.
        self._standing = self._signal is not None and not (
            clock == clock_name(prefix, lane, names)
            and {*payload} >= {*payload_ports(prefix, "_o", names).values()}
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
