"""Lists and runs plain `@cocotb.test` and `@pyuvm.test` tests, inside the simulator.

cocotb itself runs and scores them, so expected failures and time-outs mean what they always did.
"""

import functools
import importlib
import json
import os
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import cocotb
import cocotb.regression
from _pytest.assertion import install_importhook
from _pytest.config import Config
from cocotb.regression import SimFailure, Test, TestGenerator
from cocotb.triggers import Timer
from pyuvm import ObjectionHandler, uvm_component, uvm_root

from quadring.errors import QuadringError
from quadring_dv.results.jobs import ANY_TEST, LISTING_FILE
from quadring_dv.results.status import Status
from quadring_dv.sim.discovery import LoadedBench, import_failure, load_bench, users_file
from quadring_dv.sim.recorder import Recorder, explain
from quadring_dv.sim.redefinitions import redefined_tests
from quadring_dv.sim.seeding import seed_everything, seeded_import
from quadring_dv.tb.context import context
from quadring_dv.tb.watchdog import USUAL_LENGTHS

_USUAL_MARGIN_NS = 10_000


def plain_tests_of_job(job: dict[str, Any], recorder: Recorder) -> dict[str, Test]:
    """The job's test, after those that it builds on."""
    try:
        loaded = load_bench(Path(job["folder"]), job["seed"])
        context.bench = loaded.bench
        with seeded_import(f"{loaded.name}/{job['seed']}/tests") as randomness:
            modules = _import_modules(loaded, job)
        tests = _collect(loaded, modules)
        if job["test"] == ANY_TEST:
            _write_listing(recorder.folder, tests, modules, is_random=randomness.was_drawn_from)
            recorder.record(Status.PASSED)
            recorder.exit()
        if job["test"] not in tests:
            raise QuadringError("the test was listed, but is gone now that its module is imported")
    except QuadringError as error:
        recorder.record(Status.FAILED, str(error))
        recorder.exit()
    test = tests[job["test"]]
    in_order = job.get("in_order") or (loaded.bench.tests and loaded.bench.tests.in_order)
    earlier = list(tests.values())[: list(tests).index(job["test"])]
    first = [other for other in earlier if in_order or other.stage < test.stage]
    recorder.lacks_predecessors = len(first) < len(earlier)
    _Judge(test, recorder)
    for each in (*first, test):
        each.func = _seeded(each, f"{loaded.name}/{job['parameters']}/{job['seed']}")
    return {f"test_{number}": each for number, each in enumerate([*first, test])}


def _import_modules(loaded: LoadedBench, job: dict[str, Any]) -> list[ModuleType]:
    declared, modules = loaded.bench.tests, [loaded.module]
    if declared is None:
        return modules
    folders = [(loaded.root / folder).resolve() for folder in declared.path]
    sys.path[:0] = map(str, folders)
    sys.pycache_prefix = job["bytecode"]  # nothing is written beside the user's tests
    if job["test"] != ANY_TEST and not job.get("exits_at_verdict"):
        _explain_assertions_in(declared.modules)
    for name in declared.modules:
        try:
            modules.append(importlib.import_module(name))
        except (Exception, SystemExit) as error:
            message = import_failure(name, error)
            if isinstance(error, ModuleNotFoundError):
                message += (
                    f". Install it with `{sys.executable} -m pip`, or add its folder to `path`."
                )
            raise QuadringError(message) from error
    return modules


def _explain_assertions_in(modules: Sequence[str]) -> None:
    """pytest's rewriting makes a failed `assert` show its values."""
    files = " ".join(f"{name.rpartition('.')[2]}.py" for name in modules)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.environ.pop("PYTEST_ADDOPTS", None)
    alone = ["--capture=no", "--noconftest", "-c", os.devnull, "-o", f"python_files={files}"]
    install_importhook(Config.fromdictargs({}, alone))


