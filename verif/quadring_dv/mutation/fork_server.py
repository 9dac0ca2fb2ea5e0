"""Runs inside a simulator, in place of a single test, and forks it at time zero for each trial.

Starting Python and importing a bench cost far more than the few cycles that kill most mutants.
The runner writes one JSON line to the socket on standard input for each trial, and gets one back.
"""

import gc
import json
import os
import resource
import signal
import socket
from pathlib import Path

from quadring_dv.runner.discovery import load_bench
from quadring_dv.runner.jobs import JOB_FILE, LOG_FILE
from quadring_dv.simulation import run_job

__all__ = ["run_job"]  # cocotb runs the tests that it finds here


def _serve() -> None:
    """Returns only in a child, which goes on to run the test."""
    load_bench(Path(json.loads(Path(JOB_FILE).read_text())["folder"]))
    gc.freeze()  # or each child's first collection copies every page
    runner = socket.socket(fileno=os.dup(0))
    for line in runner.makefile():
        trial = json.loads(line)
        if (child := os.fork()) == 0:
            os.chdir(trial["folder"])
            log = os.open(LOG_FILE, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
            for stream in (1, 2):
                os.dup2(log, stream)
            resource.setrlimit(resource.RLIMIT_CPU, (trial["cpu_seconds"],) * 2)
            signal.alarm(trial["seconds"])
            return
        _, status, usage = os.wait4(child, 0)
        reply = [os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime]
        runner.sendall(json.dumps(reply).encode() + b"\n")
    os._exit(0)


_serve()
