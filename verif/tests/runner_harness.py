"""Runs `quadring-dv` as a user would, with its builds and reports in a folder of the test's."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from manual.blocks import blocks_of
from manual.reader import follow
from quadring.toolchain import tool_environment
from quadring_dv.results.index_sets import from_ranges, members
from quadring_dv.runner.executors import Resources
from quadring_dv.runner.plan import make_plan

ROOT = Path(__file__).resolve().parents[2]
WORKING = Path(__file__).with_name("benches")
FAULTY = Path(__file__).with_name("faulty")
SIGNED_OFF = Path(__file__).with_name("signed_off")
STYLES = Path(__file__).with_name("styles")
PROGRAM = Path(sys.executable).with_name("quadring-dv")
ADDER_PORTS = "input wire clk_i, input wire rst_ni, input wire [7:0] a_i, output logic [7:0] y_o"

both_simulators = pytest.mark.parametrize("sim", ["icarus", "verilator"])


@dataclass
class Run:
    status: int
    output: str
    reports: Path

    @property
    def summary(self):
        return json.loads((self.reports / "summary.json").read_text())

    @property
    def only_test(self):
        (test,) = self.summary["tests"]
        return test

    @property
    def messages(self):
        """By test. A test that passed has none, unless it has a note."""
        return {test["test"]: test["message"] for test in self.summary["tests"]}

    def assert_passed(self):
        assert self.status == 0, self.output
        assert {test["status"] for test in self.summary["tests"]} == {"passed"}

    def assert_failed(self, *phrases):
        assert self.status == 1, self.output
        failures = [test for test in self.summary["tests"] if test["status"] == "failed"]
        assert failures, self.output
        for phrase in phrases:
            assert phrase in failures[0]["message"]

    def assert_refused(self, *phrases):
        assert self.status == 2, self.output
        assert "Traceback" not in self.output
        for phrase in phrases:
            assert phrase in self.output


class Runner:
    def __init__(self, build):
        self.build = build
        self.environment = os.environ | {"QUADRING_BUILD": str(build)}
        # The checkout's ccache spares each test from compiling Verilator's runtime.
        if ccache := tool_environment().get("CCACHE_DIR"):
            self.environment["CCACHE_DIR"] = ccache
        for name in ("MAKEFLAGS", "DUT", "TEST", "SEED", "SEEDS", "PARAMS", "SHARD", "WAVES"):
            self.environment.pop(name, None)

    def command(self, benches=FAULTY, sim="icarus", jobs=1, **options):
        options = {"failure-waves": 0} | {k.replace("_", "-"): v for k, v in options.items()}
        flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in options.items()]
        folder = [f"--benches={benches}"] if benches else []
        return [PROGRAM, "regression", f"--sim={sim}", f"--jobs={jobs}", *folder, *flags]

    def __call__(self, benches=FAULTY, sim="icarus", env=None, **options):
        return self.run(self.command(benches, sim, **options), sim, env)

    def run(self, command, sim="icarus", env=None):
        return self.finish(self.start(command, env), sim)

    def follow(self, page, folder):
        """Does what a page of the manual says."""
        path = f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"
        follow(blocks_of(page), folder, self.environment | {"PATH": path})

    def start(self, command, env=None):
        return subprocess.Popen(
            command,
            cwd=ROOT,
            env=self.environment | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process, sim="icarus"):
        output, _ = process.communicate()
        return Run(process.returncode, output, self.build / "reports" / sim)


def runs_by_point(report):
    """The (test, seed) pairs that a report names for each of its points."""
    tests = json.loads((report / "summary.json").read_text())["tests"]
    document = json.loads((report / "coverage.json").read_text())
    sets = [members(from_ranges(text, len(tests))) for text in document["hit_by"]["sets"]]
    named = [{(tests[run]["test"], tests[run]["seed"]) for run in runs} for runs in sets]
    pairs = zip(document["points"], document["hit_by"]["points"], strict=True)
    return {tuple(point[:-1]): named[number] for point, number in pairs}


def plan_of(selection):
    return make_plan(selection, Resources(jobs=1))


def wait_for(condition, process=None):
    """Returns what `condition` gives once that is true. `process` must live until then."""
    deadline = time.monotonic() + 120
    while not (outcome := condition()):
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None
        time.sleep(0.05)
    return outcome


def faulty_rtl(folder, module, right, wrong):
    """A copy of the RTL with one edit, as a value for `QUADRING_RTL`."""
    rtl = shutil.copytree(ROOT / "rtl", folder / "rtl")
    replace_once(next(rtl.rglob(f"{module}.sv")), right, wrong)
    return str(rtl)


def replace_once(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def adder(body="always_ff @(posedge clk_i) y_o <= a_i + 1;", header="", before=""):
    """The module `adder`, which `adder_bench` expects to turn 5 into 6."""
    return f"{before}\nmodule adder {header} ({ADDER_PORTS});\n  {body}\nendmodule\n"


def adder_bench(declaration="", more=""):
    return f"""from quadring_dv import *

BENCH = Bench({declaration})

class AddsOne(BenchTest):
    async def stimulus(self):
        self.pins.a_i = 5
        await self.clock.cycles(3)
        self.check(self.pins.y_o, 6, "y_o")

{more}
"""