def _collect(loaded: LoadedBench, modules: Sequence[ModuleType]) -> dict[str, Test]:
    """In the order in which cocotb would run them."""
    found: list[Test] = []
    for module in modules:
        found += [test for value in vars(module).values() for test in _tests_in(value)]
    if only := loaded.bench.tests and loaded.bench.tests.only:
        found = [test for test in found if re.search(only, test.fullname)]
        for test in found:
            test.skip = False  # cocotb runs a test that is asked for by name
    if not found:
        raise QuadringError("the bench's `modules` have no test, or `only` lets none through")
    found.sort(key=lambda test: test.stage)
    homes = Counter(name for name, _ in {(test.name, test.module) for test in found})
    tests: dict[str, Test] = {}
    for test in found:
        name = stem = test.name if homes[test.name] == 1 else test.fullname
        copies = 1
        while name in tests or name in loaded.tests:
            copies += 1
            name = f"{stem}/{copies}"
        tests[name] = test
    return tests


def _tests_in(value: object) -> Iterator[Test]:
    if isinstance(value, TestGenerator):
        if not (tests := list(value.generate_tests())):
            raise QuadringError(f"{value.name} would never run: one of its options has no value")
        yield from tests
    elif isinstance(value, Test):
        yield value


def _write_listing(
    folder: Path, tests: dict[str, Test], modules: Sequence[ModuleType], *, is_random: bool
) -> None:
    own = [module for module in modules if users_file(module)]
    listing = {
        "tests": {name: test.skip for name, test in tests.items()},
        "omissions": [omission for module in own for omission in redefined_tests(module)],
        "files": sorted(
            str(f) for module in list(sys.modules.values()) if (f := users_file(module))
        ),
        "is_random": is_random,
    }
    (folder / LISTING_FILE).write_text(json.dumps(listing))


def _seeded(test: Test, seed: str) -> Any:
    """A test's stimulus is the same whether or not others ran before it."""
    function = test.func

    @functools.wraps(function, updated=())
    async def run(*arguments: Any, **options: Any) -> None:
        seed_everything(f"{seed}/{test.name}")
        cocotb.RANDOM_SEED = random.getrandbits(31)
        await function(*arguments, **options)

    return run


class _Judge:
    """Takes cocotb's verdict on one test, and fails the passes that cannot be trusted."""

    def __init__(self, test: Test, recorder: Recorder) -> None:
        self._test, self._recorder, self._function = test, recorder, test.func
        self._complaint = ""
        test.func = functools.wraps(test.func, updated=())(functools.partial(self._run))
        self._manager = cocotb.regression._manager_inst
        self._add_testcase = self._manager.xunit.add_testcase
        self._manager.xunit.add_testcase = self._on_verdict  # type: ignore[assignment, method-assign]

    async def _run(self, *arguments: Any, **options: Any) -> None:
        self._recorder.watch(self._on_error, lambda error: None)
        if context.usual_ns is not None:
            cocotb.start_soon(self._stop_when_overdue(context.usual_ns))
        before = uvm_root().uvm_test_top
        await self._function(*arguments, **options)
        top = uvm_root().uvm_test_top
        if top is not before and not ObjectionHandler().objection_raised and _has_run_phase(top):
            self._on_error("the test raised no objection, so it ended before it began")
        for scoreboard in context.scoreboards:
            scoreboard.check_phase()

    async def _stop_when_overdue(self, usual_ns: float) -> None:
        await Timer(USUAL_LENGTHS * usual_ns + _USUAL_MARGIN_NS, "ns", round_mode="ceil")
        self._recorder.record(Status.FAILED, "watchdog: the test is still running")

    def _on_error(self, message: str) -> None:
        self._complaint = self._complaint or message

    def _on_verdict(self, *, status: str, reason: Any = None, **details: Any) -> None:
        self._add_testcase(status=status, reason=reason, **details)  # type: ignore[arg-type]
        test, record = self._test, self._recorder.record
        if self._manager._test is not test:
            return
        if status == "skipped":
            record(Status.SKIPPED, "the test skipped itself")
        elif status not in ("passed", "xfailed"):
            record(Status.FAILED, explain(reason) if isinstance(reason, BaseException) else reason)
        elif test.expect_fail or test.expect_error:
            stopped = isinstance(self._manager._regression_terminated, SimFailure)
            record(Status.PASSED, "it failed, as it is expected to", expects_stop=stopped)
        elif self._complaint:
            record(Status.FAILED, self._complaint)
        else:
            record(Status.PASSED)


def _has_run_phase(top: Any) -> bool:
    return any(type(each).run_phase is not uvm_component.run_phase for each in top.hierarchy)
