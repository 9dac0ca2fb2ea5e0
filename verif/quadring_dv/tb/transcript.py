"""The latest transfers on each interface, for the message of a failure and for a verbose log."""

from collections import deque
from typing import Any

from cocotb.simtime import convert, get_sim_time
from pyuvm import uvm_component

from quadring_dv.tb.checks import describe
from quadring_dv.tb.context import context

_KEPT = 3
_MOST_INTERFACES = 8
_LONGEST_ITEM = 160


class Transcript:
    """One interface's."""

    def __init__(self, owner: uvm_component) -> None:
        self.owner = owner
        self.latest: deque[tuple[float, Any]] = deque(maxlen=_KEPT)
        context.transcripts.append(self)

    @property
    def name(self) -> str:
        return self.owner.get_full_name().removeprefix("uvm_test_top.")

    def add(self, item: Any) -> None:
        context.transfers += 1
        self.latest.append((get_sim_time("step"), item))
        if context.is_verbose:
            print(f"{get_sim_time('ns'):12.2f} ns  {self.name}: {describe(item)}")


def latest_transfers() -> str:
    """Those of the interfaces that moved last, if there are many."""
    moved = [each for each in context.transcripts if each.latest]
    moved.sort(key=lambda each: -each.latest[-1][0])
    lines = ["last transfers:"] if moved else []
    for transcript in moved[:_MOST_INTERFACES]:
        lines.append(f"  {transcript.name}")
        for steps, item in transcript.latest:
            when = convert(steps, "step", to="ns")
            lines.append(f"    {when:.10g} ns: {describe(item, _LONGEST_ITEM)}")
    if others := moved[_MOST_INTERFACES:]:
        lines.append(f"  and {len(others)} more interfaces, which --verbose logs")
    return "\n".join(lines)
