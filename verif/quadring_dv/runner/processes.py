"""Runs tools in process groups of their own, so that none outlives a time-out or a Ctrl-C."""

import os
import resource
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path


class Interrupted(Exception):
    """The regression is stopping, so this work has no result."""


class Processes:
    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._stopping = False

    def run(
        self,
        command: Sequence[str | Path],
        folder: Path,
        environment: Mapping[str, str],
        log: Path,
        timeout: float,
    ) -> int | None:
        """Appends the output to `log`. Returns the exit status, or None after a time-out."""
        with self._lock, log.open("ab") as output:
            self.check_not_stopping()
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            self._running.add(process)
        _limit(process, timeout)
        timed_out = threading.Event()

        def expire() -> None:
            timed_out.set()
            _kill(process)

        timer = threading.Timer(timeout, expire)
        timer.start()
        status = process.wait()
        timer.cancel()
        with self._lock:
            self._running.remove(process)
        self.check_not_stopping()
        return None if timed_out.is_set() else status

    def check_not_stopping(self) -> None:
        if self._stopping:
            raise Interrupted

    def stop(self) -> None:
        with self._lock:
            self._stopping = True
            for process in self._running:
                _kill(process)


def _limit(process: subprocess.Popen[bytes], seconds: float) -> None:
    """Ends a spinning simulator even if the runner itself is killed outright."""
    cpu_seconds = int(seconds * (os.cpu_count() or 1)) + 10
    with suppress(OSError, ValueError):
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
