"""Runs inside a simulator, and tells the runner how the test ended."""

import ctypes
import logging
import os
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cocotb
from cocotb.regression import SimFailure
from cocotb.simtime import get_sim_time
from pyuvm import uvm_component, uvm_root

from quadring_dv.results.outcome import Outcome
from quadring_dv.results.status import Status
from quadring_dv.sim.seeding import LIBRARIES
from quadring_dv.tb.checks import CheckError, SkipTest, is_allowed
from quadring_dv.tb.context import context
from quadring_dv.tb.covergroup import Covergroup
from quadring_dv.tb.factory import watched_instance, watcher_prefix
from quadring_dv.tb.fsm import FsmMonitor

_NEVER_AWAITED = "coroutine .* was never awaited"


class Recorder:
    """The first verdict stands, unless it was a pass."""

    def __init__(self, *, exits: bool) -> None:
        self.status: Status | None = None
        self.remarks: Callable[[], list[str]] = list
        """What to add to the message of a failure."""
        self.lacks_predecessors = False
        self._exits = exits
        self.folder = Path.cwd()
        self._steps_per_ns = 10.0 ** (-9 - cocotb.simtime.time_precision)
        Outcome(steps_per_ns=self._steps_per_ns).save(self.folder)

    def record(self, status: Status, message: str = "", *, expects_stop: bool = False) -> None:
        if self.status not in (None, Status.PASSED):
            return
        self.status = status
        os.chdir(self.folder)  # a test may have moved, and the simulator still has files to write
        if status == Status.FAILED:
            message = "\n".join([message, *(r for r in self.remarks() if r not in message)])
        top = uvm_root().uvm_test_top
        components = list(top.hierarchy) if top is not None else []
        # A passive environment's goals are for its own bench to meet.
        groups = [c for c in components if isinstance(c, Covergroup) and not watched_instance(c)]
        Outcome(
            *(
                status,
                message,
                get_sim_time("ns"),
                self._steps_per_ns,
                context.checks,
                expects_stop,
            ),
            lacks_predecessors=self.lacks_predecessors,
            wants_trace=context.can_trace and not context.is_tracing,
            scoreboards={
                board.get_full_name().removeprefix("uvm_test_top."): board.is_connected
                for board in context.scoreboards
                if not watched_instance(board)
            },
            functional={point: bins for group in groups for point, bins in group.hits().items()},
            fsm=[
                {"module": m.fsm.module or context.name, "signal": m.fsm.signal, "arcs": m.hits}
                for m in components
                if isinstance(m, FsmMonitor)
            ],
        ).save(self.folder)
        if self._exits:
            self.exit()

    @staticmethod
    def exit() -> None:
        """A forked simulator lacks the threads that its own shutdown would wait for."""
        ctypes.CDLL(None).fflush(None)
        os._exit(0)

    def watch(
        self, on_error: Callable[[str], None], on_exception: Callable[[BaseException], None]
    ) -> None:
        """Reports any error record, whichever logger it goes to, and any missing `await`.

        A handler would miss pyuvm's loggers, which do not propagate. This also sees cocotb's report
        of an exception, which is the only place where one from a background task shows up.
        """
        make_record, show_warning = logging.getLogRecordFactory(), warnings.showwarning

        def complain(message: str) -> None:
            if not is_allowed(message, context.bench.allowed_errors):
                on_error(message)

        def make_and_inspect(*arguments: Any, **keywords: Any) -> logging.LogRecord:
            record = make_record(*arguments, **keywords)
            if record.name == "cocotb.regression" and record.exc_info and record.exc_info[1]:
                on_exception(record.exc_info[1])
            elif record.levelno >= logging.ERROR:
                complain(f"error logged: {record.getMessage()}")
            return record

        def show_and_inspect(message: Any, category: Any, file: str, line: int, *rest: Any) -> None:
            show_warning(message, category, file, line, *rest)
            # cocotb drops the coroutines of tasks that it cancels before they start.
            is_dropped = Path(file).is_relative_to(Path(cocotb.__file__).parent)
            if "was never awaited" in str(message) and self.status is None and not is_dropped:
                complain(f"{message}, so it never ran\n  {file}:{line}")

        logging.setLogRecordFactory(make_and_inspect)
        warnings.filterwarnings("always", _NEVER_AWAITED)
        warnings.showwarning = show_and_inspect  # type: ignore[assignment]


def explain(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    watcher = _watcher_behind(error)
    return watcher + _describe(error).removeprefix(watcher)


def _watcher_behind(error: BaseException) -> str:
    """Names the passive environment that raised it, also from a monitor or a model of its own."""
    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    prefixes = (watcher_prefix(o) for o in reversed(owners) if isinstance(o, uvm_component))
    return next(filter(None, prefixes), "")


def _describe(error: BaseException) -> str:
    if isinstance(error, CheckError | SkipTest):
        return str(error)
    if isinstance(error, SimFailure):
        return "the simulation ended before the test did: look for a $finish or a stopped clock"
    text = "".join(traceback.format_exception_only(error)).strip()
    frames = traceback.extract_tb(error.__traceback__)
    # The bench's own line says more than one inside a library.
    ours = (*LIBRARIES, str(Path(__file__).parents[1]))
    own = [f for f in frames if f.filename.endswith("bench.py") or not f.filename.startswith(ours)]
    for frame in (own or frames)[-1:]:
        text += f"\n  {frame.filename}:{frame.lineno}: {frame.line}"
    return text
