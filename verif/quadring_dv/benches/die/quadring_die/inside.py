"""Watches one die's trace pins, its streams and the ports of its SRAM."""

from collections import Counter
from typing import Any, NamedTuple

import cocotb

from quadring.spec.activity import ENGINE_TRACE, EngineActivity
from quadring.spec.packet import FLIT, HEADER, FlitKind
from quadring.spec.uop import CORE_QUEUES, Queue
from quadring_dv import check, find_signal
from quadring_dv.benches._shared.ram_backdoor import die_path

_PATHS = {
    "u_memory": ("read_req", "read_gnt", "write_req", "write_gnt"),
    "u_control": ("aborted", "run_n", "gated"),
    "u_transfer": ("payload_valid", "payload_ready", "sent_valid", "sent_flit"),
    "": ("in_valid", "out_valid", "out_ready"),
}
WATCHES = tuple(name for names in _PATHS.values() for name in names)
ENGINE_WRITERS = 0b1111
"""Every write port but the host's."""


class Ports(NamedTuple):
    """Masks of an engine's SRAM ports, with the write ports above the read ports."""

    tensor: int
    others: int = 0


_WRITE = 16
PORTS = {
    Queue.COMPUTE: Ports(1, others=0b111110 | 1 << _WRITE),
    Queue.INPUT: Ports(1 << _WRITE + 2),
    Queue.OUTPUT: Ports(1 << 8),
    Queue.SEND: Ports(1 << 7),
    Queue.GRANT: Ports(0),
    Queue.TAIL: Ports(1 << 6 | 1 << _WRITE + 3),
}


class Inside:
    def __init__(self, die: int) -> None:
        self.cycles: dict[Queue, Counter[EngineActivity]] = {
            queue: Counter() for queue in CORE_QUEUES
        }
        """The busy cycles of each engine."""
        self.gated: Counter[Queue] = Counter()
        self.accesses = 0
        """The compute engine's, up to its last completion."""
        self._name = f"die {die}"
        self._mid_cycle = getattr(cocotb.top, f"die{die}_clk").falling_edge
        dies = find_signal("trace_o").width // ENGINE_TRACE.width
        self._trace = find_signal("trace_o", die, dies)
        self._signals = {
            name: find_signal(f"{die_path(die)}.{part}.{name}".replace("..", "."))
            for part, names in _PATHS.items()
            for name in names
        }

    def _read(self, name: str) -> int:
        return self._signals[name].read()

    async def count_activities(self) -> None:
        """Start this before the engines leave reset."""
        open_uops = dict.fromkeys(Queue, 0)
        before: tuple[int, int, dict[Queue, bool]] = 0, 0, {}
        accesses = [0, 0, 0]
        await self._signals["run_n"].handle.rising_edge
        while True:
            await self._mid_cycle
            # The trace is a cycle late, so it tells of the cycle before this one.
            trace = ENGINE_TRACE.unpack(self._trace.read())
            for queue in CORE_QUEUES:
                if open_uops[queue]:
                    self.cycles[queue][_activity(queue, *before)] += 1
                open_uops[queue] += (trace["issued"] >> queue & 1) - (trace["done"] >> queue & 1)
            before = self._sram("req"), self._sram("gnt"), self._blocked()
            self.gated.update(queue for queue in CORE_QUEUES if self._read("gated") >> queue & 1)
            if trace["done"] >> Queue.COMPUTE & 1:
                self.accesses = accesses[0]  # the profile hears of an access a cycle late
            compute = before[1] & sum(PORTS[Queue.COMPUTE])
            accesses = [*accesses[1:], accesses[-1] + compute.bit_count()]

    def _sram(self, role: str) -> int:
        return self._read(f"read_{role}") | self._read(f"write_{role}") << _WRITE

    def _blocked(self) -> dict[Queue, bool]:
        return {
            Queue.INPUT: not self._read("in_valid"),
            Queue.OUTPUT: self._read("out_valid") > self._read("out_ready"),
            Queue.SEND: self._read("payload_valid") > self._read("payload_ready"),
        }

    async def next_header(self) -> dict[str, Any]:
        """The next that the die sends on its link."""
        while True:
            await self._mid_cycle
            flit = FLIT.unpack(self._read("sent_flit"))
            if self._read("sent_valid") and flit["kind"] == FlitKind.HEADER:
                return HEADER.unpack(flit["data"])

    async def check_when_frozen(self) -> None:
        """From a fault to the reset of the engines."""
        while True:
            await self._signals["aborted"].handle.rising_edge
            await self._mid_cycle
            while self._read("run_n"):
                check(self._read("out_valid"), 0, f"results of frozen {self._name}")
                await self._mid_cycle
                issued = ENGINE_TRACE.unpack(self._trace.read())["issued"]
                check(issued, 0, f"UOPs issued by frozen {self._name}")
                check(self._read("write_req") & ENGINE_WRITERS, 0, f"writes of frozen {self._name}")


def _activity(
    queue: Queue, wanted: int, granted: int, blocked: dict[Queue, bool]
) -> EngineActivity:
    ports = PORTS[queue]
    if granted & ports.tensor:
        return EngineActivity.MOVING
    if wanted & ~granted & (ports.tensor | ports.others):
        return EngineActivity.BANK_CONFLICT
    return EngineActivity.STREAM if blocked.get(queue) else EngineActivity.PIPELINE
