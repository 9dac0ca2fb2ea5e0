"""Runs tools in process groups of their own, so that none outlives a time-out or a Ctrl-C."""

import math
import os
import resource
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

INTERRUPTED = 130
"""The exit status after Ctrl-C."""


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
        process = self._start(command, folder, environment, log, subprocess.DEVNULL)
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

    @contextmanager
    def serving(
        self,
        command: Sequence[str | Path],
        folder: Path,
        environment: Mapping[str, str],
        log: Path,
        stdin: int,
    ) -> Iterator[None]:
        """Keeps a process that ends when its standard input is closed, and waits for that."""
        process = self._start(command, folder, environment, log, stdin)
        with suppress(OSError):
            resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        try:
            yield
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=1)
            _kill(process)
            process.wait()
            with self._lock:
                self._running.remove(process)

    def _start(
        self,
        command: Sequence[str | Path],
        folder: Path,
        environment: Mapping[str, str],
        log: Path,
        stdin: int,
    ) -> subprocess.Popen[bytes]:
        with self._lock, log.open("ab") as output:
            self.check_not_stopping()
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=stdin,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            self._running.add(process)
        return process

    def check_not_stopping(self) -> None:
        if self._stopping:
            raise Interrupted

    def stop(self) -> None:
        with self._lock:
            self._stopping = True
            for process in self._running:
                _kill(process)


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Only the first signal interrupts, so that a second cannot cut the clean-up short."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)

    def interrupt(number: int, frame: object) -> None:
        for other in numbers:
            signal.signal(other, lambda number, frame: None)
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def cpu_limit(timeout: float) -> int:
    """CPU seconds, which end a spinning simulator even if the runner itself is killed outright."""
    return math.ceil(timeout) * (os.cpu_count() or 1) + 10


def _limit(process: subprocess.Popen[bytes], timeout: float) -> None:
    cpu_seconds = cpu_limit(timeout)
    with suppress(OSError, ValueError):
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
