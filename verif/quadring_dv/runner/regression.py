"""A whole regression: plan, run, report."""

import signal

from quadring.toolchain import find_tool
from quadring_dv.runner.console import Display, tally
from quadring_dv.runner.execute import simulation_environment
from quadring_dv.runner.plan import Selection, make_plan
from quadring_dv.runner.schedule import run_jobs
from quadring_dv.runner.simulators import BACKENDS
from quadring_dv.runner.workspace import run_folder

INTERRUPTED = 130


def run_regression(selection: Selection, workers: int) -> int:
    """Returns the exit status, which is never a count: 256 failures would wrap to zero."""
    plan = make_plan(selection)
    find_tool(BACKENDS[selection.simulator].program)
    simulation_environment()
    for name in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, signal.default_int_handler)
    interrupted = False
    with run_folder() as folder:
        with Display(len(plan.jobs) + len(plan.settled)) as display:
            try:
                for result in plan.settled:
                    display.finished(result)
                run_jobs(plan.jobs, folder, workers, display)
            except KeyboardInterrupt:
                interrupted = True
        display.recap()
    statuses = {result.status for result in display.results}
    print(tally(display.results))
    if interrupted:
        return INTERRUPTED
    return 0 if "passed" in statuses and "failed" not in statuses else 1
