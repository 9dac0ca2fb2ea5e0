"""Mutual exclusion between processes that share a checkout."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def file_lock(path: Path, while_waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """Waits for the lock on `path`. The kernel releases it if its holder dies.

    `while_waiting` is called now and then, and may raise to give up.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (fcntl.LOCK_NB if while_waiting else 0))
                break
            except BlockingIOError:
                if while_waiting:
                    while_waiting()
                time.sleep(0.1)
        yield
