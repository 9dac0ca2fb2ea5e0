"""A regression on a dask cluster of the test's own, on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from runner_harness import PROGRAM, SIGNED_OFF, replace_once, wait_for, write_files

from quadring.toolchain import find_tool

HANGS_ONCE = """
class HangsOnce(Counts):
    async def misbehave(self):
        marker = Path(__file__).with_name("hanging")
        if not marker.exists():
            marker.with_suffix(".tmp").write_text(f"{os.getpid()} {os.getppid()}")
            marker.with_suffix(".tmp").rename(marker)
            signal.pause()


class SkipsItself("""


def is_running(pid):
    try:
        return Path("/proc", pid, "stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and two workers by process number."""
    with ExitStack() as stack:

        def start(*arguments):
            local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            process = subprocess.Popen([sys.executable, "-m", "dask", *arguments, *local])
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port=0", f"--scheduler-file={file}")
        wait_for(lambda: file.exists() and file.read_text().endswith("}"), scheduler)
        address = json.loads(file.read_text())["address"]
        options = ("--nthreads=1", "--no-nanny", f"--local-directory={tmp_path}")
        workers = [start("worker", address, *options) for _ in range(2)]
        yield address, {str(worker.pid): worker for worker in workers}


def test_every_job_is_reported_once_although_a_worker_dies(regress, counter, cluster):
    address, workers = cluster
    replace_once(counter / "bench.py", "\nclass SkipsItself(", HANGS_ONCE)
    tests = ["Counts", "RecordsItsStimulus", "Mismatches", "HangsOnce"]
    process = regress.start(regress.command(counter, test=",".join(tests), scheduler=address))
    wait_for((counter / "hanging").exists, process)
    simulator, worker = (counter / "hanging").read_text().split()
    workers[worker].kill()
    run = regress.finish(process)
    reported = [(test["test"], test["status"]) for test in run.summary["tests"]]
    assert reported == list(zip(tests, ["passed", "passed", "failed", "passed"], strict=True))
    assert run.output.count("HangsOnce") == 1
    assert run.summary["coverage"]["functional"] == 50
    assert not is_running(simulator)

    process = regress.start(regress.command(counter, test="WaitsToBe*", scheduler=address))
    wait_for(lambda: [*regress.build.glob("runs/**/pid")], process)
    process.terminate()
    assert regress.finish(process).status == 130
    (marker,) = regress.build.glob("runs/**/pid")
    wait_for(lambda: not is_running(marker.read_text()))


def test_workers_mutate_with_the_clients_tools_and_report_their_version(regress, cluster, tmp_path):
    script = f"""#!/bin/sh
[ "$1" = -V ] && echo version 13.7 || exec '{find_tool("iverilog").path}' "$@"
"""
    tools = write_files(tmp_path / "tools", {"bin/iverilog": script})
    (tools / "bin/iverilog").chmod(0o755)
    (tools / "bin/vvp").symlink_to(find_tool("vvp").path)
    address, chosen = cluster[0], {"QUADRING_TOOLS": str(tools)}
    run = regress(test="Counts", scheduler=address, env=chosen)
    run.assert_passed()
    assert run.summary["tools"]["iverilog"] == "13.7"

    options = [f"--benches={SIGNED_OFF}", "--sim=icarus", "--mutants=5", f"--scheduler={address}"]
    run = regress.run([PROGRAM, "mutation", *options], "mutation", chosen)
    assert run.summary["tools"]["iverilog"] == "13.7"
    assert run.output.count("killed   stage.sv") == run.summary["counts"]["killed"] > 0
    assert len(run.summary["modules"][0]["mutants"]) == 5


def test_a_scheduler_that_does_not_answer_is_refused(regress):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        regress(test="Counts", scheduler=address).assert_refused("No dask scheduler answers")
