"""Runs inside a simulator, and forks it for each test that the runner asks for.

Starting Python and importing a bench cost more than most tests do. The runner writes one JSON line
to the socket on standard input for each test, and gets one back.
"""

import ctypes
import gc
import json
import os
import resource
import signal
import socket
from pathlib import Path

from quadring_dv.results.jobs import JOB_FILE, LOG_FILE
from quadring_dv.sim.discovery import load_bench

_PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    """So that a runner or a farm's worker that is killed outright takes its simulators with it."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def serve(*, children_shut_down: bool = False) -> None:
    """Returns only in a child, which goes on to run the test."""
    die_with_parent()
    job = json.loads(Path(JOB_FILE).read_text())
    loaded = load_bench(Path(job["folder"]), job["seed"])
    # A library's threads are not forked, and its shutdown would wait for them for ever.
    has_threads = len(list(Path("/proc/self/task").iterdir())) > 1
    if children_shut_down and (has_threads or loaded.is_random):
        os._exit(0)
    gc.freeze()  # or each child's first collection copies every page
    with socket.socket(fileno=os.dup(0)) as runner, runner.makefile() as requests:
        for line in requests:
            request = json.loads(line)
            if (child := os.fork()) == 0:
                os.chdir(request["folder"])
                os.environ.update(request.get("environment", {}))
                log = os.open(LOG_FILE, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
                for stream in (1, 2):
                    os.dup2(log, stream)
                resource.setrlimit(resource.RLIMIT_CPU, (request["cpu_seconds"],) * 2)
                signal.alarm(request["seconds"])
                return
            _, status, usage = os.wait4(child, 0)
            reply = [os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime]
            runner.sendall(json.dumps(reply).encode() + b"\n")
    os._exit(0)
