"""Reads the dies' writes and UOPs in every cycle, to trace a wrong result to one UOP."""

from collections import deque
from typing import Self

import cocotb
import numpy as np
from cocotb.simtime import get_sim_time

from quadring.bundle import Bundle
from quadring.run.diagnosis import EVENT, Difference, EventKind, Follower, explain_hang
from quadring.run.diagnosis.events import WRITE_PORTS
from quadring.spec.machine import WORD_BYTES
from quadring.spec.uop import Queue
from quadring_dv import CheckError, Signal, find_signal
from quadring_dv.benches._shared.ram_backdoor import die_path

_PATHS = {name: f"u_control.{name}" for name in ("run_n", "issue", "done")}
_PATHS |= {name: f"u_memory.{name}" for name in ("write_gnt", "write_addr", "write_wdata")}
WATCHES = tuple(_PATHS.values())


class _Frames(deque[bytes]):
    """An iterator that has more once more is appended."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        if not self:
            raise StopIteration
        return self.popleft()


class DieProbes:
    """For one bundle, from its start."""

    def __init__(self, bundle: Bundle, has_external_port: bool) -> None:
        self._write_ports = len(WRITE_PORTS) if has_external_port else len(WRITE_PORTS) - 1
        self._frames, self._sent = _Frames(), 0
        self._follower = Follower(bundle, self._frames)
        self._writes: list[tuple] = []
        self._tasks = [cocotb.start_soon(self._watch(die)) for die in range(bundle.machine.dies)]

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def expect(self, frame: bytes) -> None:
        self._frames.append(frame)
        self._sent += 1

    def check_result(self, data: bytes) -> None:
        _refuse(self._follower.check_result(data))

    def explain_hang(self) -> str:
        return "\n".join(explain_hang(self._follower.program, self._sent))

    async def _watch(self, die: int) -> None:
        def probe(name: str, port: int | None = None) -> Signal:
            lanes = self._write_ports + 1  # with the host's
            return find_signal(f"{die_path(die)}.{_PATHS[name]}", port, lanes)

        run_n, issue, done = map(probe, ("run_n", "issue", "done"))
        ports = [
            [probe(f"write_{name}", port) for name in ("gnt", "addr", "wdata")]
            for port in range(self._write_ports)
        ]
        mid_cycle = getattr(cocotb.top, f"die{die}_clk").falling_edge
        while True:
            await mid_cycle
            if run_n.bits() != "1":
                continue
            now = int(get_sim_time("ps"))
            for port, (granted, address, data) in enumerate(ports):
                if granted.read():
                    word = np.frombuffer(data.read().to_bytes(WORD_BYTES, "little"), np.int8)
                    self._writes.append((now, die, EventKind.WRITE, port, address.read(), word))
            masks = {EventKind.ISSUE: issue.read(), EventKind.DONE: done.read()}
            steps = [
                (now, die, kind, queue, 0, 0)
                for kind, mask in masks.items()
                for queue in Queue
                if mask >> queue & 1
            ]
            if steps:
                events, self._writes = np.array(self._writes + steps, EVENT), []
                _refuse(self._follower.follow(events))


def _refuse(difference: Difference | None) -> None:
    if difference:
        raise CheckError(difference.text)
