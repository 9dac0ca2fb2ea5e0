"""Keeps a simulation loaded, so that the many tests and seeds of a bench start Python once."""

import json
import math
import signal
import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from quadring_dv.sim.processes import Processes, cpu_limit

_SERVE = "from quadring_dv.sim import forks, simulation; forks.serve(children_shut_down=True)"
# Verilator is forked before it makes the design, whose random state follows from the seed.
_SETTINGS = {
    "verilator": {"QUADRING_SERVE": _SERVE},
    "icarus": {"COCOTB_TEST_MODULES": "quadring_dv.sim.forking_entry"},
}
_SEED = "COCOTB_RANDOM_SEED"


class WarmSimulator(ExitStack):
    """Runs one test at a time, each in a fork of the simulation that it last used."""

    def __init__(self, processes: Processes, simulator: str) -> None:
        super().__init__()
        self._settings = _SETTINGS[simulator]
        self._processes = processes
        self._loaded: Sequence[str] = ()
        self._unforkable: set[tuple[str, ...]] = set()

    def run(
        self,
        command: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        log: Path,
        timeout: float,
    ) -> int | None:
        """As `Processes.run`. Only the last word of the command may differ between forks."""
        if tuple(command[:-1]) in self._unforkable:
            return self._processes.run(command, folder, environment, log, timeout)
        if command[:-1] != self._loaded:
            self._load(command, folder, environment, log)
        request = {
            "folder": str(folder),
            "environment": {_SEED: environment[_SEED]},
            "seconds": math.ceil(timeout),
            "cpu_seconds": cpu_limit(timeout),
        }
        reply = ""
        with suppress(ConnectionError), self._server.makefile() as replies:
            self._server.sendall(json.dumps(request).encode() + b"\n")
            reply = replies.readline()
        self._processes.check_not_stopping()
        if not reply:
            # A start of its own either works, or shows in the test's log why it does not.
            self._unforkable.add(tuple(command[:-1]))
            return self.run(command, folder, environment, log, timeout)
        status, _ = json.loads(reply)
        return None if status == -signal.SIGALRM else int(status)

    def _load(
        self, command: Sequence[str], folder: Path, environment: Mapping[str, str], log: Path
    ) -> None:
        self.close()
        ours, theirs = socket.socketpair()
        settings = {**environment, **self._settings}
        with theirs:
            serving = self._processes.serving(command, folder, settings, log, theirs.fileno())
            self.enter_context(serving)
        self._server, self._loaded = self.enter_context(ours), command[:-1]
